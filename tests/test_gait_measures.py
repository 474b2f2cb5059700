"""The gait job's pooling, on activity whose every stride is known."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from ambulo.activity.arm_swing import ARM_SWING
from ambulo.activity.bouts import BOUTS
from ambulo.activity.contact_table import contact_table
from ambulo.activity.record import SITE_SPANS, TIMELINE, Activity
from ambulo.activity.strides import find_strides
from ambulo.activity.tremor import TREMOR
from ambulo.activity.turns import TURNS
from ambulo.core.study import Entry, ReadOptions, Study
from ambulo.gait.analysis import prepare
from ambulo.models.roster import Roster
from ambulo.workflow.job import Request
from ambulo.workflow.summaries import summarise

HOUR_S, MIDNIGHT_S = 3600, 20000 * 86400


def activity(stretches=((0, 100, "still"),), contacts_s=(), bouts=(), turns=(), tremor=(), **more):
    contacts = contact_table(np.array(contacts_s, float), (["l", "r"] * 999)[: len(contacts_s)], "lower_back")
    timeline = TIMELINE.from_rows(dict(zip(TIMELINE.types, row)) for row in stretches)
    worn = SITE_SPANS.from_rows(
        {"start_s": start, "end_s": end, "site": "lower_back"} for start, end, what in stretches if what != "not worn"
    )
    return Activity(
        timeline=timeline,
        walking=SITE_SPANS.frame(),
        bouts=BOUTS.from_rows({"duration_s": bout["end_s"] - bout["start_s"], **bout} for bout in bouts),
        contacts=contacts,
        strides=find_strides(contacts),
        turns=TURNS.from_rows(turns).with_columns(steps=None),
        tremor=TREMOR.from_rows(tremor),
        arm_swing=ARM_SWING.frame(),
        worn=worn,
        not_worn=SITE_SPANS.frame(),
        tremor_judged=worn,
        **{"sites": ("lower_back",), **more},
    )


def summary_of(*recordings):
    study = Study(Path(), tuple(Entry(f"{number}.csv", (), "P1") for number in range(len(recordings))))
    findings = prepare(Request(study, None, ReadOptions())).conclude(study, recordings, Roster())
    found = summarise(study, findings, []).summary
    return found.occasions.row(0, named=True), found.tables


def walk(steps_s, start_s=0.0):
    contacts_s = start_s + np.r_[0, np.cumsum(steps_s)]
    return {"contacts_s": contacts_s, "bouts": [{"start_s": start_s, "end_s": contacts_s[-1] + 0.01}]}


def test_each_bout_counts_once_in_its_class_of_length():
    spans = [(0, 5, 0.5), (10, 30, 1.0), (40, 70, 1.2), (100, 200, 1.5)]
    row, _ = summary_of(activity(bouts=[{"start_s": a, "end_s": b, "speed_m_s": v, "steps": 9} for a, b, v in spans]))
    assert row["walking_speed_m_s"] == pytest.approx(1.05) and (row["walking_s"], row["walking_steps"]) == (155, 36)
    assert (row["speed_10_to_30_s_bouts_m_s"], row["speed_30_plus_s_bouts_m_s"]) == pytest.approx((1.1, 1.5))
    assert row["speed_p90_m_s"] == pytest.approx(np.percentile([1.0, 1.2, 1.5], 90))


def test_variability_is_that_within_bouts_and_asymmetry_that_of_the_two_steps():
    steps_s = np.tile([0.5, 0.6], 30) + np.random.default_rng(0).normal(0, 0.01, 60)
    row, _ = summary_of(activity(**walk(steps_s)), activity(**walk(steps_s * 1.3)))
    strides_s = (steps_s[:-1] + steps_s[1:])[1:-1]
    assert row["stride_time_cv_pct"] == pytest.approx(100 * strides_s.std(ddof=1) / strides_s.mean())
    assert row["step_time_asymmetry_pct"] == pytest.approx(100 * 0.1 / 0.55, abs=1.5)


def test_a_turn_and_a_hesitation_are_no_variability():
    steps_s = np.full(60, 0.5)
    steps_s[20:24], steps_s[40] = 0.6, 1.2
    turn = {"start_s": 10.1, "end_s": 12.3, "angle_deg": -180, "peak_speed_deg_s": 150}
    row, _ = summary_of(activity(**walk(steps_s), turns=[turn, {"start_s": 50, "end_s": 51, "angle_deg": 50}]))
    assert row["stride_time_cv_pct"] == pytest.approx(0, abs=1e-6)
    assert (row["turns"], row["turn_duration_s"], row["turn_peak_speed_deg_s"]) == pytest.approx((2, 2.2, 150))


def test_what_cannot_be_seen_is_empty_and_what_did_not_happen_is_zero():
    row, _ = summary_of(activity(lacking={"turns": "turns need a gyroscope"}))
    assert row["turns"] is None and row["walking_speed_m_s"] is None and row["valid_days"] is None
    assert row["walking_s"] == row["percent_time_tremor"] == 0
    assert row["gait_note"] == "turns need a gyroscope; no walking was found"


def test_a_few_seconds_beside_a_walk_give_no_time_with_tremor():
    judged = SITE_SPANS.from_rows([{"start_s": 0, "end_s": 4, "site": "lower_back"}])
    row, _ = summary_of(replace(activity([(0, 4, "still"), (4, 100, "walking")]), tremor_judged=judged))
    assert row["percent_time_tremor"] is None and "more time without walking" in row["gait_note"]


def test_tremor_counts_once_over_sensors_and_over_worn_time_alone():
    tremor = [
        {"start_s": 10, "end_s": 30, "site": "wrist_l", "rms_m_s2": 1.0, "at_rest": True},
        {"start_s": 20, "end_s": 50, "site": "wrist_r", "rms_m_s2": 2.0, "at_rest": False},
    ]
    row, _ = summary_of(activity([(0, 100, "still"), (100, 5000, "not worn")], tremor=tremor))
    assert (row["percent_time_tremor"], row["percent_time_rest_tremor"]) == (40, 20)
    assert (row["tremor_rms_m_s2"], row["worn_s"], row["not_worn_s"]) == pytest.approx((1.6, 100, 4900))


def hours(*stretches):
    return [(start * HOUR_S, end * HOUR_S, what) for start, end, what in stretches]


def bout(at_h, minutes):
    return {"start_s": at_h * HOUR_S, "end_s": at_h * HOUR_S + 60 * minutes, "steps": 100 * minutes}


def test_only_valid_days_give_the_amount_of_walking():
    # It starts at noon, and lies on a table from 18:00 on the third day.
    stretches, bouts = hours((0, 54, "still"), (54, 62, "not worn")), [bout(1, 10), bout(22, 30), bout(47, 50)]
    dated = activity(stretches, bouts=bouts, origin_s=MIDNIGHT_S + 12 * HOUR_S)
    row, tables = summary_of(dated)
    assert tables["summary_by_day"]["valid"].to_list() == [False, True, False, False]
    assert tables["summary_by_day"]["steps"].to_list() == [1000, 3000, 5000, None]
    assert (row["valid_days"], row["walking_min_per_day"], row["steps_per_day"]) == (1, 30, 3000)
    row, _ = summary_of(replace(dated, origin_s=0.0))
    assert (row["valid_days"], row["walking_min_per_day"]) == (2, 45)


def test_a_day_in_hourly_files_is_one_day():
    starts_s = MIDNIGHT_S + HOUR_S * np.arange(7, 21)
    row, _ = summary_of(*(activity(hours((0, 1, "still")), bouts=[bout(0, 2)], origin_s=at_s) for at_s in starts_s))
    assert (row["valid_days"], row["walking_min_per_day"]) == (1, 28)
