"""Damage gives a result or a message. benchmarks/fuzz.py does the same for much longer."""

import sys

import pytest
from fuzz_seeds import SEEDS
from fuzzing import fuzz

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the cap on memory")


def test_damaged_files_give_a_result_or_a_message(tmp_path):
    cases = list(fuzz(tmp_path, SEEDS, range(10)))
    assert not [case for case in cases if case.is_fault]
    assert {case.seed for case in cases} == set(SEEDS)
    assert 0.2 < sum(case.outcome == "refused" for case in cases) / len(cases) < 0.8
