"""Fits a freezing model: a method with its cue policy, and the part that measures."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Unpack

import numpy as np

from ambulo.core.errors import InputError
from ambulo.core.study import Study
from ambulo.fog import adaptation, measures, personal
from ambulo.fog.carried_start import carrying_start
from ambulo.fog.cue import fit_policy
from ambulo.fog.data import RATE_HZ, Example, Stretch, load_examples, stretches_of
from ambulo.fog.detector import Graph
from ambulo.fog.distillation import distilled
from ambulo.fog.episodes import fit_threshold
from ambulo.fog.labels import Truth
from ambulo.fog.measuring import intervals, measurer
from ambulo.fog.measuring.examples import Example as MeasuringExample
from ambulo.fog.measuring.examples import example_of
from ambulo.fog.measuring.intervals_fitting import fit_doubt
from ambulo.fog.methods import METHODS, ChoosesChannels, FogMethod, LooksBack
from ambulo.fog.operating_point import chosen_point
from ambulo.fog.operating_point_curve import policies_without, stored_curve
from ambulo.fog.operating_point_page import page_files
from ambulo.fog.parameters import Parameters
from ambulo.fog.protocols import training_stretches
from ambulo.fog.surveyed_sites import channels_in, training_sites
from ambulo.fog.ticks import Ticks, ticks_on_stretches
from ambulo.fog.window_scores import fit_class_weights
from ambulo.io.output import jsonable
from ambulo.io.studies import StudyLike
from ambulo.models.graph import GRAPH_FILE
from ambulo.models.methods import Context, Method, settings_of
from ambulo.models.model import Model, ModelLike
from ambulo.models.own.unstored import holding
from ambulo.workflow.experiment import Common, Experiment
from ambulo.workflow.loading import Ledger, Survey

STORED_SCORES = ("detection_auroc_within", "forecast_auroc_within", "detection_auroc", "detection_ap")

LEFT_OUT = "of the first training study, each by a part of the model and by thresholds that were fitted without them"
LEFT_OUT_OF_THRESHOLD = "of the first training study, each by thresholds that were fitted without them"


def method_channels(method: Method[FogMethod], found: Survey, sites: Sequence[str] | None) -> tuple[str, ...]:
    """What the method reads of a study: by default, acceleration."""
    if isinstance(module := method.module, ChoosesChannels):
        return module.channels(found, sites, method.settings)
    return tuple(f"{site}_acc" for site in training_sites(found, sites) or training_sites(found, None))


def label_lag_s(method: Method[FogMethod]) -> float:
    """How long before a decision the moment lies that it describes."""
    module = method.module
    return module.label_lag_s(method.settings) if isinstance(module, LooksBack) else 0.0


def load_all(
    run: Experiment[FogMethod], channels: Sequence[str], tested: Sequence[Sequence[str]] = (), measuring: bool = False
) -> list[Example]:
    """The examples of every cohort. Asked sites hold for the first study alone.

    Parameters
    ----------
    tested : list of lists of str, optional
        The channels of each tested cohort, in place of `channels`.
    measuring : bool
        Whether the measuring model will read them too.
    """
    describe = partial(example_of, tremor=not (run.model or run.start)) if measuring else None

    def read(study: Study, ledger: Ledger) -> list[Example]:
        own = tested[ledger.cohort] if ledger.cohort < len(tested) else channels
        return load_examples(study, own, ledger, bool(run.sites) and not ledger.cohort, describe)

    return list(chain(*run.load_tested(read), *run.load_further(read)))


def measuring_files(model: Model) -> dict[str, bytes]:
    """The files of a model's measuring part. Empty if it has none."""
    return {name: data for name, data in model.files.items() if name in (*measurer.FILES, intervals.FILE)}


def fit_measuring(examples: Sequence[MeasuringExample], seed: int) -> dict[str, bytes]:
    """The files of a new measuring part: the model, and what `analyze` needs to say how far to trust it."""
    return measurer.fit(examples, seed) | fit_doubt(examples, seed)


def fit(
    method: Method[FogMethod],
    stretches: Sequence[Stretch],
    channels: Sequence[str],
    context: Context,
    *,
    with_curve: bool = False,
    distil: bool = False,
) -> Model:
    """Fit a method, and then all that turns its probabilities into cues, episodes and classes.

    Notes
    -----
    1. Let the method train, and say what it would give on each training stretch if it had not seen it.
    2. Keep the first cohort's stretches. Cohorts are labelled by different rules, so one alone sets the thresholds.
    3. Fit the cue policy on those: a cautious one for a model that is adapted on a patient's few minutes.
    4. Fit the threshold of an episode and, unless the method has its own, the class weights.
    5. Store the training people's scores only if each was predicted by a fit that left them out.
    6. `with_curve`, also store what each threshold gave them when they were left out of its choice too.
    7. With `distil`, add the small cue, where the method has one.

    References
    ----------
    ambulo's own design, so that all methods are compared under one policy and no tested person sets a threshold.
    """
    stretches = [stretch for stretch in stretches if stretch.judged.any()]
    if not all(any(np.any(stretch.frozen == value) for stretch in stretches) for value in (0, 1)):
        raise InputError("The training data must hold both freezes and other time. Add people who freeze.")
    fitted = method.module.fit(stretches, channels, method.settings, context)
    own = []
    for stretch, chances in zip(stretches, fitted.probabilities):
        predicted = stretch.hiding(np.isnan(chances.p_fog))
        if predicted.judged.any() and stretch.person.cohort == stretches[0].person.cohort:
            own.append((predicted, chances))
    people = ticks_on_stretches(own)
    ticks, final, by_final_model, scores = Ticks.joining(people.values()), None, None, {}
    if fitted.held_out:
        graph, (ranking, _) = Graph(fitted.files[GRAPH_FILE]), measures.ranking(people)
        final = ticks_on_stretches((stretch, graph.whole(stretch.samples)) for stretch, _ in own)
        by_final_model = Ticks.joining(final.values())
        stored = {name: value for name, value in ranking.items() if name in STORED_SCORES}
        scores = jsonable({"training people, each by a fit that did not see them": stored})
    known = Truth(ticks.frozen, ticks.to_onset_s).classes(), ticks.p_fog, ticks.p_prefog
    parameters: Parameters = {
        "hindsight_s": fitted.hindsight_s,
        **(adaptation.cautious_policy(ticks, context.start) if context.start else fit_policy(ticks, by_final_model)),
        "episode_threshold": fit_threshold(own, fitted.hindsight_s),
        "class_weights": fitted.class_weights or fit_class_weights(*(column[ticks.judged] for column in known)),
    }
    if with_curve:
        parameters["held_out"] = []
        if (fitted.held_out or fitted.only_scaled) and len(people) > 1:
            whom = LEFT_OUT if fitted.held_out else LEFT_OUT_OF_THRESHOLD
            parameters["held_out"] = [stored_curve(whom, parameters, people, policies_without(people, final))]
    model = Model("fog", method.name, settings_of(method), tuple(channels), RATE_HZ, jsonable(parameters))
    model = holding(replace(model, scores=scores, files=fitted.files), fitted.in_memory)
    return distilled(method, model, stretches, context) if distil else model


def train(
    paths: StudyLike | Sequence[StudyLike],
    out: Path | str | None = None,
    *,
    method: str | None = None,
    start: ModelLike | None = None,
    **common: Unpack[Common],
) -> Model:
    """Train a freezing model on labelled recordings, or adapt one to a patient.

    The model both cues, by the method, and measures. Adapting changes the cue, and keeps the part that measures. A
    `gru` model also gets a small cue for a microcontroller, which adapting carries on too.

    Parameters
    ----------
    paths : study or list of studies
        Each is a cohort. The first sets the cue's thresholds.
    out : path, optional
        The folder to save the model in.
    method : str, optional
        By default `gru`, or that of `start`.
    start : Model, path or name, optional
        A model to adapt. A trial fit is first tested against it, on a held-out third of the labelled time.
    seed : int, default 0
        Fixes the splits and the training.
    sites : str or list of str, optional
        The sensors to read, or "all". By default one: a leg or the lower back.
    settings : mapping, optional
        Values for the methods' `Settings`, by name.
    options : ReadOptions, optional
        What the files do not say about themselves, and which of them to read.
    compute : Compute, optional
        The workers and the device.

    Returns
    -------
    Model

    Raises
    ------
    InputError
        If the data lacks freezes or other time, or the trial fit does worse than `start` on the held-out time.
    """
    run = Experiment(METHODS, paths, out, method, common, training=True, start=start)
    if run.start:
        channels = channels_in(run.survey, run.start.channels, run.sites[0] if run.sites else None)
    else:
        channels = method_channels(run.methods[0], run.survey, run.sites)
    examples = [example for example in load_all(run, channels, measuring=not run.start) if not example.disputed]
    lag_s = label_lag_s(run.methods[0])
    if not run.start:
        model = fit(run.methods[0], stretches_of(examples, lag_s), channels, run.context, with_curve=True, distil=True)
        measuring = fit_measuring([example.measuring for example in examples if example.measuring], run.seed)
        page = page_files(model, chosen_point(model), any(study.simulated for study in (run.study, *run.others)))
        return run.finish_training(replace(model, files={**model.files, **measuring, **page}), personal.patient_of(run))
    examples = adaptation.as_one_patient(examples)
    holdout = adaptation.hold_out(examples)
    trial = fit(run.methods[0], training_stretches(examples, holdout, lag_s), channels, run.context, distil=True)
    scores = adaptation.trial_scores(trial, run.start, examples, holdout)
    # The model that is kept learns from the held-out time too: one visit has none to spare.
    adapted = fit(run.methods[0], stretches_of(examples, lag_s), channels, run.context, with_curve=True, distil=True)
    adapted = adaptation.with_small_trial_scores(adapted, trial, run.start, examples, holdout)
    # One patient's few minutes would teach the measuring part less than it knows.
    adapted = replace(adapted, scores=scores, files={**adapted.files, **measuring_files(run.start)})
    patient = personal.patient_of(run)
    return run.finish_training(carrying_start(adapted, run.start) if patient else adapted, patient)
