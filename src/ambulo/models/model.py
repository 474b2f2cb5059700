"""Model folders: `model.json` and weights in formats that cannot run code."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import Any

from ambulo.core.errors import InputError
from ambulo.core.provenance import versions
from ambulo.core.recording import SITES, sensor_of
from ambulo.core.study import Failure
from ambulo.io.file_errors import naming_file
from ambulo.io.output import check_model_folder, staged_folder, write_json
from ambulo.models.roster import TrainingRecord, without_names

Setting = bool | int | float | str
FORMAT_VERSION = 1
TABLES = ("settings", "scores", "parameters", "training")
MAX_FILE_BYTES = 1 << 30
SHIPPED = Path(__file__).parents[1] / "models"


@dataclass(frozen=True, repr=False)
class Model:
    """A trained method."""

    job: str
    method: str
    settings: Mapping[str, Any]
    channels: tuple[str, ...]
    rate_hz: float
    parameters: Mapping[str, Any] = field(default_factory=dict)
    """Fitted values that are not weights, such as thresholds."""
    training: TrainingRecord = field(default_factory=lambda: TrainingRecord())
    scores: Mapping[str, Any] = field(default_factory=dict)
    files: Mapping[str, bytes] = field(default_factory=dict)
    name: str = "unsaved"
    failures: Sequence[Failure] = ()
    """What training could not read. Like `skipped`, it names files and so is not saved."""
    skipped: Sequence[Failure] = ()

    def __repr__(self) -> str:
        return f"<Model {self.name}: {self.job} {self.method} on {', '.join(self.sites)}>"

    @property
    def sites(self) -> tuple[str, ...]:
        return tuple(site for site in SITES if site in map(sensor_of, self.channels))

    @property
    def headline(self) -> list[str]:
        """What `train` prints."""
        return [f"Trained {self.method} on {self.training['people']} people, with {', '.join(self.sites)}"]

    def save(self, folder: Path | str) -> None:
        check_model_folder(Path(folder))
        self.write(Path(folder))

    def write(self, folder: Path) -> None:
        """`save`, for a folder that was checked before the training: whatever has been put there since stays."""
        facts = {name: getattr(self, name) for name in ("job", "method", "channels", "rate_hz", *TABLES)}
        facts["training"] = without_names(self.training)
        digests = {name: sha256(data).hexdigest() for name, data in self.files.items()}
        about = {"format_version": FORMAT_VERSION, "sites": self.sites, "files": digests, "versions": versions()}
        with staged_folder(folder, recorded=True) as staged:
            write_json(about | facts, staged / "model.json")
            for name, data in self.files.items():
                (staged / name).write_bytes(data)


ModelLike = Model | Path | str


def load_model(model: ModelLike, job: str | None = None) -> Model:
    """Open a model folder, or a shipped model by its name: `fog-lower-back` or `fog-leg`."""
    if not isinstance(model, Model):
        folder = Path(model)
        if not folder.exists() and (SHIPPED / folder.name).is_dir() and str(folder) == folder.name:
            folder = SHIPPED / folder
        if not (folder / "model.json").is_file():
            raise InputError(f"{folder}: it is not a model folder, as it has no model.json. Make one with `train`.")
        with naming_file(folder):
            model = _read(folder)
    if job and model.job != job:
        raise InputError(f"{model.name} is a {model.job} model, but a {job} model is needed.")
    return model


def _read(folder: Path) -> Model:
    try:
        facts = json.loads(_read_file(folder, "model.json"))
        if facts["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"its format, version {facts['format_version']}, is newer than this ambulo. Upgrade ambulo."
            )
        files = {name: _read_file(folder, name) for name in facts["files"]}
        if changed := [name for name, data in files.items() if sha256(data).hexdigest() != facts["files"][name]]:
            raise InputError(f"{changed[0]} does not match its checksum. Copy the model again.")
        tables: dict[str, Any] = {name: dict(facts[name]) for name in TABLES}
        return Model(
            job=str(facts["job"]),
            method=str(facts["method"]),
            channels=tuple(map(str, facts["channels"])),
            rate_hz=float(facts["rate_hz"]),
            files=files,
            name=folder.resolve().name,
            **tables,
        )
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(f"its model.json is damaged ({error!r}). Copy or train the model again.") from error


def _read_file(folder: Path, name: str) -> bytes:
    if not re.fullmatch(r"\w[\w.-]*", name) or not (folder / name).is_file():
        raise InputError(f"'{name}' is not a file in the model's folder. Copy the model again.")
    if (folder / name).stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{name} is over the limit of {MAX_FILE_BYTES >> 20} MB.")
    return (folder / name).read_bytes()
