"""The `force` commands."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import ambulo
from ambulo.cli import options as common
from ambulo.cli.options import Data, Out, listed, report, report_model, sharing

app = common.new_app("Vertical force under each foot, and the fewest sensors that give it.")
Tasks = Annotated[str | None, Option(metavar="A,B", help="By default, all with measured force in walking.")]


@app.command()
@sharing("settings", "options", "compute")
def evaluate(
    path: Data,
    out: Out,
    methods: common.Methods = None,
    protocol: Annotated[str, Option(metavar="subject|intra", help="Split by person, or by trial.")] = "subject",
    folds: common.Folds = 5,
    seed: common.Seed = 0,
    sites: common.Sites = None,
    tasks: Tasks = None,
    per_group: Annotated[bool, Option("--per-group", help="Train PD and controls apart.")] = False,
    also_train: common.AlsoTrain = None,
    model: common.TestedModel = None,
    start: common.Start = None,
    against: Annotated[Path | None, Option(metavar="DIR", help="Test against an earlier evaluation.")] = None,
    different_people: common.DifferentPeople = False,
    **shared: Any,
) -> None:
    """Score methods, or a model, on held-out data."""
    outcome = ambulo.force.evaluate(
        path,
        out,
        methods=methods,
        protocol=protocol,
        folds=folds,
        seed=seed,
        sites=listed(sites),
        tasks=listed(tasks),
        per_group=per_group,
        also_train=also_train or (),
        model=model,
        start=start,
        against=against,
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
    tasks: Tasks = None,
    start: common.Start = None,
    folds: Annotated[int, Option(metavar="K", help="For the model's held-out scores; 0 skips them.")] = 0,
    seed: common.Seed = 0,
    **shared: Any,
) -> None:
    """Train a model on measured forces, or fine-tune one."""
    chosen = {"sites": listed(sites), "tasks": listed(tasks), **shared}
    report_model(ambulo.force.train(paths, out, method=method, start=start, folds=folds, seed=seed, **chosen), out)


@app.command()
@sharing("options", "compute")
def predict(path: Data, out: Out, model: common.NeededModel, **shared: Any) -> None:
    """Both feet's force at 100 Hz, in body weights."""
    report(ambulo.force.predict(path, out, model=model, **shared), out / "predictions.csv")


@app.command()
@sharing("settings", "options", "compute")
def sensors(
    path: Data,
    out: Out,
    search: Annotated[str, Option(metavar="fast|exhaustive", help="Rank with one network, or retrain all.")] = "fast",
    method: common.OneMethod = None,
    sites: common.Sites = None,
    must: Annotated[str | None, Option(metavar="A,B", help="Sites that every set must have.")] = None,
    exclude: Annotated[str | None, Option(metavar="A,B", help="Sites that no set may have.")] = None,
    max_sensors: Annotated[int | None, Option(metavar="N", help="The largest set to try.")] = None,
    margin_pct_bw: Annotated[float, Option(help="How much more MAE still counts as not worse.")] = 0.5,
    group: Annotated[str | None, Option(metavar="pd|control", help="Use this group alone.")] = None,
    tasks: Tasks = None,
    folds: Annotated[int | None, Option(metavar="K", help="For choosing; by default 3, or one split.")] = None,
    seed: common.Seed = 0,
    **shared: Any,
) -> None:
    """Find the fewest sensors that give the force."""
    outcome = ambulo.force.sensors(
        path,
        out,
        search=search,
        method=method,
        sites=listed(sites),
        must=listed(must) or (),
        exclude=listed(exclude) or (),
        max_sensors=max_sensors,
        margin_pct_bw=margin_pct_bw,
        group=group,
        tasks=listed(tasks),
        folds=folds,
        seed=seed,
        **shared,
    )
    report(outcome, out / "report.html")


common.add_tune(app, "force")
