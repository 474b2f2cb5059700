"""Finds methods by name and settles their settings.

A method is a module with a frozen dataclass `Settings` and a function `fit`; each job says what else it needs.
One whose `fit` can carry on from `Context.start` sets `CONTINUES = True`.
"""

import math
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from ambulo.core.errors import InputError, require
from ambulo.io.file_errors import naming_file
from ambulo.models.model import Model


def setting(
    default: Any, low: float = 0, high: float = math.inf, choices: Sequence[str] = (), search: Any = None
) -> Any:
    """A field of `Settings` with its bounds, which are inclusive. A number with none given must not be negative.

    `search` is what `tune` tries: a list of values, or a tuple of the lowest and highest.
    """
    return field(default=default, metadata={"low": low, "high": high, "choices": choices, "search": search})


class Listed(NamedTuple):
    """A line in a job's list of methods."""

    module: str
    needs: tuple[str, ...] = ()
    """Libraries from the `train` extra."""
    preset: Mapping[str, Any] = {}


@dataclass(frozen=True)
class Method:
    """A method with its settings."""

    name: str
    module_name: str
    settings: Any

    @property
    def module(self) -> ModuleType:
        return import_module(self.module_name)


@dataclass(frozen=True)
class Context:
    """What a fit needs beside data and settings."""

    seed: int = 0
    device: str = "auto"
    start: Model | None = None
    """The model to carry on from."""

    def __post_init__(self) -> None:
        if not 0 <= self.seed < 2**31:
            raise InputError(f"--seed must lie between 0 and {2**31 - 1}.")


@dataclass(frozen=True)
class Registry:
    """The methods of one job. The first is its default."""

    package: str
    listed: Mapping[str, Listed]

    @property
    def job(self) -> str:
        return self.package.split(".")[1]

    def module_name(self, name: str) -> str:
        if name not in self.listed:
            raise InputError(f"'{name}' is not a method. The methods are {', '.join(self.listed)}.")
        return f"{self.package}.{self.listed[name].module}"

    def choose(self, names: Sequence[str] | str | None, settings: Mapping[str, Any] | None = None) -> list[Method]:
        """A setting goes to every method that has it; one named `method.setting` goes to that method alone."""
        given, default = dict(settings or {}), next(iter(self.listed))
        unused, known, methods = set(given), set[str](), []
        asked = [names] if isinstance(names, str) else names or [default]
        for name in dict.fromkeys(default if name == "default" else name.lower() for name in asked):
            module_name = self.module_name(name)
            for library in self.listed[name].needs:
                require(library, "train")
            kind = import_module(module_name).Settings
            values = dict(self.listed[name].preset)
            for option in fields(kind):
                known.add(option.name)
                for key in (option.name, f"{name}.{option.name}"):
                    if key in given:
                        values[option.name] = _convert(key, given[key], option.default, option.metadata)
                        unused.discard(key)
            methods.append(Method(name, module_name, kind(**values)))
        if unused:
            raise InputError(f"'{min(unused)}' is not a setting here. The settings are {', '.join(sorted(known))}.")
        return methods

    def for_training(self, name: str | None, settings: Mapping[str, Any] | None, start: Model | None) -> Method:
        """A model that is carried on keeps its method, and its settings unless they are given."""
        if start and name not in (None, start.method):
            raise InputError(f"{start.name} was made with --method {start.method}, so it cannot go on as {name}.")
        if start and not getattr(import_module(self.module_name(start.method)), "CONTINUES", False):
            raise InputError(f"A {start.method} model cannot be carried on. Train a new one on all the data.")
        return self.choose(start.method if start else name, {**(start.settings if start else {}), **(settings or {})})[
            0
        ]


def _convert(key: str, value: Any, default: Any, bounds: Mapping[str, Any]) -> Any:
    text = str(value).strip()
    if isinstance(default, bool):
        if text.lower() not in ("true", "false"):
            raise InputError(f"Setting {key} must be true or false, not {value}.")
        return text.lower() == "true"
    if isinstance(default, str):
        if bounds.get("choices") and text not in bounds["choices"]:
            raise InputError(f"Setting {key} must be one of {', '.join(bounds['choices'])}, not {value}.")
        return text
    low, high = bounds.get("low", 0), bounds.get("high", math.inf)
    try:
        number = type(default)(text)
    except ValueError:
        number = math.nan
    if not (low <= number <= high and math.isfinite(number)):
        kind = "a whole number" if isinstance(default, int) else "a number"
        raise InputError(f"Setting {key} must be {kind} from {low:g} to {high:g}, not {value}.")
    return number


def read_settings(path: Path) -> dict[str, Any]:
    """A TOML file of settings. A table named after a method holds that method's own."""
    with naming_file(path):
        try:
            table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        except ValueError as error:
            raise InputError(f"it is not valid TOML ({error}).") from error
    nested = {f"{name}.{k}": v for name, inner in table.items() if isinstance(inner, dict) for k, v in inner.items()}
    return {name: value for name, value in table.items() if not isinstance(value, dict)} | nested


def settings_of(method: Method) -> dict[str, Any]:
    return asdict(method.settings)
