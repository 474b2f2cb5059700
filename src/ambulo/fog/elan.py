"""Episodes as tab-separated text that ELAN imports, so that a rater can check them against video."""

from collections.abc import Sequence

from ambulo.core.study import Study
from ambulo.io.output import safe_name
from ambulo.run.runner import Result


def file_names(study: Study) -> list[str]:
    taken: set[str] = set()
    return [f"elan/{safe_name(entry, taken)}.episodes.txt" for entry in study.entries]


def files(study: Study, results: Sequence[Result]) -> dict[str, str]:
    """One for each measured recording. It can be given back as a table of labels."""
    return {
        name: "tier\tstart_s\tend_s\tannotation\n"
        + "".join(f"ambulo\t{start_s:.3f}\t{end_s:.3f}\tfreeze\n" for start_s, end_s, *_ in result["episodes"])
        for name, result in zip(file_names(study), results)
        if "episodes" in result
    }
