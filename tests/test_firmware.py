"""The export as C: built with warnings as errors and the sanitisers, and held to the Python that it comes from."""

import io
import json
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from columns_check import undefined_columns
from helpers import write_table

import ambulo
from ambulo import InputError
from ambulo.core.intervals import runs
from ambulo.fog.firmware.sources import LIBM_BYTES, STACK_BYTES
from ambulo.fog.firmware.vectors import CASES
from ambulo.fog.operating_point import chosen_point
from ambulo.fog.small import small_model
from ambulo.models.graph import GRAPH_FILE, from_text

WARNINGS = "-Wall -Wextra -pedantic -Wshadow -Wconversion -Wdouble-promotion -Werror"
STRICT = f"CFLAGS=-O1 {WARNINGS} -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all"
BACK = ambulo.ReadOptions(site="lower_back")
CHOICE = {"false_cues_per_h": 45, "max_cue_s": 6}
STOPPING = """
#include "rows.h"
int main(void) {
    ambulo_cue cue, copy;
    double row[4];
    uint32_t now_us = 0;
    ambulo_cue_init(&cue);
    for (row_kind kind; !ambulo_cue_poll(&cue, now_us) && (kind = read_row(stdin, row, 4));) {
        if (kind == NUMBERS) push_row(&cue, now_us = counter_us(row[0]), row);
    }
    copy = cue;
    printf("%d ", ambulo_cue_poll(&copy, now_us + 400000));
    printf("%d ", ambulo_cue_poll(&copy, now_us + 600000));
    printf("%d ", ambulo_cue_poll(&copy, now_us));  /* A lap of the counter later. */
    printf("%d ", ambulo_cue_poll(&cue, now_us));
    for (int n = 0; n < 50; n++) push_row(&cue, now_us, row);
    printf("%d ", ambulo_cue_poll(&cue, now_us));
}
"""

pytestmark = pytest.mark.skipif(not (shutil.which("cc") and shutil.which("make")), reason="cc or make is not on PATH")


def make(folder, *targets):
    return subprocess.run(["make", "-s", "-C", folder, STRICT, *targets], capture_output=True, text=True)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("firmware") / "device"
    ambulo.export("fog-lower-back", out, format="c", **CHOICE)
    made = make(out, "check")
    assert made.returncode == 0 and "Passed" in made.stdout, made.stdout + made.stderr
    return out


@pytest.fixture(scope="module")
def rows(walk):
    return np.column_stack([walk.time_s, walk.channels["lower_back_acc"]])[: round(40 * walk.rate_hz)].round(4)


def as_lines(rows):
    return [",".join(f"{value:.7f}" for value in row) for row in rows]


def replay(folder, lines, code=0):
    text = lines if isinstance(lines, str) else "\n".join(lines)
    done = subprocess.run([folder / "replay"], input=text.encode(), capture_output=True)
    assert done.returncode == code and done.stdout.startswith(b"time_s,p_fog,p_prefog,cue\n"), done.stderr
    return pl.read_csv(io.BytesIO(done.stdout)), done.stderr.decode()


def predicted(folder, rows, tmp_path):
    lines = ["time_s,acc_x,acc_y,acc_z", *as_lines(rows)]
    (tmp_path / "walk.csv").write_text("\n".join(lines))
    return ambulo.fog.predict(tmp_path / "walk.csv", model=folder, options=BACK).predictions


def assert_alike(ours, theirs, shift_s=0):
    assert ours["time_s"].to_numpy() - shift_s == pytest.approx(theirs["time_s"].to_numpy(), abs=3e-6)
    for name in ("p_fog", "p_prefog"):
        assert ours[name].to_numpy() == pytest.approx(theirs[name].to_numpy(), abs=1e-3)
    assert ours["cue"].to_list() == theirs["cue"].to_list() and ours["cue"].sum()


def test_the_vectors_show_every_case(folder):
    assert json.loads((folder / "export.json").read_text())["tested"] == list(CASES)
    made, samples = (pl.read_csv(folder / f"test_{name}.csv").to_numpy() for name in ("decisions", "samples"))
    assert np.diff(runs(made[:, 3] > 0)).max() == 4 * CHOICE["max_cue_s"]
    assert made[:-1][np.diff(made[:, 0]) > 2, 3].tolist()[:3] == [1, 1, 1]
    assert np.diff(samples[:, 0]).max() > 2 and np.isnan(samples).any() and (samples[:, 1:] == 0).all(axis=1).any()
    by_predict = ambulo.fog.predict(folder / "test_samples.csv", model=folder).predictions
    assert_alike(pl.read_csv(folder / "test_decisions.csv"), by_predict)
    assert not undefined_columns(["export"], folder)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda made: made.with_columns(cue=0),
        lambda made: made.with_columns(pl.col("p_fog") + 0.005),
        lambda made: made.with_columns(pl.col("p_prefog") + 0.005),
        lambda made: made.with_columns(pl.col("time_s") + 0.01),
        lambda made: made.head(-1),
        lambda made: pl.concat([made, made.tail(1)]),
    ],
)
def test_the_check_can_fail(folder, tmp_path, spoil):
    copy = shutil.copytree(folder, tmp_path / "copy")
    spoil(pl.read_csv(folder / "test_decisions.csv")).write_csv(copy / "test_decisions.csv")
    made = make(copy, "check")
    assert made.returncode and "FAILED" in made.stdout


@pytest.mark.parametrize(("rate_hz", "jitter"), [(25, 0), (52, 0.2), (128, 0), (100, 0.3), (833, 0.1)])
def test_any_rate_gives_the_decisions_of_predict(folder, rows, tmp_path, rate_hz, jitter):
    rng, count = np.random.default_rng(rate_hz), 39 * rate_hz
    time_s = (np.arange(count) + rng.uniform(0, jitter, count)) / rate_hz
    own = np.column_stack([time_s, *(np.interp(time_s, rows[:, 0], axis) for axis in rows[:, 1:].T)])
    assert_alike(replay(folder, as_lines(own))[0], predicted(folder, own, tmp_path))


@pytest.mark.parametrize("start_s", [-20, 4280, 1.8e9])
def test_the_clock_may_start_anywhere_and_wrap(folder, rows, start_s):
    shifted = replay(folder, as_lines(rows + [start_s, 0, 0, 0]))[0]  # noqa: RUF005
    assert_alike(shifted, replay(folder, as_lines(rows))[0], start_s)


def spoilt(rows, fault):
    rows, during = rows.copy(), (rows[:, 0] >= 15.1) & (rows[:, 0] < 18.4)
    first = during.argmax()
    match fault:
        case "gap":
            return rows[~during]
        case "lap of the counter":
            rows[first:, 0] += 2**32 / 1e6
        case "bad time":
            rows[first, 0] = 0
        case "late sample":
            rows[first, 0] -= 0.1
        case _:
            rows[during, 1:] = {"zero": 0, "NaN": np.nan, "wild": 1e30, "hung": rows[first, 1:]}[fault]
    return rows


@pytest.mark.parametrize(
    "fault", ["gap", "lap of the counter", "bad time", "late sample", "zero", "NaN", "wild", "hung"]
)
def test_a_fault_is_handled_as_predict_does(folder, rows, tmp_path, fault):
    own = spoilt(rows, fault)
    assert_alike(replay(folder, as_lines(own))[0], predicted(folder, own, tmp_path))


@pytest.mark.parametrize("value", [0.3, 19.6])
def test_nothing_is_decided_once_an_axis_shows_itself_stuck(folder, rows, tmp_path, value):
    own = rows.copy()
    own[(own[:, 0] >= 5) & (own[:, 0] < 11), 2] = value
    ours, theirs = replay(folder, as_lines(own))[0], predicted(folder, own, tmp_path)
    assert not ours["time_s"].is_between(7, 11).any()
    assert_alike(*(made.filter(pl.col("time_s") > 11) for made in (ours, theirs)))


def test_an_impossible_spike_is_left_out(folder, rows):
    spiked = rows.copy()
    spiked[1010, 1] = 1500
    assert replay(folder, as_lines(spiked))[0].equals(replay(folder, as_lines(np.delete(rows, 1010, 0)))[0])


def test_a_dropout_keeps_the_times_of_the_decisions(folder, rows, tmp_path):
    own = rows[rows[:, 0] % 10 < 9.45]
    assert replay(folder, as_lines(own))[0]["time_s"].to_numpy() == pytest.approx(
        predicted(folder, own, tmp_path)["time_s"].to_numpy(), abs=3e-6
    )


def test_lines_as_users_save_them(folder, rows):
    lines, (clean, _) = as_lines(rows), replay(folder, as_lines(rows))
    junk = ["", "?!", "1,2", "9" * 10_000, "\0\xff,1,2,3", "nan,1,2,3", "1e300,1,2,3", "1.005,,,", "1.006,inf,x,1e99"]
    for text in (
        "\r\n".join(["time_s,x,y,z", *lines[:101], *junk, *lines[101:], ""]),
        "\ufeff" + "\n".join(line.replace(",", " , ") + "," for line in lines),
    ):
        assert replay(folder, text)[0].equals(clean)
    assert replay(folder, "")[0].is_empty()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda rows: rows / [1, 9.81, 9.81, 9.81], "m/s^2"),
        (lambda rows: rows * [1000, 1, 1, 1], "seconds"),
        (lambda rows: rows[::10], "25 a second"),
        (lambda rows: np.column_stack([np.repeat(rows[::4, 0], 4), rows[:, 1:]]), "one for each sample"),
        (lambda rows: rows[:, 1:], "a time and then"),
    ],
)
def test_input_that_would_mislead_is_refused(folder, rows, change, cause):
    made, message = replay(folder, as_lines(change(rows)), code=2)
    assert made.is_empty() and cause in message


def test_it_agrees_on_real_freezes(folder, data):
    file = data / "faults/clean.csv"
    assert_alike(replay(folder, file.read_text())[0], ambulo.fog.predict(file, model=folder, options=BACK).predictions)


def test_the_folder_is_a_model_with_the_exported_choice(folder, rows, tmp_path):
    exported, small = ambulo.load_model(folder), small_model("fog-lower-back")
    file = write_table(tmp_path / "walk.csv", rows[:, 0], rows[:, 1:])
    made = [ambulo.fog.predict(file, model=folder), ambulo.fog.predict(file, model=small, **CHOICE)]
    assert made[0].predictions.drop("model").equals(made[1].predictions.drop("model"))
    assert chosen_point(exported) == chosen_point(small, **CHOICE) != chosen_point(small)


def test_the_folder_is_not_tested_on_its_training_people(folder, data):
    with pytest.raises(InputError, match="trained on"):
        ambulo.fog.evaluate(data / "daphnet", model=folder)


def test_the_cue_goes_off_when_the_clock_stands_still_and_stays_off_after_a_stall(folder, tmp_path):
    (tmp_path / "main.c").write_text(STOPPING)
    subprocess.run(
        ["cc", "-I", folder, tmp_path / "main.c", *folder.glob("ambulo_*.c"), "-lm"], cwd=tmp_path, check=True
    )
    with (folder / "test_samples.csv").open() as samples:
        assert subprocess.check_output([tmp_path / "a.out"], stdin=samples).split() == [b"1", b"0", b"0", b"1", b"0"]


def test_the_library_has_no_globals_and_needs_just_libm(folder, tmp_path):
    subprocess.run(
        ["cc", "-fno-stack-protector", "-nostdlib", "-r", "-o", tmp_path / "all.o", *folder.glob("ambulo_*.c")],
        check=True,
    )
    symbols = [
        line.split()[-2:] for line in subprocess.check_output(["nm", tmp_path / "all.o"], text=True).splitlines()
    ]
    assert {kind.upper() for kind, _ in symbols} == set("RTU")
    assert {name for kind, name in symbols if kind == "U"} <= {*LIBM_BYTES, "memcpy", "memset", "_GLOBAL_OFFSET_TABLE_"}


@pytest.mark.skipif(not shutil.which("c++"), reason="c++ is not on PATH")
def test_the_header_serves_cpp(folder):
    subprocess.run(["c++", "-fsyntax-only", *WARNINGS.split(), "-xc++", folder / "test/example.c"], check=True)


@pytest.mark.parametrize("model", ["fog-lower-back", "fog-leg"])
def test_a_shipped_model_is_small_and_fully_tested(cli, tmp_path, model):
    code, printed, _ = cli("export", model, "--format", "c", "--out", tmp_path / "out")
    about = json.loads((tmp_path / "out/export.json").read_text())
    assert code == 0 and "kB of flash" in printed and not about["not_tested"]
    assert about["flash_bytes"] <= 32_000 and about["ram_bytes"] <= 8_000


@pytest.mark.skipif(not shutil.which("arm-none-eabi-gcc"), reason="arm-none-eabi-gcc is not on PATH")
def test_it_fits_a_cortex_m4f_and_the_estimates_do_not_flatter(folder):
    made, about = make(folder, "size"), json.loads((folder / "export.json").read_text())
    text, data, bss = map(int, made.stdout.splitlines()[-1].split()[:3])
    assert 0.9 * about["flash_bytes"] < text + data <= about["flash_bytes"] and not made.stderr
    assert data + bss + STACK_BYTES == pytest.approx(about["ram_bytes"], abs=200)


def test_a_model_that_cannot_be_made_to_cue_says_so(tmp_path):
    graph = """deaf (float[N, 3] samples, float[1] state) => (float[M, 3] probabilities, float[1] next_state) {
        hops = Reshape(samples, by_hop)  nothing = MatMul(hops, zeros)  probabilities = Add(nothing, low)
        next_state = Neg(state) }"""
    constants = {"by_hop": [-1, 48], "zeros": np.zeros((48, 3)), "low": [0.01]}
    model = replace(small_model("fog-leg"), files={GRAPH_FILE: from_text(graph, constants).SerializeToString()})
    about = ambulo.export(model, tmp_path / "out", format="c", full=True, rate_hz=25)
    assert about["not_tested"] == list(CASES) and "NOT cue on" in (tmp_path / "out/ambulo_config.h").read_text()
    never = replace(model, parameters={**model.parameters, "policy": {"on": 1.01, "off": 1.01}})
    with pytest.raises(InputError, match="never start"):
        ambulo.export(never, tmp_path / "never", format="c", full=True)
    assert not (tmp_path / "never").exists()
