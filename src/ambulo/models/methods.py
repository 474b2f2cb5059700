"""Finds a job's methods by name, and checks their settings."""

import math
import tomllib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import Field, asdict, dataclass, field, fields, replace
from importlib import import_module
from itertools import chain, count
from pathlib import Path
from typing import Any, ClassVar, Generic, Literal, NamedTuple, Protocol, TypeVar, runtime_checkable

from ambulo.core.arguments import as_names
from ambulo.core.errors import InputError, require
from ambulo.io.file_errors import naming_file
from ambulo.models.model import Model, Setting
from ambulo.models.own.recipe import Recipe, as_parameter, is_own, usual_name

Value = TypeVar("Value", bound=Setting)
Space = list[Setting] | tuple[float, float]
OWN = "own"
"""The module in each job's `methods` that runs a researcher's own."""


@runtime_checkable
class Fits(Protocol):
    """A scikit-learn estimator, or a researcher's class: see docs/your-method.md."""

    fit: Any


MethodLike = str | Fits
MethodsLike = MethodLike | Sequence[MethodLike] | Mapping[str, MethodLike]


def as_methods(given: MethodsLike | None) -> list[tuple[str | None, object]]:
    """Each method, after the name that the caller gave it. A forest or a pipeline is one, though it has parts."""
    if isinstance(given, Mapping):
        return [(str(name), what) for name, what in given.items()]
    if isinstance(given, str) and not is_own(given):
        given = as_names(given)
    several = isinstance(given, Iterable) and not isinstance(given, str | Fits)
    listed: Any = () if given is None else given if several else [given]
    return [(None, what) for what in listed]


class Allowed(NamedTuple):
    """The values that a setting may take, as given to `setting`."""

    low: float = 0
    high: float = math.inf
    choices: Sequence[str] = ()
    search: Space | None = None


def allowed(option: "Field[Setting]") -> Allowed:
    """Also for a field that has just a default."""
    return option.metadata.get("allowed", Allowed())


def setting(
    default: Value, low: float = 0, high: float = math.inf, choices: Sequence[str] = (), search: Space | None = None
) -> Value:
    """A field of `Settings` with its bounds, which are inclusive. A number with none given must not be negative.

    `search` is what `tune` tries: a list of values, or a tuple of the lowest and highest.
    """
    return field(default=default, metadata={"allowed": Allowed(low, high, choices, search)})


class Settings(Protocol):
    """A method's frozen dataclass, whose fields all have defaults and are made by `setting`."""

    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]


class MethodModule(Protocol):
    """What the module of every method has. Each job's own protocol adds its `fit`."""

    Settings: type[Settings]


@runtime_checkable
class Continues(Protocol):
    """A method whose `fit` can carry on from `Context.start`."""

    CONTINUES: Literal[True]


Module = TypeVar("Module", bound=MethodModule)


class Listed(NamedTuple):
    """A line in a job's list of methods."""

    module: str
    needs: tuple[str, ...] = ()
    """Libraries from the `train` extra."""
    preset: Mapping[str, Setting] = {}


@dataclass(frozen=True)
class Method(Generic[Module]):
    """A method with its settings."""

    name: str
    registry: "Registry[Module]"
    settings: Settings
    key: str
    """Its line in the registry, or `OWN`. Its `name` is the same unless the caller gave another."""

    @property
    def module(self) -> Module:
        """Looked up each time, since a module cannot be sent to a worker."""
        own: Any = self.key == OWN and import_module(f"{self.registry.package}.{OWN}")
        return own or self.registry.module(self.key)


@dataclass(frozen=True)
class Context:
    """What a fit needs beside data and settings."""

    seed: int = 0
    device: str = "auto"
    start: Model | None = None
    """The model to carry on from."""
    same_people: bool = False
    """Whether the fit will be tested on further recordings of the people that it trains on."""

    def __post_init__(self) -> None:
        if not 0 <= self.seed < 2**31:
            raise InputError(f"--seed must lie between 0 and {2**31 - 1}.")


@dataclass(frozen=True)
class Registry(Generic[Module]):
    """The methods of one job. The first is its default."""

    job: str
    """As stored in its models."""
    package: str
    listed: Mapping[str, Listed]

    def module(self, name: str) -> Module:
        """Import a method. The name may come from a model's file, so only what is listed is ever imported."""
        module: Any = import_module(f"{self.package}.{self._line(name).module}")
        return module

    def choose(
        self, asked: "MethodsLike | None", settings: Mapping[str, Setting] | None = None, start: Model | None = None
    ) -> list[Method[Module]]:
        """A setting goes to every method that has it; one named `method.setting` goes to that method alone.

        A model to `start` from keeps its method, and its settings unless they are given.
        """
        given, named = dict(settings or {}), self._named(asked)
        if start:
            self._check_start(start, named)
            named, given = {start.method: start.method}, {**start.settings, **given}
        unused, known = set(given), set[str]()

        def values_for(name: str, options: Iterable[str]) -> Iterator[tuple[str, str]]:
            """Each option that was given, and under which key."""
            for option in options:
                known.add(option)
                for key in (option, f"{name}.{option}"):
                    if key in given:
                        unused.discard(key)
                        yield option, key

        methods: list[Method[Module]] = []
        for name, what in (named or self._named("default")).items():
            if not isinstance(what, str) or is_own(what):
                recipe = Recipe.of(what, name)
                changes = {option: as_parameter(given[key]) for option, key in values_for(name, recipe.parameters())}
                methods.append(Method(name, self, replace(recipe, changes=changes), OWN))
                continue
            for library in self._line(what).needs:
                require(library, "train")
            kind, values = self.module(what).Settings, dict(self.listed[what].preset)
            options = {option.name: option for option in fields(kind)}
            for option, key in values_for(name, options):
                values[option] = _convert(key, given[key], options[option].default, allowed(options[option]))
            methods.append(Method(name, self, kind(**values), what))
        if unused:
            raise InputError(f"'{min(unused)}' is not a setting here. The settings are {', '.join(sorted(known))}.")
        return methods

    def _named(self, asked: "MethodsLike | None") -> dict[str, object]:
        """Each method under the name that results give it. Those that would share a name are numbered."""
        found: dict[str, object] = {}
        for name, what in as_methods(asked):
            if isinstance(what, str) and not is_own(what):
                what = next(iter(self.listed)) if what == "default" else what.lower()
            usual = name or usual_name(what)
            for name in chain([usual], (f"{usual}-{number}" for number in count(2))):
                if (name not in self.listed or name == what) and found.setdefault(name, what) == what:
                    break
        return found

    def _line(self, name: str) -> Listed:
        if name not in self.listed:
            raise InputError(f"'{name}' is not a method. The methods are {', '.join(self.listed)}.")
        return self.listed[name]

    def _check_start(self, start: Model, asked: Mapping[str, object]) -> None:
        """It also refuses any method that is not listed, so a model's file cannot name code to run."""
        if others := [name for name, what in asked.items() if what != start.method]:
            raise InputError(f"{start.name} was made with --method {start.method}, so it cannot go on as {others[0]}.")
        if not isinstance(self.module(start.method), Continues):
            raise InputError(f"A {start.method} model cannot be carried on. Train a new one on all the data.")


def _convert(key: str, value: Setting, default: object, bounds: Allowed) -> Setting:
    text = str(value).strip()
    if isinstance(default, bool):
        if text.lower() not in ("true", "false"):
            raise InputError(f"Setting {key} must be true or false, not {value}.")
        return text.lower() == "true"
    if isinstance(default, str):
        if bounds.choices and text not in bounds.choices:
            raise InputError(f"Setting {key} must be one of {', '.join(bounds.choices)}, not {value}.")
        return text
    try:
        number = int(text) if isinstance(default, int) else float(text)
    except ValueError:
        number = math.nan
    if not (bounds.low <= number <= bounds.high and math.isfinite(number)):
        kind = "a whole number" if isinstance(default, int) else "a number"
        raise InputError(f"Setting {key} must be {kind} from {bounds.low:g} to {bounds.high:g}, not {value}.")
    return number


def read_settings(path: Path) -> dict[str, Setting]:
    """A TOML file of settings. A table named after a method holds that method's own."""
    with naming_file(path):
        try:
            table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        except ValueError as error:
            raise InputError(f"it is not valid TOML ({error}).") from error
    nested = {f"{name}.{k}": v for name, inner in table.items() if isinstance(inner, dict) for k, v in inner.items()}
    return {name: value for name, value in table.items() if not isinstance(value, dict)} | nested


def settings_of(method: Method[Module]) -> dict[str, Setting]:
    """As a model and `metrics.json` store them."""
    return method.settings.described() if isinstance(method.settings, Recipe) else asdict(method.settings)
