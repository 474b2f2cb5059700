"""Writes simulated people as a study's files come off its devices: an Xsens text export for each sensor."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import polars as pl

from ambulo.core.recording import Recording
from ambulo.core.study import Occasion
from ambulo.io.output import as_table, write_csv
from ambulo.simulation.walker import Participant

TASK = "TUG"
DEVICES = {"00B40001": "lower_back", "00B40002": "shank_l"}
"""An export is named after the device, and only the study's notes say where that was worn."""
COUNTER_WRAPS_AT = 1 << 16


def write_walk(folder: Path, occasion: Occasion, recording: Recording) -> None:
    """Write each device's file."""
    subject, visit, condition = occasion
    name = "_".join(filter(None, (subject, visit and f"V{visit}", condition, TASK)))
    preamble = f"// Simulated by ambulo. This is no real person.\n// Update Rate: {recording.rate_hz:.1f}Hz\n"
    for device, site in DEVICES.items():
        columns = {"PacketCounter": np.arange(len(recording)) % COUNTER_WRAPS_AT}
        for kind in ("Acc", "Gyr"):
            values = recording.channels[f"{site}_{kind.lower()}"]
            columns |= {f"{kind}_{axis}": values[:, i] for i, axis in enumerate("XYZ")}
        rows = pl.DataFrame(columns).write_csv(separator="\t", float_precision=5)
        (folder / f"{name}_{device}.txt").write_text(preamble + rows, encoding="utf-8", newline="\n")


def write_participants(folder: Path, people: Mapping[str, Participant]) -> None:
    """Write `participants.csv`, whose column `source` makes every page say that the data is simulated."""
    rows = [{"subject": subject, **person._asdict()} for subject, person in people.items()]
    write_csv(as_table(rows), folder / "participants.csv")
