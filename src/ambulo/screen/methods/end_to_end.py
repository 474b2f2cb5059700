"""The paper's two models that learn from windows: the spectrogram CNN, and a random ST-GCN under the aggregator.

The paper describes neither how they are fed nor the CNN. Here a step draws a few windows from each task of each
person, and prediction averages the embeddings of all windows.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ambulo.models.arrays import arrays_file, arrays_of
from ambulo.models.graph import GRAPH_FILE
from ambulo.models.methods import Context, setting
from ambulo.models.model import Model
from ambulo.screen.inputs import InputTable
from ambulo.screen.methods import Fitted, Scores
from ambulo.screen.methods.task_transformer import Schedule, run_head, validity
from ambulo.screen.parameters import stored
from ambulo.screen.sources import Source, run_encoder, skeleton_channels, usual_channels
from ambulo.stats.scaling import Scale
from ambulo.workflow.loading import Survey

REPEATS = 3
WINDOWS_FILE = "windows.onnx"


@dataclass(frozen=True)
class Settings(Schedule):
    """Which network learns from the windows, and on what schedule."""

    network: str = setting("spectrogram", choices=("spectrogram", "st-gcn"))
    windows_per_task: int = setting(1, 1)
    """How many windows a training step draws from each task."""
    legs: str = setting("unimts", choices=("unimts", "paper"))


def source(found: Survey, sites: Sequence[str] | None, settings: Settings, context: Context) -> Source:
    """Every window of each recording, on the skeleton or as a spectrogram."""
    if settings.network == "st-gcn":
        return Source("skeleton", skeleton_channels(found, sites), settings.legs)
    return Source("spectrogram", usual_channels(found, sites, ("freeacc", "acc", "gyr")))


def _scaled(rows: np.ndarray, scale: Scale) -> np.ndarray:
    return scale.standardised(rows.reshape(len(rows), -1).astype(np.float32)).reshape(rows.shape)


def fit(table: InputTable, settings: Settings, context: Context) -> Fitted:
    """Train a window encoder together with its head.

    Notes
    -----
    1. Standardise spectrograms by the middle window of each task. Skeletons stay as they are.
    2. At each step, draw `windows_per_task` windows from each task, and take their mean embedding as its token.
    3. Train by `train_classifier`, and export the encoder and the head as two graphs.

    The paper gives neither the CNN's layers nor how windows are fed, so both are ambulo's own.

    References
    ----------
    The screening paper (docs/papers/screening.md), sections 3.6 and 3.7.
    """
    from ambulo.models.loop import seeded
    from ambulo.screen.encoder.export import encoder_graph
    from ambulo.screen.methods.aggregator import head_graph, train_classifier
    from ambulo.screen.methods.window_networks import WindowClassifier

    cells = [cell for row in table.windows for cell in row if cell is not None]
    shape = cells[0].shape[1:]
    # The ST-GCN begins with a batch norm of its own.
    sample = np.stack([cell[len(cell) // 2].ravel() for cell in cells]).astype(np.float32)
    scale = Scale.of(sample if settings.network == "spectrogram" else np.zeros((1, 1)))
    with seeded(context.seed) as rng:

        def inputs(rows: np.ndarray) -> tuple[np.ndarray, ...]:
            chosen = [cell for row in rows for cell in table.windows[row] if cell is not None]
            drawn = np.concatenate([cell[rng.integers(len(cell), size=settings.windows_per_task)] for cell in chosen])
            valid = np.array([[cell is not None for cell in table.windows[row]] for row in rows])
            return _scaled(drawn, scale), valid

        network = WindowClassifier(settings.network, shape, len(table.tasks), settings.dropout)
        train_classifier(network, inputs, table, settings, context, rng)
    encoder, head = encoder_graph(network.encoder, shape), head_graph(network.head, len(table.tasks), network.size)
    return Fitted({WINDOWS_FILE: encoder, GRAPH_FILE: head} | arrays_file(scale._asdict()))


def predict(model: Model, table: InputTable) -> Scores:
    """The uncalibrated probability, from the mean embedding of all windows of each task."""
    scale, batch = stored(Scale, arrays_of(model)), 4 if table.kind == "skeleton" else 256
    means = {
        (row, task): run_encoder(model.files[WINDOWS_FILE], _scaled(cell, scale), batch).mean(axis=0)
        for row, cells in enumerate(table.windows)
        for task, cell in enumerate(cells)
        if cell is not None
    }
    tokens = np.full((len(table.windows), len(table.tasks), len(next(iter(means.values())))), np.nan, np.float32)
    for place, mean in means.items():
        tokens[place] = mean
    return Scores(run_head(model, np.nan_to_num(tokens), validity(tokens), len(table.tasks)).p_pd)
