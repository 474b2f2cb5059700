"""Rebuilds the shipped freezing models with their cards.

python benchmarks/shipped_models.py DATA [--only fog-leg] [--out DIR]
"""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

import ambulo
from ambulo import stats
from ambulo.activity import find_activity
from ambulo.core.intervals import bounds, covered, merged
from ambulo.fog import daily
from ambulo.fog.cue import MAX_CUE_S
from ambulo.models.model import SHIPPED
from ambulo.report.page import shown

FOLDS = 4
SOURCES = {
    "tdcsfog": "47 people, 932 freezes. Salomon et al. 2024, doi:10.1038/s41467-024-49027-0. Its Zenodo release is "
    "reported as CC BY 4.0; the files used here come from the Kaggle release.",
    "stanford": "7 people, 206 freezes. O'Day et al. 2022, doi:10.1186/s12984-022-00992-x, BSD-3-Clause.",
    "daphnet": "7 of the 17 files: 5 people, 43 freezes. Bächlin et al. 2010, reported as CC BY 4.0.",
}


class Recipe(NamedTuple):
    place: str
    site: str
    groups: list
    """The cohorts and sensors to train on. The first group sets the thresholds."""
    tested: dict
    """Each cohort's site."""
    across: list
    """Cohorts that are also trained on alone, and tested on the others."""
    settings: dict
    remark: str = ""


MODELS = {
    "fog-lower-back": Recipe(
        "the lower back",
        "lower_back",
        [[("tdcsfog", "lower_back")], [("stanford", "lower_back"), ("daphnet", "lower_back")]],
        dict.fromkeys(("tdcsfog", "stanford", "daphnet"), "lower_back"),
        ["tdcsfog"],
        {"other_cohorts": 1.5, "steps": 700},
    ),
    "fog-leg": Recipe(
        "either ankle or shank",
        "ankle_r",
        [[("stanford", "ankle_r"), ("stanford", "foot_r"), ("daphnet", "ankle_l")], [("tdcsfog", "lower_back")]],
        {"stanford": "ankle_r", "daphnet": "ankle_l"},
        ["stanford", "daphnet"],
        {"other_cohorts": 0.11, "variation": 2},
        "\n- Just 12 people wore it on the leg, above the ankle; the upper shank is untested. "
        "They are too few alone, so\n  their foot sensors and the lower backs of `tdcsfog` were mixed in. "
        "That mix was chosen on these same people.",
    ),
}
FIGURES = {
    "people": ("People", "d"),
    "detection_auroc_within": ("AUROC within person", ".3f"),
    "forecast_auroc_within": ("Forecast AUROC", ".3f"),
    "episodes_cued": ("Freezes cued", ".0%"),
    "false_cues_per_h": ("False cues an hour", ".0f"),
    "normal_time_cued": ("Normal time cued", ".1%"),
}
CARD = """# Model card: {name}

Detects and forecasts freezing of gait from one accelerometer on {place}, turned any way, with gravity, at 25 Hz or
more. Method `gru`. Research software, not a medical device.

## Training data

The recordings and their labels are the work of these authors.

{sources}

As examples of no freeze, training also used made-up rest (noise, sway and tremor), and the time outside Daphnet's
experiment that lies over 10 s from any walking. That time is model-labelled, and is in no figure below.

## Held-out figures

No fit, scale or threshold saw the people scored in a row. Each figure is a mean over people, but for the share of
freezes cued.

{table}

## Limits

- All recordings are laboratory tasks, designed to provoke freezing, by people with Parkinson's disease. Nothing here
  measures false episodes in daily life, in vehicles, or in people without the disease.
- Cohorts are labelled by different rules. Expect figures like those across cohorts until you have checked your own
  with `ambulo fog evaluate PATH --model {name}`.
- A freeze with no trembling looks like standing, and is often missed.{more}

## Rebuild

`python benchmarks/shipped_models.py DATA --only {name}`, where `DATA` holds the folders named above.
"""


def as_site(data, cohort, worn, site):
    """A cohort's entries with one sensor under the model's name for it."""
    for entry in ambulo.read_study(data / cohort).entries:
        recording = ambulo.read_recording(entry)
        label = recording.channels["fog"]
        if cohort == "daphnet":
            near_s = merged(bounds(find_activity(recording).walking) + np.array([-daily.AROUND_S, daily.AROUND_S]))
            label = np.where(np.isnan(label) & ~covered(recording.time_s, near_s), 0, label)
        yield replace(
            entry, held=replace(recording, channels={f"{site}_acc": recording.channels[f"{worn}_acc"], "fog": label})
        )


def people_scored(study, model, site):
    (scores,) = ambulo.fog.evaluate(study, model=model, sites=[site]).metrics["methods"].values()
    return scores["people"]


def summary(people):
    def column(name):
        return np.array([person[name] for person in people], float)

    return {
        "people": len(people),
        **{f"{name}_within": stats.mean(column(name)) for name in ("detection_auroc", "forecast_auroc")},
        "episodes_cued": np.nansum(column("episodes_cued") * column("episodes")) / column("episodes").sum(),
        **{name: stats.mean(column(name)) for name in ("false_cues_per_h", "normal_time_cued")},
        "max_cue_s": MAX_CUE_S,
    }


def held_out_scores(data, recipe, training):
    studies, people = {cohort: ambulo.read_study(data / cohort) for cohort in recipe.tested}, {}
    for fold in range(FOLDS):
        held = {subject for study in studies.values() for subject in study.subjects[fold::FOLDS]}
        others = [study.only(set(study.subjects) - held) for study in training]
        model = ambulo.fog.train(others, sites=[recipe.site], settings=recipe.settings)
        for cohort, site in recipe.tested.items():
            row = people.setdefault(f"{cohort}, {FOLDS} folds by person, trained as shipped", [])
            row += people_scored(studies[cohort].only(held), model, site)
    for source in recipe.across:
        model = ambulo.fog.train(studies[source], sites=[recipe.tested[source]])
        for cohort, site in recipe.tested.items():
            if cohort != source:
                people[f"{cohort}, trained on {source} alone"] = people_scored(studies[cohort], model, site)
    return {test: summary(own) for test, own in people.items()}


def card(name, recipe, scores):
    rows = [["Tested on", *(label for label, _ in FIGURES.values())], ["---"] * (len(FIGURES) + 1)]
    rows += [[test, *(shown(row[key], style) for key, (_, style) in FIGURES.items())] for test, row in scores.items()]
    return CARD.format(
        name=name,
        place=recipe.place,
        sources="\n".join(f"- `{cohort}`: {credit}" for cohort, credit in SOURCES.items()),
        table="\n".join(f"| {' | '.join(row)} |" for row in rows),
        more=recipe.remark,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=MODELS)
    parser.add_argument("--out", type=Path, default=SHIPPED)
    arguments = parser.parse_args()
    for name in [arguments.only] if arguments.only else MODELS:
        recipe = MODELS[name]
        training = [
            ambulo.Study(
                Path("+".join(dict.fromkeys(cohort for cohort, _ in group))),
                tuple(entry for sensor in group for entry in as_site(arguments.data, *sensor, recipe.site)),
            )
            for group in recipe.groups
        ]
        model = ambulo.fog.train(training, sites=[recipe.site], settings=recipe.settings)
        scores = held_out_scores(arguments.data, recipe, training)
        files = {**model.files, "CARD.md": card(name, recipe, scores).encode()}
        replace(model, scores=scores, files=files).save(arguments.out / name)
        print(files["CARD.md"].decode(), flush=True)


if __name__ == "__main__":
    main()
