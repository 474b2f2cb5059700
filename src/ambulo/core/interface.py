"""The public boundary: what users call is checked against its annotations here, and nowhere else.

A package's functions are checked by `attach`, and a class by `checked`. Calls from within ambulo are not: mypy vouches
for those, so they cost nothing more, and the checker is not even imported.
"""

import sys
from collections.abc import Callable
from functools import cache, wraps
from types import FrameType, FunctionType
from typing import TYPE_CHECKING, Any, TypeVar

import lazy_loader

if TYPE_CHECKING:
    from ambulo.core.signatures import Signature

Class = TypeVar("Class", bound=type)


def attach(package: str, file: str) -> tuple[Callable[[str], object], Callable[[], list[str]], list[str]]:
    """A package's `__getattr__`, `__dir__` and `__all__`, from its `__init__.pyi`. Each name is imported when used."""
    load, listing, names = lazy_loader.attach_stub(package, file)

    def get(name: str) -> object:
        found = load(name)
        if isinstance(found, FunctionType):
            found = _checking(found, f"{package}.{name}")
            found.__module__ = package  # Pickle looks a function up by its name, and must find this very one.
        setattr(sys.modules[package], name, found)
        return found

    return get, listing, names


def checked(cls: Class) -> Class:
    """Check the arguments of a class and of its public methods, inherited ones too. It goes above `@dataclass`."""
    members = {name: own for base in reversed(cls.__mro__) for name, own in vars(base).items()}
    for name, member in members.items():
        function = getattr(member, "__func__", member)
        creates = name in ("__init__", "__new__")
        if isinstance(function, FunctionType) and (creates or not name.startswith("_")):
            title = cls.__name__ if creates else f"{cls.__name__}.{name}"
            checking = _checking(getattr(function, "unchecked", function), title, creates)
            checking.__module__, checking.__qualname__ = cls.__module__, f"{cls.__qualname__}.{name}"
            setattr(cls, name, checking if member is function else type(member)(checking))
    return cls


def _checking(function: Callable[..., object], title: str, creates: bool = False) -> Callable[..., object]:
    @cache
    def signature() -> "Signature":
        from ambulo.core.signatures import Signature

        return Signature(function, title)

    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> object:
        if _is_ours(sys._getframe().f_back):
            return function(*args, **kwargs)
        if creates or not signature().only_samples:
            args, kwargs = signature().accepted(args, kwargs)
            return function(*args, **kwargs)
        # Such a call comes for every sample of a stream, so its arguments are looked at only once it has failed.
        try:
            return function(*args, **kwargs)
        except Exception:
            signature().accepted(args, kwargs)
            raise

    call.unchecked = function  # type: ignore[attr-defined]
    return call


def _is_ours(caller: FrameType | None) -> bool:
    module = caller.f_globals.get("__name__", "") if caller else ""
    if caller and module == "dataclasses":  # `replace` calls on someone's behalf.
        return _is_ours(caller.f_back)
    return module.startswith("ambulo.")
