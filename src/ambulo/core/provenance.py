"""What a result was computed from."""

import platform
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from hashlib import file_digest, sha256
from importlib import metadata
from importlib.resources import files
from pathlib import Path

LIBRARIES = ("ambulo", "numpy", "scipy", "polars", "scikit-learn", "onnxruntime", "torch", "xgboost-cpu", "optuna")


@cache
def versions() -> dict[str, str]:
    """Of Python, and of each installed library that computes."""
    found = {"python": platform.python_version()}
    for library in LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            found[library] = metadata.version(library)
    return found


@cache
def code_digest() -> str:
    """Changes with any line of ambulo, its built-in tables and the version of any library that computes.

    It only decides whether a kept piece or a cluster's worker may be used. No model or study depends on it.
    """
    digest = sha256(repr(versions()).encode())
    for path in sorted(path for kind in ("*.py", "*.json") for path in Path(str(files("ambulo"))).rglob(kind)):
        digest.update(path.read_bytes())
    return digest.hexdigest()


def files_digest(paths: Iterable[Path]) -> str:
    """Of the contents, since a copy or a restore can keep a changed file's size and date."""
    digest = sha256()
    for path in paths:
        with suppress(OSError), path.open("rb") as file:
            digest.update(file_digest(file, "sha256").digest())
    return digest.hexdigest()
