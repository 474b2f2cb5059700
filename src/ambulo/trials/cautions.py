"""What a reader must know of a trial's numbers, and the lines that the command prints."""

from collections.abc import Collection, Iterator

import polars as pl

from ambulo.trials.cohort import Cohort
from ambulo.trials.design import later_visits
from ambulo.trials.record import Results
from ambulo.trials.summary import in_order

MOST_NAMED = 8


def _named(subjects: Collection[str]) -> str:
    names = in_order(subjects)
    more = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
    return ", ".join(names[:MOST_NAMED]) + more


def cautions(cohort: Cohort) -> Iterator[str]:
    """After all analyses, since it tells how their pairs were made."""
    yield from _of_pairs(cohort)
    design, visits = cohort.design, in_order(cohort.values["visit"])
    if design.arm and not design.baseline and len(visits) > 1:
        yield "No --baseline was given, so every visit counts as one after treatment, and none is adjusted for."
    if design.arm and (earlier := set(visits) - {design.baseline, *later_visits(cohort.sheet, design.baseline)}):
        yield f"Visits before the baseline are not compared between the arms: {_named(earlier)}."
    if design.arm and design.retest:
        yield "Reliability pools the arms. A treatment between its two visits counts as error."
    if design.arm and design.compare:
        yield "The paired differences pool the arms, so they are no effect of the arm."
    if design.retest or design.arm or design.against:
        for matcher in cohort.matchers:
            if len(means := in_order(matcher.measured_by)) > 1:
                yield (
                    f"Not all {matcher.job} was measured alike ({'; '.join(means[:MOST_NAMED])}). "
                    "Part of what differs between people may come from that."
                )
    if 0 < (rated := int((cohort.sheet.numbers("rater_judged_s") > 0).sum())) < cohort.values.height:
        yield (
            f"A rater corrected the freezing in {rated} of {cohort.values.height} rows. Unless they were chosen blind "
            "to arm and condition, that could pass for an effect: --endpoint percent_time_frozen_automatic shows it."
        )
    units = {own.unit or own.name for own in cohort.endpoints if own.name in design.detect}
    if len(units) > 1 and len(set(design.detect.values())) < len(units):
        yield (
            "One difference to detect was taken in each endpoint's own unit, which cannot suit them all. "
            "Give --endpoint, or --detect ENDPOINT=DIFFERENCE for each."
        )


def _of_pairs(cohort: Cohort) -> Iterator[str]:
    if changed := {subject for matcher in cohort.matchers for subject in matcher.changed}:
        yield (
            f"Values of {_named(changed)} were changed in the summary, and count as they stand. The two sides of their "
            "pairs differ in their tasks, which could now pass for an effect."
        )
    if averaged := {subject for matcher in cohort.matchers for subject in matcher.averaged}:
        yield (
            f"For {_named(averaged)}, a side of a pair is the plain mean of its rows in summary_by_recording.csv, and "
            "may differ a little from what `analyze --compare` pools. Run that first to get its values here."
        )
    if unchecked := {subject for matcher in cohort.matchers for subject in matcher.unchecked}:
        whom = "" if len(unchecked) > MOST_NAMED else f" for {_named(unchecked)}"
        seen = any(any(matcher.measured_by) for matcher in cohort.matchers if matcher.unchecked)
        yield (
            f"A change of {'task or gyroscope' if seen else 'task, sensor or model'} between a person's rows could "
            f"pass for an effect{whom}. Only summary_by_recording.csv can show it, and for ambulo's own measures."
        )


def headline(results: Results) -> Iterator[str]:
    """A line for each table, and then the cautions."""
    tables, design = results.tables, results.design
    yield f"trial: {results.people.height} people; endpoints: {_first([own.name for own in results.endpoints])}"
    if "reliability" in tables:
        yield f"reliability: {_range(tables['reliability']['icc'], 'ICC', '.2f')}"
    for name in ("effects", "validity"):
        if name in tables:
            tested = tables[name]["p_holm"].drop_nulls()
            reference = f"; the reference arm is {results.arms[0]}" if name == "effects" and design.arm else ""
            count = f"{(tested < 0.05).sum()} of {len(tested)}"
            yield f"{name}: {count} have a p below 0.05 after Holm's correction{reference}"
    if "sample_size" in tables:
        sizes = tables["sample_size"]
        ends = pl.concat([sizes["total_80_low"], sizes["total_80_high"]])
        doubt = f"; {_range(ends, 'within the 95% interval of the SD:', 'd')}" if ends.count() else ""
        yield f"sample size: {_range(sizes['total_80'], 'people in all for 80% power:', 'd')}{doubt}"
    if len(tables) == 2:
        yield "Nothing was tested. Give --retest, --arm, --compare, --against or --detect."
    if tables["left_out"].height:
        yield _left_out(tables["left_out"], results.endpoints[0].name)
    yield from results.cautions


def _left_out(table: pl.DataFrame, endpoint: str) -> str:
    listed = pl.col("endpoints").str.split(", ")
    missing = set(table.filter(listed.list.contains(endpoint) | listed.list.contains("all"))["subject"])
    others = len(set(table["subject"]) - missing)
    who = f"{len(missing)} for {endpoint}" + f" ({_named(missing)})" * bool(missing)
    return f"left out, wholly or in part: {who}{f', {others} more for others' * bool(others)}. left_out.csv says why"


def _first(names: list[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")


def _range(values: pl.Series, what: str, form: str) -> str:
    known = sorted(values.drop_nulls())
    ends = dict.fromkeys(format(value, form) for value in known[:1] + known[-1:])
    return f"{what} {' to '.join(ends)}" if known else "none could be computed, and the column note says why"
