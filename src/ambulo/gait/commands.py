"""The `gait` commands."""

from ambulo.workflow import options as common
from ambulo.workflow.command import App
from ambulo.workflow.options import Data, Out, Predictions, compute, options, settings

app = App("Walking, turning and tremor. `analyze` measures them; this checks how well.")


@app.calling(settings, options, compute)
def evaluate(
    path: Data,
    out: Out,
    methods: common.Methods = None,
    folds: common.Folds = 5,
    seed: common.Seed = 0,
    sites: common.Sites = None,
) -> None:
    """Score walking, contacts, speed, turns and tremor against a study's reference_*.csv."""


@app.calling(options)
def score(predictions: Predictions, path: Data, out: Out) -> None:
    """Score another tool's contacts, bouts, strides or turns: one table, or a folder of them."""
