"""Holds a researcher's code so that every fit, in any process, gets a copy that nothing has used before."""

import io
import marshal
import pickle
import sys
import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from ambulo.core.errors import InputError
from ambulo.io.file_errors import naming_file

FILE_MODULE = "ambulo_own_method"
_OURS = (Path(__file__).parents[2], Path(sysconfig.get_path("stdlib")))


def is_theirs(file: str) -> bool:
    """Whether code in this file, or notebook cell, is neither ambulo's nor an installed library's."""
    path = Path(file)
    installed = {"site-packages", "dist-packages"} & set(path.parts) or any(map(path.is_relative_to, _OURS))
    return not (installed or file.startswith("<frozen") or path.suffix in (".pyx", ".pxd"))


def place_of(file: str, line: int | None) -> str:
    """The start of a message. Jupyter calls a cell after a temporary file that nobody knows."""
    return f"{'Your cell' if Path(file).parent.name.startswith('ipykernel_') else file}, line {line}: "


@contextmanager
def blaming(name: str, place: str = "") -> Iterator[None]:
    """Turns whatever their code raises into a message with its file and line, or else with this `place`."""
    try:
        yield
    except (Exception, SystemExit) as error:
        places = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
        if isinstance(error, SyntaxError) and error.filename:
            places.append((error.filename, error.lineno))
        theirs = [place, *(place_of(file, line) for file, line in places if is_theirs(file))]
        raise InputError(f"{theirs[-1]}{name} raised {type(error).__name__}: {error}") from error


@dataclass(frozen=True)
class InFile:
    """Something that a file defines. The file is read once, so an edit during a run changes nothing."""

    path: Path
    attribute: str
    text: bytes = field(repr=False)

    @classmethod
    def read(cls, spelling: str) -> "InFile":
        """From `file.py:Name`."""
        file, _, attribute = spelling.rpartition(":")
        if not file.lower().endswith(".py"):
            raise InputError(f"--method {spelling}: also name the class or estimator in it, as in my_file.py:MyMethod.")
        with naming_file(path := Path(file).expanduser()):
            return cls(path.absolute(), attribute, path.read_bytes())

    @contextmanager
    def running(self, name: str) -> Iterator[None]:
        """Around any of its code. It may import what lies beside it, which is then forgotten with all it holds."""
        folder, known = str(self.path.parent), set(sys.modules)
        sys.path.insert(0, folder)
        try:
            with blaming(name, f"{self.path}: "):
                yield
        finally:
            new = sys.modules.keys() - known
            beside = {key for key in new if self.path.parent in _folders_of(sys.modules[key])}
            for key in new:
                if key.partition(".")[0] in beside:
                    del sys.modules[key]
            sys.path.remove(folder)

    def fresh(self, name: str) -> Any:
        """Runs the file anew."""
        module = ModuleType(FILE_MODULE)
        module.__file__ = str(self.path)
        with self.running(name):
            sys.modules[FILE_MODULE] = module  # Where a dataclass looks for its own module.
            exec(compile(self.text, self.path, "exec"), vars(module))
        if self.attribute not in vars(module):
            raise InputError(f"{self.path}: it defines no {self.attribute}. Name a class or an estimator in it.")
        return vars(module)[self.attribute]


@dataclass(frozen=True)
class InMemory:
    """Something that the caller handed over, as it was then. The bytes never come from a file, nor go to one."""

    copy: bytes = field(repr=False)

    @classmethod
    def of(cls, given: object, name: str) -> "InMemory":
        """Their own modules are copied too, since a worker may hold an older import of one."""
        import cloudpickle

        class Pickler(cloudpickle.Pickler):
            def reducer_override(self, value: object) -> Any:
                if isinstance(value, CodeType):  # cloudpickle would drop the file's name, which messages give.
                    return marshal.loads, (marshal.dumps(value),)
                how = super().reducer_override(value)
                if how is NotImplemented or how[0].__name__ != "_make_skeleton_class":
                    return how
                # With its tracking id, a class would come back as the very same one, with all that it has kept.
                make, (*head, _, extra), *rest = how
                return (make, (*head, None, extra), *rest)

        theirs = [
            module
            for key, module in list(sys.modules.items())
            if (file := _file_of(module)).endswith(".py") and key == module.__name__
            if (key == given.__module__ or not module.__package__) and is_theirs(file)
            if key not in cloudpickle.list_registry_pickle_by_value()
        ]
        for module in theirs:
            cloudpickle.register_pickle_by_value(module)
        try:
            Pickler(buffer := io.BytesIO()).dump(given)
        except Exception as error:
            raise InputError(
                f"{name} cannot be copied for each fold ({error}). Put it in a file, and give 'my_file.py:Name'."
            ) from error
        finally:
            for module in theirs:
                cloudpickle.unregister_pickle_by_value(module)
        return cls(buffer.getvalue())

    @staticmethod
    def running(name: str) -> AbstractContextManager[None]:
        """Around any of its code."""
        return blaming(name)

    def fresh(self, name: str) -> Any:
        """A new copy, with its own class attributes and globals."""
        with self.running(name):
            return pickle.loads(self.copy)


def _attributes(module: object) -> dict[str, Any]:
    """Without waking a module that loads its attributes lazily."""
    return object.__getattribute__(module, "__dict__") if isinstance(module, ModuleType) else {}


def _file_of(module: object) -> str:
    return _attributes(module).get("__file__") or ""


def _folders_of(module: object) -> list[Path]:
    """Where a module's file lies, or a package's folder."""
    spec = _attributes(module).get("__spec__")
    return [Path(place).parent for place in getattr(spec, "submodule_search_locations", None) or [_file_of(module)]]
