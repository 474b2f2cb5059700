"""The figures of docs/screen.md on the named measures: three ways of joining them to the spectra, on the same folds.

python benchmarks/screen.py DATA {pads,truong}...
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

import ambulo
from ambulo import stats
from ambulo.core.person import Person
from ambulo.core.study import Study
from ambulo.models.methods import Context, Method
from ambulo.run.runner import Runner
from ambulo.screen.data import common_tasks, load_inputs
from ambulo.screen.features import SIZE, by_extreme
from ambulo.screen.inputs import InputTable
from ambulo.screen.measures import FoldScore, paired_tests, performance
from ambulo.screen.methods import METHODS, spectral
from ambulo.screen.parameters import Parameters
from ambulo.screen.training import fit
from ambulo.stats.scaling import Scale
from ambulo.workflow.loading import Ledger, survey
from ambulo.workflow.splits import Split, person_folds

SETTINGS = spectral.Settings()
TRUONG_GROUPS = {"neurological": "pd", "healthy": "control"}


def study_of(data: Path, name: str) -> Study:
    """In truong, the neurological group stands in for PD, and the orthopaedic one is left out."""
    study = ambulo.read_study(data / name)
    if name == "pads":
        return study
    study = study.only([s for s in study.subjects if study.fact(s, "pathology") in TRUONG_GROUPS])
    facts = {s: {**study.participants[s], "group": TRUONG_GROUPS[study.fact(s, "pathology")]} for s in study.subjects}
    return replace(study, participants=facts)


def shipped(table: InputTable, fold: Split[Person]) -> np.ndarray:
    """The default method's probability less its threshold, for the people tested."""
    model = fit(Method("spectral", METHODS, SETTINGS), table.of(fold.train), Context(0))
    return spectral.predict(model, table.of(fold.test)).p_pd - Parameters.of(model).threshold


def rivals(table: InputTable, fold: Split[Person]) -> Iterator[tuple[str, np.ndarray]]:
    """The log odds of each other design for the people tested, with both groups weighing alike."""
    train, test = table.among(fold.train), table.among(fold.test)
    has_pd, weights = table.has_pd[train], table.rows(train).balanced_weights
    target = np.where(has_pd, 1.0, -1.0)

    def standardised(values: np.ndarray) -> np.ndarray:
        flat = values.reshape(len(values), -1)
        flat = flat[:, np.isfinite(flat[train]).any(axis=0)]
        scale = Scale.of(flat[train])
        scale = scale._replace(mean=scale.mean + weights @ scale.standardised(flat[train]) / weights.sum() * scale.sd)
        return scale.standardised(flat).clip(-SETTINGS.clip_sd, SETTINGS.clip_sd) / np.sqrt(flat.shape[1])

    def ridge(kernel: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The log odds of each training person when left out, and of those tested."""
        inverse = np.linalg.inv(kernel[train] + 1 + np.diag(SETTINGS.penalty / weights))
        dual = inverse @ target
        left_out, tested = spectral.MARGIN_GAIN * (target - dual / inverse.diagonal()), (kernel[test] + 1) @ dual
        slope, intercept = stats.platt(left_out, has_pd, np.ones(len(has_pd)))
        intercept -= np.log(has_pd.sum() / (~has_pd).sum())
        return slope * left_out + intercept, slope * spectral.MARGIN_GAIN * tested + intercept

    values = by_extreme(table.tokens, table.channels)
    spectra, named = standardised(values[..., :SIZE]), standardised(values[..., SIZE:])
    of_spectra, of_named = spectra @ spectra[train].T, named @ named[train].T
    apart = ridge(of_spectra), ridge(of_named)
    yield "named measures alone", apart[1][1]
    left_out, tested = map(np.column_stack, zip(*apart))
    yield "stacked", LogisticRegression(class_weight="balanced").fit(left_out, has_pd).decision_function(tested)
    squares = (named**2).sum(axis=1)
    nearness = np.exp(2 * of_named - squares[:, None] - squares[train])
    fits = [ridge(of_spectra + weight * nearness) for weight in (0, 0.1, 0.3, 1)]
    yield "radial kernel", min(fits, key=lambda own: weights @ np.logaddexp(0, -target * own[0]))[1]


def compare(study: Study) -> None:
    """Print each design's mean and SD over 5 repeats, and its gain in balanced accuracy with the corrected interval."""
    source = spectral.source(survey(study), None, SETTINGS, Context(0))
    table = load_inputs(study, source, common_tasks(study, None), Runner(None, None), Ledger())
    spectra, scores = replace(table, tokens=table.tokens[..., :SIZE]), dict[str, list[FoldScore]]()
    for fold in person_folds(table.groups, 5, 0, 5):
        designs = [("spectra alone", shipped(spectra, fold)), ("default", shipped(table, fold)), *rivals(table, fold)]
        for name, margins in designs:
            found = performance(table.of(fold.test).has_pd, margins, margins >= 0)
            scores.setdefault(name, []).append(FoldScore(fold.repeat, fold.fold, 0.25, found))
    for name, folds in scores.items():
        repeats = np.reshape([(f.performance.balanced_accuracy, f.performance.auroc) for f in folds], (5, 5, 2)).mean(1)
        accuracy, auroc = (f"{own.mean():.3f} ± {own.std(ddof=1):.3f}" for own in repeats.T)
        gain = paired_tests(folds, scores["spectra alone"], "balanced_accuracy")
        interval = "{difference:+.3f} ({ci_low:+.3f} to {ci_high:+.3f})".format(**gain)
        print(f"{name:22}{accuracy}  AUROC {auroc}  {interval}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("studies", nargs="+", choices=["pads", "truong"])
    arguments = parser.parse_args()
    for name in arguments.studies:
        print(name)
        compare(study_of(arguments.data, name))
