"""The `gait` commands."""

from ambulo.workflow.command import App
from ambulo.workflow.options import Data, Out, Predictions, compute, options

app = App("Walking, turning and tremor. `analyze` measures them; this checks how well.")


@app.calling(options, compute)
def evaluate(path: Data, out: Out) -> None:
    """Score walking, contacts, speed, turns and tremor against a study's reference_*.csv."""


@app.calling(options)
def score(predictions: Predictions, path: Data, out: Out) -> None:
    """Score another tool's contacts, bouts, strides or turns: one table, or a folder of them."""
