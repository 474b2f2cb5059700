"""The `force` commands."""

from pathlib import Path
from typing import Annotated

from typer import Option

from ambulo.workflow import options as common
from ambulo.workflow.command import App
from ambulo.workflow.options import Data, Out, compute, options, settings

app = App("Vertical force under each foot, and the fewest sensors that give it.")
Tasks = Annotated[str | None, Option(metavar="A,B", help="By default, all with measured force in walking.")]
Group = Annotated[str | None, Option(metavar="pd|control", help="Use this group alone.")]


@app.calling(settings, options, compute)
def evaluate(
    path: Data,
    out: Out,
    methods: common.Methods = None,
    protocol: Annotated[str, Option(metavar="subject|intra", help="Split by person, or by trial.")] = "subject",
    folds: common.Folds = 5,
    seed: common.Seed = 0,
    sites: common.Sites = None,
    tasks: Tasks = None,
    group: Group = None,
    per_group: Annotated[bool, Option("--per-group", help="Train PD and controls apart.")] = False,
    also_train: common.AlsoTrain = None,
    model: common.TestedModel = None,
    start: common.Start = None,
    against: Annotated[Path | None, Option(metavar="DIR", help="Test against an earlier evaluation.")] = None,
    different_people: common.DifferentPeople = False,
) -> None:
    """Score methods, or a model, on held-out data."""


@app.calling(options)
def score(predictions: common.Predictions, path: Data, out: Out, tasks: Tasks = None, group: Group = None) -> None:
    """Score another tool's estimates against the measured force."""


@app.calling(settings, options, compute, writes="")
def train(
    paths: common.ManyData,
    out: common.OutModel,
    method: common.OneMethod = None,
    sites: common.Sites = None,
    tasks: Tasks = None,
    group: Group = None,
    start: common.Start = None,
    folds: Annotated[int, Option(metavar="K", help="For the model's held-out scores; 0 skips them.")] = 0,
    seed: common.Seed = 0,
) -> None:
    """Train a model on measured forces, or fine-tune one."""


@app.calling(options, compute, writes="predictions.csv")
def predict(
    path: Data,
    out: Out,
    model: Annotated[Path | None, Option(metavar="MODEL", help="By default, a shipped one.")] = None,
) -> None:
    """Both feet's force at 100 Hz, in body weights and newtons."""


@app.calling(settings, options, compute)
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
    group: Group = None,
    tasks: Tasks = None,
    folds: Annotated[int | None, Option(metavar="K", help="For choosing; by default 3, or one split.")] = None,
    seed: common.Seed = 0,
) -> None:
    """Find the fewest sensors that give the force."""


@app.calling(settings, options, compute)
def tune(
    path: Data,
    out: Out,
    method: common.OneMethod = None,
    trials: common.Trials = 30,
    folds: common.Folds = 5,
    seed: common.Seed = 0,
    sites: common.Sites = None,
    tasks: Tasks = None,
    group: Group = None,
) -> None:
    """Search a method's settings on training people; those given with --set stay fixed."""
