"""The pages that `analyze` writes, one for each person."""

from collections.abc import Collection, Mapping, Sequence
from urllib.parse import quote

from ambulo.core.study import Failure, Study, natural_order
from ambulo.report.page import Links, Section, Text
from ambulo.workflow.job import JobModule, NoValue
from ambulo.workflow.per_recording import Failed
from ambulo.workflow.person.changes import Judge, contrasts_of
from ambulo.workflow.person.declared import ShowsPerson
from ambulo.workflow.person.names import file_names
from ambulo.workflow.person.page import page
from ambulo.workflow.person.visits import Source, visits_by_person
from ambulo.workflow.scanning import Scan
from ambulo.workflow.summaries import Part


def sources_of(
    modules: Mapping[str, JobModule], asked: Collection[str], without: Sequence[Failure], parts: Mapping[str, Part]
) -> dict[str, Source]:
    """The jobs that declare measures for the page. One that was `asked` for has its place even `without` findings."""
    ran = {*asked, *parts}
    results: dict[str, Part | NoValue] = {job: NoValue(reason) for job, reason in without if job not in ran}
    results |= parts
    declared = {job: own.for_person(job in ran) for job, own in modules.items() if isinstance(own, ShowsPerson)}
    return {job: Source(own, results.get(job)) for job, own in declared.items() if own}


def pages(study: Study, scans: Sequence[Scan | Failed], sources: Mapping[str, Source]) -> dict[str, str]:
    """The text of each page, by its path in the output folder."""
    people, names = visits_by_person(study, scans, sources), file_names(study.subjects)
    contrasts = {subject: contrasts_of(visits) for subject, visits in people.items()}
    everyones = [contrast for own in contrasts.values() for contrast in own]
    judges = {job: Judge(job, source, everyones) for job, source in sources.items()}
    jobs = {job: source.declared for job, source in sources.items()}
    return {
        names[subject]: page(
            subject, visits, contrasts[subject], jobs, judges, study.fact(subject, "source") == "simulated"
        )
        for subject, visits in people.items()
    }


def section(study: Study) -> Section:
    """The links to them, for report.html."""
    names = file_names(sorted(study.subjects, key=natural_order))
    text = Text("Each person has a page to print or hand over, which holds nothing about anyone else.")
    return Section("People", [text, Links([(subject, quote(name)) for subject, name in names.items()])])
