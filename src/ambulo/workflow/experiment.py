"""What `evaluate`, `train`, `tune` and their kin do before and after their own work, for every job."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, TypedDict, TypeVar

import polars as pl

from ambulo.core.arguments import as_list, as_names
from ambulo.core.errors import InputError
from ambulo.core.study import ReadOptions, Study
from ambulo.io.output import check_model_folder, check_outputs, jsonable
from ambulo.io.studies import StudyLike, read_study
from ambulo.models.methods import OWN, Context, Method, MethodsLike, Module, Registry, as_methods
from ambulo.models.model import Model, ModelLike, Setting, load_model
from ambulo.models.own.recipe import is_own
from ambulo.models.roster import Roster, TrainingRecord, without_names
from ambulo.report.page import Section, left_out, render
from ambulo.report.plots import drawn_from
from ambulo.run.runner import Compute, Runner
from ambulo.workflow.loading import Ledger, Survey, survey
from ambulo.workflow.outcome import EVALUATION_FILES, Outcome
from ambulo.workflow.splits import Further

Loaded = TypeVar("Loaded")
Metrics = TypeVar("Metrics", bound=Mapping[str, object])
Reader = Callable[[Study, Ledger], Loaded]
"""A job's way to load one cohort. `ledger.person(entry)` says whose each recording is."""


class Description(TypedDict):
    """How an experiment was run. Every job's `metrics.json` begins with it."""

    job: str
    study: str
    simulated: bool
    people: int
    protocol: str
    folds: int
    repeats: int
    seed: int
    also_trained_on: list[str]
    continued_from: str | None


class Common(TypedDict, total=False):
    """The keywords that every job's `evaluate`, `train` and `tune` take. Each describes them in its own terms."""

    sites: str | Sequence[str] | None
    settings: Mapping[str, Setting] | None
    seed: int
    options: ReadOptions | None
    compute: Compute | None


class Experiment(Generic[Module]):
    """A job's studies, methods and models, checked and opened, with the guards against a flattering score.

    Parameters
    ----------
    registry : Registry
        The job's methods.
    paths : study or list of studies
        The study at hand, and then any further cohorts, which are only ever trained on.
    also_tested : list of studies
        Cohorts that are tested beside the study at hand. They are numbered before the further ones.
    out : path, optional
        The folder for the results.
    methods, common
        As the job's own function was given them.
    outputs : list of str
        The files that will be written there, none of which may be an input.
    training : bool
        Whether the result is a model, and `out` its folder. Then nobody is tested, and nothing is kept for resuming.
    model, start : model, optional
        A finished model to test, or one to carry on from.
    different_people : bool
        As in `Further`.
    comparing : bool
        Whether several methods are taken, a researcher's own among them.
    """

    def __init__(
        self,
        registry: Registry[Module],
        paths: StudyLike | Sequence[StudyLike],
        out: Path | str | None,
        methods: MethodsLike | None,
        common: Common,
        *,
        also_tested: Sequence[StudyLike] = (),
        outputs: Sequence[str] = EVALUATION_FILES,
        training: bool = False,
        model: ModelLike | None = None,
        start: ModelLike | None = None,
        different_people: bool = False,
        comparing: bool = False,
    ) -> None:
        asked, paths, options = as_methods(methods), as_list(paths), common.get("options")
        self.settings, self.seed = common.get("settings") or {}, common.get("seed", 0)
        if model and (asked or paths[1:] or self.settings or start):
            raise InputError("--model tests a finished model, so it takes no --method, --set, --from or --also-train.")
        if not comparing and any(is_own(what) for _, what in asked):
            raise InputError(
                "A method of your own runs under `evaluate` alone: ambulo stores, tunes and exports only models that "
                f"hold no code. Here, use one of {', '.join(registry.listed)}."
            )
        if len(asked) > 1 and not comparing:
            raise InputError("Give one method. Only `evaluate` takes several.")
        if not paths:
            raise InputError("Give at least one study to train on.")
        self.job, self.out, self._training = registry.job, Path(out) if out else None, training
        studies = [read_study(path, options) for path in paths]
        self.study, *self.others = _as_cohorts(studies) if training else studies
        self.tested = _as_cohorts([self.study, *(read_study(path, options) for path in also_tested)])
        self.study, studies = self.tested[0], [*self.tested, *self.others]
        if self.out and training:
            check_model_folder(self.out)
            if isinstance(start, str | Path) and Path(start).resolve() == self.out.resolve():
                raise InputError(f"{start} is an input and would be overwritten. Choose another --out.")
        elif self.out:
            check_outputs(self.out, outputs, [file for study in studies for file in study.files])
        self.model, self.start = (load_model(given, self.job) if given else None for given in (model, start))
        self.methods = [] if model else registry.choose(methods, self.settings, self.start)
        self.sites = as_names(common.get("sites")) or ([options.site] if options and options.site else None)
        self.runner, self.ledger = Runner(None if training else self.out, common.get("compute"), studies), Ledger()
        self.context = Context(self.seed, self.runner.compute.device, self.start)
        self.further = Further(different_people=different_people, first=len(self.tested))
        self._personal = False

    @cached_property
    def survey(self) -> Survey:
        """Which channels the study at hand has."""
        return survey(self.study)

    @property
    def cohort_names(self) -> list[str]:
        """Of the tested studies. Folders that share a name are numbered."""
        names = [study.name for study in self.tested]
        return [name + f" (cohort {number})" * (names.count(name) > 1) for number, name in enumerate(names, 1)]

    def runner_for(self, method: Method[Module]) -> Runner:
        """Nothing is kept of a researcher's own method: there is no telling all that its results rest on."""
        return Runner(None, self.runner.compute) if method.key == OWN else self.runner

    def check_protocol(self, protocol: str, known: Sequence[str]) -> None:
        """Refuse a protocol that the job lacks, and any but its first for a finished model."""
        if protocol not in known:
            raise InputError(f"'{protocol}' is not a protocol of {self.job}. They are {', '.join(known)}.")
        if self.model and protocol != known[0]:
            raise InputError("--model tests on the whole study, so it takes no --protocol.")

    def test_personally(self, studies: Iterable[Study]) -> None:
        """Test one patient's `model` on just these recordings. The caller has made sure that it saw none of them."""
        self.tested, self._personal = [study for study in studies if study.entries], True
        self.study = self.tested[0]

    def load(self, read: Reader[Loaded]) -> list[Loaded]:
        """What `read` makes of each cohort, the study at hand first."""
        return [self.load_study(read), *self.load_further(read)]

    def load_study(self, read: Reader[Loaded]) -> Loaded:
        """`load_tested`, where one study is at hand."""
        return self.load_tested(read)[0]

    def load_tested(self, read: Reader[Loaded]) -> list[Loaded]:
        """Refuses a recording that comes twice, and a test on people whom `model` or `start` has trained on."""
        loaded = [read(study, replace(self.ledger, cohort=number)) for number, study in enumerate(self.tested)]
        if not self._training and not self._personal:
            self.refuse_seen()
        self.ledger.roster.refuse_duplicates()
        return loaded

    def load_further(self, read: Reader[Loaded]) -> list[Loaded]:
        """Once the study is loaded. Splits must take these people through `further`, which knows who would leak."""
        own = self.ledger.roster
        roster = own if self._training else Roster()
        numbered = enumerate(self.others, self.further.first)
        loaded = [read(study, replace(self.ledger, roster=roster, cohort=number)) for number, study in numbered]
        if not self._training:
            self._bar_leaks(roster)
        roster.refuse_duplicates()
        return loaded

    def _bar_leaks(self, roster: Roster) -> None:
        for person in roster.having(self.ledger.roster.signals):
            self.ledger.note(str(person), "left out of --also-train, as the tested study has the same recording", True)
            self.further = self.further._replace(barred=self.further.barred | {person})
            del roster.fingerprints[person]
        ids = {subject.casefold() for study in self.tested for subject in study.subjects}
        for person in roster.fingerprints:
            if person.caseless_id in ids and not self.further.different_people:
                self.ledger.note(str(person), "left out of --also-train in just the folds that test the same id", True)

    def refuse_seen(self) -> None:
        """A model that is tested, or carried on and then tested, must not have trained on the people read so far."""
        if model := self.model or self.start:
            self.ledger.roster.refuse_seen(model.training, model.name, self.further.different_people)

    def describe(self, protocol: str, folds: int, repeats: int = 1) -> Description:
        """The beginning of the metrics."""
        return {
            "job": self.job,
            "study": ", ".join(self.cohort_names),
            "simulated": any(study.simulated for study in self.tested),
            "people": len(self.ledger.roster.fingerprints),
            "protocol": "personal" if self._personal else "new cohort" if self.model else protocol,
            "folds": folds,
            "repeats": repeats,
            "seed": self.seed,
            "also_trained_on": [study.name for study in self.others],
            "continued_from": self.start.name if self.start else None,
        }

    def finish(
        self,
        tables: Mapping[str, pl.DataFrame],
        metrics: Metrics,
        sections: Callable[[Metrics], Sequence[Section]],
        headline: Callable[[Metrics], Sequence[str]],
        title: str = "evaluation",
        texts: Mapping[str, str] | None = None,
    ) -> Outcome:
        """Write the tables, the metrics and their page, with any further files in `texts`.

        `sections` and `headline` get the metrics as `metrics.json` has them: None for NaN, and lists for arrays.
        """
        written: Any = jsonable(metrics)
        parts = [*sections(written), left_out(self.ledger.failures, self.ledger.skipped)]
        draw = drawn_from(parts, written["simulated"])
        outcome = Outcome(tables, written, self.ledger.failures, self.ledger.skipped, draw=draw)
        if self.out:
            subtitle = f"{written['people']} people, protocol {written['protocol']}"
            if not self.model:
                subtitle += f", {written['repeats']} × {written['folds']} folds, seed {written['seed']}"
            if self.others:
                subtitle += f"; also trained on {', '.join(written['also_trained_on'])}"
            page = render(f"{written['study']}: {self.job} {title}", subtitle, parts, written["simulated"])
            outcome.write(self.out, {"report.html": page, **(texts or {})})
        return replace(outcome, headline=headline(written))

    def finish_training(self, model: Model, patient: Roster | None = None) -> Model:
        """Add what the model trained on, its forebears' data included, and save it.

        No folder's name is kept, as one is often called after a patient. With `patient`, it is that one person's model.
        """
        ledger, studies = self.ledger, [self.study, *self.others]
        earlier = without_names(self.start.training if self.start else {})
        training: TrainingRecord = {
            "cohorts": len(studies),
            "people": len(ledger.roster.fingerprints),
            "simulated": earlier.get("simulated", False) or any(study.simulated for study in studies),
            "seed": self.seed,
            "continued": self.start is not None,
            "unreadable": len(ledger.failures),
            "unusable": len(ledger.skipped),
            "keyed_ids": sorted({*earlier.get("keyed_ids", ()), *ledger.roster.keyed_ids()}),
            "recordings": sorted({*earlier.get("recordings", ()), *ledger.roster.signals}),
        }
        if patient:
            training["patient"] = {"keyed_ids": patient.keyed_ids(), "recordings": sorted(patient.signals)}
            training["recordings"] = sorted({*training["recordings"], *patient.signals})
        name = self.out.resolve().name if self.out else model.name
        model = replace(model, training=training, name=name, failures=ledger.failures, skipped=ledger.skipped)
        if self.out:
            model.write(self.out)
        return model


def _as_cohorts(studies: Sequence[Study]) -> list[Study]:
    """Each study is a cohort, but single files from one folder are one together."""
    cohorts: dict[Path | int, Study] = {}
    for number, study in enumerate(studies):
        key = number if study.path.is_dir() or not study.path.exists() else study.path.resolve().parent
        if earlier := cohorts.get(key):
            people = {**earlier.participants, **study.participants}
            study = replace(earlier, entries=earlier.entries + study.entries, participants=people)
        cohorts[key] = study
    return list(cohorts.values())
