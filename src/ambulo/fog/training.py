"""Fits a freezing method and its cue policy."""

from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from ambulo.core.errors import InputError
from ambulo.core.study import ReadOptions
from ambulo.fog import adaptation, measures
from ambulo.fog.cue import fit_policy
from ambulo.fog.data import RATE_HZ, Example, Stretch, classes_of, load_examples, stretches_of
from ambulo.fog.detector import Graph
from ambulo.fog.episodes import fit_threshold
from ambulo.fog.methods import METHODS, ChoosesChannels, FogMethod, LooksBack
from ambulo.fog.probabilities import Probabilities
from ambulo.fog.protocols import training_stretches
from ambulo.fog.sites import channels_in, training_sites
from ambulo.fog.window_scores import fit_class_weights
from ambulo.io.output import jsonable
from ambulo.io.studies import StudyLike
from ambulo.models.graph import GRAPH_FILE
from ambulo.models.methods import Context, Method, settings_of
from ambulo.models.model import Model, ModelLike
from ambulo.run.runner import Compute
from ambulo.workflow.experiment import Experiment
from ambulo.workflow.loading import Survey


def method_channels(method: Method[FogMethod], found: Survey, sites: Sequence[str] | None) -> tuple[str, ...]:
    """What the method reads of a study: by default, acceleration."""
    if isinstance(module := method.module, ChoosesChannels):
        return module.channels(found, sites, method.settings)
    return tuple(f"{site}_acc" for site in training_sites(found, sites) or training_sites(found, None))


def label_lag_s(method: Method[FogMethod]) -> float:
    """How long before a decision the moment lies that it describes."""
    module = method.module
    return module.label_lag_s(method.settings) if isinstance(module, LooksBack) else 0.0


def load_all(run: Experiment[FogMethod], channels: Sequence[str], own_channels: Sequence[str] = ()) -> list[Example]:
    """The examples of every cohort. Asked sites, and `own_channels` if given, hold for the study at hand alone."""
    own = run.load_study(lambda study, ledger: load_examples(study, own_channels or channels, ledger, bool(run.sites)))
    return list(chain(own, *run.load_further(lambda study, ledger: load_examples(study, channels, ledger))))


def fit(method: Method[FogMethod], stretches: Sequence[Stretch], channels: Sequence[str], context: Context) -> Model:
    stretches = [stretch for stretch in stretches if stretch.judged.any()]
    if not all(any(np.any(stretch.frozen == value) for stretch in stretches) for value in (0, 1)):
        raise InputError("The training data must hold both freezes and other time. Add people who freeze.")
    fitted = method.module.fit(stretches, channels, method.settings, context)
    # Cohorts are labelled by different rules, so the first one alone sets the thresholds.
    first = stretches[0].person.cohort
    own = [(stretch, p) for stretch, p in zip(stretches, fitted.probabilities) if stretch.person.cohort == first]
    own = [(stretch.hiding(np.isnan(p[:, 0])), p) for stretch, p in own]
    own = [(stretch, p) for stretch, p in own if stretch.judged.any()]
    ticks = measures.ticks_on_stretches(*zip(*own))
    hindsight_s = fitted.parameters.get("hindsight_s", 0.0)
    by_final_model = None
    if fitted.held_out:
        graph, seen = Graph(fitted.files[GRAPH_FILE]), [stretch for stretch, _ in own]
        by_final_model = measures.ticks_on_stretches(
            seen, [np.column_stack(graph.whole(stretch.samples)) for stretch in seen]
        )
    policy = adaptation.cautious_policy(ticks) if context.start else fit_policy(ticks, by_final_model)
    threshold = fit_threshold([(stretch, Probabilities(*p.T)) for stretch, p in own], hindsight_s)
    parameters = {**fitted.parameters, **policy, "episode_threshold": threshold}
    if "class_weights" not in parameters:
        known = classes_of(ticks.frozen, ticks.to_onset_s), ticks.p_fog, ticks.p_prefog
        parameters["class_weights"] = fit_class_weights(*(column[ticks.judged] for column in known))
    scores = {}
    if fitted.held_out:
        overall = measures.scores(ticks)[0]
        names = ("detection_auroc_within", "forecast_auroc_within", "detection_auroc", "detection_ap")
        scores = {"training people, each by a fit that did not see them": {name: overall[name] for name in names}}
    return Model(
        "fog",
        method.name,
        settings_of(method),
        tuple(channels),
        RATE_HZ,
        jsonable(parameters),
        scores=jsonable(scores),
        files=fitted.files,
    )


def train(
    paths: StudyLike | Sequence[StudyLike],
    out: Path | str | None = None,
    *,
    method: str | None = None,
    sites: str | Sequence[str] | None = None,
    start: ModelLike | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    options: ReadOptions | None = None,
    compute: Compute | None = None,
) -> Model:
    """Train on labelled studies, and save the model to `out`.

    With `start`, adapt that model instead. Raises InputError unless the result does as well on held-out time.
    """
    run = Experiment(
        METHODS,
        paths,
        out,
        training=True,
        methods=method and [method],
        start=start,
        settings=settings,
        sites=sites,
        seed=seed,
        options=options,
        compute=compute,
    )
    if run.start:
        channels = channels_in(run.survey, run.start.channels, run.sites[0] if run.sites else None)
    else:
        channels = method_channels(run.methods[0], run.survey, run.sites)
    examples = [example for example in load_all(run, channels) if not example.disputed]
    lag_s = label_lag_s(run.methods[0])
    if not run.start:
        return run.finish_training(fit(run.methods[0], stretches_of(examples, lag_s), channels, run.context))
    # The model that is judged is the one that is kept: a refit on all the time would be an untested one.
    examples = adaptation.as_one_patient(examples)
    holdout = adaptation.hold_out(examples)
    adapted = fit(run.methods[0], training_stretches(examples, holdout, lag_s), channels, run.context)
    return run.finish_training(adaptation.accepted(adapted, run.start, examples, holdout))
