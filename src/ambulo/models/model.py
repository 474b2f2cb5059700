"""Model folders: `model.json` and weights in formats that cannot run code."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ambulo.core.errors import InputError
from ambulo.core.interface import checked
from ambulo.core.provenance import versions
from ambulo.core.recording import SITES, sensor_of
from ambulo.core.study import Failure
from ambulo.display.overview import overview
from ambulo.io.file_errors import naming_file
from ambulo.io.output import check_model_folder, staged_folder, write_json
from ambulo.models.held_out import scores_figure, scores_table
from ambulo.models.roster import TrainingRecord, without_names

if TYPE_CHECKING:
    import pandas as pd
    import plotly.graph_objects as go

Setting = bool | int | float | str
OpenJson = Mapping[str, Any]
"""JSON whose keys differ with the job and the method, and which users index freely."""
FORMAT_VERSION = 1
MAX_FILE_BYTES = 1 << 30
SHIPPED = Path(__file__).parent
"""Holds a folder for each model that comes with ambulo."""


@checked
@dataclass(frozen=True, repr=False)
class Model:
    """A trained method, as `train` and `load_model` give it.

    Attributes
    ----------
    job, method : str
        Such as `fog` and `gru`.
    settings : mapping
        The method's settings, by name.
    channels : tuple of str
        What it reads, in order, such as `lower_back_acc`.
    rate_hz : float
        The rate to which recordings are resampled for it.
    parameters : mapping
        Fitted values that are not weights, such as thresholds.
    training : mapping
        What it trained on, as counts and digests that name nobody.
    scores : mapping
        Held-out scores, under words that say whose they are. It may be empty.
    files : mapping to bytes
        The weights, by file name.
    name : str
        That of its folder.
    failures, skipped : list of (recording, reason)
        What training could not read, and what it could not use. They name files, and so are not saved.
    """

    job: str
    method: str
    settings: OpenJson
    channels: tuple[str, ...]
    rate_hz: float
    parameters: OpenJson = field(default_factory=dict)
    training: TrainingRecord = field(default_factory=lambda: TrainingRecord())
    scores: OpenJson = field(default_factory=dict)
    files: Mapping[str, bytes] = field(default_factory=dict)
    name: str = "unsaved"
    failures: Sequence[Failure] = ()
    skipped: Sequence[Failure] = ()

    def __repr__(self) -> str:
        return f"<Model {self.name}: {self.job} {self.method} on {', '.join(self.sites)}>"

    def _repr_html_(self) -> str:
        facts: dict[str, str | list[str]] = {
            "Method": f"{self.job} {self.method}",
            "Reads": f"{', '.join(self.channels)}, at {self.rate_hz:g} Hz",
            "People trained on": str(self.training.get("people", "")),
            "Settings": [f"{name}={value}" for name, value in self.settings.items()],
        }
        lines = ["It was trained on simulated data."] if self.training.get("simulated") else []
        return overview(f"Model {self.name}", facts, lines, scores_table(self.scores))

    def plot(self) -> "go.Figure":
        """The main one of its held-out `scores`, in each of its tests.

        Returns
        -------
        plotly.graph_objects.Figure
            It says so where the model has no such score.
        """
        return scores_figure(f"Model {self.name}", self.scores, self.training.get("simulated", False)).to_plotly()

    def to_pandas(self) -> "pd.DataFrame":
        """Its held-out `scores`.

        Returns
        -------
        pandas.DataFrame
            A row for each test.
        """
        return scores_table(self.scores).to_pandas()

    @property
    def sites(self) -> tuple[str, ...]:
        """Where its sensors are worn."""
        sensors = set(map(sensor_of, self.channels))
        return tuple(site for site in SITES if site in sensors)

    @property
    def headline(self) -> list[str]:
        """What `train` prints."""
        return [f"Trained {self.method} on {self.training['people']} people, with {', '.join(self.sites)}"]

    def save(self, folder: Path | str) -> None:
        """Write the model's folder, whole or not at all.

        Parameters
        ----------
        folder : path
            A new or empty folder, or that of a model to be replaced.

        Raises
        ------
        InputError
            If the folder holds anything else.
        """
        check_model_folder(Path(folder))
        self.write(Path(folder))

    def write(self, folder: Path) -> None:
        """`save`, without the check: whatever has been put in the folder since stays.

        Parameters
        ----------
        folder : Path
            One that was checked before the training began.
        """
        stored = ("job", "method", "channels", "rate_hz", "settings", "scores", "parameters")
        facts = {name: vars(self)[name] for name in stored} | {"training": without_names(self.training)}
        digests = {name: sha256(data).hexdigest() for name, data in self.files.items()}
        about = {"format_version": FORMAT_VERSION, "sites": self.sites, "files": digests, "versions": versions()}
        with staged_folder(folder, recorded=True) as staged:
            write_json(about | facts, staged / "model.json")
            for name, data in self.files.items():
                (staged / name).write_bytes(data)


ModelLike = Model | Path | str


def load_model(model: ModelLike, job: str | None = None) -> Model:
    """Open a model. Nothing in its folder can run code.

    Parameters
    ----------
    model : path, str or Model
        A model's folder, or the name of a shipped model, such as `fog-leg`. A `Model` is just checked.
    job : str, optional
        The job that it must be for.

    Returns
    -------
    Model

    Raises
    ------
    InputError
        If it is missing, damaged, of a newer format or for another job.
    """
    if not isinstance(model, Model):
        folder = Path(model)
        if not folder.exists() and (SHIPPED / folder.name / "model.json").is_file() and str(folder) == folder.name:
            folder = SHIPPED / folder
        if ".py:" in str(folder):
            raise InputError(f"{folder}: a method of your own is no model. It runs under `evaluate --method` alone.")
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
        return Model(
            job=str(facts["job"]),
            method=str(facts["method"]),
            channels=tuple(map(str, facts["channels"])),
            rate_hz=float(facts["rate_hz"]),
            files=files,
            name=folder.resolve().name,
            settings=dict(facts["settings"]),
            parameters=dict(facts["parameters"]),
            training=TrainingRecord(**facts["training"]),
            scores=dict(facts["scores"]),
        )
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
        raise InputError(f"its model.json is damaged ({error!r}). Copy or train the model again.") from error


def _read_file(folder: Path, name: str) -> bytes:
    if not re.fullmatch(r"\w[\w.-]*", name) or not (folder / name).is_file():
        raise InputError(f"'{name}' is not a file in the model's folder. Copy the model again.")
    if (folder / name).stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{name} is over the limit of {MAX_FILE_BYTES >> 20} MB.")
    return (folder / name).read_bytes()
