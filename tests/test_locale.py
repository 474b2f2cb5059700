"""Commands print in any locale."""

import io
import sys

import pytest


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_a_name_that_the_locale_lacks_is_escaped(tmp_path, cli, monkeypatch, encoding):
    (tmp_path / "summary.csv").write_text("subject,Δspeed\na,1\nb,2\nc,4\n", encoding="utf-8")
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", pipe := io.TextIOWrapper(io.BytesIO(), encoding, write_through=True))
        assert cli("trial", tmp_path / "summary.csv", "--out", tmp_path / "out")[0] == 0
    assert rb"\u03b4speed" in pipe.buffer.getvalue().lower() or rb"\u0394speed" in pipe.buffer.getvalue()
