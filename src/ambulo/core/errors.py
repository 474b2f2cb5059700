"""The errors that a user can mend."""

from importlib import import_module
from types import ModuleType


class InputError(ValueError):
    """Bad input or usage. The message names the file, the cause and the remedy."""


class UnusableError(InputError):
    """A recording was read but does not hold what a job needs, so it gets this reason and no value."""


class ArgumentError(InputError, TypeError):
    """A public function was called wrongly. Python's own error for that is a TypeError, so this is one too."""


def require(module: str, extra: str) -> ModuleType:
    """Import a module that comes with an extra, or say how to install it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f'This needs {error.name}, which is not installed. In a clone of ambulo, run: pip install ".[{extra}]"'
        ) from error
