import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ambulo.activity.contact_table import contact_table
from ambulo.activity.strides import STRIDES, find_strides


def limp(steps=20, left_s=0.6, right_s=0.5, site="foot_{}", sides=True):
    """Each foot swings for 0.4 s and moves 1.1 m."""
    side = np.array(["l", "r"] * (steps // 2))
    time_s = np.cumsum(np.where(side == "l", left_s, right_s))
    sites = np.array([site.format(own) for own in side])
    return contact_table(time_s, side if sides else None, sites, time_s - 0.4, np.full(steps, 1.1))


def without(contacts, *rows):
    return contacts.filter(~pl.int_range(pl.len()).is_in(rows))


def test_every_column_of_a_known_walk():
    strides = find_strides(limp())
    assert strides.schema == STRIDES.types
    assert strides["side"].to_list() == ["l", "r"] * 9
    expected = {"duration_s": 1.1, "length_m": 1.1, "speed_m_s": 1, "stance_s": 0.7, "swing_s": 0.4}
    for name, value in (expected | {"double_support_s": 0.3, "step_s": [0.6, 0.5] * 9}).items():
        np.testing.assert_allclose(strides[name], value)


def test_one_leg_gives_strides_but_no_steps():
    strides = find_strides(limp().filter(side="l"))
    np.testing.assert_allclose(strides.select("duration_s", "swing_s"), [[1.1, 0.4]] * 9)
    assert strides["step_s"].count() == strides["double_support_s"].count() == 0


@pytest.mark.parametrize(
    "contacts",
    [limp(30), limp(30, site="lower_back"), limp(30, site="wrist_l", sides=False), limp(60).filter(side="r")],
)
@given(first=st.integers(0, 29), count=st.integers(1, 3))
def test_missed_contacts_give_no_long_stride(contacts, first, count):
    strides = find_strides(without(contacts, *range(first, first + count)))
    assert strides.height >= 23
    np.testing.assert_allclose(strides["duration_s"], 1.1)


def test_a_wrong_side_at_the_trunk_halves_no_stride():
    contacts = limp(site="lower_back")
    strides = find_strides(contacts.with_columns(contacts["side"].clone().scatter(9, "l")))
    np.testing.assert_allclose(strides["duration_s"], [1.1] * 18)
    assert strides["side"].null_count() == 2


@pytest.mark.parametrize(("step_s", "strides"), [(0.09, 0), (0.2, 18), (1.45, 18), (1.55, 0)])
def test_quick_and_slow_shuffling_count_within_the_limits(step_s, strides):
    contacts = limp(left_s=step_s, right_s=step_s).with_columns(stride_length_m=0.1)
    assert find_strides(contacts)["length_m"].count() == strides


def test_a_short_slow_walk_is_not_judged_by_the_quick_one_before_it():
    slow = limp(4, 1.2, 1.2).with_columns(pl.col("time_s") + 30)
    assert find_strides(pl.concat([limp(), slow])).height == 18 + 2


def test_no_step_time_where_the_feet_are_timed_differently():
    mixed = limp().with_columns(pl.col("site").replace("foot_r", "shank_r"))
    for contacts in (mixed, limp(site="thigh_l")):
        strides = find_strides(contacts)
        assert (strides.height, strides["step_s"].count()) == (18, 0)


@pytest.mark.parametrize("count", [0, 1, 2])
def test_too_few_contacts(count):
    strides = find_strides(limp().head(count))
    assert strides.is_empty()
    assert strides.schema == STRIDES.types
