"""Damage gives a result or a message. benchmarks/fuzz.py does the same for much longer."""

import re
import sys

import pytest
from fuzz_seeds import SEEDS
from fuzzing import fuzz, outcome_of

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the cap on memory")


def test_damaged_files_give_a_result_or_a_message(tmp_path):
    cases = list(fuzz(tmp_path, SEEDS, range(5)))
    assert not [case for case in cases if case.is_fault]
    assert {case.seed for case in cases} == set(SEEDS)
    assert 0.2 < sum(case.outcome == "refused" for case in cases) / len(cases) < 0.8


@pytest.mark.parametrize(
    ("name", "sound", "damaged"),
    [
        ("c3d", rb"(?s)(?<=LABELS..\xff)\x02.{10}", b"\x0a" + b"\xff" * 10),
        ("fog-model", rb'(?<="rate_hz": )[\d.]+', b"9" * 400),
        ("fog-model", rb'"lower_back_acc"', b'"acc"'),
        ("pads", rb'(?<="records": )\[.*}\](?=}\])', b"[]"),
        ("session_events", rb"104\.5", b"9" * 400),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_the_long_fuzz_found(tmp_path, name, sound, damaged):
    files, read = SEEDS[name](tmp_path)
    content, changes = re.subn(sound, lambda _: damaged, files[0].read_bytes())
    files[0].write_bytes(content)
    assert changes and outcome_of(read) == "refused"
