"""What an annotation lets a user give, and how to say that in words.

It is as generous as a Python user expects: a NumPy number is a number, any iterable is a list, and so is a lone item.
"""

import builtins
import os
import re
import typing
from collections import ChainMap, abc
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from numbers import Real
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, ForwardRef, Literal, NamedTuple, Union, get_args, get_origin, is_typeddict

import numpy as np
from numpy.typing import ArrayLike


class MismatchError(Exception):
    """A value is not of the kind. With `inside`, the fault lies in that `item` of it."""

    def __init__(self, item: object = None, inside: bool = False) -> None:
        self.item, self.inside = item, inside


class Kind(NamedTuple):
    """The values that one annotation stands for."""

    words: str
    take: Callable[[Any], object]
    """Gives the value as the function is to get it, or raises MismatchError."""
    empty: Callable[[], object] | None = None
    """What None stands for, where the argument is optional."""


def _where(words: str, fits: Callable[[Any], bool], convert: Callable[[Any], object] = lambda value: value) -> Kind:
    def take(value: object) -> object:
        if not fits(value):
            raise MismatchError
        return convert(value)

    return Kind(words, take)


def _plain(value: Any) -> Any:
    """A NumPy number as Python's own."""
    return value.item() if isinstance(value, np.generic | np.ndarray) and value.ndim == 0 else value


def _is_number(value: object) -> bool:
    return isinstance(plain := _plain(value), Real) and not isinstance(plain, bool) and plain == plain


def _is_whole(value: Any) -> bool:
    return _is_number(value) and _plain(value) % 1 == 0


def _is_flag(value: object) -> bool:
    return isinstance(plain := _plain(value), int) and plain in (0, 1)


def _is_array(value: object) -> bool:
    if isinstance(value, np.ndarray) and value.dtype.kind in "fiub":
        return True
    try:
        return value is not None and not isinstance(value, str | bytes | Mapping) and np.asarray(value, float).ndim >= 0
    except (TypeError, ValueError):
        return False


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


ANYTHING = Kind("anything", lambda value: value)
ARRAY_LIKE = _where("an array of numbers", _is_array)
ARRAY = _where(ARRAY_LIKE.words, lambda value: _is_array(value) and np.ndim(value) > 0)
_SIMPLE: dict[object, Kind] = {
    NoneType: _where("None", lambda value: value is None),
    bool: _where("True or False", _is_flag, _plain)._replace(empty=bool),
    int: _where("a whole number", _is_whole, int),
    float: _where("a number", _is_number, _plain),
    str: _where("text", _is_path, os.fspath),
    Path: _where("a path", _is_path, Path),
    np.ndarray: ARRAY,
    ARRAY_LIKE: ARRAY_LIKE,
    Callable: _where("a function", callable),
    type: _where("a class", lambda value: isinstance(value, type)),
}
_USUAL = {**vars(builtins), **vars(typing), **vars(abc), "ArrayLike": ArrayLike}
_NAME = _where("a name", lambda value: _is_path(value) or _is_whole(value), lambda value: str(_plain(value)))
"""Subjects, visits and tasks are often numbered."""


def kind_from(annotation: Any, names: Mapping[str, Any]) -> Kind:
    """The kind of an annotation, whose quoted parts are looked up in `names`. What it cannot judge, it lets pass."""
    members = list(dict.fromkeys(_members(annotation, names)))
    if set(get_args(ArrayLike)) <= set(members) and get_args(ArrayLike):
        members = [*(own for own in members if own not in get_args(ArrayLike)), ARRAY_LIKE]
    kinds = [_kind(own, names) for own in members]
    if len(kinds) == 1 or ANYTHING in kinds:
        return ANYTHING if ANYTHING in kinds else kinds[0]
    words = [kind.words for own, kind in zip(members, kinds) if not (own is str and Path in members)]
    lone = _joined([own for own in words if not own.startswith(("None", "a list", "a dictionary"))] or ["nothing"])
    words = [re.sub(rf"\(each \w+ {re.escape(lone)}\)", "of those", own) for own in words]
    words = sorted(dict.fromkeys(words), key=lambda own: own == "None")
    as_given = tuple(own for own in members if own in (bool, int, str, NoneType))

    def take(value: object) -> object:
        if type(value) in as_given or (float in members and type(value) is float and _is_number(value)):
            return value
        faults = []
        for kind in kinds:
            try:
                return kind.take(value)
            except MismatchError as fault:
                faults.append(fault)
        raise max(faults, key=lambda fault: fault.inside)

    empty = None if NoneType in members else next((kind.empty for kind in kinds if kind.empty), None)
    return Kind(_joined(words), take, empty)


def _joined(words: list[str]) -> str:
    return " or ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _members(annotation: Any, names: Mapping[str, Any]) -> Iterator[Any]:
    """The alternatives. `Annotated[A, B]` is B: for a function that takes more than type checkers are told."""
    if isinstance(annotation, str | ForwardRef):
        text = annotation if isinstance(annotation, str) else annotation.__forward_arg__
        yield from _members(eval(text, {}, _Names(dict(names), _USUAL)), names)
    elif annotation is ArrayLike:
        yield ARRAY_LIKE
    elif get_origin(annotation) in (Union, UnionType):
        yield from (member for own in get_args(annotation) for member in _members(own, names))
    elif get_origin(annotation) is Annotated:
        yield from _members(get_args(annotation)[-1], names)
    else:
        yield NoneType if annotation is None else annotation


def _kind(annotation: Any, names: Mapping[str, Any]) -> Kind:
    cls, parts = get_origin(annotation) or annotation, get_args(annotation)
    if cls in _SIMPLE:
        return _SIMPLE[cls]
    if cls is Literal:
        words = f"one of {', '.join(map(repr, parts))}"
        return _where(words, lambda value: isinstance(value, str | int) and value in parts)
    if cls in (Any, object) or not isinstance(cls, type):
        return ANYTHING
    if is_typeddict(cls):
        return _mapping(_SIMPLE[str], ANYTHING)
    if issubclass(cls, Mapping) and parts:
        return _mapping(_NAME if parts[0] is str else kind_from(parts[0], names), kind_from(parts[1], names))
    if issubclass(cls, Iterable) and cls.__module__ in ("builtins", "collections.abc") and parts:
        items = [part for part in parts if part is not ...]
        return _list(_NAME if items == [str] else kind_from(Union[*items], names))
    if getattr(cls, "_is_protocol", False):
        needed = [name for name in (*vars(cls), *cls.__annotations__) if not name.startswith("_")]
        return _where(f"an object with {' and '.join(needed)}", lambda value: all(hasattr(value, n) for n in needed))
    article, wanted = "an" if cls.__name__[0] in "AEIOU" else "a", tuple if issubclass(cls, tuple) else cls
    return _where(f"{article} {cls.__name__}", lambda value: isinstance(value, wanted))


def _inside(kind: Kind, item: object) -> object:
    try:
        return kind.take(item)
    except MismatchError:
        raise MismatchError(item, inside=True) from None


def _list(item: Kind) -> Kind:
    def take(value: Any) -> object:
        if isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping) and _plain(value) is value:
            with suppress(MismatchError):  # A named tuple can be one item.
                if hasattr(value, "_fields"):
                    return (item.take(value),)
            items = [_inside(item, own) for own in value]
            return next((own(items) for own in (tuple, set, frozenset) if isinstance(value, own)), items)
        one = item.take(value)
        return one if isinstance(value, str) else (one,)  # The function reads "a,b" as two.

    return Kind("a list of names" if item is _NAME else f"a list (each item {item.words})", take, tuple)


def _mapping(key: Kind, item: Kind) -> Kind:
    def take(value: object) -> object:
        if not isinstance(value, Mapping):
            raise MismatchError
        return {_inside(key, name): _inside(item, own) for name, own in value.items()}

    return Kind("a dictionary" if item is ANYTHING else f"a dictionary (each value {item.words})", take, dict)


class _ByName(type):
    """Stands for a class that only type checkers import, such as pandas' frame, and knows it by its name."""

    def __instancecheck__(cls, value: object) -> bool:
        return any(base.__name__ == cls.__name__ for base in type(value).__mro__)

    def __getattr__(cls, name: str) -> "_ByName":
        if name.startswith("_"):
            raise AttributeError(name)
        return _ByName(name, (), {})

    def __getitem__(cls, parts: object) -> "_ByName":
        return cls


class _Names(ChainMap[str, Any]):
    """For a quoted annotation, which may hold a quoted alias from another module."""

    def __getitem__(self, name: str) -> object:
        found = super().__getitem__(name)
        return ForwardRef(found) if isinstance(found, str) else found

    def __missing__(self, name: str) -> object:
        return _ByName(name, (), {})
