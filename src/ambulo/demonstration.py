"""A first look at what ambulo reports, with no data and no download."""

import tempfile
from pathlib import Path

from ambulo import force, screen
from ambulo.analysis import Analysis, analyze
from ambulo.simulation.cohort import simulate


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
        training = simulate(Path(scratch) / "training cohort", subjects=16, minutes=0.75, seed=1)
        models = [screen.train(training, Path(scratch) / "demo-screen")]
        walkers, sites = training.only(training.subjects[:8]), ["shank_l", "shank_r"]
        models.append(force.train(walkers, Path(scratch) / "demo-force", method="ridge", sites=sites))
        return analyze(simulate(Path(scratch) / "simulated cohort"), out, models=models, compare="condition")
