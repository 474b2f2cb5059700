"""The accuracy figures of docs/gait.md, by `ambulo.gait.evaluate` and `ambulo.analyze` with their defaults.

python benchmarks/gait.py DATA [NAME...]

Each data set's people are sorted by id. Those at even places served the design, and the others were held out.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import ambulo
from ambulo.gait.evaluation_references import read_references
from ambulo.gait.evaluation_scores import pooled, score_entries
from ambulo.report.page import shown, with_interval

CONTACTS = ("contact_f1", "contact_mae_ms", "side_right")
SPEED = ("speed_mae_m_s", "speed_covered")


class Case(NamedTuple):
    data: str
    figures: tuple[str, ...]
    without: tuple[str, ...] = ()
    """Sensors that are left out."""
    named: str = ""
    """Keeps the recordings with this in their name."""


CASES = {
    "hapt": Case("hapt", ("walking_f1",)),
    "voisard-back": Case("voisard2023", (*CONTACTS, "turn_f1", "turn_mae_deg"), without=("foot_l", "foot_r")),
    "voisard-all": Case("voisard2023", CONTACTS),
    "mobilised": Case("mobilised", ("walking_f1", *CONTACTS, *SPEED)),
    "truong": Case("truong", ("swing_f1",)),
    "li-shanks": Case("li-shanks", SPEED),
    "gaitmap": Case("gaitmap", SPEED),
    "geotec-thigh": Case("geotec", ("walking_f1",), named="thigh"),
    "geotec-wrist": Case("geotec", ("walking_f1",), named="wrist"),
    "tremor": Case("tremor-pdassist", ("tremor_auroc", "tremor_specificity", "tremor_sensitivity")),
}
HEALTHY = {f"{name}-tremor": name for name in ("hapt", "sisfall", "geotec")}


def halves(study):
    return study.subjects[0::2], study.subjects[1::2], study.subjects


def against_references(data, case):
    """Each half is pooled from one run on everyone: nothing is fitted, so no person bears on another."""
    study = ambulo.read_study(data / case.data, ambulo.ReadOptions(site_map=dict.fromkeys(case.without, "none")))
    study = replace(study, entries=tuple(entry for entry in study.entries if case.named in entry.name))
    scored = score_entries(study.entries, ambulo.gait.evaluate(study).tables, read_references(study).recordings)
    groups = [pooled([[own for e, own in scored if e.subject == name] for name in half]) for half in halves(study)]
    for figure in case.figures:
        style = ".1f" if figure.endswith(("_ms", "_deg")) else ".3f"
        found = [group.get(figure) for group in groups]
        yield figure, [with_interval(f["value"], [f["low"], f["high"]], style) if f else shown(None) for f in found]


def false_tremor(data, name):
    """Each person counts by the time that they wore the sensor."""
    study = ambulo.read_study(data / name)
    rows = ambulo.analyze(study).summary.drop_nulls("percent_time_tremor")
    groups = [rows.filter(rows["subject"].is_in(half)) for half in halves(study)]
    yield (
        "percent_time_tremor",
        [f"{g['percent_time_tremor'].dot(g['worn_s']) / g['worn_s'].sum():.3f}" for g in groups],
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", help=f"By default all: {', '.join([*CASES, *HEALTHY])}.")
    arguments = parser.parse_args()
    print("| Data | Figure | Design | Held out | All |\n|---|---|---|---|---|")
    for name in arguments.names or [*CASES, *HEALTHY]:
        measure, what = (against_references, CASES[name]) if name in CASES else (false_tremor, HEALTHY[name])
        for figure, cells in measure(arguments.data, what):
            print(f"| {name} | {figure} | {' | '.join(cells)} |", flush=True)
