"""A first look at what ambulo reports, with no data and no download."""

import tempfile
from dataclasses import replace
from pathlib import Path

from ambulo import force, screen
from ambulo.analysis import Analysis, analyze
from ambulo.core.study import Study
from ambulo.simulation.cohort import simulate
from ambulo.simulation.daily import LONG_S

WORN = ("lower_back", "wrist_l", "wrist_r", "shank_l", "shank_r")
"""Enough for every job, and quicker than all thirteen."""


def demo(out: Path | str = "ambulo-demo") -> Analysis:
    """Train on one simulated cohort, analyse another, and write its report and tables.

    Parameters
    ----------
    out : path
        The folder to write to.

    Returns
    -------
    Analysis
        What `analyze` gives for the second cohort. It says nothing about accuracy in real people.
    """
    with tempfile.TemporaryDirectory() as scratch:
        training = simulate(Path(scratch) / "training cohort", subjects=16, minutes=0.75, sites=WORN, seed=1)
        models = [screen.train(training, Path(scratch) / "demo-screen")]
        walkers, sites = training.only(training.subjects[:8]), ["shank_l", "shank_r"]
        models.append(force.train(walkers, Path(scratch) / "demo-force", method="ridge", sites=sites))
        return analyze(_shown_cohort(Path(scratch)), out, models=models, compare="condition")


def _shown_cohort(scratch: Path) -> Study:
    """Six people at two visits, and one more who also sits, lies down, and leaves the sensors on a table."""
    cohort = simulate(scratch / "simulated cohort", subjects=6, visits=2, sites=WORN)
    home = simulate(scratch / "at home", subjects=1, daily_minutes=LONG_S / 60, sites=WORN, seed=2)
    entries = (*cohort.entries, *(replace(entry, visit="1") for entry in home.entries))
    return replace(cohort, entries=entries, participants={**cohort.participants, **home.participants}, known=())
