"""The tables that the package writes without a `Schema`, since their columns follow from the input or another tool.

A part of a name in angle brackets stands for several, as `PLACEHOLDERS` says.
"""

from ambulo.core.recording import SITES
from ambulo.core.tables import CONDITION, RECORDING, SUBJECT, TASK, VISIT, Column, Schema
from ambulo.fog.prediction import DECISION_COLUMNS
from ambulo.fog.session_recorder import LAST_COLUMN
from ambulo.force.scores import MAE, PEOPLE

PLACEHOLDERS = {
    "<site>": "|".join(SITES),
    "<axis>": "[xyz]",
    "<n>": r"\d+",
    "<job>": "[a-z]+",
    "<arm>": ".+",
    "<group>": "pd|control",
    "<name>": ".+",
}
"""As regular expressions."""


def _text(name: str, definition: str) -> Column:
    return Column(name, str, "", definition)


def _number(name: str, unit: str, definition: str) -> Column:
    return Column(name, float, unit, definition)


_MASS = _number("mass_kg", "kg", "The person's mass.")
RECORDINGS = Schema(
    "recordings",
    "a file",
    (
        *(SUBJECT, VISIT, CONDITION, TASK),
        _text("file", "The file's path, from the study's folder."),
        _text("site", "Where the file's one sensor was worn."),
        _text("recording", "Rows that share it are the files of one recording."),
        _text("axes", "Where x, y and z point on a standing person. FLU is forward, left, up."),
        _MASS,
    ),
)
PARTICIPANTS = Schema(
    "participants",
    "a person",
    (
        SUBJECT,
        _text("group", "pd, control, or the study's own word."),
        _number("age", "years", "The person's age."),
        _text("sex", "F or M."),
        _MASS,
        _number("height_cm", "cm", "The person's height."),
        _text("centre", "Where the person was recorded."),
        _text("source", "simulated, for a person who is made up. The pages then say so."),
        _number("calibration_cv", "", "The coefficient of variation of a walkway's calibration, from standing."),
    ),
)

_TIME = _number("time_s", "s", "The sample's time.")
_ACC = _number("<site>_acc_<axis>", "m/s²", "Acceleration, with gravity.")
_GYR = _number("<site>_gyr_<axis>", "rad/s", "Angular velocity.")
SIGNALS = Schema(
    "<name>.parquet",
    "a sample",
    (
        *(_TIME, _ACC, _GYR),
        _number("<site>_freeacc_<axis>", "m/s²", "Acceleration, without gravity."),
        _number("<site>_mag_<axis>", "", "The magnetic field, as it was recorded."),
        _number("vgrf_l_n", "N", "The vertical force under the left foot."),
        _number("vgrf_r_n", "N", "The vertical force under the right foot."),
        _number("fog", "", "The label: 1 for frozen, 0 for not, and empty where nobody judged."),
    ),
)
SESSION = Schema(
    "session-<n>",
    "a sample",
    (*SIGNALS.columns, _text(LAST_COLUMN, "Always empty. A line that lacks it was cut short, and is not read.")),
)
TEST_SAMPLES = Schema(
    "test_samples",
    "a made-up sample to give the device",
    (_number("time_s", "s", "The sample's time. With --format c alone."), _ACC, _GYR),
)
TEST_DECISIONS = Schema("test_decisions", "a decision that those samples must give", DECISION_COLUMNS)

_SPAN = (RECORDING, _number("start_s", "s", "When it began."), _number("end_s", "s", "When it ended."))
REFERENCES = (
    Schema("reference_activities", "a stretch of one activity", (*_SPAN, _text("activity", "What the person did."))),
    Schema(
        "reference_contacts",
        "an initial contact",
        (RECORDING, _number("time_s", "s", "When the foot landed."), _text("side", "l or r.")),
    ),
    Schema("reference_speeds", "a left stride", (*_SPAN, _number("speed_m_s", "m/s", "Its length over its time."))),
    Schema("reference_turns", "a turn", (*_SPAN, _number("angle_deg", "deg", "Positive to the left."))),
    Schema("reference_tremor", "a recording", (RECORDING, _number("grade", "", "From 0, for no tremor, to 4."))),
)
ELAN = Schema(
    "<name>.episodes.txt",
    "an episode of freezing in one recording, for a rater to import from the folder `elan`",
    (
        _text("tier", "Always ambulo."),
        _number("start_s", "s", "When the episode began."),
        _number("end_s", "s", "When it ended."),
        _text("annotation", "Always freeze."),
    ),
)
BASELINE = Schema(
    "baseline",
    "a statistic of one characteristic or endpoint",
    (
        _text("Characteristic", "What is described."),
        _text("Statistic", "How: mean (SD), median [IQR], a category's n (%), or how many are missing."),
        _text("Arm <arm> (n = <n>)", "That statistic among the people of one arm."),
        _text("No arm (n = <n>)", "Among those who have no arm."),
        _text("All (n = <n>)", "Among everyone."),
    ),
)
COHORT = _text("cohort", "The path that the row comes from, where several were given.")


def _trials(*scores: Column) -> Schema:
    number = _number("trial", "", "From 0. The first tries the method as it stands.")
    setting = _text("<setting>", "The value that was tried, for each setting that is searched.")
    return Schema("trials", "a trial of the search, with its mean scores over the folds", (number, setting, *scores))


FOG_TRIALS = _trials(
    _number("macro_f1", "", "The mean F1 of normal, pre-freeze and frozen windows. The search makes the most of it."),
    _number("own_macro_f1", "", "As macro_f1, but with the trial's own pre_fog_s in place of the usual one."),
    _number("own_g_mean", "", "The G-mean, on those same labels."),
    _number("own_accuracy", "", "The accuracy, on those same labels."),
    _number("size_mb", "MB", "The size of the model's graph."),
)
SCREEN_TRIALS = _trials(
    _number("auroc", "", "The area under the ROC curve. The search makes the most of it."),
    _number("balanced_accuracy", "", "The mean of sensitivity and specificity."),
    _number("accuracy", "", "The share who were put in their own group."),
    _number("macro_f1", "", "The mean of the two groups' F1."),
    _number("sensitivity", "", "The share of people with Parkinson's disease who were found."),
    _number("specificity", "", "The share of controls who were taken for controls."),
)
FORCE_TRIALS = _trials(
    *(column for column in PEOPLE.columns if column is not SUBJECT),
    _number(f"{MAE.name}_<group>", MAE.unit, f"As {MAE.name}, in one group."),
)
