"""How to make a researcher's method afresh, with its parameters."""

import ast
import pkgutil
import re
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
from ambulo.models.own.unfitted import arguments_of, is_estimator, keywords_of, unfitted


def is_own(given: object) -> bool:
    """Whether this is anything but the name of one of ambulo's methods."""
    return not isinstance(given, str) or "." in given or ":" in given


def usual_name(given: object) -> str:
    """That of its class, or in its file. A pipeline is called after its last step."""
    if isinstance(given, str | PurePath):
        return re.split("[.:]", str(given))[-1]
    if not isinstance(given, type) and isinstance(steps := getattr(given, "steps", None), list) and steps:
        return usual_name(steps[-1][-1])
    return getattr(given, "__name__", type(given).__name__)


@dataclass(frozen=True)
class Recipe:
    """A researcher's method. It stands where one of ours has its `Settings`."""

    name: str
    code: InFile | InMemory
    changes: Mapping[str, object] = field(default_factory=dict)
    """The parameters that were given as settings."""

    @classmethod
    def of(cls, given: object, name: str) -> "Recipe":
        """From `file.py:Name`, `module:Name`, a class, an estimator or another object."""
        if isinstance(given, str | PurePath):
            if re.search(r"\.py(:|$)", str(given), re.IGNORECASE):
                return cls(name, InFile.read(str(given)))
            given = _installed(str(given))
        return cls(name, InMemory.of(unfitted(given, name), name))

    def _blank(self) -> Any:
        return unfitted(self.code.fresh(self.name), self.name)

    def parameters(self) -> dict[str, object]:
        """Those of an estimator, or the keywords of a class, with their values."""
        blank = self._blank()
        with self.code.running(self.name):
            if isinstance(blank, type):
                return {**keywords_of(blank), **self.changes}
            return {**(blank.get_params() if is_estimator(blank) else arguments_of(blank)), **self.changes}

    def maker(self) -> Callable[[], Any]:
        """Loads their code anew, and gives what makes an object of it that has never been fitted."""
        blank = self._blank()
        if isinstance(blank, type):
            return partial(blank, **self.changes)
        if is_estimator(blank):
            return partial(blank.set_params, **self.changes)
        kind: type = type(blank)
        return partial(kind, **{**arguments_of(blank), **self.changes})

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


def _installed(spelling: str) -> object:
    try:
        return pkgutil.resolve_name(spelling)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(
            f"'{spelling}' is not a method ({error}). Name one in a file as my_file.py:MyMethod, or an installed one "
            "as sklearn.svm:SVC."
        ) from error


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
