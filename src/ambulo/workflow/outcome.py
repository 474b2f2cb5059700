"""What a command gives back, and how it reaches the disk."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from ambulo.core.provenance import versions
from ambulo.core.study import Failure
from ambulo.io.output import jsonable, staged_files, write_csv, write_json

EVALUATION_FILES = ("predictions.csv", "metrics.json", "report.html")


@dataclass(frozen=True)
class Outcome:
    tables: Mapping[str, pl.DataFrame]
    """Each is written as `<name>.csv`."""
    metrics: Mapping[str, Any] = field(default_factory=dict)
    failures: Sequence[Failure] = ()
    """Recordings that could not be read."""
    skipped: Sequence[Failure] = ()
    """Recordings, people or jobs that got no value, each with the reason."""
    headline: Sequence[str] = ()

    @property
    def predictions(self) -> pl.DataFrame:
        return self.tables["predictions"]

    def write(self, out: Path, texts: Mapping[str, str] | None = None, stale: Sequence[str] = ()) -> "Outcome":
        with staged_files(out, stale) as folder:
            for name, table in self.tables.items():
                write_csv(table, folder / f"{name}.csv")
            if self.metrics:
                left_out = {name: [f._asdict() for f in getattr(self, name)] for name in ("failures", "skipped")}
                write_json({**self.metrics, **left_out, "versions": versions()}, folder / "metrics.json")
            for name, text in (texts or {}).items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_text(text, encoding="utf-8")
        return self

    def __post_init__(self) -> None:
        object.__setattr__(self, "metrics", jsonable(self.metrics))
