"""The `screen` commands."""

from typing import Annotated, Any

from typer import Option

import ambulo
from ambulo.cli import options as common
from ambulo.cli.options import Data, Out, listed, report, report_model, sharing

app = common.new_app("Screening: a research score for Parkinson's disease, from clinical tasks.")
Tasks = Annotated[str | None, Option(metavar="A,B", help="By default, those that half of each group did.")]
Encoder = Annotated[str | None, Option(metavar="FILE", help="The UniMTS checkpoint; by default from the hub.")]


def _with_encoder(shared: dict[str, Any], encoder: str | None) -> dict[str, Any]:
    return shared | {"settings": shared["settings"] | ({"encoder": encoder} if encoder else {})}


@app.command()
@sharing("settings", "options", "compute")
def evaluate(
    path: Data,
    out: Out,
    methods: common.Methods = None,
    preset: Annotated[str | None, Option(metavar="paper", help="The paper's models, tasks and tables.")] = None,
    protocol: Annotated[str, Option(metavar="subject|centre", help="How to split.")] = "subject",
    folds: common.Folds = 5,
    repeats: Annotated[int | None, Option(help="By default 5, and 3 for the end-to-end methods.")] = None,
    seed: common.Seed = 0,
    sites: common.Sites = None,
    tasks: Tasks = None,
    drop: Annotated[bool, Option("--drop", help="Measure the cost of dropping each task and sensor.")] = False,
    encoder: Encoder = None,
    also_train: common.AlsoTrain = None,
    model: common.TestedModel = None,
    different_people: common.DifferentPeople = False,
    **shared: Any,
) -> None:
    """Score methods, or a model, on held-out people, beside the confounds."""
    outcome = ambulo.screen.evaluate(
        path,
        out,
        methods=methods,
        preset=preset,
        protocol=protocol,
        folds=folds,
        repeats=repeats,
        seed=seed,
        sites=listed(sites),
        tasks=listed(tasks),
        drop=drop,
        also_train=also_train or (),
        model=model,
        different_people=different_people,
        **_with_encoder(shared, encoder),
    )
    report(outcome, out / "report.html")


@app.command()
@sharing("settings", "options", "compute")
def train(
    paths: common.ManyData,
    out: common.OutModel,
    method: common.OneMethod = None,
    sites: common.Sites = None,
    tasks: Tasks = None,
    start: common.Start = None,
    folds: Annotated[int, Option(metavar="K", help="For the model's held-out scores; 0 skips them.")] = 5,
    seed: common.Seed = 0,
    encoder: Encoder = None,
    **shared: Any,
) -> None:
    """Train a model on a cohort with both groups."""
    chosen = {"sites": listed(sites), "tasks": listed(tasks), **_with_encoder(shared, encoder)}
    report_model(ambulo.screen.train(paths, out, method=method, start=start, folds=folds, seed=seed, **chosen), out)


@app.command()
@sharing("options", "compute")
def predict(path: Data, out: Out, model: common.NeededModel, **shared: Any) -> None:
    """A score for each person, visit and condition."""
    report(ambulo.screen.predict(path, out, model=model, **shared), out / "predictions.csv")


@app.command()
@sharing("settings", "options", "compute")
def embed(
    path: Data, out: Out, sites: common.Sites = None, tasks: Tasks = None, encoder: Encoder = None, **shared: Any
) -> None:
    """Write the encoder's task tokens; `evaluate` with the same --out reuses them."""
    outcome = ambulo.screen.embed(path, out, sites=listed(sites), tasks=listed(tasks), **_with_encoder(shared, encoder))
    report(outcome, out / "tokens.csv")


common.add_tune(app, "screen")
