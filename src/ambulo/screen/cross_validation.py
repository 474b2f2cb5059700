"""Runs screening methods over folds, on all of a study's tasks and sensors or on some."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial

from ambulo.core.person import Person
from ambulo.core.recording import sensor_of
from ambulo.models.methods import Method
from ambulo.screen.data import common_tasks, labelled
from ambulo.screen.inputs import InputTable
from ambulo.screen.measures import paired_tests
from ambulo.screen.methods import ScreenMethod
from ambulo.screen.parameters import Parameters
from ambulo.screen.results import Reduction
from ambulo.screen.sources import Source
from ambulo.screen.tested import Tested
from ambulo.screen.training import load_all_inputs, run_fold
from ambulo.workflow.experiment import Experiment
from ambulo.workflow.splits import Split


class CrossValidation:
    """Loads each kind of input once, and tests methods on it.

    Attributes
    ----------
    study : Study
        The people of the experiment's study who have a group.
    load : callable
        From a `Source` to the table of that study and of any further training data.
    """

    def __init__(self, run: Experiment[ScreenMethod], tasks: Sequence[str] | None) -> None:
        self.run, self.study = run, labelled(run.study, run.ledger)
        given = run.model or run.start
        names = Parameters.of(given).tasks if given else common_tasks(self.study, tasks)
        self.load = cache(partial(load_all_inputs, run, tasks=names))

    def test(self, method: Method[ScreenMethod], table: InputTable, folds: Sequence[Split[Person]]) -> Tested:
        """Run the folds that have anyone to test, adding to each the further people who cannot leak into it."""
        people, widened = list(table.groups), []
        folds = [fold for fold in folds if table.among(fold.test).any()]
        for fold in folds:
            further = (people[row] for row in self.run.further.rows(people, fold.test))
            widened.append(fold._replace(train=(*fold.train, *further)))
        trial, what = (method, table, self.run.context), f"Folds of {method.name}"
        return Tested(table, folds, self.run.runner_for(method).map(run_fold, trial, widened, what, quick=True))

    def reductions(self, method: Method[ScreenMethod], source: Source, full: Tested, pool: bool) -> Iterator[Reduction]:
        """Retrain without each task and site, and on each alone, over the folds of the `full` test."""
        tasks, sites = full.table.tasks, list(dict.fromkeys(map(sensor_of, source.channels)))
        trials = [(name, how, kept, sites) for name, how, kept in _subsets(tasks)]
        trials += [(name, how, list(tasks), kept) for name, how, kept in _subsets(sites)]
        baseline = full.summary(pool).folds
        for name, how, kept_tasks, kept_sites in trials:
            found = self.test(method, self._reduced(source, kept_tasks, kept_sites), full.folds).summary(pool)
            yield Reduction(name, how, found.overall.balanced_accuracy, paired_tests(found.folds, baseline, "auroc"))

    def _reduced(self, source: Source, tasks: Sequence[str], sites: Sequence[str]) -> InputTable:
        """Where each channel has its own token, sites are cut from the loaded table. Else it is read again."""
        table = self.load(source)
        kept = [number for number, channel in enumerate(source.channels) if sensor_of(channel) in sites]
        channels = tuple(source.channels[number] for number in kept)
        if source.pooled and len(source.slots) == len(source.channels):
            table = replace(table, channels=channels, tokens=table.tokens[:, :, kept])
        else:
            table = self.load(replace(source, channels=channels))
        kept = [table.tasks.index(task) for task in tasks]
        windows = [[row[number] for number in kept] for row in table.windows]
        table = replace(table, tasks=tuple(tasks), tokens=table.tokens[:, kept], windows=windows)
        return table.rows(table.done.sum(axis=1) > 0)


def _subsets(names: Sequence[str]) -> Iterator[tuple[str, str, list[str]]]:
    """Each name left out and alone, with what is then kept. A single one is neither."""
    for name in names if len(names) > 1 else ():
        yield name, "without", [other for other in names if other != name]
        yield name, "alone", [name]
