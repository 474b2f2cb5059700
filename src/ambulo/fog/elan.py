"""Episodes as tab-separated text that ELAN imports, so that a rater can check them against video."""

from collections.abc import Sequence

from ambulo.core.study import Study
from ambulo.fog.collector import Reading
from ambulo.io.output import safe_name
from ambulo.workflow.job import NoValue


def file_names(study: Study) -> list[str]:
    """One path in the output folder for each of the study's entries."""
    taken: set[str] = set()
    return [f"elan/{safe_name(entry, taken)}.episodes.txt" for entry in study.entries]


def files(study: Study, readings: Sequence[Reading | NoValue]) -> dict[str, str]:
    """The text for each measured recording, by its path. It can be given back as a table of labels."""
    return {
        name: "tier\tstart_s\tend_s\tannotation\n"
        + "".join(f"ambulo\t{span_s[0]:.3f}\t{span_s[1]:.3f}\tfreeze\n" for span_s in reading.judgement.frozen_spans_s)
        for name, reading in zip(file_names(study), readings)
        if isinstance(reading, Reading)
    }
