"""A first look at what ambulo reports, with no data and no download."""

import tempfile
from pathlib import Path

from ambulo.analysis import Analysis, analyze
from ambulo.simulation.cohort import simulate


def demo(out: Path | str = "ambulo-demo") -> Analysis:
    """Simulate a cohort, and write its report and tables to `out`."""
    with tempfile.TemporaryDirectory() as scratch:
        return analyze(simulate(Path(scratch) / "simulated cohort"), out, compare="condition")
