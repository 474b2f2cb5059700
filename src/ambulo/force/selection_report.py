"""The page of `force sensors`."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from ambulo.force.evaluation_report import POSITION, cycle_chart
from ambulo.force.significance import ALPHA, pair_p
from ambulo.report import charts
from ambulo.report.page import Cards, Caution, Figure, Section, Text, shown, table, with_interval, with_sd

# A person seen from behind, so that their left is on the left. Limbs give x on the right side.
PLACES = {"forehead": (0, 9.3), "sternum": (0, 7.3), "lower_back": (0, 5.4), "wrist": (1.5, 4.9), "thigh": (0.55, 3.9)}
PLACES |= {"shank": (0.7, 2.0), "ankle": (0.75, 0.9), "foot": (1.05, 0.15)}
HALF_BODY = [[(0, 8.6), (0, 5), (0.45, 4.8), (0.65, 2.8), (0.77, 0.4), (1.3, 0)], [(0, 8), (0.9, 7.9), (1.6, 4.4)]]
BODY_WIDTH = 4.2
FEW_REPORT = "So few people report that others may give quite different errors. Use this page to compare sets."


def _named(metrics: Mapping[str, Any], role: str) -> Mapping[str, Any]:
    return next(row for row in metrics["winners"] if row["sites"] == metrics[role])


def _mae(row: Mapping[str, Any]) -> str:
    return with_interval(row["mae_pct_bw"], row["mae_pct_bw_interval"], ".2f")


def headline(metrics: Mapping[str, Any]) -> list[str]:
    return [
        f"{label}: {metrics[role]}, MAE {_mae(_named(metrics, role))} % body weight on people who did not choose it"
        for role, label in (("smallest", "Smallest set that is not worse than the best"), ("best", "Best set"))
    ]


def _bodies(winners: Sequence[Mapping[str, Any]]) -> Figure:
    lines: list[tuple[float | None, float | None]] = []
    dots, names = [], []
    for number, row in enumerate(winners):
        centre, around = number * BODY_WIDTH, np.linspace(0, 2 * np.pi, 17)
        outlines = [[(side * x, y) for x, y in part] for part in HALF_BODY for side in (-1, 1)]
        for outline in [*outlines, list(zip(0.55 * np.sin(around), 9.2 + 0.6 * np.cos(around)))]:
            lines += [*((centre + x, y) for x, y in outline), (None, None)]
        for site in row["sites"].split("+"):
            x, y = PLACES[site.removesuffix("_l").removesuffix("_r")]
            dots.append((centre + (-x if site.endswith("_l") else x), y))
            names.append(site)
    figure = charts.line([x for x, _ in lines], [y for _, y in lines], shade=charts.GREY) | {"hoverinfo": "skip"}
    worn = charts.points([x for x, _ in dots], [y for _, y in dots], names) | {"hoverinfo": "text"}
    worn["marker"] = {"size": 13, "color": charts.colour(1)}
    ticks = {
        "tickvals": [n * BODY_WIDTH for n in range(len(winners))],
        "ticktext": [str(r["sensors"]) for r in winners],
    }
    return charts.chart(
        "The best set of each size",
        [figure, worn],
        "Sensors",
        "",
        "Seen from behind: the person's left is on the left.",
        x=ticks | {"showgrid": False, "zeroline": False},
        y={"visible": False, "scaleanchor": "x"},
        wide=True,
    )


def _boxes(title: str, found: Mapping[str, Any], x_title: str, y_title: str, caption: str) -> Figure | None:
    """Neighbours that differ get a star between them."""
    notes = [
        {"x": number + 0.5, "y": 1, "yref": "paper", "showarrow": False, "text": "*" if p <= ALPHA else "ns"}
        for number, pair in enumerate(pairwise(found["scores"]))
        if (p := pair_p(found["tests"], *pair)) is not None
    ]
    if notes:
        caption += f" A star marks neighbours that differ at p ≤ {ALPHA} ({found['tests']['test']})."
    if not found["scores"]:
        return None
    return charts.chart(title, [charts.boxes(found["scores"])], x_title, y_title, caption, annotations=notes)


def _winners(metrics: Mapping[str, Any]) -> list[dict[str, Any]]:
    rows, before = [], ""
    for row in [*metrics["winners"], metrics[POSITION] | {"sites": f"No signal: {POSITION}"}]:
        worse, quartiles = row.get("against_best"), row["segment_r2_quartiles"]
        rows.append(
            row
            | {
                "sites": row["sites"].replace("+", ", ") + " (the worst alone)" * (row.get("winner") is False),
                "mae": _mae(row),
                "worse": worse and with_interval(worse["difference"], [worse["ci_low"], worse["ci_high"]], "+.2f"),
                "r2": with_sd(row["segment_r2"], row["segment_r2_sd"]),
                "median": with_interval(quartiles[1], quartiles[::2]),
                "p": pair_p(metrics["winners_r2"]["tests"], before, row["sites"]),
            }
        )
        before = row["sites"]
    return rows


def selection_page(metrics: Mapping[str, Any]) -> list[Section]:
    smallest, fast = _named(metrics, "smallest"), metrics["search"] == "fast"
    winners = [row for row in metrics["winners"] if row["winner"]]
    cards = [
        (str(smallest["sensors"]), f"sensors suffice: {smallest['sites'].replace('+', ', ')}"),
        (shown(smallest["mae_pct_bw"], ".2f"), "MAE, % body weight"),
        (
            shown(_named(metrics, "best")["mae_pct_bw"], ".2f"),
            f"MAE of the best set, of {_named(metrics, 'best')['sensors']}",
        ),
        (str(metrics["sets_scored"]), "sets scored"),
    ]
    how = "One network ranked all sets, and the best were retrained" if fast else "Every set was retrained"
    text = (
        f"{how}, with method {metrics['method']}, on {len(metrics['choosing_people'])} people. On them, the smallest "
        f"set is the first whose MAE, with 95% confidence, is at most {metrics['margin_pct_bw']:g} % of body weight "
        f"above the best's. The scores here are of {len(metrics['reporting_people'])} others, who had no part in that."
    )
    doubt = smallest["against_best"]["ci_high"]
    unsure = metrics["smallest"] != metrics["best"] and (doubt is None or doubt > metrics["margin_pct_bw"])
    columns: dict[str, Any] = {"sensors": "Sensors", "sites": "Sites", "mae": "MAE, % BW (95% interval)"}
    columns |= {"worse": "Against the best", "r2": "R² per segment", "median": "Median (quartiles)"}
    columns |= {"p": ("p, against the row above", "p"), "choosing_mae_pct_bw": ("MAE when chosen", ".2f")}
    sides = ", ".join(f"{side} {count}" for side, count in metrics["affected_side"].items())
    alone = metrics["ranked_alone"]
    ranked = "MAE, % body weight"
    shown_sets = [row for row in metrics["winners"] if row["sensors"] <= 4 or row["sites"] == metrics["best"]]
    return [
        Section(
            "Which sensors",
            [
                Cards(cards),
                Text(text),
                Caution(FEW_REPORT) if len(metrics["reporting_people"]) < 10 else None,
                Caution("The reporting people are too few, or differ too much, to confirm that margin.")
                if unsure
                else None,
                table(
                    "The best set of each size", _winners(metrics), columns, "The last column is too good: it chose."
                ),
                _bodies(winners),
                Text(f"The more affected leg, by the MDS-UPDRS items, in people: {sides}.") if sides else None,
            ],
        ),
        Section(
            "All sets, on the choosing people",
            [
                charts.chart("Each sensor alone", [charts.bars(list(alone), list(alone.values()))], "", ranked)
                if alone
                else _boxes("Each sensor alone", metrics["single_sensors"], "", "R²", "One score a person."),
                _boxes(
                    "By number of sensors",
                    metrics["by_size"],
                    "Sensors",
                    ranked if fast else "R²",
                    "One score a set"
                    + ", by the ranking network. They serve to compare, and are not accuracies." * fast
                    + "." * (not fast),
                ),
                Text(f"Below R² 0.80 alone, and so left out: {', '.join(metrics['screened_out'])}.")
                if metrics["screened_out"]
                else None,
            ],
        ),
        Section("Curves", [cycle_chart(row["sites"].replace("+", ", "), row["cycle"]) for row in shown_sets]),
    ]
