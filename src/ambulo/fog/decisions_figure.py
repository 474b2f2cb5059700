"""The figure of a cueing model's decisions."""

import numpy as np

from ambulo.core.intervals import gaps
from ambulo.display.figure import Figure, colour
from ambulo.display.panels import Envelope, Panel, over_time
from ambulo.fog.data import STEP_S


def decisions_figure(
    title: str, time_s: np.ndarray, p_fog: np.ndarray, p_prefog: np.ndarray, cue: np.ndarray
) -> Figure:
    """Both chances, and below them the cue.

    Parameters
    ----------
    time_s, p_fog, p_prefog, cue : ndarray, shape (decisions,)
    """
    drawn = Envelope(time_s, gaps(time_s, 1.5 * STEP_S), 3)
    chances = [drawn.line("About to freeze", p_prefog, colour(0)), drawn.line("Frozen", p_fog, colour(1))]
    panels = [Panel("Chance, from 0 to 1", chances, 240, {"range": [-0.03, 1.03]}), drawn.switch("Cue", cue, colour(2))]
    return over_time(title, panels, drawn.caption)
