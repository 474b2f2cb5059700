"""Scores freezing methods and the measuring model, or a trained model, on data that they have not seen."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, Unpack

import polars as pl

from ambulo.core.arguments import as_list
from ambulo.core.errors import InputError
from ambulo.core.recording import kind_of
from ambulo.fog import held_out_episodes, measures, personal, protocols
from ambulo.fog.carried_start import start_of
from ambulo.fog.clock_baseline import decide_by_clock
from ambulo.fog.data import Example
from ambulo.fog.evaluation_report import evaluation_page, headline
from ambulo.fog.folds import Shared, decide, joined, run_fold
from ambulo.fog.held_out_episodes import EPISODES, Found, by_cueing_network, episodes_table, time_frozen
from ambulo.fog.measuring import measurer
from ambulo.fog.methods import METHODS, FogMethod
from ambulo.fog.metrics import CLOCK, Metrics, method_scores, predictions_table
from ambulo.fog.operating_point_tested import OPERATING_POINTS, points_table
from ambulo.fog.surveyed_sites import channels_in, cohort_sites
from ambulo.fog.ticks import HeldOut, ticks_on_labels
from ambulo.fog.training import load_all, method_channels
from ambulo.io.studies import StudyLike
from ambulo.models.methods import OWN, Method, MethodsLike, settings_of
from ambulo.models.model import Model, ModelLike, Setting
from ambulo.workflow.experiment import Common, Experiment
from ambulo.workflow.loading import survey
from ambulo.workflow.outcome import EVALUATION_FILES, Outcome
from ambulo.workflow.splits import Split

Channels = tuple[tuple[str, ...], ...]
"""Those of each tested cohort."""


def evaluate(
    path: StudyLike | Sequence[StudyLike],
    out: Path | str | None = None,
    *,
    methods: MethodsLike | None = None,
    protocol: str = "subject",
    folds: int = 5,
    overlap: float = 0.5,
    also_train: StudyLike | Sequence[StudyLike] = (),
    model: ModelLike | None = None,
    start: ModelLike | None = None,
    different_people: bool = False,
    **common: Unpack[Common],
) -> Outcome:
    """Cross-validate the measuring model and methods that cue, or test a finished model on a new cohort.

    Parameters
    ----------
    path : study or list of studies
        Recordings with freeze labels. Each study is a cohort, and is scored by itself.
    out : path, optional
        The folder for `episodes.csv`, `predictions.csv`, `operating_points.csv`, `metrics.json` and `report.html`.
    methods : str, estimator or class, or a list or a mapping of names to them, optional
        By default `gru`.
        Also your own: `"file.py:Name"`, a class or a scikit-learn estimator, as in docs/your-method.md.
    protocol : {"subject", "cohort", "personal", "paper"}
        What is held out: people, each cohort in turn, blocks of each patient's time, or their shuffled windows. `paper`
        leaks, so `personal` is always run beside it.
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
        A finished model to test on the whole study, in place of methods. One that was fitted to a single patient is
        tested on their recordings that it has not seen, beside the model that it started from, as a personal result.
    start : Model, path or name, optional
        A model that each fold adapts. It is scored as it is, too.
    different_people : bool
        Whether an id that a study shares with another, or with a model's training data, is known to be a coincidence.
        With one patient's model: that these are other people.
    settings : mapping, optional
        Values for the methods' `Settings`, by name.
    options : ReadOptions, optional
        What the files do not say about themselves, and which of them to read.
    compute : Compute, optional
        The workers and the device.

    Returns
    -------
    Outcome
        The held-out tables `episodes`, `predictions` and `operating_points`, and `metrics` as
        `ambulo.fog.metrics.Metrics` lays them out.

    Raises
    ------
    InputError
        If the study cannot be split as asked, a cohort's model has trained on its people, or a patient's model on all
        of its recordings.
    """
    first, *others = as_list(path) or [""]
    run = Experiment(
        METHODS,
        [first, *as_list(also_train)] if first else [],
        out,
        methods,
        common,
        also_tested=others,
        outputs=(*EVALUATION_FILES, f"{EPISODES.name}.csv", f"{OPERATING_POINTS.name}.csv"),
        model=model,
        start=start,
        different_people=different_people,
        comparing=True,
    )
    evaluation = _Evaluation(run, protocol, folds, protocols.window_step(overlap))
    if run.model and "patient" in run.model.training:
        if not different_people:
            result = personal.keep_unseen(run, run.model)
            return _conclude(evaluation, evaluation.test_personally(run.model), overlap, result)
        personal.refuse_seen(run.tested, run.model)
    entrants = [entrant for method in run.methods for entrant in evaluation.cross_validate(method)]
    if given := run.model or run.start:
        entrants.append(evaluation.test(given, entrants))
    outcome = _conclude(evaluation, entrants, overlap)
    if any(method.key == OWN for method in run.methods):
        whose = "Percent time frozen is that of ambulo's measuring model, not of your method."
        return replace(outcome, headline=[*outcome.headline, whose])
    return outcome


class _Entrant(NamedTuple):
    """A method or a model, with what it gave for the tested ones of its examples."""

    name: str
    settings: Mapping[str, Setting]
    channels: Channels
    examples: Sequence[Example]
    decided: Sequence[Mapping[int, HeldOut]]
    """By fold."""

    @property
    def numbers(self) -> list[int]:
        return sorted(set[int]().union(*self.decided))


class _Evaluation:
    def __init__(self, run: Experiment[FogMethod], protocol: str, folds: int, step: int) -> None:
        run.check_protocol(protocol, protocols.PROTOCOLS)
        if protocol == "cohort" and len(run.tested) < 2:
            raise InputError(
                "--protocol cohort leaves out each cohort in turn, so it needs two or more paths. For one cohort, use "
                "--protocol subject."
            )
        if protocol in ("personal", "paper") and len(run.tested) > 1:
            raise InputError(f"--protocol {protocol} takes one path. Evaluate each cohort by itself.")
        self.run, self.protocol, self.folds, self.step = run, protocol, folds, step
        self._given = run.model or run.start
        self._loaded: dict[Channels, list[Example]] = {}

    def cross_validate(self, method: Method[FogMethod]) -> list[_Entrant]:
        run, entrants = self.run, []
        channels = self._model_channels(self._given) if self._given else self._method_channels(method)
        examples = self._examples(channels)
        for used in ["paper", "personal"] if self.protocol == "paper" else [self.protocol]:
            name = method.name + " (personal)" * (used != self.protocol)
            tasks = [(method, split) for split in self.splits(examples, used)]
            shared = Shared(examples, channels[0], run.context)
            decided = run.runner_for(method).map(run_fold, shared, tasks, f"Folds of {name}")
            entrants.append(_Entrant(name, settings_of(method), channels, examples, decided))
        return entrants

    def test(self, model: Model, adapted: Sequence[_Entrant]) -> _Entrant:
        """A finished model, on the same recordings as those `adapted` from it."""
        channels = self._model_channels(model)
        examples = self._examples(channels)
        split = Split(0, (), tuple(adapted[0].numbers if adapted else range(len(examples))))
        name = model.name + " (not adapted)" * bool(adapted)
        return _Entrant(name, model.settings, channels, examples, [decide(model, examples, split)])

    def test_personally(self, model: Model) -> list[_Entrant]:
        """One patient's model, and then any that it started from."""
        own, start = self.test(model, ())._replace(name=f"{model.name} (personal)"), start_of(model)
        return [own, self.test(start, [own])] if start else [own]

    def measure(self, first: _Entrant) -> Found:
        """The measuring model's episodes, once for all methods. Empty if a given model has no measuring part."""
        run, examples = self.run, first.examples
        if not self._given:
            # Features reach far beyond a window, so shuffled windows would leave nothing unseen.
            splits = self.splits(examples, "personal" if self.protocol == "paper" else self.protocol)
            work, what = held_out_episodes.measure_fold, "Folds of the measuring model"
            return held_out_episodes.gathered(run.runner.map(work, (examples, run.seed), splits, what, quick=True))
        if not measurer.measures(self._given):
            return {}
        return held_out_episodes.measure(measurer.Measurer(self._given), examples, Split(0, (), tuple(first.numbers)))

    def splits(self, examples: Sequence[Example], protocol: str) -> list[Split[int]]:
        run = self.run
        if protocol == "subject":
            return protocols.between_people(examples, self.folds, run.seed, run.further)
        if protocol == "cohort":
            return protocols.between_cohorts(examples, run.further, run.ledger)
        return protocols.within_patients(
            examples, protocol, self.folds, run.seed, self.step, run.ledger, further=run.further
        )

    def _model_channels(self, model: Model) -> Channels:
        run = self.run
        first = channels_in(run.survey, model.channels, run.sites[0] if run.sites else None)
        return (first, *(channels_in(survey(study), first) for study in run.tested[1:]))

    def _method_channels(self, method: Method[FogMethod]) -> Channels:
        run = self.run
        if run.sites or len(run.tested) == 1:
            first = method_channels(method, run.survey, run.sites)
            return (first, *(channels_in(survey(study), first) for study in run.tested[1:]))
        sites = cohort_sites([run.survey, *map(survey, run.tested[1:])])
        first = method_channels(method, run.survey, sites[:1])
        return tuple(tuple(f"{site}_{kind_of(name)}" for name in first) for site in sites)

    def _examples(self, channels: Channels) -> list[Example]:
        """The first that are loaded also serve the measuring model."""
        if channels not in self._loaded:
            given = self._given
            measuring = not self._loaded and (not given or measurer.measures(given))
            tested = [given.channels] * len(channels) if given and not self.run.sites else channels
            self._loaded[channels] = load_all(self.run, channels[0], tested, measuring)
        return self._loaded[channels]


def _conclude(
    evaluation: _Evaluation, entrants: Sequence[_Entrant], overlap: float, result: personal.PersonalResult | None = None
) -> Outcome:
    """Score each cohort by itself, since their labels follow different rules."""
    run, first, several = evaluation.run, entrants[0], len(evaluation.run.tested) > 1
    measured, tested = evaluation.measure(first), {own.name: joined(own.examples, own.decided) for own in entrants}
    scores, agreement, predictions, episodes = {}, {}, [], []
    for number, (study, cohort) in enumerate(zip(run.tested, run.cohort_names)):
        decided = {name: [pair for pair in own if pair[0].person.cohort == number] for name, own in tested.items()}
        shared = [(first.examples[n], own) for n, own in measured.items() if first.examples[n].person.cohort == number]
        found = {name: shared or [(e, by_cueing_network(made)) for e, made in own] for name, own in decided.items()}
        for own in entrants:
            frozen = time_frozen(found[own.name])
            scores[own.name + f" on {cohort}" * several] = method_scores(
                decided[own.name], own.settings, own.channels[number], study, evaluation.step, frozen
            )
        agreement[cohort], named = time_frozen(found[first.name]), {"cohort": pl.lit(cohort)} if several else {}
        predictions.append(predictions_table(decided).with_columns(**named))
        episodes.append(episodes_table(found[first.name]).with_columns(**named))

    examples = [example for example, _ in tested[first.name]]
    folds, people = max(int(made.fold.max()) for _, made in tested[first.name]) + 1, len({e.person for e in examples})
    metrics: Metrics = {
        **run.describe(evaluation.protocol, folds),
        "people": people,
        "percent_time_frozen": agreement,
        "overlap": overlap,
        "methods": scores,
    }
    if result:
        metrics["personal"] = result
    elif people > 1:
        splits = evaluation.splits(examples, "cohort" if evaluation.protocol == "cohort" else "subject")
        metrics[CLOCK], _ = measures.ranking(ticks_on_labels(decide_by_clock(examples, splits)))
    tables = {"predictions": pl.concat(predictions), EPISODES.name: pl.concat(episodes)}
    tables[OPERATING_POINTS.name] = points_table({name: own["operating_points"] for name, own in scores.items()})
    return run.finish(tables, metrics, evaluation_page, headline)
