"""Bayesian search over a method's settings, for every job. It sees training data only."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from itertools import product
from typing import Any, Generic

import numpy as np

from ambulo import stats
from ambulo.core.errors import InputError, require
from ambulo.io.output import as_table
from ambulo.models.methods import Method, Module, Space, allowed, settings_of
from ambulo.models.model import Setting
from ambulo.report import charts
from ambulo.report.page import Block, Caution, Section, shown, table
from ambulo.run.runner import Shared
from ambulo.workflow.experiment import Description, Experiment
from ambulo.workflow.outcome import Outcome
from ambulo.workflow.splits import Split, Unit

TUNING_FILES = ("trials.csv", "best.toml", "metrics.json", "report.html")
TRIALS_AT_ONCE = 2  # Fixed, so that the search does not depend on the number of workers.


@dataclass(frozen=True)
class Objective(Generic[Module, Shared, Unit]):
    """What a search makes the most or least of."""

    function: Callable[[Shared, tuple[Method[Module], Split[Unit]]], Mapping[str, float]]
    """Fits on one split, and gives scores by name, among them `measure`."""
    shared: Shared
    inner: Sequence[Split[Unit]]
    """The splits over which each trial is averaged."""
    final: Sequence[Split[Unit]]
    """Splits whose test side no trial sees."""
    measure: str
    maximise: bool = True


class TuningMetrics(Description):
    """The `metrics.json` of a search."""

    method: str
    measure: str
    maximise: bool
    best: dict[str, Setting]
    held_out: dict[str, dict[str, float]]
    """The scores on the final splits, `tuned` and `untuned`."""
    trials: list[dict[str, Setting]]
    """Each one's number, settings and scores."""


def _suggest(trial: Any, name: str, space: Space) -> Setting:
    if isinstance(space, list):
        return trial.suggest_categorical(name, space)
    low, high = space
    suggest = trial.suggest_int if isinstance(low, int) else trial.suggest_float
    return suggest(name, low, high, log=low > 0 and high >= 10 * low)


def _inside(value: Setting, space: Space) -> bool:
    return value in space if isinstance(space, list) else space[0] <= float(value) <= space[1]


def search(
    run: Experiment[Module],
    objective: Objective[Module, Shared, Unit],
    trials: int,
    protocol: str = "subject",
    more_sections: Callable[[TuningMetrics], Sequence[Section]] = lambda metrics: (),
) -> Outcome:
    """Tune the experiment's one method, but for the settings that it was given, and write `best.toml`.

    Notes
    -----
    1. Score the method as it stands, as the first trial. A trial's score is its mean over the inner splits.
    2. Ask the sampler for two trials at a time. It is seeded, so a resumed search replays its kept results.
    3. Score the best settings, and the untuned ones, on the final splits.

    References
    ----------
    Optuna's `TPESampler`, a tree-structured Parzen estimator.
    """
    optuna = require("optuna", "train")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    (method,) = run.methods
    usual, held = settings_of(method), {name.rpartition(".")[2] for name in run.settings}
    space = {f.name: values for f in fields(method.settings) if (values := allowed(f).search) and f.name not in held}
    if not space or trials < 1:
        raise InputError(f"Tuning needs at least one trial, and a setting of {method.name} that is not fixed.")
    sampler = optuna.samplers.TPESampler(seed=run.seed, n_startup_trials=min(10, max(2, trials // 3)))
    study = optuna.create_study(direction="maximize" if objective.maximise else "minimize", sampler=sampler)
    study.enqueue_trial({name: usual[name] for name in space if _inside(usual[name], space[name])})

    def scored(choices: list[dict[str, Setting]], splits: Sequence[Split[Unit]], what: str) -> list[dict[str, float]]:
        methods = [replace(method, settings=replace(method.settings, **choice)) for choice in choices]
        results = run.runner.map(objective.function, objective.shared, list(product(methods, splits)), what, quick=True)
        groups = [results[start : start + len(splits)] for start in range(0, len(results), len(splits))]
        return [{name: stats.mean([result[name] for result in group]) for name in group[0]} for group in groups]

    rows: list[dict[str, Setting]] = []
    while len(rows) < trials:
        asked = [study.ask() for _ in range(min(TRIALS_AT_ONCE, trials - len(rows)))]
        choices = [{name: _suggest(trial, name, values) for name, values in space.items()} for trial in asked]
        scores = scored(choices, objective.inner, f"Trial {len(rows) + 1} of {trials}")
        for trial, choice, found in zip(asked, choices, scores):
            value = found[objective.measure]
            study.tell(trial, *([value] if np.isfinite(value) else [None, optuna.trial.TrialState.FAIL]))
            rows.append({"trial": len(rows), **choice, **found})
    if not any(np.isfinite(row[objective.measure]) for row in rows):
        raise InputError(f"{run.study.path}: no trial could be scored. Lower --folds, or add labelled data.")
    best = study.best_params
    metrics: TuningMetrics = {
        **run.describe(protocol, len(objective.inner)),
        "method": method.name,
        "measure": objective.measure,
        "maximise": objective.maximise,
        "best": best,
        "held_out": dict(zip(("tuned", "untuned"), scored([best, {}], objective.final, "Testing the best"))),
        "trials": rows,
    }
    kept = {name: usual[name] for name in sorted(held)} | best
    config = "".join(f"{name} = {json.dumps(value)}\n" for name, value in kept.items())
    tables = {"trials": as_table(rows)}
    return run.finish(
        tables, metrics, lambda m: [*_page(m), *more_sections(m)], _headline, "tuning", {"best.toml": config}
    )


def _headline(metrics: TuningMetrics) -> list[str]:
    tuned, untuned = (shown(scores[metrics["measure"]]) for scores in metrics["held_out"].values())
    return [
        f"{metrics['measure']} on data that no trial saw: {tuned} tuned, {untuned} untuned. Use --config best.toml."
    ]


def _page(metrics: TuningMetrics) -> list[Section]:
    rows, measure = metrics["trials"], metrics["measure"]
    values = np.array([row[measure] for row in rows], float)
    so_far = (np.fmax if metrics["maximise"] else np.fmin).accumulate(values)
    held_out: list[dict[str, Setting]] = [{"settings": name, **scores} for name, scores in metrics["held_out"].items()]
    numbers = list(range(len(rows)))
    blocks: list[Block | None] = [
        Caution("The best trial's own score is too good, because it is the best of many. Quote the held-out one."),
        table("On data that no trial saw", held_out, {name: name for name in held_out[0]}),
        table("Best settings", [metrics["best"]], {name: (name, ".4g") for name in metrics["best"]}),
        charts.chart(
            "Progress", [charts.points(numbers, values), charts.line(numbers, so_far, "Best so far")], "Trial", measure
        ),
        *(
            charts.chart(name, [charts.points([row[name] for row in rows], values)], name, measure)
            for name in metrics["best"]
        ),
        table("Trials", rows, {name: (name, ".4g") for name in rows[0]}, folded=True),
    ]
    return [Section(f"Tuning {metrics['method']}", blocks)]
