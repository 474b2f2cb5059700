"""`trial` and each person's page put visits in the same order."""

import polars as pl
import pytest

import ambulo
from ambulo.workflow.person.visits import Visit, _in_order
from ambulo.workflow.visit_order import visits_in_order


@pytest.mark.parametrize(
    "names",
    [["Screening", "BL", "2", "10"], ["run-in", "baseline", "end"], ["pretreatment", "post"], ["test", "retest"]],
)
def test_names_tell_the_order(names):
    assert visits_in_order(reversed(names)) == names
    assert [own.name for own in _in_order([Visit(name, "", None, None, {}) for name in reversed(names)])] == names


def test_a_crossover_knows_that_pre_came_before_post(tmp_path):
    rows = [
        {"subject": f"p{person}", "visit": visit, "condition": ("off", "on")[(person + place) % 2], "speed": speed}
        for person in range(8)
        for place, (visit, speed) in enumerate({"pre": person, "post": person**1.5}.items())
    ]
    pl.DataFrame(rows, schema_overrides={"speed": pl.Float64}).write_csv(tmp_path / "summary.csv")
    pairs = ambulo.trial(tmp_path, compare="condition").tables["pairs"]
    assert pairs["came_first"].to_list() == ["off", "on"] * 4
