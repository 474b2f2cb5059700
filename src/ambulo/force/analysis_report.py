"""The force section of the page of `analyze`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ambulo.core.study import Occasion
from ambulo.force.evaluation_report import FEET, STEP_LABELS
from ambulo.force.steps import CURVE_POINTS
from ambulo.models.model import Model
from ambulo.report import charts
from ambulo.report.page import Caution, Figure, Gallery, Section, Text, shown, table
from ambulo.workflow.job import OCCASION, Row

SUMMARY: dict[str, Any] = {
    "steps": "Steps",
    "steps_marked": "Left out",
    **STEP_LABELS,
    "stance_asymmetry_pct": ("Stance asymmetry, %", "+.1f"),
    "impulse_asymmetry_pct": ("Impulse asymmetry, %", "+.1f"),
    "stride_cv_pct": ("Stride CV, %", ".1f"),
    "first_peak_cv_pct": ("First peak CV, %", ".1f"),
}


def _curves(occasion: Occasion, moments: np.ndarray) -> Figure:
    stance_pct, traces = np.linspace(0, 100, CURVE_POINTS), []
    for foot, (count, total, squares) in enumerate(moments):
        if count[0]:
            mean, shade = total / count, charts.colour(foot)
            sd = np.sqrt((squares / count - mean**2).clip(0))
            traces += [
                charts.line(stance_pct, mean, FEET[foot], shade),
                charts.band(stance_pct, mean - sd, mean + sd, shade),
            ]
    return charts.chart(" ".join(filter(None, occasion)), traces, "% of stance", "Body weights", "Mean and SD.")


def section(
    model: Model, per_occasion: Mapping[Occasion, Row], curves: Mapping[Occasion, Any], caution: Caution | None
) -> Section:
    held_out = next((scores.get("mae_pct_bw") for scores in model.scores.values()), None)
    text = (
        f"Vertical force in body weights (BW), estimated by model {model.name} from {', '.join(model.sites)}. Steps in "
        "turns, or in movement unlike its training data, are marked in steps.csv and left out here. Asymmetry is left "
        "minus right over their mean. A model pulls estimates toward the gait that it trained on, so asymmetry and "
        "variability may be too small. "
    )
    text += f"Its held-out MAE was {shown(held_out, '.1f')} % BW." if held_out else "It carries no held-out score."
    rows = [dict(zip(OCCASION, occasion)) | row for occasion, row in per_occasion.items()]
    figures = [_curves(occasion, curves[occasion]) for occasion, row in per_occasion.items() if row["steps"]]
    columns = OCCASION | SUMMARY | {"force_note": "Note"}
    blocks = [caution, Text(text), table("Per person, visit and condition", rows, columns)]
    return Section(
        "Force under each foot",
        [*blocks, *figures] if len(figures) <= 2 else [*blocks, Gallery("Mean force curves", figures)],
    )
