"""Strips a researcher's method of all that it may have learned, or refuses it."""

import inspect
from typing import Any

from ambulo.core.errors import InputError
from ambulo.models.own.code import blaming

WAYS = ("predict_proba", "decision_function", "predict")
_OR_THE_CLASS = "Or give its class, and any parameters as settings."


def is_estimator(given: object) -> bool:
    """Whether it follows scikit-learn's conventions, and so is fed features."""
    return hasattr(given, "get_params")


def unfitted(given: Any, name: str) -> Any:
    """A plain class as it is. An estimator or any other object is made again, from its parameters alone."""
    if not (hasattr(given, "fit") and any(hasattr(given, way) for way in WAYS)):
        raise InputError(
            f"{name} is not a method. Give one of ambulo's by name, a scikit-learn estimator, or a class that has "
            "fit and predict."
        )
    if isinstance(given, type):
        if not is_estimator(given) or inspect.Parameter.empty in keywords_of(given).values():
            return given
        with blaming(name):
            return given()  # Some, such as XGBoost's, list their parameters only once they are made.
    return _cloned(given, name) if is_estimator(given) else _rebuilt(given, name)


def keywords_of(kind: type) -> dict[str, object]:
    """Those that a class takes, with their defaults."""
    listed = inspect.signature(kind).parameters.values()
    return {own.name: own.default for own in listed if own.kind not in (own.VAR_KEYWORD, own.VAR_POSITIONAL)}


def arguments_of(given: object) -> dict[str, object]:
    """What an object was made with, as far as it keeps each under the keyword's own name."""
    return {key: getattr(given, key) for key in keywords_of(type(given)) if hasattr(given, key)}


def _cloned(given: Any, name: str) -> Any:
    """An estimator, or any value, with each estimator in it unfitted."""
    from sklearn import clone

    with blaming(name):
        blank = clone(given, safe=False)
        shared = _learning_parts(blank).keys() & _learning_parts(given).keys()
    if shared:
        raise InputError(f"{name} has a frozen part, which may have seen the tested people. Give it unfitted.")
    return blank


def _learning_parts(value: Any) -> dict[int, object]:
    if isinstance(value, type) or not is_estimator(value):
        return {}
    parts = [value, *value.get_params().values()]
    return {id(part): part for part in parts if hasattr(part, "fit") and not isinstance(part, type)}


def _rebuilt(given: object, name: str) -> object:
    """It is refused wherever the new object might be another method than the one that was given."""
    arguments = arguments_of(given)
    if lost := keywords_of(type(given)).keys() - arguments.keys():
        raise InputError(
            f"{name} is made anew for each fold, so it must keep {min(lost)} as self.{min(lost)}. {_OR_THE_CLASS}"
        )
    if learned := [key for key, value in arguments.items() if _may_have_learned(value)]:
        raise InputError(f"{name} was given a {learned[0]} that may have seen the tested people. Make that in fit.")
    arguments = {key: _cloned(value, name) for key, value in arguments.items()}
    with blaming(name):
        blank = type(given)(**arguments)
    before, after = _state(given), _state(blank)
    if differing := {key for key, _ in before.items() ^ after.items()}:
        raise InputError(
            f"{name} is made anew for each fold, which gives it another {min(differing)}. If it has been fitted, give "
            f"a new one. {_OR_THE_CLASS}"
        )
    return blank


def _may_have_learned(value: object) -> bool:
    """A model that cannot be cloned, such as a PyTorch network."""
    return not (isinstance(value, type) or is_estimator(value)) and any(
        hasattr(value, a) for a in ("fit", "state_dict")
    )


def _state(given: object) -> dict[str, object]:
    """Its attributes: plain ones by value, and others by kind, as a network's weights start at random."""
    held = getattr(given, "__dict__", {})
    return {key: value if isinstance(value, str | int | float) else type(value) for key, value in held.items()}
