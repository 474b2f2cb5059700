"""How to make a researcher's method afresh, with its parameters."""

import ast
import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from hashlib import sha256
from pathlib import PurePath, PureWindowsPath
from typing import Any

from ambulo.core.errors import InputError
from ambulo.models.model import Setting
from ambulo.models.own.code import InFile, InMemory


def is_own(given: object) -> bool:
    """Whether this is anything but the name of one of ambulo's methods."""
    return not isinstance(given, str) or ".py" in given.lower()


def usual_name(given: object) -> str:
    """That of its class, or in its file. A pipeline is called after its last step."""
    if isinstance(given, str | PurePath):
        return str(given).rpartition(":")[2]
    if not isinstance(given, type) and isinstance(steps := getattr(given, "steps", None), list) and steps:
        return usual_name(steps[-1][-1])
    return getattr(given, "__name__", type(given).__name__)


def is_estimator(given: object) -> bool:
    """Whether it follows scikit-learn's conventions, and so is fed features."""
    return hasattr(given, "get_params")


@dataclass(frozen=True)
class Recipe:
    """A researcher's method. It stands where one of ours has its `Settings`."""

    name: str
    code: InFile | InMemory
    changes: Mapping[str, object] = field(default_factory=dict)
    """The parameters that were given as settings."""

    @classmethod
    def of(cls, given: object, name: str) -> "Recipe":
        """From `file.py:Name`, a class or an estimator."""
        if isinstance(given, str | PurePath):
            return cls(name, InFile.read(str(given)))
        return cls(name, InMemory.of(_unfitted(given, name), name))

    def _blank(self) -> Any:
        return _unfitted(self.code.fresh(self.name), self.name)

    def parameters(self) -> dict[str, object]:
        """Those of an estimator, or the keywords of a class, with their values."""
        blank = self._blank()
        with self.code.running(self.name):
            if not isinstance(blank, type):
                return {**blank.get_params(), **self.changes}
            listed = inspect.signature(blank).parameters.values()
        return {p.name: p.default for p in listed if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)} | {**self.changes}

    def maker(self) -> Callable[[], Any]:
        """Loads their code anew, and gives what makes an object of it that has never been fitted."""
        blank = self._blank()
        return partial(blank if isinstance(blank, type) else blank.set_params, **self.changes)

    def described(self) -> dict[str, Setting]:
        """For `metrics.json`: the parameters, and a file's name and digest, with no folder of this machine."""
        shown = {name: _shown(value) for name, value in self.parameters().items()}
        if isinstance(code := self.code, InFile):
            shown |= {"source": f"{code.path.name}:{code.attribute}", "source_sha256": sha256(code.text).hexdigest()}
        return shown


def as_parameter(value: object) -> object:
    """Text from `--set` is read as Python would a literal. Anything else stays as it is."""
    if isinstance(value, str):
        with suppress(ValueError, SyntaxError, TypeError):
            return ast.literal_eval(value.capitalize() if value.lower() in ("true", "false", "none") else value)
    return value


def _unfitted(given: Any, name: str) -> Any:
    """A class as it is, and an estimator without anything that it has learned."""
    predicts = any(hasattr(given, way) for way in ("predict", "predict_proba", "decision_function"))
    if not (hasattr(given, "fit") and predicts):
        raise InputError(
            f"{name} is not a method. Give one of ambulo's by name, a scikit-learn estimator, or a class that has "
            "fit and predict."
        )
    if isinstance(given, type):
        return given
    if not is_estimator(given):
        raise InputError(
            f"{name} is an object, which may already have learned. Give its class, and any parameters as settings."
        )
    from sklearn import clone

    with InMemory.running(name):
        blank = clone(given)
        shared = _learning_parts(blank).keys() & _learning_parts(given).keys()
    if shared:
        raise InputError(f"{name} has a frozen part, which may have seen the tested people. Give it unfitted.")
    return blank


def _learning_parts(estimator: Any) -> dict[int, object]:
    parts = [estimator, *estimator.get_params().values()]
    return {id(part): part for part in parts if hasattr(part, "fit") and not isinstance(part, type)}


def _shown(value: object) -> Setting:
    if isinstance(value, str | PurePath):
        return PureWindowsPath(value).name or str(value)  # It takes either slash for a separator.
    if isinstance(value, bool | int | float):
        return value
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_shown(key)}: {_shown(part)}" for key, part in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(str(_shown(part)) for part in value)}]"
    if hasattr(value, "tolist") and not isinstance(value, type) and getattr(value, "size", 0) <= 100:
        return _shown(value.tolist())
    return "None" if value is None else getattr(value, "__name__", type(value).__name__)
