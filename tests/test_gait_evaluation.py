"""`gait evaluate`: its arithmetic, its references as users save them, and the walker that it is shown on."""

import json
import shutil
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

import ambulo
from ambulo import InputError
from ambulo.gait.evaluation_references import read_references
from ambulo.gait.evaluation_scores import Pair, Ratio, Score, pooled, score_recording, values


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return ambulo.simulate(tmp_path_factory.mktemp("gait") / "study", subjects=2, minutes=1.5, daily_minutes=2)


@pytest.fixture
def copy(study, tmp_path):
    return shutil.copytree(study.path, tmp_path / "copy")


def spans(*rows, column=None):
    return pl.DataFrame(list(rows), ["start_s", "end_s", *filter(None, [column])], orient="row")


def test_scores_match_a_case_worked_by_hand():
    found = {
        "bouts": spans((2.0, 12.0)),
        "contacts": pl.DataFrame({"time_s": [1.1, 1.15, 2.3, 3.0, 15.0], "side": ["l", "l", "r", None, "l"]}),
        "turns": spans((1.0, 6.0, -170.0), (7.0, 8.0, 60.0), column="angle_deg"),
        "strides": spans((0.0, 1.0, 1.0), (1.0, 3.0, 1.6), (8.0, 9.0, None), column="speed_m_s"),
    }
    references = {
        "activities": spans((0.0, 8.0, "walking"), (8.0, 10.0, "stairs"), (10.0, 20.0, "still"), column="activity"),
        "contacts": pl.DataFrame({"time_s": [1.0, 2.0, 3.0], "side": ["l", "r", "l"]}),
        "swings": spans((0.5, 1.05, "l"), (4.0, 5.0, "l"), column="side"),
        "turns": spans((1.0, 3.0, 180.0), (5.0, 8.0, 180.0), column="angle_deg"),
        "speeds": spans((0.0, 2.0, 1.2), (8.0, 9.0, 1.0), column="speed_m_s"),
    }
    assert values([score_recording(found, references)]) == pytest.approx(
        {
            "walking_f1": 2 * 6 / (8 + 8),
            "contact_f1": 2 * 2 / (3 + 4),
            "contact_mae_ms": 50,
            "side_right": 0.5,
            "swing_f1": 2 * 1 / (2 + 3),
            "turn_f1": 2 * 1 / (2 + 1),  # One long turn does not pass for two.
            "turn_mae_deg": 10,
            "speed_mae_m_s": 0.1,
            "speed_covered": 0.5,
        }
    )


def test_intervals_resample_people_and_not_recordings():
    good, bad = Score({"walking_f1": Ratio(10, 10)}), Score({"walking_f1": Ratio(0, 10)})
    assert pooled([[good] * 50, [bad] * 50])["walking_f1"] == {"value": 0.5, "low": 0, "high": 1, "people": 2}
    mixed = pooled([[good, bad] * 25] * 2)["walking_f1"]
    assert mixed["low"] == mixed["high"] == 0.5


def test_the_tremor_auroc_is_that_of_scikit_learn():
    rng = np.random.default_rng(0)
    grades = rng.integers(0, 3, 40)
    sizes = (grades + rng.normal(size=40)).clip(0)
    ratios = {"tremor_sensitivity": Ratio(1, 1), "tremor_specificity": Ratio(1, 1)}
    found = pooled([[Score(ratios, [Pair("tremor", *own)])] for own in zip(grades, sizes)])["tremor_auroc"]
    assert found["low"] < found["value"] == pytest.approx(roc_auc_score(grades > 0, sizes)) and found["high"] < 1


def test_what_the_walker_did_is_found(study, tmp_path, cli, browse):
    code, printed, _ = cli("gait", "evaluate", study.path, "--out", tmp_path)
    assert code == 0 and "Walking F1" in printed and "simulated" in printed
    figures = {
        name: own["value"] for name, own in json.loads((tmp_path / "metrics.json").read_text())["figures"].items()
    }
    assert min(figures[name] for name in ("walking_f1", "contact_f1", "side_right", "turn_f1", "tremor_auroc")) > 0.85
    assert figures["speed_mae_m_s"] < 0.1 and figures["contact_mae_ms"] < 40 and figures["turn_mae_deg"] < 15
    assert {"lying", "still", "walking", "turning"} <= set(pl.read_csv(tmp_path / "activity.csv")["activity"])
    assert pl.read_csv(tmp_path / "scores.csv")["subject"].to_list() == study.subjects
    assert "Speed: Bland-Altman" in browse(tmp_path / "report.html").inner_text("main")


def test_an_unreadable_recording_counts_as_nothing_found(copy):
    (copy / "sim0-02/SelfPace.parquet").write_bytes(b"broken")
    outcome = ambulo.gait.evaluate(ambulo.read_study(copy).only("sim0-02"))
    (pair,) = outcome.tables["pairs"].filter(measure="walking_s", recording="sim0-02/SelfPace.parquet").to_dicts()
    assert len(outcome.failures) == 1 and pair["found"] == 0 and pair["reference"] > 10


def test_references_saved_by_a_spreadsheet_read_the_same(study, copy):
    contacts = pl.read_csv(copy / "reference_contacts.csv").reverse()
    contacts = contacts.with_columns(
        pl.col("side").replace({"l": "Left", "r": "R"}), pl.col("recording").str.replace("/", "\\", literal=True)
    )
    text = contacts.rename({"recording": "File", "side": "Side"}).write_csv(separator=";", decimal_comma=True)
    (copy / "reference_contacts.csv").write_text(text, encoding="utf-16")
    pl.read_csv(copy / "reference_speeds.csv").write_excel(copy / "Reference_Speeds.xlsx")
    (copy / "reference_speeds.csv").unlink()
    for clean, saved in zip(*(read_references(own).recordings for own in (study, ambulo.read_study(copy)))):
        assert clean.keys() == saved.keys() and all(clean[kind].equals(saved[kind]) for kind in clean)


@pytest.mark.parametrize(
    ("kind", "text", "message"),
    [
        ("contacts", "recording,time_s,side\nsim0-02/TUG.parquet,1,both", "Write l or r"),
        ("contacts", "recording,time_s\nelsewhere.csv,1", "elsewhere.csv fits 0 recordings"),
        ("activities", "recording,start_s,end_s,activity\nsim0-02/TUG.parquet,1,2,gait", "called walking"),
        ("turns", "recording,start_s,end_s,angle_deg\nsim0-02/TUG.parquet,3,2,180", "ends before it starts"),
        ("tremor", "recording,score\nsim0-02/TUG.parquet,3", "recording, grade"),
    ],
)
def test_a_faulty_reference_is_named(copy, kind, text, message):
    (copy / f"reference_{kind}.csv").write_text(text)
    with pytest.raises(InputError, match=f"reference_{kind}.csv.*{message}"):
        ambulo.gait.evaluate(copy)


def test_a_study_with_no_reference_is_told_so(copy, tmp_path, cli):
    for path in copy.glob("reference_*"):
        path.unlink()
    code, _, error = cli("gait", "evaluate", copy, "--out", tmp_path / "out")
    assert code == 2 and "has no reference" in error and not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("name", "people"), [("mobilised", 2), ("voisard2023", 1), ("truong", 4), ("tremor-pdassist", 40)]
)
def test_the_scores_are_those_of_the_independent_scorer(data, tmp_path, name, people):
    if not (scorer := data.parent / "tools/score_analysis.py").exists():
        pytest.skip("the independent scorer does not lie beside the recordings")
    study = ambulo.read_study(data / name)
    study = study.only(study.subjects[:: 2 if len(study.subjects) > 2 else 1][:people])
    figures = ambulo.gait.evaluate(study, tmp_path / "out").metrics["figures"]
    for path in (data / name).glob("reference_*.csv"):
        own = pl.read_csv(path).filter(pl.col("recording").is_in([entry.name for entry in study.entries]))
        own.write_csv(tmp_path / path.name)
    command = [sys.executable, scorer, "tremor" if "tremor" in name else "gait", tmp_path / "out", tmp_path]
    theirs = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    ours = {name.removeprefix("tremor_"): own["value"] for name, own in figures.items()}
    assert ours == pytest.approx(theirs, abs=1e-4)
