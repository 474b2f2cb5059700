"""The `screen` commands."""

from typing import Annotated

from typer import Option

from ambulo.workflow import options as common
from ambulo.workflow.command import App
from ambulo.workflow.options import Data, Out, compute, options

app = App("Screening: a research score for Parkinson's disease, from clinical tasks.")
Tasks = Annotated[str | None, Option(metavar="A,B", help="By default, those that half of each group did.")]
Encoder = Annotated[str | None, Option(metavar="FILE", help="The UniMTS checkpoint; by default from the hub.")]


def settings(
    changes: common.Changes = None, config: common.Config = None, encoder: Encoder = None
) -> dict[str, object]:
    """The usual group of settings, with the encoder's checkpoint among them."""
    return common.settings(changes, config) | ({"encoder": encoder} if encoder else {})


@app.calling(settings, options, compute)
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
    also_train: common.AlsoTrain = None,
    model: common.TestedModel = None,
    different_people: common.DifferentPeople = False,
) -> None:
    """Score methods, or a model, on held-out people, beside the confounds."""


@app.calling(options)
def score(predictions: common.Predictions, path: Data, out: Out) -> None:
    """Score another tool's answers for each person, beside the confounds."""


@app.calling(settings, options, compute, writes="")
def train(
    paths: common.ManyData,
    out: common.OutModel,
    method: common.OneMethod = None,
    sites: common.Sites = None,
    tasks: Tasks = None,
    start: common.Start = None,
    folds: Annotated[int, Option(metavar="K", help="For the model's held-out scores; 0 skips them.")] = 5,
    seed: common.Seed = 0,
) -> None:
    """Train a model on a cohort with both groups."""


@app.calling(options, compute, writes="predictions.csv, drivers.csv and screening.html")
def predict(path: Data, out: Out, model: common.NeededModel) -> None:
    """A score for each person, visit and condition."""


@app.calling(settings, options, compute, writes="tokens.csv")
def embed(path: Data, out: Out, sites: common.Sites = None, tasks: Tasks = None) -> None:
    """Write the encoder's task tokens; `evaluate` with the same --out reuses them."""


@app.calling(common.settings, options, compute)
def tune(
    path: Data,
    out: Out,
    method: common.OneMethod = None,
    trials: common.Trials = 30,
    folds: common.Folds = 5,
    seed: common.Seed = 0,
    sites: common.Sites = None,
) -> None:
    """Search a method's settings on training people; those given with --set stay fixed."""
