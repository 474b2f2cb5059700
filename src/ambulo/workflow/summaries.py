"""Pools the jobs' measures into the summaries, and lists every column that is written."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from ambulo.core.measure import ENTRY, Measure, pool, stack
from ambulo.core.study import Occasion, Study, natural_order
from ambulo.core.tables import IDENTITY, OCCASION, SUBJECT, Column, Schema, rounded
from ambulo.workflow import carried
from ambulo.workflow.comparison import COMPARISON, Comparison, candidates, compare
from ambulo.workflow.job import Findings, Measured, Summary
from ambulo.workflow.pairing import side_name, unlike_occasions
from ambulo.workflow.per_recording import Failed
from ambulo.workflow.scanning import Scan

RECORDINGS = Column("recordings", int, "", "How many recordings there are, with or without a value.")
PROBLEMS = Column("data_problems", str, "", "The faults that were found in the data, and the repairs made.")
DICTIONARY = Schema(
    "columns",
    "a column of one of these tables",
    (
        Column("table", str, "", "The table's file, without .csv."),
        Column("column", str, "", "The column's name."),
        Column("unit", str, "", "Its unit, where it has one."),
        Column("definition", str, "", "What it holds."),
        Column("pooling", str, "", "For a measure, how one or more recordings give one value."),
    ),
)
SHARED_TASKS = "summary_on_shared_tasks"
SIDES = Schema(
    SHARED_TASKS,
    "a side of a pair that no row of the summary gives, or an occasion in it",
    (
        SUBJECT,
        Column("job", str, "", "Whose measures the row holds."),
        Column("pooled", str, "", "Each visit/condition/task whose recordings are pooled."),
    ),
)
"""The jobs' measures follow these columns."""
FILES = ("summary.csv", "summary_by_recording.csv", f"{SHARED_TASKS}.csv", "comparison.csv", "columns.csv")


class Part(NamedTuple):
    """One job's part of the outputs."""

    findings: Findings
    summary: Summary
    comparison: Comparison
    sides: pl.DataFrame
    """The measures of each side of a pair that the summary's rows do not give, so that `trial` can pair alike."""


def by_occasion(study: Study) -> dict[Occasion, list[int]]:
    """The places of each occasion's recordings among the study's entries, with the occasions in natural order."""
    grouped: dict[Occasion, list[int]] = {}
    for number, entry in enumerate(study.entries):
        grouped.setdefault(entry.occasion, []).append(number)
    return {key: grouped[key] for key in sorted(grouped, key=lambda key: [(natural_order(part), part) for part in key])}


def summarise(study: Study, findings: Findings, factors: Sequence[str]) -> Part:
    """Pool one job's measures by recording and by occasion, and compare them between the levels of each factor."""
    measured = {number: own for number, own in enumerate(findings.recordings) if isinstance(own, Measured)}
    tables = stack({number: own.tables for number, own in measured.items()})
    measures = [column for column in findings.columns if isinstance(column, Measure)]
    occasions = list(by_occasion(study).values())
    alone = [[number] for number in range(len(study.entries))]
    counted = [[n for n in group if n in measured and not measured[n].apart] for group in occasions]
    counted += [[n for n in group if n in measured] for group in alone]
    # The occasions' rows come first and the recordings' after them, so that one pass pools both.
    described = (study.entries[group[0]].identity | dict(findings.describe(group)) for group in occasions + alone)
    rows = Schema("", "", (*IDENTITY, *findings.columns)).from_rows(described)
    rows = rows.with_columns(pool(measures, tables, counted))
    per_occasion, per_recording = rows[: len(occasions)].drop("task", "recording"), rows[len(occasions) :]
    written = {
        own.name: _written(own, tables[own.name], per_recording) for own in findings.schemas if own.name in tables
    }
    summary, sides = Summary(per_occasion, per_recording, written), _sides(study, findings, tables, factors)
    return Part(findings, summary, compare(study, findings, tables, factors), sides)


def _sides(
    study: Study, findings: Findings, tables: Mapping[str, pl.DataFrame], factors: Sequence[str]
) -> pl.DataFrame:
    sides = {
        (subject, findings.title.lower(), side_name(side)): [own.number for own in side]
        for subject, recordings in (candidates(study, findings) if findings.compared else {}).items()
        for side in unlike_occasions(recordings, sorted({"condition", "visit", *factors}))
    }
    names = pl.DataFrame(list(sides), SIDES.types, orient="row")
    measures = [column for column in findings.columns if isinstance(column, Measure)]
    return names.hstack(pool(measures, tables, list(sides.values()))) if sides else names


def measured_by_column(job: str) -> Column:
    """The column that says which of a job's recordings can be paired."""
    definition = "Recordings that differ in this are never paired. Empty for one that does not count in summary.csv."
    return Column(f"{job}_measured_by", str, "", definition)


def _measured_by(findings: Findings) -> tuple[Column, pl.Series]:
    column = measured_by_column(findings.title.lower())
    counted = [own if isinstance(own, Measured) and not own.apart else None for own in findings.recordings]
    return column, pl.Series([own and (own.measured_by or "one model") for own in counted], dtype=pl.String)


def _written(schema: Schema, stacked: pl.DataFrame, per_recording: pl.DataFrame) -> pl.DataFrame:
    """Each row gets its recording's identity, and its recording's value of any `Measure` in the schema."""
    repeated = [column.name for column in schema.columns if column in IDENTITY or isinstance(column, Measure)]
    whose = per_recording.select(repeated)
    # A value that all recordings share is held once: a week has a million rows.
    columns = (pl.lit(own[0], own.dtype) if own.n_unique() == 1 else pl.lit(own[stacked[ENTRY]]) for own in whose)
    return rounded(schema.conform(stacked.with_columns(**dict(zip(repeated, columns)))))


def output_tables(
    study: Study, scans: Sequence[Scan | Failed], parts: Sequence[Part], compared: pl.DataFrame
) -> dict[str, pl.DataFrame]:
    """Every table of `analyze`, by name: the summaries of all jobs side by side, and each job's own."""
    problems = [scan.reason if isinstance(scan, Failed) else "; ".join(scan.quality["problems"]) for scan in scans]
    occasions = by_occasion(study).values()
    people = _side_by_side(OCCASION, [part.summary.occasions for part in parts]).with_columns(
        recordings=pl.Series([len(group) for group in occasions]),
        data_problems=pl.Series([_problems_among(study, problems, group) for group in occasions]),
    )
    recordings = _side_by_side(IDENTITY, [part.summary.recordings for part in parts])
    of_people = [column for part in parts for column in part.findings.columns]
    of_recordings = [column for part in parts if part.findings.by_recording for column in part.findings.columns]
    means = dict(_measured_by(part.findings) for part in parts if part.findings.compared)
    taken = {column.name for column in (*IDENTITY, RECORDINGS, *of_people, PROBLEMS, *means)}
    facts = carried.by_occasion(study, list(occasions), taken)
    further = means | carried.by_recording(study, taken)
    own_columns = (*OCCASION, RECORDINGS, *of_people, PROBLEMS, *facts)
    summary = Schema("summary", "a person, visit and condition", own_columns)
    by_recording = Schema("summary_by_recording", "a recording", (*IDENTITY, *of_recordings, PROBLEMS, *further))
    recordings = recordings.with_columns(data_problems=pl.Series(problems))
    tables = {
        summary: summary.conform(people.hstack([cells.alias(own.name) for own, cells in facts.items()])),
        by_recording: by_recording.conform(
            recordings.hstack([cells.alias(own.name) for own, cells in further.items()])
        ),
    }
    if (sides := pl.concat([part.sides for part in parts], how="diagonal")).height:
        pooled = [column for column in of_people if column.name in sides.columns]
        shared = replace(SIDES, columns=(*SIDES.columns, *pooled))
        tables[shared] = shared.conform(sides)
    if compared.height:
        tables[COMPARISON] = COMPARISON.conform(compared)
    for part in parts:
        written = part.summary.tables
        tables |= {schema: written[schema.name] for schema in part.findings.schemas if schema.name in written}
        tables |= part.findings.tables
    return with_dictionary(tables)


def with_dictionary(tables: Mapping[Schema, pl.DataFrame]) -> dict[str, pl.DataFrame]:
    """The tables by name, and last the table `columns`, which defines all their columns."""
    rows = (_definition(schema, column) for schema in (*tables, DICTIONARY) for column in schema.columns)
    return {schema.name: table for schema, table in tables.items()} | {DICTIONARY.name: DICTIONARY.from_rows(rows)}


def _side_by_side(shared: Sequence[Column], tables: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """The `shared` columns come once. Any other name that two jobs share is an error."""
    names = [column.name for column in shared]
    return tables[0].hstack([column for table in tables[1:] for column in table.drop(names)])


def _problems_among(study: Study, problems: Sequence[str], numbers: Sequence[int]) -> str:
    if len(numbers) == 1:
        return problems[numbers[0]]
    troubled = (f"{study.entries[number].name}: {problems[number]}" for number in numbers if problems[number])
    return " | ".join(sorted(troubled, key=natural_order))


def _definition(schema: Schema, column: Column) -> Mapping[str, str | None]:
    pooling = column.pooling.words if isinstance(column, Measure) else None
    about = {"unit": column.unit or None, "definition": column.definition, "pooling": pooling}
    return {"table": schema.name, "column": column.name, **about}
