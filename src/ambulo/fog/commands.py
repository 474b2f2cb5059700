"""The `fog` commands."""

from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import ambulo
from ambulo.workflow import options as common
from ambulo.workflow.command import App, finish
from ambulo.workflow.options import Data, Out, compute, options, settings

app = App("Freezing of gait: detect it, forecast it and cue in real time.")
FogModel = Annotated[Path | None, Option(metavar="MODEL", help="By default, the shipped model for the site.")]
Overlap = Annotated[float, Option(metavar="0|0.25|0.5|0.75", help="Of the scored windows.")]
FalseCues = Annotated[float | None, Option(help="Use the threshold that gave this many on the training people.")]
MaxCue = Annotated[float | None, Option(help="The longest cue; by default, 30 s or an exported model's own.")]


@app.calling(settings, options, compute)
def evaluate(
    path: Annotated[list[Path], Argument(metavar="PATH...", help="Labelled studies. Each is a cohort.")],
    out: Out,
    methods: common.Methods = None,
    protocol: Annotated[str, Option(metavar="subject|cohort|personal|paper", help="How to split.")] = "subject",
    folds: common.Folds = 5,
    overlap: Overlap = 0.5,
    seed: common.Seed = 0,
    sites: common.Sites = None,
    also_train: common.AlsoTrain = None,
    model: common.TestedModel = None,
    start: common.Start = None,
    different_people: common.DifferentPeople = False,
) -> None:
    """Score methods, or a model, on held-out data."""


@app.calling(options)
def score(predictions: common.Predictions, path: Data, out: Out, overlap: Overlap = 0.5) -> None:
    """Score another tool's decisions or episodes against the labels."""


@app.with_groups(settings, options, compute)
def train(
    paths: common.ManyData,
    out: common.OutModel,
    method: common.OneMethod = None,
    sites: common.Sites = None,
    start: common.Start = None,
    seed: common.Seed = 0,
    **shared: Any,
) -> None:
    """Train a model, or adapt one to a patient."""
    from ambulo.fog.operating_point import chosen_point, in_words

    model = ambulo.fog.train(paths, out, method=method, sites=sites, start=start, seed=seed, **shared)
    finish(out, [*model.headline, *in_words(chosen_point(model))], model.failures, model.skipped)


@app.calling(options, compute, writes="predictions.csv")
def predict(
    path: Data, out: Out, model: FogModel = None, false_cues_per_h: FalseCues = None, max_cue_s: MaxCue = None
) -> None:
    """Four causal decisions a second for every recording."""


@app.calling(settings, options, compute)
def tune(
    path: Data,
    out: Out,
    method: common.OneMethod = None,
    protocol: Annotated[str, Option(metavar="subject|personal", help="How to split.")] = "subject",
    trials: common.Trials = 30,
    folds: common.Folds = 5,
    seed: common.Seed = 0,
    sites: common.Sites = None,
) -> None:
    """Search a method's settings on training data; those given with --set stay fixed."""


@app.with_groups(options)
def stream(
    path: Annotated[
        Path | None, Argument(metavar="[FILE]", help="A file to replay; by default, standard input.")
    ] = None,
    lsl: Annotated[str | None, Option(metavar="NAME", help="Read this Lab Streaming Layer stream.")] = None,
    lsl_markers: Annotated[str | None, Option(metavar="NAME", help="Also send the events as LSL markers.")] = None,
    lsl_network: Annotated[bool, Option("--lsl-network", help="Let LSL look beyond this machine.")] = False,
    speed: Annotated[float, Option(help="Of a replay; 0 is as fast as possible.")] = 1.0,
    model: FogModel = None,
    false_cues_per_h: FalseCues = None,
    max_cue_s: MaxCue = None,
    stall_s: Annotated[float, Option(help="Without samples for this long, the cue goes off.")] = 0.5,
    record: Annotated[Path | None, Option(metavar="DIR", help="Add the signals and events to a study folder.")] = None,
    subject: Annotated[str | None, Option(metavar="ID", help="Whose session is recorded.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON lines on a terminal too.")] = False,
    **shared: Any,
) -> None:
    """Decide and cue live, as JSON lines."""
    from ambulo.fog.live_view import show, stop_on_signals

    events = ambulo.fog.stream(
        path,
        lsl_name=lsl,
        lsl_markers=lsl_markers,
        lsl_network=lsl_network,
        speed=speed,
        model=model,
        false_cues_per_h=false_cues_per_h,
        max_cue_s=max_cue_s,
        stall_s=stall_s,
        record=record,
        subject=subject,
        stop=stop_on_signals(),
        **shared,
    )
    with closing(events):
        show(events, as_json)
