"""One fit of a researcher's own method: every call into their code goes through here, seeded and checked."""

import inspect
import random
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from copy import deepcopy
from typing import Any

import numpy as np

from ambulo.core.errors import InputError
from ambulo.core.person import Person
from ambulo.models.own.code import is_theirs, place_of
from ambulo.models.own.recipe import Recipe
from ambulo.models.own.unfitted import WAYS, is_estimator
from ambulo.stats.scaling import Scale

ROUNDING = 1e-6


def groups_of(people: Sequence[Person]) -> np.ndarray:
    """A number for each row's person, of shape (rows,). Those who share an id share one, in case they are one."""
    return np.unique([person.caseless_id for person in people], return_inverse=True)[1]


class Learner:
    """A fresh copy of their method. It gets copies of all arrays, so it can neither change ours nor look past them."""

    def __init__(self, recipe: Recipe, seed: int) -> None:
        self.recipe, self.seed = recipe, seed
        with _seeded(seed):
            make = recipe.maker()
        with self._running():  # Seeded again, as their code may only now have imported PyTorch.
            self.theirs = make()
        self.takes_features = is_estimator(self.theirs)
        self._scale: Scale | None = None
        self._way = next(way for way in WAYS if hasattr(self.theirs, way))

    def fit(self, inputs: Any, targets: Any, groups: np.ndarray, **offered: object) -> "Learner":
        """Train. `groups`, the seed and all that is `offered` go to a `fit` that names them.

        Parameters
        ----------
        inputs, targets
            With one item for each row. Features are standardised by these rows, with 0 for what is missing.
        groups : ndarray of int, shape (rows,)
        """
        if self.takes_features:
            self._scale = Scale.of(inputs)
        inputs, offered = self._handed(inputs), {"groups": groups, "seed": self.seed, **offered}
        with self._running():
            if self.takes_features:
                _seed_parts(self.theirs, self.seed)
                _split_by_person(self.theirs, inputs, targets, groups)
            asked = inspect.signature(self.theirs.fit).parameters
            self.theirs.fit(inputs, deepcopy(targets), **{k: deepcopy(v) for k, v in offered.items() if k in asked})
        return self

    def call(self, way: str, inputs: Any) -> Any:
        """What their method named `way` gives."""
        with self._running():
            return getattr(self.theirs, way)(self._handed(inputs))

    def numbers(self, way: str, inputs: Any, *shapes: tuple[int, ...]) -> np.ndarray:
        """`call` and then `checked`, for an array of one of these shapes."""
        return self.checked(way, self.call(way, inputs), *shapes)

    def checked(self, way: str, given: Any, *shapes: tuple[int, ...]) -> np.ndarray:
        """What `way` gave, as finite numbers of one of these shapes. A first size of -1 stands for any."""
        try:
            values = np.array(given, float)
        except (ValueError, TypeError, RuntimeError) as error:
            raise self.fault(way, f"gave a {type(given).__name__} that is no array of numbers ({error})") from error
        if not values.ndim or not {values.shape, (-1, *values.shape[1:])} & set(shapes):
            what = "None" if given is None else f"shape {values.shape}"
            raise self.fault(way, f"gave {what}, where shape {str(shapes[0]).replace('-1', 'any')} is needed")
        if not np.isfinite(values).all():
            raise self.fault(way, "gave NaN or infinity, where every row needs a number")
        return values

    @property
    def gives_margins(self) -> bool:
        """Whether its `scores` are no probabilities yet, as those of a support vector machine."""
        return self.takes_features and self._way != "predict_proba"

    def scores(self, inputs: Any, way: str | None = None) -> np.ndarray:
        """For each row the chance of class 1, or its margin: of shape (rows,)."""
        way, rows = way or self._way, len(inputs)
        shapes = [(rows, 2), (rows,)] if way == "predict_proba" else [(rows,), (rows, 1)]
        values = self.numbers(way, inputs, *shapes).reshape(rows, -1)[:, -1]
        if self.gives_margins:
            return values
        if (outside := abs(values - 0.5) > 0.5 + ROUNDING).any():
            raise self.fault(way, f"gave {values[outside][0]:g}, where a probability from 0 to 1 is needed")
        return values.clip(0, 1)

    def fault(self, way: str | None, what: str) -> InputError:
        """An error that points at the line where they define `way`; by default, the method that gives `scores`."""
        way = way or self._way
        code = getattr(inspect.unwrap(getattr(self.theirs, way)), "__code__", None)
        place = place_of(code.co_filename, code.co_firstlineno) if code and is_theirs(code.co_filename) else ""
        return InputError(f"{place}{self.recipe.name}.{way} {what}.")

    def _handed(self, inputs: Any) -> Any:
        return self._scale.standardised(inputs).astype(float) if self._scale else deepcopy(inputs)

    @contextmanager
    def _running(self) -> Iterator[None]:
        with _seeded(self.seed), self.recipe.code.running(self.recipe.name):
            yield


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """Seeds the global generators of Python, NumPy and PyTorch, and then leaves them as they were."""
    with ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())
        random.seed(seed)
        np.random.seed(seed)
        if torch := sys.modules.get("torch"):
            stack.callback(torch.set_rng_state, torch.get_rng_state())
            torch.default_generator.manual_seed(seed)
        yield


def _seed_parts(estimator: Any, seed: int) -> None:
    parameters = estimator.get_params().items()
    estimator.set_params(**{key: seed for key, value in parameters if key.endswith("random_state") and value is None})


def _split_by_person(estimator: Any, inputs: np.ndarray, targets: np.ndarray, groups: np.ndarray) -> None:
    """A splitter such as `GroupKFold` gets the people, also in a pipeline, which would pass no `groups` on."""
    for _, step in getattr(estimator, "steps", ()):
        _split_by_person(step, inputs, targets, groups)
    if "Group" in type(getattr(estimator, "cv", None)).__name__:
        estimator.cv = list(estimator.cv.split(inputs, targets, groups))
