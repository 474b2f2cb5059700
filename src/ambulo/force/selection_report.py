"""The page of `force sensors`."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ambulo.core.tables import Row
from ambulo.force.evaluation_report import cycle_chart, mean_and_median, mean_with_interval
from ambulo.force.scores import MAE, POSITION, SEGMENT_R2, Scores
from ambulo.force.selection_result import Distribution, ReportedSet, SelectionResult
from ambulo.force.significance import ALPHA, pair_p
from ambulo.report import charts
from ambulo.report.page import Block, Cards, Caution, Columns, Figure, Section, Table, Text, shown, table, with_interval

# A person seen from behind, so that their left is on the left. Limbs give x on the right side.
PLACES = {"forehead": (0, 9.3), "sternum": (0, 7.3), "lower_back": (0, 5.4), "wrist": (1.5, 4.9), "thigh": (0.55, 3.9)}
PLACES |= {"shank": (0.7, 2.0), "ankle": (0.75, 0.9), "foot": (1.05, 0.15)}
HALF_BODY = [[(0, 8.6), (0, 5), (0.45, 4.8), (0.65, 2.8), (0.77, 0.4), (1.3, 0)], [(0, 8), (0.9, 7.9), (1.6, 4.4)]]
BODY_WIDTH = 4.2
FEW_REPORT = "So few people report that others may give quite different errors. Use this page to compare sets."
WINNER_COLUMNS: Columns = {
    **{"sensors": "Sensors", "sites": "Sites", "mae": "MAE, % BW (95% interval)", "worse": "Against the best"},
    **{"r2": "R² per segment", "median": "Median (quartiles)"},
    **{"p": ("p, against the row above", "p"), "chosen": ("MAE when chosen", ".2f")},
}
UNCONFIRMED = "The reporting people are too few, or differ too much, to confirm that margin."


def headline(result: SelectionResult) -> list[str]:
    """What the command prints: the recommended set and the best."""
    return [
        f"{label}: {own.name}, MAE {mean_with_interval(own.scores, MAE)} % body weight on people who did not choose it"
        for own, label in ((result.smallest, "Smallest set that is not worse than the best"), (result.best, "Best set"))
    ]


def selection_page(result: SelectionResult) -> list[Section]:
    """The sections of report.html."""
    drawn = [own for own in result.winners if len(own.sites) <= 4 or own is result.best]
    curves = Section("Curves", [cycle_chart(", ".join(own.sites), own.cycle) for own in drawn])
    return [_choice(result), _all_sets(result), curves]


def _bodies(winners: Sequence[ReportedSet]) -> Figure:
    lines: list[tuple[float | None, float | None]] = []
    dots, names = [], []
    for number, winner in enumerate(winners):
        centre, around = number * BODY_WIDTH, np.linspace(0, 2 * np.pi, 17)
        outlines = [[(side * x, y) for x, y in part] for part in HALF_BODY for side in (-1, 1)]
        for outline in [*outlines, list(zip(0.55 * np.sin(around), 9.2 + 0.6 * np.cos(around)))]:
            lines += [*((centre + x, y) for x, y in outline), (None, None)]
        for site in winner.sites:
            x, y = PLACES[site.removesuffix("_l").removesuffix("_r")]
            dots.append((centre + (-x if site.endswith("_l") else x), y))
            names.append(site)
    figure = charts.line([x for x, _ in lines], [y for _, y in lines], shade=charts.GREY) | {"hoverinfo": "skip"}
    worn = charts.points([x for x, _ in dots], [y for _, y in dots], names) | {"hoverinfo": "text"}
    worn["marker"] = {"size": 13, "color": charts.colour(1)}
    sizes = [str(len(winner.sites)) for winner in winners]
    ticks = {"tickvals": [number * BODY_WIDTH for number in range(len(winners))], "ticktext": sizes}
    x_axis, y_axis = ticks | {"showgrid": False, "zeroline": False}, {"visible": False, "scaleanchor": "x"}
    title, caption = "The best set of each size", "Seen from behind: the person's left is on the left."
    return charts.chart(title, [figure, worn], "Sensors", "", caption, x=x_axis, y=y_axis, wide=True)


def _boxes(title: str, found: Distribution, x_title: str, y_title: str, caption: str) -> Figure | None:
    """Neighbours that differ get a star between them."""
    if not found["scores"]:
        return None
    notes = [
        {"x": number + 0.5, "y": 1, "yref": "paper", "showarrow": False, "text": "*" if p <= ALPHA else "ns"}
        for number, pair in enumerate(pairwise(found["scores"]))
        if np.isfinite(p := pair_p(found["tests"], *pair))
    ]
    if notes and found["tests"]:
        caption += f" A star marks neighbours that differ at p ≤ {ALPHA} ({found['tests']['test']})."
    return charts.chart(title, [charts.boxes(found["scores"])], x_title, y_title, caption, annotations=notes)


def _score_cells(sites: str, scores: Scores) -> Row:
    mean, median = mean_and_median(scores, SEGMENT_R2)
    return {"sites": sites, "mae": mean_with_interval(scores, MAE), "r2": mean, "median": median}


def _winners(result: SelectionResult) -> Table | None:
    rows, above = list[Row](), ""
    for own in result.winners:
        cells = _score_cells(", ".join(own.sites) + ("" if own.winner else " (the worst alone)"), own.scores)
        test, p = own.against_best, pair_p(result.winners_r2["tests"], above, own.name)
        worse = with_interval(test["difference"], [test["ci_low"], test["ci_high"]], "+.2f")
        rows.append({**cells, "sensors": len(own.sites), "worse": worse, "p": p, "chosen": own.choosing_mae_pct_bw})
        above = own.name
    rows.append(_score_cells(f"No signal: {POSITION}", result.position))
    return table("The best set of each size", rows, WINNER_COLUMNS, "The last column is too good: it chose.")


def _choice(result: SelectionResult) -> Section:
    smallest, best, fast = result.smallest, result.best, result.search == "fast"
    cards = [
        (str(len(smallest.sites)), f"sensors suffice: {', '.join(smallest.sites)}"),
        (shown(smallest.scores.mean(MAE.name), MAE.format), MAE.heading),
        (shown(best.scores.mean(MAE.name), MAE.format), f"MAE of the best set, of {len(best.sites)}"),
        (str(result.sets_scored), "sets scored"),
    ]
    how = "One network ranked all sets, and the best were retrained" if fast else "Every set was retrained"
    text = (
        f"{how}, with method {result.method}, on {len(result.choosing_people)} people. On them, the smallest "
        f"set is the first whose MAE, with 95% confidence, is at most {result.margin_pct_bw:g} % of body weight "
        f"above the best's. The scores here are of {len(result.reporting_people)} others, who had no part in that."
    )
    confirmed = smallest is best or smallest.against_best["ci_high"] <= result.margin_pct_bw
    sides = ", ".join(f"{side} {count}" for side, count in result.affected_side.items())
    blocks: list[Block | None] = [
        Cards(cards),
        Text(text),
        Caution(FEW_REPORT) if len(result.reporting_people) < 10 else None,
        None if confirmed else Caution(UNCONFIRMED),
        _winners(result),
        _bodies([own for own in result.winners if own.winner]),
        Text(f"The more affected leg, by the MDS-UPDRS items, in people: {sides}.") if sides else None,
    ]
    return Section("Which sensors", blocks)


def _all_sets(result: SelectionResult) -> Section:
    alone = _boxes("Each sensor alone", result.single_sensors, "", "R²", "One score a person.")
    if ranked := result.ranked_alone:
        alone = charts.chart("Each sensor alone", [charts.bars(list(ranked), list(ranked.values()))], "", MAE.heading)
    y_title, caption = "R²", "One score a set."
    if result.search == "fast":
        y_title = MAE.heading
        caption = "One score a set, by the ranking network. They serve to compare, and are not accuracies."
    by_size = _boxes("By number of sensors", result.by_size, "Sensors", y_title, caption)
    left_out = Text(f"Below R² 0.80 alone, and so left out: {', '.join(result.screened_out)}.")
    return Section("All sets, on the choosing people", [alone, by_size, left_out if result.screened_out else None])
