"""Scores screening methods, or a trained model, on people whom they have not seen, with the confounds beside them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ambulo import stats
from ambulo.core.arguments import as_list, as_names
from ambulo.core.errors import InputError
from ambulo.core.person import Person
from ambulo.core.recording import sensor_of
from ambulo.core.study import ReadOptions, Study
from ambulo.io.studies import StudyLike
from ambulo.models.methods import Method, settings_of
from ambulo.models.model import ModelLike
from ambulo.run.runner import Compute, Result
from ambulo.screen import audit, measures
from ambulo.screen.data import Cohort, common_tasks, labelled
from ambulo.screen.evaluation_report import evaluation_page, headline
from ambulo.screen.methods import METHODS, ScreenMethod, SetsRepeats, readout_of
from ambulo.screen.prediction import prediction_table, scores_of, source_of, without_unused
from ambulo.screen.sources import Source
from ambulo.screen.training import MIN_PER_GROUP, load_cohorts, run_fold, smaller_group, source_for
from ambulo.workflow.experiment import Experiment
from ambulo.workflow.outcome import Outcome
from ambulo.workflow.splits import Split, person_folds

PAPER_TASKS = ("SelfPace", "TUG", "HurriedPace", "TandemGait", "Balance")
REPEATS = 5


@dataclass(frozen=True)
class Tested:
    """One method's held-out results."""

    cohort: Cohort
    folds: Sequence[Split[Person]]
    results: Sequence[Result]

    def by_fold(self) -> list[dict[str, Any]]:
        return [
            {"repeat": fold.repeat, "fold": fold.fold, "test_to_train": len(fold.test) / max(len(fold.train), 1)}
            | measures.fold_scores(self.cohort, result)
            for fold, result in zip(self.folds, self.results)
        ]

    def pooled(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The row, probability and threshold of every held-out prediction."""
        rows, p_pd = (np.concatenate([result[key] for result in self.results]) for key in ("rows", "p_pd"))
        return rows, p_pd, np.concatenate([np.full(len(r["rows"]), r["threshold"]) for r in self.results])

    def summary(self, pool: bool) -> dict[str, Any]:
        """The mean over folds or, where a fold may hold one group alone, the scores of all folds together."""
        folds = self.by_fold()
        if pool:
            return measures.fold_scores(self.cohort, dict(zip(("rows", "p_pd", "threshold"), self.pooled()))) | {
                "folds": folds
            }
        names = (*measures.METRICS, "sensitivity", "specificity")
        columns = {name: [fold[name] for fold in folds] for name in names}
        spread = {f"{name}_sd": stats.sd(values) for name, values in columns.items()}
        return {name: stats.mean(values) for name, values in columns.items()} | spread | {"folds": folds}

    def details(self, study: Study) -> dict[str, Any]:
        rows, p_pd, threshold = self.pooled()
        truth, weights = self.cohort.has_pd[rows], self.cohort.person_weights[rows]
        subjects, person = np.unique(self.cohort.subjects[rows], return_inverse=True)
        mean_p, margin = (np.bincount(person, values) / np.bincount(person) for values in (p_pd, p_pd - threshold))
        occasion = np.array([" ".join(filter(None, self.cohort.occasions[row][1:])) for row in rows])
        by_occasion = []
        for name in np.unique(occasion[truth]):
            # Controls are neither on nor off medication, so they all stand in where none has this occasion.
            kept = (occasion == name) | (~truth & (name not in occasion[~truth]))
            found = measures.scores(truth[kept], p_pd[kept], (p_pd >= threshold)[kept], weights[kept])
            by_occasion.append({"occasion": name, **found})
        details = {
            **audit.audit(audit.People.of(study, subjects.tolist()), mean_p, margin >= 0),
            "calibration": stats.calibration(truth, p_pd),
            "threshold_sweep": measures.threshold_sweep(truth, p_pd, weights),
            "by_occasion": by_occasion if len(by_occasion) > 1 else [],
        }
        if "by_task" in self.results[0]:
            by_task = np.concatenate([result["by_task"] for result in self.results])
            details["by_task"] = {
                group: dict(zip(self.cohort.tasks, map(stats.mean, by_task[members].T)))
                for group, members in (("pd", truth), ("control", ~truth))
            }
        return details

    def table(self, method: str) -> pl.DataFrame:
        return pl.concat(
            prediction_table([self.cohort.occasions[row] for row in r["rows"]], r["p_pd"], r["threshold"]).with_columns(
                method=pl.lit(method), repeat=pl.lit(fold.repeat), fold=pl.lit(fold.fold)
            )
            for fold, r in zip(self.folds, self.results)
        )


def centre_folds(study: Study, groups: Mapping[Person, float]) -> list[Split[Person]]:
    """Each centre in turn is tested on what the others taught."""
    centres = {person: study.fact(person.subject, "centre") for person in groups}
    if not all(centres.values()) or len(set(centres.values())) < 2:
        raise InputError(f"{study.path}: --protocol centre needs a centre for everyone, and two centres or more.")
    folds = []
    for number, centre in enumerate(sorted(set(centres.values()))):
        train, test = (tuple(s for s in groups if (centres[s] == centre) == tested) for tested in (False, True))
        if smaller_group({person: groups[person] for person in train}) < MIN_PER_GROUP:
            raise InputError(
                f"{study.path}: without centre {centre}, one group is all but gone. Centre and group cannot be told "
                "apart in this study, so no score from it shows that the sensors detect the disease."
            )
        folds.append(Split(number, train, test))
    return folds


def _subject_folds(groups: Mapping[Person, float], folds: int, seed: int, repeats: int) -> list[Split[Person]]:
    if (smaller := smaller_group(groups)) < folds:
        raise InputError(f"The smaller group has {smaller} usable people, too few for {folds} folds. Lower --folds.")
    return person_folds(groups, folds, seed, repeats)


def _reductions(cohort: Cohort) -> Iterator[tuple[str, str, list[str], list[str]]]:
    """Each task and each site, left out and alone."""
    tasks, sites = list(cohort.tasks), list(dict.fromkeys(map(sensor_of, cohort.channels)))
    for name in tasks if len(tasks) > 1 else ():
        yield name, "without", [task for task in tasks if task != name], sites
        yield name, "alone", [name], sites
    for name in sites if len(sites) > 1 else ():
        yield name, "without", tasks, [site for site in sites if site != name]
        yield name, "alone", tasks, [name]


class Screening:
    """Loads each kind of input once, and tests methods on it."""

    def __init__(self, run: Experiment[ScreenMethod], tasks: Sequence[str] | None) -> None:
        self.run, self.study = run, labelled(run.study, run.ledger)
        given = run.model or run.start
        self.tasks = tuple(given.parameters["tasks"]) if given else common_tasks(self.study, tasks)
        self.load = cache(self._load)

    def _load(self, source: Source) -> tuple[Cohort, dict[Person, float]]:
        """The study with any further training data, and the groups of the study's own people."""
        cohort = load_cohorts(self.run, source, self.tasks)
        return cohort, {person: group for person, group in cohort.groups.items() if not person.cohort}

    def test(self, method: Method[ScreenMethod], cohort: Cohort, folds: Sequence[Split[Person]]) -> Tested:
        people, tasks = list(cohort.groups), []
        folds = [fold for fold in folds if cohort.among(fold.test).any()]
        for fold in folds:
            further = (people[row] for row in self.run.further.rows(people, fold.test))
            tasks.append(fold._replace(train=(*fold.train, *further)))
        trial = method, cohort, self.run.context
        return Tested(cohort, folds, self.run.runner.map(run_fold, trial, tasks, f"Folds of {method.name}", quick=True))

    def reduced(self, source: Source, tasks: Sequence[str], sites: Sequence[str]) -> Cohort:
        cohort, _ = self.load(source)
        kept = [number for number, channel in enumerate(source.channels) if sensor_of(channel) in sites]
        channels = tuple(source.channels[number] for number in kept)
        if source.pooled and len(source.slots) == len(source.channels):
            cohort = replace(cohort, channels=channels, tokens=cohort.tokens[:, :, kept])
        else:
            cohort, _ = self.load(replace(source, channels=channels))
        kept = [cohort.tasks.index(task) for task in tasks]
        windows = [[row[number] for number in kept] for row in cohort.windows]
        cohort = replace(cohort, tasks=tuple(tasks), tokens=cohort.tokens[:, kept], windows=windows)
        return cohort.rows(cohort.done.sum(axis=1) > 0)


def evaluate(
    path: StudyLike,
    out: Path | str | None = None,
    *,
    methods: str | Sequence[str] | None = None,
    preset: str | None = None,
    protocol: str = "subject",
    folds: int = 5,
    repeats: int | None = None,
    seed: int = 0,
    sites: str | Sequence[str] | None = None,
    tasks: str | Sequence[str] | None = None,
    drop: bool = False,
    also_train: StudyLike | Sequence[StudyLike] = (),
    model: ModelLike | None = None,
    different_people: bool = False,
    settings: Mapping[str, Any] | None = None,
    options: ReadOptions | None = None,
    compute: Compute | None = None,
) -> Outcome:
    """Cross-validate methods, or test a `model` on a new cohort, always with an audit of confounds.

    The preset `paper` runs the paper's twelve models, on its tasks and with its mapping of the legs.
    With `drop`, the first method is also retrained without each task and sensor, and on each alone.
    """
    tasks = as_names(tasks)
    if preset not in (None, "paper"):
        raise InputError(f"'{preset}' is not a preset. The one preset is paper.")
    if preset:
        methods, settings = methods or list(METHODS.listed)[1:], {"legs": "paper", **(settings or {})}
        tasks = tasks or PAPER_TASKS
    run = Experiment(
        METHODS,
        [path, *as_list(also_train)],
        out,
        methods=methods,
        model=model,
        different_people=different_people,
        settings=settings,
        sites=sites,
        seed=seed,
        options=options,
        compute=compute,
    )
    run.check_protocol(protocol, ["subject", "centre"])
    work = Screening(run, tasks)
    sources = [source_for(method, run.study, run.survey, run.sites, run.context) for method in run.methods]
    cohort, groups = work.load(source_of(run.model) if run.model else sources[0])
    tested, about = {}, dict[str, dict[str, Any]]()
    if run.model:
        found = scores_of(run.model, cohort)
        result = {
            "rows": np.arange(len(found.p_pd)),
            "p_pd": found.p_pd,
            "threshold": run.model.parameters["threshold"],
        }
        tested[run.model.name] = Tested(cohort, [Split(0, (), tuple(groups))], [result])
        about[run.model.name] = {
            "settings": run.model.settings,
            "readout": readout_of(run.model.method),
        }
        usable = min(folds, smaller_group(groups))
        splits = person_folds(groups, usable, seed, REPEATS) if usable > 1 else []
    elif protocol == "centre":
        splits = centre_folds(work.study, groups)
    else:
        splits = _subject_folds(groups, folds, seed, REPEATS if repeats is None else repeats)
    for method, source in zip(run.methods, sources):
        usual = module.REPEATS if isinstance(module := method.module, SetsRepeats) else REPEATS
        own = [fold for fold in splits if fold.repeat < (repeats or usual)]
        tested[method.name] = work.test(method, work.load(source)[0], own)
        about[method.name] = {"settings": settings_of(method), "readout": readout_of(method.name)}

    first = next(iter(tested.values()))
    metrics: dict[str, Any] = {
        **run.describe(protocol, first.folds[-1].fold + 1, first.folds[-1].repeat + 1),
        "people": len(groups),
    }
    metrics |= _metrics(
        work.study, cohort.of(list(groups)), splits, tested, about, bool(run.model) or protocol == "centre"
    )
    if drop and run.methods:
        metrics["reductions"] = [
            {"what": name, "how": how, "balanced_accuracy": reduced.summary(protocol == "centre")["balanced_accuracy"]}
            | {metric: measures.paired_tests(reduced.by_fold(), first.by_fold(), metric) for metric in ("auroc",)}
            for name, how, *kept in _reductions(cohort)
            for reduced in [work.test(run.methods[0], work.reduced(sources[0], *kept), first.folds)]
        ]
    table = without_unused(pl.concat(result.table(name) for name, result in tested.items()))
    return run.finish({"predictions": table}, metrics, evaluation_page, headline)


def _metrics(
    study: Study,
    cohort: Cohort,
    splits: Sequence[Split[Person]],
    tested: Mapping[str, Tested],
    about: Mapping[str, Mapping[str, Any]],
    pool: bool,
) -> dict[str, Any]:
    subjects = [person.subject for person in cohort.groups]
    known = audit.People.of(study, subjects).known
    alone = audit.confounds_alone(study, cohort, splits) if splits else {}
    confounds = {
        name: Tested(cohort, splits, results).summary(pool and splits[-1].repeat == 0)
        for name, results in alone.items()
    }
    methods = {}
    for name, result in tested.items():
        inputs = {"source": result.cohort.kind, "channels": result.cohort.channels}
        methods[name] = own = {**about[name], **inputs, **result.summary(pool), **result.details(study)}
        gain = None
        if confounds and not pool:
            gain = measures.paired_tests(own["folds"], confounds[audit.in_words(known)]["folds"], "balanced_accuracy")
        own["gain_over_confounds"] = gain
        own["adds_to_confounds"], own["verdict"] = audit.verdict(known, own["among_alike"], gain)
    first, *others = methods
    return {
        "methods": methods,
        "confounds": confounds,
        "comparisons": [
            {"method": first, "other": other, "metric": metric}
            | measures.paired_tests(methods[first]["folds"], methods[other]["folds"], metric)
            for metric in measures.METRICS
            for other in others
        ],
        "cohort": audit.cohort_table(study, subjects),
        "task_coverage": {task: len(set(cohort.subjects[done])) for task, done in zip(cohort.tasks, cohort.done.T)},
    }
