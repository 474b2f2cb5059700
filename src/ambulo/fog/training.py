"""Fits a freezing method and its cue policy."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ambulo.core.errors import InputError
from ambulo.core.study import ReadOptions, Study
from ambulo.fog import adaptation, measures
from ambulo.fog.cue import fit_policy
from ambulo.fog.data import RATE_HZ, Example, Stretch, classes_of, load_examples, stretches_of
from ambulo.fog.detector import Graph
from ambulo.fog.episodes import fit_threshold
from ambulo.fog.methods import METHODS
from ambulo.fog.sites import channels_in, training_sites
from ambulo.fog.window_scores import fit_class_weights
from ambulo.io.output import jsonable
from ambulo.io.studies import StudyLike
from ambulo.models.graph import GRAPH_FILE
from ambulo.models.methods import Context, Method, settings_of
from ambulo.models.model import Model, ModelLike
from ambulo.run.runner import Compute
from ambulo.workflow.experiment import asked_sites
from ambulo.workflow.loading import Ledger, Survey, survey
from ambulo.workflow.training import Training


def method_channels(method: Method, found: Survey, sites: Sequence[str] | None) -> tuple[str, ...]:
    if hasattr(method.module, "channels"):
        return method.module.channels(found, sites, method.settings)
    return tuple(f"{site}_acc" for site in training_sites(found, sites) or training_sites(found, None))


def label_lag_s(method: Method) -> float:
    return method.module.label_lag_s(method.settings) if hasattr(method.module, "label_lag_s") else 0.0


def load_cohorts(studies: Sequence[Study], channels: Sequence[str], ledger: Ledger) -> list[Example]:
    """Further training data, beside the study at hand."""
    return [
        example for cohort, study in enumerate(studies, 1) for example in load_examples(study, channels, ledger, cohort)
    ]


def fit(method: Method, stretches: Sequence[Stretch], channels: Sequence[str], context: Context) -> Model:
    stretches = [stretch for stretch in stretches if stretch.judged.any()]
    if not all(any(np.any(stretch.frozen == value) for stretch in stretches) for value in (0, 1)):
        raise InputError("The training data must hold both freezes and other time. Add people who freeze.")
    fitted = method.module.fit(stretches, channels, method.settings, context)
    # Cohorts are labelled by different rules, so the first one alone sets the thresholds.
    own = [(stretch, p) for stretch, p in zip(stretches, fitted.probabilities) if stretch.cohort == stretches[0].cohort]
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
    parameters = {**fitted.parameters, **policy, "episode_threshold": fit_threshold(own, hindsight_s)}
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
    run = Training(METHODS, paths, out, method, start, settings, seed, options, compute)
    found, sites = survey(run.studies[0]), asked_sites(sites, options)
    if run.context.start:
        channels = channels_in(found, run.context.start.channels, sites[0] if sites else None)
    else:
        channels = method_channels(run.method, found, sites)
    examples = load_examples(run.studies[0], channels, run.ledger, asked=bool(sites))
    examples += load_cohorts(run.studies[1:], channels, run.ledger)
    run.ledger.roster.refuse_duplicates()
    lag_s = label_lag_s(run.method)
    if not run.context.start:
        return run.finish(fit(run.method, stretches_of(examples, lag_s), channels, run.context))
    # The model that is judged is the one that is kept: a refit on all the time would be an untested one.
    examples = adaptation.as_one_patient(examples)
    holdout = adaptation.hold_out(examples)
    adapted = fit(run.method, holdout.training(examples, lag_s), channels, run.context)
    return run.finish(adaptation.accepted(adapted, run.context.start, examples, holdout))
