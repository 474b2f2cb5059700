"""Matches a call to a function's parameters, and says what is wrong with it."""

import inspect
import reprlib
from collections.abc import Callable, Iterator, Mapping, Sized
from difflib import get_close_matches
from inspect import Parameter
from typing import Annotated, Any, NamedTuple, Unpack, get_args, get_origin

from ambulo.core.annotations import ARRAY, ARRAY_LIKE, Kind, MismatchError, kind_from
from ambulo.core.errors import ArgumentError


class Expected(NamedTuple):
    """One parameter."""

    kind: Kind
    needed: bool


class Signature:
    """What a function takes.

    The keywords behind `**` are known where it is annotated `Unpack[a TypedDict]` or `Annotated[Any, a class]`.

    Parameters
    ----------
    function : callable
    title : str
        What users call it.
    """

    def __init__(self, function: Callable[..., object], title: str) -> None:
        self._title, own = title, list(inspect.signature(function).parameters.values())
        self._bound = int(bool(own) and own[0].name in ("self", "cls", "_cls"))
        del own[: self._bound]
        self._by_position = [p.name for p in own if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
        self._more_by_position = any(p.kind == p.VAR_POSITIONAL for p in own)
        self._more_by_name = any(p.kind == p.VAR_KEYWORD and not _declarer(p) for p in own)
        self.parameters = dict(_expected(own, inspect.unwrap(function).__globals__))
        self.only_samples = all(expected.kind in (ARRAY, ARRAY_LIKE) for expected in self.parameters.values())

    def accepted(self, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """The arguments as the function takes them, such as a list for a generator. Raises ArgumentError."""
        first, placed = args[: self._bound], args[self._bound :]
        given = dict(zip(self._by_position, placed))
        self._check_names(given, placed[len(given) :], kwargs)
        values = {name: self._value(name, value) for name, value in {**given, **kwargs}.items()}
        return (*first, *map(values.pop, given), *placed[len(given) :]), values

    def _check_names(self, given: Mapping[str, Any], surplus: tuple[Any, ...], named: Mapping[str, Any]) -> None:
        if surplus and not self._more_by_position:
            takes = f"only {', '.join(self._by_position)}" if self._by_position else "nothing"
            by_name = [name for name in self.parameters if name not in self._by_position]
            remedy = f" Give it with its name: {', '.join(by_name)}." if by_name else ""
            raise ArgumentError(f"{self._title} takes {takes} by position, but also got {_shown(surplus[0])}.{remedy}")
        for name in named:
            if name in given:
                raise ArgumentError(f"{self._title} got {name} twice: by position and by name.")
            if name not in self.parameters and not self._more_by_name:
                near = "".join(f" Did you mean {own}?" for own in get_close_matches(name, self.parameters, 1))
                takes = ", ".join(self.parameters) or "none"
                raise ArgumentError(f"{self._title} has no argument {name}.{near} It takes {takes}.")
        for name, (kind, needed) in self.parameters.items():
            if needed and name not in given and name not in named:
                raise ArgumentError(f"{self._title} needs {name}: {kind.words}.")

    def _value(self, name: str, value: object) -> object:
        if name not in self.parameters:
            return value
        kind, needed = self.parameters[name]
        try:
            return kind.empty() if value is None and kind.empty and not needed else kind.take(value)
        except MismatchError as error:
            got = f"one with {_shown(error.item)} in it" if error.inside else _shown(value)
            remedy = _remedy(name, kind, value)
            raise ArgumentError(f"{self._title}: {name} takes {kind.words}, not {got}.{remedy}") from None


def _remedy(name: str, kind: Kind, value: object) -> str:
    if "a Recording" in kind.words and hasattr(value, "shape"):
        return " as_recording makes a Recording of it."
    if name in ("method", "model") and hasattr(value, "fit"):
        return " Your own method runs under evaluate(methods=...) alone, since a saved model never holds code."
    return ""


def _declarer(keywords: Parameter) -> type | None:
    """The class that declares the keywords behind `**`."""
    return get_args(keywords.annotation)[-1] if get_origin(keywords.annotation) in (Unpack, Annotated) else None


def _expected(parameters: list[Parameter], names: Mapping[str, Any]) -> Iterator[tuple[str, Expected]]:
    for own in parameters:
        if own.kind == own.VAR_KEYWORD and (declarer := _declarer(own)):
            theirs = vars(inspect.getmodule(declarer))
            for name, annotation in inspect.get_annotations(declarer).items():
                yield name, Expected(kind_from(annotation, theirs), False)
        elif own.kind not in (own.VAR_KEYWORD, own.VAR_POSITIONAL):
            annotation = Any if own.annotation is own.empty else own.annotation
            yield own.name, Expected(kind_from(annotation, names), own.default is own.empty)


def _shown(value: object) -> str:
    if value is None or isinstance(value, str | bool) or (isinstance(value, float) and value != value):
        return f"{'the text ' * isinstance(value, str)}{reprlib.repr(value)}"
    if isinstance(value, type):
        return f"the class {value.__name__} itself"
    if type(value) in (list, tuple, set, dict) or not isinstance(value, Sized):
        return f"the {type(value).__name__} {reprlib.repr(value)}"
    return f"an object of type {type(value).__name__}"
