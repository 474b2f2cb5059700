"""The `fog` commands."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import ambulo
from ambulo.cli import options as common
from ambulo.cli.options import Data, Out, listed, report, report_model, sharing

app = common.new_app("Freezing of gait: detect it, forecast it and cue in real time.")
FogModel = Annotated[Path | None, Option(metavar="MODEL", help="By default, the shipped model for the site.")]
FalseCues = Annotated[float | None, Option(help="Use the threshold that gave this many on the training people.")]


@app.command()
@sharing("settings", "options", "compute")
def evaluate(
    path: Data,
    out: Out,
    methods: common.Methods = None,
    protocol: Annotated[str, Option(metavar="subject|personal|paper", help="How to split.")] = "subject",
    folds: common.Folds = 5,
    seed: common.Seed = 0,
    sites: common.Sites = None,
    also_train: common.AlsoTrain = None,
    model: common.TestedModel = None,
    different_people: common.DifferentPeople = False,
    **shared: Any,
) -> None:
    """Score methods, or a model, on held-out data."""
    outcome = ambulo.fog.evaluate(
        path,
        out,
        methods=methods,
        protocol=protocol,
        folds=folds,
        seed=seed,
        sites=listed(sites),
        also_train=also_train or (),
        model=model,
        different_people=different_people,
        **shared,
    )
    report(outcome, out / "report.html")


@app.command()
@sharing("settings", "options", "compute")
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
    report_model(
        ambulo.fog.train(paths, out, method=method, sites=listed(sites), start=start, seed=seed, **shared), out
    )


@app.command()
@sharing("options", "compute")
def predict(path: Data, out: Out, model: FogModel = None, false_cues_per_h: FalseCues = None, **shared: Any) -> None:
    """Four causal decisions a second for every recording."""
    outcome = ambulo.fog.predict(path, out, model=model, false_cues_per_h=false_cues_per_h, **shared)
    report(outcome, out / "predictions.csv")
