"""Rebuilds the shipped freezing models with their cards.

python benchmarks/shipped_models.py DATA [--only fog-leg] [--out DIR]
"""

import argparse
from dataclasses import replace
from pathlib import Path

import ambulo
from ambulo.learning.model import SHIPPED
from ambulo.report.page import shown

SOURCES = {
    "tdcsfog": "47 people, 932 freezes. Salomon et al. 2024, doi:10.1038/s41467-024-49027-0. Its Zenodo release is "
    "reported as CC BY 4.0; the files used here come from the Kaggle release.",
    "stanford": "7 people, 206 freezes. O'Day et al. 2022, doi:10.1186/s12984-022-00992-x, BSD-3-Clause.",
    "daphnet": "7 of the 17 files: 5 people, 43 freezes. Bächlin et al. 2010, reported as CC BY 4.0.",
}
MODELS = {
    "fog-lower-back": (
        "the lower back",
        "lower_back",
        ["tdcsfog", "stanford", "daphnet"],
        {"other_cohorts": 1.5, "steps": 800},
    ),
    "fog-leg": ("either ankle or shank", "ankle_r", ["stanford", "daphnet"], {"other_cohorts": 1.0}),
}
FIGURES = {
    "detection_auroc_within": ("AUROC within person", ".3f"),
    "detection_auroc": ("AUROC pooled", ".3f"),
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

Training also used made-up rest (noise, sway and tremor) as examples of no freeze.

## Held-out figures

No fit, scale or threshold saw the people scored in a row.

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


def held_out_scores(data, site, cohorts, settings):
    def figures(outcome):
        (scores,) = outcome.metrics["methods"].values()
        print(*outcome.headline, flush=True)
        return {name: scores[name] for name in FIGURES}

    first, *others = cohorts
    outcome = ambulo.fog.evaluate(data / first, sites=[site], also_train=[data / c for c in others], settings=settings)
    scores = {f"{first}, 5 folds by person, trained as shipped": figures(outcome)}
    for source in cohorts if len(cohorts) == 2 else [first]:
        own_site = "ankle_l" if source == "daphnet" and site != "lower_back" else site
        model = ambulo.fog.train(data / source, sites=[own_site])
        for target in cohorts:
            if target != source:
                scores[f"{target}, trained on {source} alone"] = figures(
                    ambulo.fog.evaluate(data / target, model=model)
                )
    return scores


def card(name, place, cohorts, scores):
    rows = [["Tested on", *(label for label, _ in FIGURES.values())], ["---"] * (len(FIGURES) + 1)]
    rows += [
        [test, *(shown(row.get(key), style) for key, (_, style) in FIGURES.items())] for test, row in scores.items()
    ]
    return CARD.format(
        name=name,
        place=place,
        sources="\n".join(f"- `{cohort}`: {SOURCES[cohort]}" for cohort in cohorts),
        table="\n".join(f"| {' | '.join(row)} |" for row in rows),
        more="\n- It trained on 12 people, with sensors just above the ankle; the upper shank is untested."
        if name == "fog-leg"
        else "",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=MODELS)
    parser.add_argument("--out", type=Path, default=SHIPPED)
    parser.add_argument("--skip-tests", action="store_true", help="keep just the figures that training itself gives")
    arguments = parser.parse_args()
    for name in [arguments.only] if arguments.only else MODELS:
        place, site, cohorts, settings = MODELS[name]
        model = ambulo.fog.train([arguments.data / cohort for cohort in cohorts], sites=[site], settings=settings)
        scores = model.scores if arguments.skip_tests else held_out_scores(arguments.data, site, cohorts, settings)
        files = {**model.files, "CARD.md": card(name, place, cohorts, scores).encode()}
        replace(model, scores=scores, files=files).save(arguments.out / name)


if __name__ == "__main__":
    main()
