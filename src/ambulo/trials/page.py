"""The page of `trial`, and the files that go with it."""

from collections.abc import Mapping, Sequence

import polars as pl

from ambulo.core.tables import Schema
from ambulo.io.output import spreadsheet_safe
from ambulo.report.page import Block, Cards, Caution, Drawing, Folded, Section, Table, Text, render, table
from ambulo.report.plots import Plots, plots_in
from ambulo.trials import tables
from ambulo.trials.baseline import Baseline, baseline
from ambulo.trials.figures import figures
from ambulo.trials.methods import Methods, methods
from ambulo.trials.page_words import counted, estimated, labels_of, listed, numbers
from ambulo.trials.record import Results

OPEN_FIGURES = 4
OPEN_FORESTS = 2
OPEN_ROWS = 40
"""More figures or rows than these are folded away, except for the results' own tables."""

Intervals = Mapping[str, tuple[str, str, str]]
"""A column of a table -> the columns of its interval's ends, and the heading of the three together."""
_EACH_PERSON = "Each person"


def _asked(results: Results) -> str:
    design = results.design
    given = [*([f"the baseline (visit {design.baseline})"] if design.baseline else []), *design.covariates]
    adjusted = f", adjusted for {listed(given)}" if given else ""
    questions = {
        f"How much do the arms {listed(results.arms)} differ{adjusted}?": design.arm,
        f"How much do people change with the {listed(design.compare)}?": design.compare,
        f"How well do visits {listed(design.retest)} agree?": design.retest,
        f"How closely do the endpoints follow {listed(design.against)}?": design.against,
        "How many people does a new study need?": design.detect,
    }
    return " ".join(text for text, asked in questions.items() if asked) or "No design was given: nothing is tested."


def _left_out(results: Results) -> Block | None:
    """People who are missing from the same results for the same reason share a row."""
    rows = results.tables["left_out"]
    if not rows.height:
        return Text("Nobody is missing or left out.")
    names = pl.col("subject").unique(maintain_order=True)
    grouped = rows.group_by("analysis", "endpoints", "why", maintain_order=True).agg(
        n=names.len(), who=names.str.join(", ")
    )
    grouped = grouped.sort("analysis", "n", descending=[False, True], maintain_order=True)
    columns = {"analysis": "From", "why": "Why", "n": "People", "who": "Who", "endpoints": "Endpoints"}
    title = f"Missing or left out of some result: {counted(rows['subject'].n_unique(), 'person', 'people')}"
    return table(title, grouped, columns, "left_out.csv has a row for each person.", grouped.height > OPEN_ROWS)


def _overview(results: Results) -> Section:
    people, arm = results.people, results.design.arm
    cards = [(people.height, "people in the summary")]
    cards += [(int(people[arm].eq_missing(name).sum()), f"in arm {name}") for name in results.arms]
    for what, names in (("visits", results.visits), ("conditions", results.conditions)):
        cards += [(len(names), f"{what}: {listed(name for name in names if name)}")] if len(names) > 1 else []
    cards.append((len(results.endpoints), "endpoints" if len(results.endpoints) > 1 else "endpoint"))
    blocks: list[Block] = [Text(_asked(results)), *map(Caution, results.cautions)]
    return Section("Question and people", [*blocks, Cards([(str(n), what) for n, what in cards]), _left_out(results)])


def _baseline_section(described: Baseline) -> Section:
    caption = "Each person counts once. Percentages are of those with a value. Both tables are in baseline.csv."
    if described.not_shown:
        caption += f" Not shown, because they have too many categories: {listed(described.not_shown)}."
    header, endpoints = described.header, described.endpoints
    people = Table("Characteristics", header, described.characteristics, caption)
    no_people = Text("The summary has no characteristics, such as age. `analyze` takes them from `participants.csv`.")
    title = f"Endpoints {described.when}".strip()
    at_visit = Table(title, ["Endpoint", *header[1:]], endpoints, folded=len(endpoints) > OPEN_ROWS)
    return Section("Baseline", [people if people.rows else no_people, at_visit if endpoints else None])


def _table(
    results: Results, schema: Schema, title: str, intervals: Intervals, caption: str, folded: bool = False
) -> Table | None:
    """A table of results with the endpoints in words, and each interval beside its value."""
    if schema.name not in results.tables:
        return None
    written, labels = results.tables[schema.name].fill_nan(None), labels_of(results)
    # The endpoint's label has its unit. The contrast and the methods paragraph tell the rest.
    hidden = {"unit", *({"method", "factor", "design", "visit", "condition"} if schema is tables.EFFECTS else ())}
    columns = {
        own.name: intervals[own.name][2] if own.name in intervals else (own.heading, own.format)
        for own in schema.columns
        if own.name in intervals or (own.heading and own.name not in hidden)
    }
    plain = [own.name for own in schema.columns if own.format == ".3g"]
    notes = written["note"].drop_nulls().unique(maintain_order=True).to_list() if "note" in written else []
    footnotes = {note: f"[{number}]" for number, note in enumerate(notes, 1)}
    rows = [
        row
        | {name: numbers(row[name])[0] for name in plain}
        | {name: estimated(row[name], row[low], row[high]) for name, (low, high, _) in intervals.items()}
        | {"endpoint": labels[row["endpoint"]], "note": footnotes.get(row.get("note"))}
        for row in written.iter_rows(named=True)
    ]
    told = [caption, f"The numbers are in {schema.name}.csv.", *(f"{mark} {note}." for note, mark in footnotes.items())]
    return table(title, rows, columns, " ".join(told), folded)


def _first(drawings: Mapping[str, Drawing], count: int = OPEN_FIGURES) -> list[Block | None]:
    """The first few figures, and the others folded away."""
    shown, rest = list(drawings.values())[:count], list(drawings.values())[count:]
    return [*shown, Folded(counted(len(rest), "more figure"), rest) if rest else None]


def _results(results: Results, drawn: Mapping[str, Mapping[str, Drawing]]) -> list[Section]:
    family = "Holm's p is corrected for all rows of this table. The intervals are not."
    estimate = {"estimate": ("low", "high", "Estimate (95% CI)")}
    effects = _table(results, tables.EFFECTS, "Estimates", estimate, f"Estimates have the endpoint's unit. {family}")
    agreement = {"icc": ("icc_low", "icc_high", "ICC (95% CI)"), "bias": ("bias_low", "bias_high", "Bias (95% CI)")}
    noise = "SEM is the standard error of measurement. MDC95 is the least change in one person that is beyond noise."
    reliability = _table(results, tables.RELIABILITY, "Agreement between the visits", agreement, noise)
    rho = {"rho": ("low", "high", "Spearman's ρ (95% CI)")}
    validity = _table(results, tables.VALIDITY, "Correlations", rho, family)
    sizes = (
        "80% and 90% are the power: people in each arm, or in all if paired. The interval is what the SD's own 95% "
        "interval gives. Add people for dropout."
    )
    needed = {"n_80": ("n_80_low", "n_80_high", "80% (95% CI)")}
    sample_size = _table(results, tables.SAMPLE_SIZE, "People needed", needed, sizes)
    median = {"median": ("q1", "q3", "Median (IQR)")}
    descriptives = _table(results, tables.DESCRIPTIVES, "Every endpoint at every visit", median, "", folded=True)
    return [
        Section("Effects", [*_first(drawn["forest"], OPEN_FORESTS), effects]),
        Section(_EACH_PERSON, [*_first(drawn["paired"]), *_first(drawn["course"]), descriptives]),
        Section("Reliability", [reliability, *_first(drawn["bland_altman"])]),
        Section("Against a scale", [validity, *_first(drawn["scale"])]),
        Section("Sample size", [sample_size, *_first(drawn["power"])]),
    ]


def _methods_section(written: Methods, results: Results) -> Section:
    defined = [endpoint for endpoint in results.endpoints if endpoint.definition]
    columns = {"label": "Endpoint", "name": "Column", "definition": "Definition"}
    blocks: Sequence[Block | None] = [
        Text("This paragraph is also in `methods.txt`. Add what only you know: recruitment, allocation and blinding."),
        *map(Text, [written.paragraph, *written.references]),
        table("What each endpoint is", defined, columns, folded=True),
    ]
    return Section("Methods", blocks)


def plots(results: Results) -> Plots:
    """The page's figures, for a notebook. What the design asked for comes before each person's course."""
    sections = sorted(_results(results, figures(results)), key=lambda section: section.title == _EACH_PERSON)
    return plots_in([_overview(results), *sections], results.simulated)


def files(results: Results) -> dict[str, str]:
    """The text of the page, the methods paragraph, the baseline table and each figure, by the name of its file."""
    drawn, described, written = figures(results), baseline(results), methods(results)
    sections = [
        _overview(results),
        _baseline_section(described),
        *_results(results, drawn),
        _methods_section(written, results),
    ]
    rows = [*described.characteristics, *described.endpoints]
    baseline_table = pl.DataFrame(rows, dict.fromkeys(described.header, pl.String), orient="row")
    return {
        "report.html": render("Trial statistics", f"From {results.source}", sections, results.simulated),
        "methods.txt": "\n".join([written.paragraph, "", *written.references, ""]),
        "baseline.csv": spreadsheet_safe(baseline_table).write_csv(),
        **{file: drawing.svg for kind in drawn.values() for file, drawing in kind.items()},
    }
