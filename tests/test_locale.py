"""Commands print, and numbers are read, in any locale."""

import io
import sys

import pytest

from ambulo import InputError, read_recording
from ambulo.io.predictions import Wanted, read_predictions
from ambulo.trials.summary import Sheet


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_a_name_that_the_locale_lacks_is_escaped(tmp_path, cli, monkeypatch, encoding):
    (tmp_path / "summary.csv").write_text("subject,Δspeed\na,1\nb,2\nc,4\n", encoding="utf-8")
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", pipe := io.TextIOWrapper(io.BytesIO(), encoding, write_through=True))
        assert cli("trial", tmp_path / "summary.csv", "--out", tmp_path / "out")[0] == 0
    assert rb"\u03b4speed" in pipe.buffer.getvalue().lower() or rb"\u0394speed" in pipe.buffer.getvalue()


@pytest.mark.parametrize(("separator", "decimal", "thousands"), [(",", ".", ","), (";", ",", ".")])
def test_thousands_are_not_taken_for_decimals(tmp_path, separator, decimal, thousands):
    def saved(header, *cells):
        rows = [separator.join(f'"{cell.format(n)}"' for cell in cells) for n in range(10, 99)]
        (tmp_path / "a.csv").write_text("\n".join([header.replace(",", separator), *rows]))
        return tmp_path / "a.csv"

    whole, fraction = f"1{thousands}1{{}}", f"9{decimal}{{}}"
    summary, message = saved("subject,speed,steps", "P{}", fraction, whole), f"line 2, .* '1{thousands}110' may mark"
    pytest.raises(InputError, Sheet.read(summary).numbers, "steps").match(message)
    assert Sheet.read(summary).numbers("speed")[0] == 9.1
    assert Sheet.read(saved("subject,speed,stride", "P{}", fraction, f"1{decimal}1{{}}")).numbers("stride")[0] == 1.11
    predicted = saved("recording,time_ms,p_fog", "a.csv", whole, fraction)
    pytest.raises(InputError, read_predictions, predicted, Wanted(("time_s", "p_fog"), (), "")).match(message)
    signal = saved("time_ms,acc_x,acc_y,acc_z", whole, fraction, "0", "1")
    pytest.raises(InputError, read_recording, signal).match(message)
