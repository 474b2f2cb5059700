"""What `analyze --corrections` prints, and what its page says about the corrections and the raters."""

from collections import Counter
from collections.abc import Mapping

import polars as pl

from ambulo.core.intervals import total_duration
from ambulo.core.tables import OCCASION, RECORDING, Schema, headings
from ambulo.display.overview import duration
from ambulo.fog import corrected_endpoints as columns
from ambulo.fog import rater_agreement
from ambulo.fog.corrected_study import Usable
from ambulo.fog.correcting import ACCEPTED, ADDED, EDITED, Corrected
from ambulo.fog.rater_votes import RULE
from ambulo.report import charts
from ambulo.report.page import Block, Cards, Caution, Columns, Section, Text, table, with_interval
from ambulo.workflow.job import Summary

MOST_PRINTED = 3
_CHANGES: Columns = {
    **headings([RECORDING, *OCCASION, columns.RATERS, columns.PERCENT_JUDGED]),
    "percent_time_frozen_automatic": ("Automatic, %", ".1f"),
    "percent_time_frozen": ("Corrected, %", ".1f"),
    "episodes_automatic": "Automatic episodes",
    "episodes": "Corrected episodes",
    **headings([columns.DIFFER]),
}


def lines(given: Usable, found: Mapping[int, Corrected]) -> list[str]:
    """For the command's output: how much counted, and the first of all that did not."""
    judged = [total_duration(own.judged_s) for own in found.values() if own.ratings]
    raters = ", ".join(dict.fromkeys(rating.rater for own in found.values() for rating in own.ratings))
    first = f"{raters} judged {duration(sum(judged) / 60)} in {len(judged)} recording{'s' * (len(judged) != 1)}"
    texts = [first if judged else "none counts, and the automatic values stand"]
    if differ_s := sum(own.differ_s for own in found.values()):
        texts.append(f"the raters differ on {duration(differ_s / 60)}. Where no majority decides, the model stands")
    for listed, words in ((given.remarks, "{}: {}"), (given.unused, "not used for {}: {}")):
        texts += [words.format(*own) for own in listed[:MOST_PRINTED]]
        if len(listed) > MOST_PRINTED:
            texts.append(f"and {len(listed) - MOST_PRINTED} more, which the page lists")
    return [f"corrections: {text}" for text in texts]


def section(given: Usable, summary: Summary) -> Section:
    """What the raters changed, and which corrections did not count."""
    rows = summary.recordings.drop_nulls(columns.RATERS.name)
    rows = rows if rows[columns.DIFFER.name].sum() else rows.drop(columns.DIFFER.name)
    origins = Counter(summary.tables["episodes"][columns.ORIGIN.name])
    judged_s, measured_s, rejected = (
        summary.recordings["rater_judged_s", "measured_s", "rejected_episodes"].sum().row(0)
    )
    cards = [
        (duration(judged_s / 60), f"judged, {100 * judged_s / measured_s:.0f}% of the measured time"),
        (str(origins[ACCEPTED]), "episodes accepted"),
        (str(rejected), "rejected"),
        (f"{origins[EDITED]} and {origins[ADDED]}", "edited and added"),
    ]
    about = (
        "Every value of freezing on this page follows the raters in the time that they judged, and the model "
        "elsewhere. A row in which a rater judged any time has no interval, since the model's errors are not the "
        "rater's. The summaries keep the model's values in the columns that end in `_automatic`. Agreement with the "
        "study's labels is that of the model alone."
    )
    unused = len({own.recording for own in given.unused})
    blocks: list[Block | None] = [
        Cards(cards) if rows.height else None,
        Caution(f"Corrections of {unused} recording{'s' * (unused != 1)} were not used. The list is below.")
        if unused
        else None,
        Text(about),
        table("Judged recordings", rows, _CHANGES, "Percent time frozen and episodes.", folded=rows.height > 12),
        table("Remarks", given.remarks, {"recording": "Recording", "reason": "Remark"}, folded=len(given.remarks) > 12),
        table("Not used", given.unused, {"recording": "Recording", "reason": "Why"}, folded=len(given.unused) > 12),
    ]
    return Section("Corrections", blocks)


def agreement_section(tables: Mapping[Schema, pl.DataFrame], found: Mapping[int, Corrected]) -> Section:
    """From what `rater_agreement.tables` gave. It is empty for one rater."""
    title, raters = "Agreement between raters", {rating.rater for own in found.values() for rating in own.ratings}
    if not tables:
        return Section(title, [Text("No two raters judged the same time.")] if len(raters) > 1 else [])
    pairs, recordings = tables[rater_agreement.AGREEMENT], tables[rater_agreement.BY_RECORDING]
    printed = [
        row | {"icc": with_interval(row["icc"], [row["icc_low"], row["icc_high"]], ".2f")} for row in pairs.to_dicts()
    ]
    of_pairs = (column for column in rater_agreement.AGREEMENT.columns if column.unit != "%")
    shown: Columns = {**headings(of_pairs), "icc": "ICC (95% interval)"}
    caption = (
        "Over the time that both judged. ICC(2,1) is of each recording's percent time frozen in that time, and needs "
        "three recordings. The same is in rater_agreement.csv."
    )
    anchored = (
        "Raters who start from the same automatic episodes agree more than raters who start from nothing. Where they "
        "judged only those episodes, little time without freezing is compared, and kappa says little."
    )
    blocks: list[Block | None] = [table("Each pair", printed, shown, caption), Text(RULE), Text(anchored)]
    for own in recordings.partition_by("rater_a", "rater_b"):
        a, b = (own[f"percent_time_frozen_{rater}"].to_numpy() for rater in "ab")
        reach, names = [0, max(a.max(), b.max(), 1)], [f"{own[f'rater_{rater}'][0]}, %" for rater in "ab"]
        traces = [charts.points(a, b, own["recording"].to_list()), charts.guide(reach, reach)]
        if own.height > 2:
            blocks.append(charts.chart("Time frozen in each recording", traces, names[0], names[1]))
    return Section(
        title, [*blocks, table("Each recording", recordings, rater_agreement.BY_RECORDING.columns, folded=True)]
    )
