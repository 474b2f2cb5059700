"""The page of `analyze`: each job's sections, among those that all jobs share."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import polars as pl

from ambulo.core.study import Failure, Study, natural_order
from ambulo.report.page import Caution, Section, Text, Timelines, left_out, render, table
from ambulo.report.plots import Plots, drawn_from
from ambulo.report.timeline import timeline
from ambulo.workflow import comparison
from ambulo.workflow.loading import Ledger
from ambulo.workflow.per_recording import Failed
from ambulo.workflow.person import pages as person_pages
from ambulo.workflow.scanning import Scan
from ambulo.workflow.summaries import Part

_TIMELINE = "Timeline"
_READ = {
    "recording": ("Recording", ""),
    "minutes": ("Minutes", ".1f"),
    "rate_hz": ("Rate, Hz", ".4g"),
    "sites": ("Sensors", ""),
    "units": ("Units in the file", ""),
}


def sections_of(
    study: Study,
    scans: Sequence[Scan | Failed],
    parts: Sequence[Part],
    compared: pl.DataFrame,
    ledger: Ledger,
    skipped_jobs: Sequence[Failure],
) -> list[Section]:
    """Those of report.html."""
    sections = []
    for part in parts:
        overview, *details = part.findings.sections(part.summary)
        sections += [overview, part.comparison.section, *details]
    if missing := len({failure.recording for failure in (*ledger.failures, *ledger.skipped)}):
        caution = Caution(f"{missing} of {len(study.entries)} recordings lack a value. 'Left out' says why.")
        sections[0] = replace(sections[0], blocks=[caution, *sections[0].blocks])
    sections[1:1] = [_timelines(study, scans, parts), comparison.section(compared)]
    not_run = Section("Not run", [Text(f"{job}: {why}.") for job, why in skipped_jobs])
    sections += [
        person_pages.section(study),
        _quality(study, scans),
        left_out(ledger.failures, ledger.skipped),
        not_run,
    ]
    return sections


def plots_of(study: Study, sections: Sequence[Section]) -> Callable[[], Plots]:
    """The figures in the page's order. Timelines come last, but that of a single recording comes first."""
    ordered = sorted(sections, key=lambda section: (section.title == _TIMELINE) != (len(study.entries) == 1))
    return drawn_from(ordered, study.simulated, one_job=False)


def page(study: Study, sections: Sequence[Section]) -> str:
    """The text of report.html."""
    people, recordings = len(study.subjects), len(study.entries)
    subtitle = f"{people} {'person' if people == 1 else 'people'}, {recordings} recording{'s' * (recordings > 1)}"
    return render(study.name, subtitle, sections, study.simulated)


def _timelines(study: Study, scans: Sequence[Scan | Failed], parts: Sequence[Part]) -> Section:
    """One for each recording that was read, whether or not any job has a value for it."""
    timelines, eventful = [], []
    in_order = sorted(enumerate(study.entries), key=lambda own: list(map(natural_order, own[1].identity.values())))
    for number, entry in in_order:
        if isinstance(scan := scans[number], Scan) and scan.signal:
            layers = [layer for part in parts if part.findings.layers and (layer := part.findings.layers[number])]
            who = filter(None, (entry.subject, entry.visit and f"visit {entry.visit}", entry.condition, entry.task))
            found = ", ".join(layer.words for layer in layers if layer.words)
            title = ": ".join(filter(None, (" · ".join(who), found if layers else "no value")))
            timelines.append(timeline(f"{title} ({entry.name})", scan.signal, layers, len(scans)))
            eventful.append(sum(min(layer.events, 3) for layer in layers))
    if not timelines:
        return Section(_TIMELINE)
    text = "The size of one sensor's acceleration or rotation, with what was found. Long recordings show its range."
    return Section(_TIMELINE, [Text(text), Timelines(timelines, eventful.index(max(eventful)))])


def _quality(study: Study, scans: Sequence[Scan | Failed]) -> Section:
    read = [(entry.name, scan.quality) for entry, scan in zip(study.entries, scans) if isinstance(scan, Scan)]
    rows = [
        {
            "recording": name,
            "minutes": facts["duration_s"] / 60,
            "rate_hz": facts["rate_hz"],
            "sites": ", ".join(facts["sites"]),
            "units": ", ".join(sorted({c["unit_in_file"] for c in facts["channels"].values() if c["unit_in_file"]})),
            "problems": "; ".join(facts["problems"]),
        }
        for name, facts in read
    ]
    troubled = [row for row in rows if row["problems"]]
    notes = dict.fromkeys(note for _, facts in read for note in facts["notes"])
    verdict = (
        f"{len(rows) - len(troubled)} of the {len(rows)} recordings that were read have no fault and needed no repair."
    )
    blocks = [
        Text(" ".join([verdict, *notes])),
        table("Faults and repairs", troubled, {"recording": "Recording", "problems": "What was found"}),
        table("What was read", rows, _READ, folded=len(rows) > 8),
    ]
    return Section("Data quality", blocks)
