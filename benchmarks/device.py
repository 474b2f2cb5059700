"""What the C export takes of a Cortex-M4F, and how well it agrees with `predict`.

    python benchmarks/device.py DATA [size] [agreement] [faults] [dropouts] [--full]

`size` needs arm-none-eabi-gcc with newlib, and qemu-system-arm.
"""

import argparse
import io
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl

import ambulo
from ambulo.core.recording import GRAVITY_M_S2
from ambulo.fog.sites import either_side

CORE_HZ, RATE_HZ, LOOP_INSTRUCTIONS = 64e6, 100, 2_000_000
ARM = "arm-none-eabi-gcc -std=c99 -O2 -mcpu=cortex-m4 -mthumb -mfpu=fpv4-sp-d16 -mfloat-abi=hard --specs=nano.specs"
LINK = "-nostartfiles -e reset -Wl,--section-start=.vectors=0,-Ttext=0x100,-Tdata=0x20000000"
QEMU = "qemu-system-arm -M mps2-an386 -display none -monitor none -serial none -nic none -semihosting -icount shift=0"
SETS = {
    "fog-lower-back": {"tdcsfog": "lower_back", "stanford": "lower_back", "daphnet": "lower_back"},
    "fog-leg": {"stanford": "ankle_r", "daphnet": "ankle_l", "ribeiro": "shank_l"},
}
FAULTS = ("clean", "one_bad_time", "spike", "dropouts", "saturated_axis", "stuck_axis", "bursts")
DAPHNET_COLUMNS = {"ankle_l": [1, 2, 3], "lower_back": [7, 8, 9]}


def run(command, **options):
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, encoding="utf-8", **options)


def size(folder):
    """On the test vectors. The model's work is the same whatever the signal, but for libm's branches."""
    text, data, bss = map(int, run(["make", "-s", "-C", folder, "size"]).stdout.splitlines()[-1].split()[:3])
    rows = pl.read_csv(folder / "test_samples.csv").head(30 * RATE_HZ).to_numpy()
    times = ",".join(str(round(time_s * 1e6)) for time_s in rows[:, 0])
    samples = ",".join("{" + ",".join(map(str, row)) + "}" for row in rows[:, 1:])
    (folder / "samples.h").write_text(
        f"static const uint32_t TIMES_US[] = {{{times}}};\nstatic const float SAMPLES[][3] = {{{samples}}};\n",
        encoding="utf-8",
        newline="\n",
    )
    sources, program = [Path(__file__).parent / "emulated/main.c", *folder.glob("ambulo_*.c")], folder / "emulated.elf"
    run([*ARM.split(), *LINK.split(), "-I", folder, *sources, "-lm", "-o", program])
    printed = run([*QEMU.split(), "-kernel", program], timeout=300).stderr.splitlines()[-1]
    ticks, longest, loop_ticks, stack, decisions, cued = map(int, printed.split())
    expected = pl.read_csv(folder / "test_decisions.csv").filter(pl.col("time_s") <= rows[-1, 0])["cue"]
    assert (decisions, cued) == (len(expected), expected.sum()), "The emulated core decided otherwise."
    per_tick = LOOP_INSTRUCTIONS / loop_ticks
    per_s = ticks * per_tick / (len(rows) / RATE_HZ)
    print(f"  flash {text + data} bytes; RAM {data + bss + stack} bytes, of which {stack} are stack")
    print(f"  {per_s:,.0f} instructions a second at {RATE_HZ} Hz, and {longest * per_tick:,.0f} in the longest push")
    print(f"  {per_s / CORE_HZ:.2%} of {CORE_HZ / 1e6:g} MHz at one cycle each, which a real core does not reach")


def raw_recordings(path, site):
    """Each as time_s,x,y,z, with none of its faults mended."""
    for file in sorted(path.glob("dataset/*.txt")):
        rows = pl.read_csv(file, separator=" ", has_header=False).to_numpy()
        yield np.column_stack([rows[:, 0], rows[:, DAPHNET_COLUMNS[site]] * GRAVITY_M_S2]) / 1000
    for file in sorted(path.glob("*/*.parquet")):
        yield pl.read_parquet(file).select("time_s", f"^{either_side(site)}(_l|_r)?_acc_.$").to_numpy()


def compare(folder, file, site):
    """Counts decisions. One of predict's that the C does not make within 1 ms counts against it."""
    with file.open(encoding="utf-8") as lines:
        replayed = subprocess.run([folder / "replay"], stdin=lines, capture_output=True, check=False)
    ours = pl.read_csv(io.BytesIO(replayed.stdout), schema_overrides=[pl.Float64] * 3 + [pl.Int64])
    try:
        theirs = ambulo.fog.predict(file, model=folder, options=ambulo.ReadOptions(site=site)).predictions
    except ambulo.InputError:
        theirs = ours.clear()
    both = theirs.join_asof(ours, on="time_s", strategy="nearest", tolerance=1e-3).drop_nulls("cue_right")
    return Counter(
        decisions=len(theirs),
        same_time=len(both),
        same_cue=(both["cue"] == both["cue_right"]).sum(),
        near=((both["p_fog"] - both["p_fog_right"]).abs() < 1e-3).sum(),
        only_c=len(ours) - len(both),
        cued=theirs["cue"].sum(),
        cued_c=ours["cue"].sum(),
    )


def show(name, count):
    total = max(count["decisions"], 1)
    print(
        f"  {name}: of {count['decisions']} decisions by predict, {count['same_time'] / total:.3%} at the same time, "
        f"{count['same_cue'] / total:.3%} with the same cue too, {count['near'] / total:.3%} with p_fog within 0.001; "
        f"{count['only_c']} by the C alone; {count['cued']} cued by predict, {count['cued_c']} by the C",
        flush=True,
    )


def agreement(folder, recordings, site):
    count, file = Counter(), folder.parent / "recording.csv"
    for rows in recordings:
        pl.DataFrame(rows, schema=["time_s", "acc_x", "acc_y", "acc_z"], orient="row").write_csv(file)
        count += compare(folder, file, site)
    return count


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=["size", "agreement", "faults", "dropouts"])
    parser.add_argument("--full", action="store_true", help="The full models in place of the small ones.")
    given = parser.parse_args()
    for model, sets in SETS.items():
        with tempfile.TemporaryDirectory() as scratch:
            about = ambulo.export(model, folder := Path(scratch, "export"), format="c", full=given.full)
            print(f"{model}: export.json estimates {about['flash_bytes']} of flash and {about['ram_bytes']} of RAM")
            run(["make", "-C", folder, "check"])
            if "size" in given.parts:
                size(folder)
            for name, site in sets.items() if "agreement" in given.parts else ():
                show(name, agreement(folder, raw_recordings(given.data / name, site), site))
            for name in FAULTS if "faults" in given.parts and model == "fog-lower-back" else ():
                show(name, compare(folder, given.data / f"faults/{name}.csv", "lower_back"))
            for lost_s in (0.1, 0.2, 0.5, 1.0) if "dropouts" in given.parts else ():
                whole = raw_recordings(given.data / "stanford", sets["stanford"])
                holed = (rows[rows[:, 0] % 10 < 10 - lost_s] for rows in whole)
                show(f"stanford less {lost_s:g} s in every 10", agreement(folder, holed, sets["stanford"]))


if __name__ == "__main__":
    main()
