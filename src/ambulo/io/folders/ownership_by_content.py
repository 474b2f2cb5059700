"""What can be told of an output folder that has no record of its files, as earlier versions wrote them."""

import json
import os
from collections import defaultdict
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import polars as pl

from ambulo.io.folders.names import unique_name

RECORDING = "subject,visit,condition,task,recording,"
HEADERS = {
    "episodes.csv": f"{RECORDING}start_s,end_s,duration_s,mean_p_fog",
    "summary_by_hour.csv": f"{RECORDING}day,hour,measured_s",
    "steps.csv": f"{RECORDING}foot,contact_s,toe_off_s,stance_s",
    "comparison.csv": "endpoint,factor,first,second,mean_first,mean_second",
}


def recognised(folder: Path) -> dict[str, list[str]]:
    """Our files, each with the digest that it had when written, or with none where a change could not be seen."""
    found: dict[str, list[str]] = {}
    for name, header in HEADERS.items():
        if (folder / name).is_file():
            with suppress(OSError), (folder / name).open("rb") as file:
                if file.read(len(header)) == header.encode():
                    found[name] = []
    if "episodes.csv" in found:
        with suppress(OSError, ValueError, pl.exceptions.PolarsError):
            found |= _elan_files(folder)
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
        weights = json.loads((folder / "model.json").read_bytes())["files"]
        found |= {"model.json": [], **{name: [digest] for name, digest in weights.items()}}
    return found


def _elan_files(folder: Path) -> dict[str, list[str]]:
    """Each follows from the folder's tables."""
    lines: dict[tuple[str, str], str] = defaultdict(str)
    for subject, recording, start_s, end_s in _rows(folder / "episodes.csv", "start_s", "end_s"):
        lines[subject, recording] += f"ambulo\t{float(start_s):.3f}\t{float(end_s):.3f}\tfreeze\n"
    found, taken = {}, set[str]()
    for subject, recording in _rows(folder / "summary_by_recording.csv"):
        text = "tier\tstart_s\tend_s\tannotation\n" + lines[subject, recording]
        digests = [sha256(text.replace("\n", end).encode()).hexdigest() for end in {"\n", os.linesep}]
        found[f"elan/{unique_name(subject, recording, taken)}.episodes.txt"] = digests
    return found


def _rows(path: Path, *more: str) -> list[tuple[str, ...]]:
    """Subject, recording and more, without the apostrophe that keeps a spreadsheet from running them."""
    table = pl.read_csv(path.read_bytes(), infer_schema=False, columns=["subject", "recording", *more])
    return table.select(pl.all().fill_null("").str.replace(r"^'([=+\-@\t\r])", "$1")).rows()
