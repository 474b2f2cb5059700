import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats as scipy_stats
from sklearn import metrics

from ambulo import stats
from ambulo.workflow.splits import person_folds


def test_icc_on_shrout_and_fleiss_1979_table_2():
    ratings = np.array([[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]], float)
    assert stats.icc(ratings) == pytest.approx((0.29, 0.019, 0.76), abs=0.002)


def test_limits_of_agreement_on_bland_and_altman_1986_peak_flow():
    large = [494, 395, 516, 434, 476, 557, 413, 442, 650, 433, 417, 656, 267, 478, 178, 423, 427]
    mini = [512, 430, 520, 428, 500, 600, 364, 380, 658, 445, 432, 626, 260, 477, 259, 350, 451]
    found = stats.agreement(large, mini)
    assert (found["bias"], (found["limit_high"] - found["bias"]) / 1.96) == pytest.approx((-2.1, 38.8), abs=0.05)


@given(st.integers(0, 999))
def test_rank_measures_against_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    truth = np.r_[True, False, rng.random(50) < 0.3]
    score = (truth + rng.normal(size=52)).round(1)
    assert stats.auroc(truth, score) == pytest.approx(metrics.roc_auc_score(truth, score))
    assert stats.average_precision(truth, score) == pytest.approx(metrics.average_precision_score(truth, score))


def test_intervals_against_scipy():
    values = np.random.default_rng(0).normal(0.4, 1, 30)
    test, found = scipy_stats.ttest_1samp(values, 0), stats.paired_difference([*values, np.nan])
    assert (found["p"], found["ci_low"], found["ci_high"]) == pytest.approx((test.pvalue, *test.confidence_interval()))
    reference = scipy_stats.bootstrap([values], np.mean, method="percentile", rng=0).confidence_interval
    assert stats.bootstrap_interval(values) == pytest.approx(tuple(reference), abs=0.03)


def test_calibration_on_a_worked_example():
    found = stats.calibration(np.array([True, False, True, True]), np.array([0.25, 0.25, 0.95, 0.95]))
    assert (found["calibration_error"], found["brier"]) == pytest.approx((0.15, 0.1575))


@given(
    st.lists(st.sampled_from([0, 1]) | st.floats(0, 99), min_size=2, max_size=40), st.integers(2, 7), st.integers(0, 9)
)
def test_each_person_is_tested_once_and_never_trained_on_in_that_fold(strata, count, seed):
    people = {f"p{number}": stratum for number, stratum in enumerate(strata)}
    folds = person_folds(people, count, seed)
    assert sorted(person for fold in folds for person in fold.test) == sorted(people)
    assert all(fold.test and set(fold.train) == set(people) - set(fold.test) for fold in folds)
    assert folds == person_folds(dict(reversed(people.items())), count, seed)


@given(st.integers(5, 30), st.integers(5, 30), st.integers(0, 9))
def test_groups_are_spread_evenly_over_folds(ill, well, seed):
    people = {str(number): number < ill for number in range(ill + well)}
    for group in (True, False):
        counts = [sum(people[p] == group for p in fold.test) for fold in person_folds(people, 5, seed)]
        assert max(counts) - min(counts) <= 1


def test_more_rows_of_the_same_people_do_not_narrow_the_interval_of_the_icc():
    rng = np.random.default_rng(0)
    truth = rng.normal(20, 10, 20)
    found, people = truth + rng.normal(2, 6, 20), list(map(str, range(20)))
    once, repeated = stats.agreement(found, truth), stats.agreement(np.tile(found, 6), np.tile(truth, 6), people * 6)
    assert [repeated[key] for key in ("icc_low", "icc_high")] == pytest.approx(
        [once["icc_low"], once["icc_high"]], abs=0.02
    )
    assert np.isnan(stats.agreement(found, truth, ["one"] * 20)["icc_low"])
