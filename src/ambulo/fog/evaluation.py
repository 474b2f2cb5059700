"""Scores freezing methods, or a trained model, on data that they have not seen."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Unpack

from ambulo.core.arguments import as_list
from ambulo.fog import measures, protocols
from ambulo.fog.clock_baseline import decide_by_clock
from ambulo.fog.data import Example
from ambulo.fog.evaluation_report import evaluation_page, headline
from ambulo.fog.folds import Shared, decide, joined, run_fold
from ambulo.fog.methods import METHODS
from ambulo.fog.metrics import CLOCK, Metrics, method_scores, predictions_table
from ambulo.fog.surveyed_sites import channels_in
from ambulo.fog.ticks import ticks_on_labels
from ambulo.fog.training import load_all, method_channels
from ambulo.io.studies import StudyLike
from ambulo.models.methods import settings_of
from ambulo.models.model import ModelLike
from ambulo.workflow.experiment import Common, Experiment
from ambulo.workflow.outcome import Outcome
from ambulo.workflow.splits import Split


def evaluate(
    path: StudyLike,
    out: Path | str | None = None,
    *,
    methods: str | Sequence[str] | None = None,
    protocol: str = "subject",
    folds: int = 5,
    overlap: float = 0.5,
    also_train: StudyLike | Sequence[StudyLike] = (),
    model: ModelLike | None = None,
    start: ModelLike | None = None,
    different_people: bool = False,
    **common: Unpack[Common],
) -> Outcome:
    """Cross-validate freezing methods, or test a finished model on a new cohort.

    Parameters
    ----------
    path : path or Study
        Recordings with freeze labels.
    out : path, optional
        The folder for `predictions.csv`, `metrics.json` and `report.html`.
    methods : str or list of str, optional
        By default `gru`.
    protocol : {"subject", "personal", "paper"}
        What is held out: people, blocks of each patient's time, or their shuffled windows. `paper` leaks, so `personal`
        is always run beside it.
    folds : int
    overlap : {0, 0.25, 0.5, 0.75}
        Of the scored 1 s windows.
    seed : int, default 0
        Fixes the splits and the training.
    sites : str or list of str, optional
        The sensors to read, or "all". By default one: a leg or the lower back.
    also_train : study or list of studies
        Further cohorts, which are trained on and never tested.
    model : Model, path or name, optional
        A finished model to test on the whole study, in place of methods.
    start : Model, path or name, optional
        A model that each fold adapts. It is scored as it is, too.
    different_people : bool
        Whether an id that the study shares with other training data is known to be a coincidence.
    settings : mapping, optional
        Values for the methods' `Settings`, by name.
    options : ReadOptions, optional
        What the files do not say about themselves, and which of them to read.
    compute : Compute, optional
        The workers and the device.

    Returns
    -------
    Outcome
        The held-out decisions as `predictions`, and `metrics` as `ambulo.fog.metrics.Metrics` lays them out.

    Raises
    ------
    InputError
        If the study cannot be split as asked, or a given model has trained on its people.
    """
    paths = [path, *as_list(also_train)]
    run = Experiment(METHODS, paths, out, methods, common, model=model, start=start, different_people=different_people)
    run.check_protocol(protocol, protocols.PROTOCOLS)
    sites, seed, step = run.sites, run.seed, protocols.window_step(overlap)
    given = run.model or run.start
    fixed = channels_in(run.survey, given.channels, sites[0] if sites else None) if given else None

    @cache
    def load(channels: tuple[str, ...]) -> list[Example]:
        return load_all(run, channels, given.channels if given and not sites else ())

    tested, scores, numbers = {}, {}, set[int]()
    for method in run.methods:
        channels = fixed or method_channels(method, run.survey, sites)
        examples = load(channels)
        for used in ["paper", "personal"] if protocol == "paper" else [protocol]:
            if used == "subject":
                splits = protocols.between_people(examples, folds, seed, run.further)
            else:
                splits = protocols.within_patients(examples, used, folds, seed, step, run.ledger, further=run.further)
            name, tasks = method.name + " (personal)" * (used != protocol), [(method, split) for split in splits]
            results = run.runner.map(run_fold, Shared(examples, channels, run.context), tasks, f"Folds of {name}")
            tested[name], numbers = joined(examples, results), numbers or set().union(*results)
            scores[name] = method_scores(tested[name], settings_of(method), channels, run.study, step)
    if given and fixed:
        name, examples = given.name + " (not adapted)" * bool(tested), load(fixed)
        same_examples = Split(0, (), tuple(numbers or range(len(examples))))
        tested[name] = joined(examples, [decide(given, examples, same_examples)])
        scores[name] = method_scores(tested[name], given.settings, fixed, run.study, step)

    first = next(iter(tested.values()))
    examples, folds_run = [example for example, _ in first], max(int(made.fold.max()) for _, made in first) + 1
    people = len({example.person for example in examples})
    metrics: Metrics = {**run.describe(protocol, folds_run), "people": people, "overlap": overlap, "methods": scores}
    if people > 1:
        by_clock = decide_by_clock(examples, protocols.between_people(examples, folds, seed, run.further))
        metrics[CLOCK], _ = measures.ranking(ticks_on_labels(by_clock))
    return run.finish({"predictions": predictions_table(tested)}, metrics, evaluation_page, headline)
