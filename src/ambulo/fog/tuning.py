"""Searches a freezing method's settings, its window and pre-freeze length among them."""

from pathlib import Path
from typing import Unpack

import numpy as np
import polars as pl

from ambulo import stats
from ambulo.fog import protocols, window_scores
from ambulo.fog.data import frozen_s_by_person
from ambulo.fog.folds import Shared, Task, decide, fit_fold, joined
from ambulo.fog.labels import PRE_FOG_S
from ambulo.fog.methods import METHODS
from ambulo.fog.training import load_all, method_channels
from ambulo.io.studies import StudyLike
from ambulo.models.graph import GRAPH_FILE
from ambulo.models.methods import settings_of
from ambulo.report import charts
from ambulo.report.page import Section, Text
from ambulo.workflow.experiment import Common, Experiment
from ambulo.workflow.outcome import Outcome
from ambulo.workflow.splits import nested_folds
from ambulo.workflow.tuning import TUNING_FILES, Objective, TuningMetrics, search

OWN_LABELS = {"own_macro_f1": "Macro-F1", "own_g_mean": "G-mean", "own_accuracy": "Accuracy"}


def _score(shared: Shared, task: Task) -> dict[str, float]:
    method, split = task
    model = fit_fold(shared, method, split)
    tested = joined(shared.examples, [decide(model, shared.examples, split)])
    people = window_scores.windows_by_person(tested, protocols.window_step(0.5))

    def overall(metric: str, pre_fog_s: float) -> float:
        each = (window_scores.with_overall(windows.confusion(pre_fog_s)) for windows in people.values())
        return stats.mean([scores[metric][window_scores.OVERALL] for scores in each])

    own_s = float(settings_of(method).get("pre_fog_s", PRE_FOG_S))
    scores = {name: overall(metric, own_s) for name, metric in zip(OWN_LABELS, ("f1", "g_mean", "accuracy"))}
    return {"macro_f1": overall("f1", PRE_FOG_S), **scores, "size_mb": len(model.files[GRAPH_FILE]) / 1e6}


def _appendix(metrics: TuningMetrics) -> list[Section]:
    from scipy.stats import spearmanr
    from statsmodels.nonparametric.smoothers_lowess import lowess

    trials = pl.DataFrame([{"pre_fog_s": PRE_FOG_S, **trial} for trial in metrics["trials"]], infer_schema_length=None)
    by_length = trials.sort("pre_fog_s", maintain_order=True).group_by("pre_fog_s", maintain_order=True)
    groups = {f"{length_s:g} s": own.drop_nulls(list(OWN_LABELS)) for (length_s,), own in by_length}
    figures, links = [], np.full((len(OWN_LABELS), len(groups)), np.nan)
    for row, (column, label) in enumerate(OWN_LABELS.items()):
        violins, traces = charts.boxes({name: own[column].to_list() for name, own in groups.items()}, kind="violin"), []
        for number, (name, own) in enumerate(groups.items()):
            size_mb, score = own["size_mb"].to_numpy(), own[column].to_numpy()
            traces.append(charts.points(size_mb, score, name=name, shade=charts.colour(number)))
            if len(set(size_mb)) > 3 and np.ptp(score):
                log_size, smooth = lowess(score, np.log(size_mb), frac=0.8, it=0).T
                traces.append(charts.line(np.exp(log_size), smooth, shade=charts.colour(number)))
                links[row, number] = abs(spearmanr(size_mb, score).statistic)
        figures.append(charts.chart(f"{label} by pre-freeze length", [violins], "Pre-freeze length", label))
        figures.append(charts.chart(f"{label} by model size", traces, "MB", label, "LOWESS fits.", x={"type": "log"}))
    if np.isfinite(links).any():
        heat = charts.heatmap(list(groups), list(OWN_LABELS.values()), links)
        figures.append(charts.chart("Size against score: |Spearman's ρ|", [heat], "Pre-freeze length", ""))
    text = (
        "These charts score each trial on its own pre-freeze length, as the paper does, so trials differ in how hard "
        "their task is. The search itself uses macro_f1, which holds every trial to 5 s."
    )
    return [Section("Pre-freeze length and model size", [Text(text), *figures])]


def tune(
    path: StudyLike,
    out: Path | str | None = None,
    *,
    method: str | None = None,
    protocol: str = "subject",
    trials: int = 30,
    folds: int = 5,
    **common: Unpack[Common],
) -> Outcome:
    """Search a method's settings for the best macro-F1, and test the winner on data that no trial saw.

    Parameters
    ----------
    path : path or Study
        Recordings with freeze labels.
    out : path, optional
        The folder for `trials.csv`, `best.toml`, `metrics.json` and `report.html`.
    method : str, optional
        By default `gru`.
    protocol : {"subject", "personal"}
        The winner is tested on a fifth of the people, or on each one's last block of time.
    trials, folds : int
        How many settings are tried, and on how many folds each.
    seed : int, default 0
        Fixes the splits and the training.
    sites : str or list of str, optional
        The sensors to read, or "all". By default one: a leg or the lower back.
    settings : mapping, optional
        Values that are fixed, and so not searched.
    options : ReadOptions, optional
        What the files do not say about themselves, and which of them to read.
    compute : Compute, optional
        The workers and the device.

    Returns
    -------
    Outcome
        The table `trials`, and in `metrics` the `best` settings and their `held_out` scores.

    Raises
    ------
    InputError
        If there is no setting to search, or no trial can be scored.
    """
    run = Experiment(METHODS, path, out, method, common, outputs=TUNING_FILES)
    run.check_protocol(protocol, ["subject", "personal"])
    channels = method_channels(run.methods[0], run.survey, run.sites)
    examples = load_all(run, channels)
    if protocol == "subject":
        choosing, rest = nested_folds(frozen_s_by_person(examples), folds, run.seed)
        inner, final = protocols.by_person(examples, choosing), protocols.by_person(examples, [rest])
    else:
        blocks = protocols.within_patients(examples, protocol, folds + 1, run.seed, 1, run.ledger, reserve_last=True)
        inner, final = ([block for block in blocks if (block.fold == folds) == last] for last in (False, True))
    objective = Objective(_score, Shared(examples, channels, run.context), inner, final, "macro_f1")
    return search(run, objective, trials, protocol, _appendix)
