"""What every job's `evaluate` does before and after its folds."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import polars as pl

from ambulo.core.arguments import as_list, as_names
from ambulo.core.errors import InputError
from ambulo.core.person import kept_apart, unlike
from ambulo.core.study import ReadOptions, Study
from ambulo.io.output import check_outputs, jsonable
from ambulo.io.studies import StudyLike, read_study
from ambulo.models.methods import Context, Registry
from ambulo.models.model import ModelLike, load_model
from ambulo.report.page import Section, left_out, render
from ambulo.run.runner import Compute, Runner
from ambulo.workflow.loading import Ledger, Survey, survey
from ambulo.workflow.outcome import EVALUATION_FILES, Outcome

Example = TypeVar("Example", bound=Any)


def _without_subjects(examples: list[Any], barred: set[str]) -> list[Any]:
    return [example for example in examples if example.subject not in barred]


def asked_sites(sites: str | Sequence[str] | None, options: ReadOptions | None) -> Sequence[str] | None:
    """`--sites` or, without it, the one of `--site`."""
    return as_names(sites) or ([options.site] if options and options.site else None)


class Evaluation:
    def __init__(
        self,
        registry: Registry,
        path: StudyLike,
        out: Path | str | None,
        methods: str | Sequence[str] | None,
        settings: Mapping[str, Any] | None,
        model: ModelLike | None,
        also_train: StudyLike | Sequence[StudyLike],
        seed: int,
        options: ReadOptions | None,
        compute: Compute | None,
        start: ModelLike | None = None,
        outputs: Sequence[str] = EVALUATION_FILES,
    ) -> None:
        methods, also_train = as_names(methods), as_list(also_train)
        if model and (methods or also_train or settings or start):
            raise InputError("--model tests a finished model, so it takes no --method, --set, --from or --also-train.")
        self.job, self.out = registry.job, Path(out) if out else None
        self.study, self.others = read_study(path, options), [read_study(other, options) for other in also_train]
        if self.out:
            check_outputs(self.out, outputs, [file for study in (self.study, *self.others) for file in study.files])
        self.model, earlier = (load_model(given, self.job) if given else None for given in (model, start))
        if earlier:
            self.methods = [registry.for_training(name, settings, earlier) for name in methods or [earlier.method]]
        else:
            self.methods = [] if model else registry.choose(methods, settings)
        self.runner, self.ledger = Runner(self.out, compute), Ledger()
        self.context = Context(seed, self.runner.compute.device, earlier)

    @cached_property
    def survey(self) -> Survey:
        return survey(self.study)

    def check_protocol(self, protocol: str, known: Sequence[str]) -> None:
        if protocol not in known:
            raise InputError(f"'{protocol}' is not a protocol of {self.job}. They are {', '.join(known)}.")
        if self.model and protocol != known[0]:
            raise InputError("--model tests on the whole study, so it takes no --protocol.")

    def refuse_seen(self, different_people: bool) -> None:
        """Once the study is read: a model that is tested or carried on must not have trained on its people."""
        if model := self.model or self.context.start:
            self.ledger.roster.refuse_seen(model.training, model.name, different_people)

    def further(
        self,
        load: Callable[[Sequence[Study], Ledger], list[Example]],
        without: Callable[[list[Example], set[str]], list[Example]] = _without_subjects,
        different_people: bool = False,
    ) -> list[Example]:
        """The examples of `--also-train`, without anyone who has a recording in the study itself.

        Someone who shares just an id with the study is another person, but may not be: a fold that tests the id must
        leave them out, by `cohorts.unlike`.
        """
        self.ledger.roster.refuse_duplicates()
        if not self.others:
            return []
        ledger = Ledger(failures=self.ledger.failures, skipped=self.ledger.skipped)
        examples = load(kept_apart([self.study, *self.others], different_people)[1:], ledger)
        barred = ledger.roster.having(self.ledger.roster.signals)
        for subject in barred:
            ledger.note(subject, "left out of --also-train, as the tested study has the same recording", True)
            del ledger.roster.fingerprints[subject]
        ledger.roster.refuse_duplicates()
        kept = list(ledger.roster.fingerprints)
        for subject, safe in zip(kept, unlike(self.study.subjects, kept)):
            if not safe:
                ledger.note(subject, "left out of --also-train in just the folds that test the same id", True)
        return without(examples, set(barred))

    def describe(self, protocol: str, folds: int, repeats: int = 1) -> dict[str, Any]:
        return {
            "job": self.job,
            "study": self.study.name,
            "simulated": self.study.simulated,
            "people": len(self.ledger.roster.fingerprints),
            "protocol": "new cohort" if self.model else protocol,
            "folds": folds,
            "repeats": repeats,
            "seed": self.context.seed,
            "also_trained_on": [study.name for study in self.others],
            "continued_from": self.context.start.name if self.context.start else None,
        }

    def finish(
        self,
        tables: Mapping[str, pl.DataFrame],
        metrics: Mapping[str, Any],
        sections: Callable[[Mapping[str, Any]], Sequence[Section]],
        headline: Callable[[Mapping[str, Any]], Sequence[str]],
        title: str = "evaluation",
        texts: Mapping[str, str] | None = None,
    ) -> Outcome:
        metrics = jsonable(metrics)
        outcome = Outcome(tables, metrics, self.ledger.failures, self.ledger.skipped)
        if self.out:
            subtitle = f"{metrics['people']} people, protocol {metrics['protocol']}"
            if not self.model:
                subtitle += f", {metrics['repeats']} × {metrics['folds']} folds, seed {metrics['seed']}"
            if self.others:
                subtitle += f"; also trained on {', '.join(metrics['also_trained_on'])}"
            parts = [*sections(metrics), left_out(outcome.failures, outcome.skipped)]
            page = render(f"{self.study.name}: {self.job} {title}", subtitle, parts, self.study.simulated)
            outcome.write(self.out, {"report.html": page, **(texts or {})})
        return replace(outcome, headline=headline(metrics))
