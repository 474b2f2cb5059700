"""The options that commands share."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ambulo.core.errors import InputError

if TYPE_CHECKING:
    from ambulo.core.study import ReadOptions
    from ambulo.run.runner import Compute

Data = Annotated[Path, Argument(metavar="PATH", help="A recording, a study folder, or a known data set's folder.")]
Predictions = Annotated[Path, Argument(metavar="PREDICTIONS", help="A table that any tool made.")]
ManyData = Annotated[list[Path], Argument(metavar="PATH...", help="Studies to train on.")]
Out = Annotated[Path, Option(metavar="DIR", help="The folder to write to.")]
OutModel = Annotated[Path, Option(metavar="MODEL", help="The model folder to write.")]
OneMethod = Annotated[str | None, Option("--method", metavar="M", help="By default, the job's default method.")]
Methods = Annotated[list[str] | None, Option("--method", metavar="M", help="Ours, or FILE.py:NAME. May be repeated.")]
Folds = Annotated[int, Option(metavar="K", help="The number of folds.")]
Seed = Annotated[int, Option(metavar="N", help="Seeds every random choice.")]
Sites = Annotated[str | None, Option(metavar="A,B", help="The sensors to use.")]
AlsoTrain = Annotated[list[Path] | None, Option(metavar="PATH", help="More training data, which is never tested.")]
TestedModel = Annotated[Path | None, Option(metavar="MODEL", help="Test this model on a new cohort.")]
NeededModel = Annotated[Path, Option(metavar="MODEL", help="A trained model.")]
SiteMap = Annotated[list[str] | None, Option(metavar="NAME=SITE", help="Names a sensor's site.")]
Trials = Annotated[int, Option(metavar="N", help="How many settings to try.")]
Start = Annotated[Path | None, Option("--from", metavar="MODEL", help="Carry on training from this model.")]
DifferentPeople = Annotated[
    bool, Option("--different-people", help="Ids that match the model's training ids are other people.")
]
Changes = Annotated[list[str] | None, Option("--set", metavar="NAME=VALUE", help="Changes a setting.")]
Config = Annotated[Path | None, Option(metavar="FILE.toml", help="A file of settings.")]


def _pairs(items: Sequence[str] | None, option: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for item in items or ():
        if "=" not in item:
            raise InputError(f"{option} takes NAME=VALUE, not '{item}'.")
        name, _, value = map(str.strip, item.rpartition("="))
        if found.setdefault(name, value) != value:
            raise InputError(f"{option} gives {name} as both {found[name]} and {value}. Give one.")
    return found


def site_pairs(items: Sequence[str] | None) -> dict[str, str]:
    """Each sensor's name with its site, from the values of `--site-map`."""
    return _pairs([pair for item in items or () for pair in item.split(",")], "--site-map")


def options(
    site: Annotated[str | None, Option(help="Where the sensor was worn, or which of several to use.")] = None,
    rate_hz: Annotated[float | None, Option(help="The sampling rate, where the file has no times.")] = None,
    acc_unit: Annotated[str | None, Option(metavar="m/s2|g|mg", help="Where gravity does not show it.")] = None,
    gyr_unit: Annotated[str | None, Option(metavar="rad/s|deg/s", help="Where the file does not say.")] = None,
    mass_kg: Annotated[float | None, Option(help="Body mass, where no table gives it.")] = None,
    site_map: SiteMap = None,
    column: Annotated[list[str] | None, Option(metavar="NAME=acc_x", help="Says what a column holds.")] = None,
    fog_word: Annotated[str | None, Option(metavar="A,B", help="The labels that mean a freeze.")] = None,
    participants: Annotated[Path | None, Option(metavar="FILE", help="A table of participants.")] = None,
    labels: Annotated[Path | None, Option(metavar="PATH", help="A table of freezes, or a folder of them.")] = None,
    axes: Annotated[str | None, Option(metavar="FLU", help="Where x, y and z point, as in forward, left, up.")] = None,
) -> "ReadOptions":
    """The group of options that say what a file does not."""
    from ambulo.core.study import ReadOptions

    sites, columns = site_pairs(site_map), _pairs(column, "--column")
    return ReadOptions(
        site, rate_hz, acc_unit, gyr_unit, mass_kg, sites, columns, fog_word, participants, labels, axes=axes
    )


def compute(
    jobs: Annotated[int | None, Option(metavar="N", help="Worker processes; by default one a core.")] = None,
    device: Annotated[str, Option(metavar="auto|cpu|cuda|mps", help="Where networks train.")] = "auto",
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")] = None,
) -> "Compute":
    """The group of options that say where the work runs."""
    from ambulo.run.runner import Compute

    return Compute(jobs, device, scheduler)


def settings(changes: Changes = None, config: Config = None) -> dict[str, object]:
    """The group of options that change a method's settings."""
    from ambulo.models.methods import read_settings

    return {**(read_settings(config) if config else {}), **_pairs(changes, "--set")}
