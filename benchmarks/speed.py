"""Times each command and its Python call on a small input and on ten times as much, with peak memory and peers.

python benchmarks/speed.py [commands] [peers] [reading] [week] [workers] [networks]

The signal is simulated, which serves for speed. Methods are the quick ones, so that this measures ambulo's own work;
benchmarks/force.py and the evaluations in the manual time the networks' training. Needs `pip install freeze-index`.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter

SIZES = (1, 10)
RIDGE = "--method ridge --sites shank_l,shank_r", "method='ridge', sites=['shank_l', 'shank_r']"
# A command and its call. The inputs are a minute or an hour from one sensor, and a cohort of eight, times {n}.
COMMANDS = {
    "--help": None,
    "demo": "demo('out')",
    "analyze minute{n}.csv": "analyze('minute{n}.csv', 'out')",
    "analyze hour{n}.parquet": "analyze('hour{n}.parquet', 'out')",
    "analyze cohort{n}": "analyze('cohort{n}', 'out')",
    "info hour{n}.csv": "info('hour{n}.csv')",
    "convert hour{n}.csv": "convert('hour{n}.csv', 'out')",
    "index files{n} --pattern {{subject}}_{{task}}.csv": "index('files{n}', '{{subject}}_{{task}}.csv')",
    "simulate --subjects 8 --minutes {n}": "simulate('out', subjects=8, minutes={n})",
    "export fog-leg": "export('fog-leg', 'out')",
    "fog predict hour{n}.parquet": "fog.predict('hour{n}.parquet', 'out')",
    "fog stream hour{n}.parquet --speed 0": "fog.stream('hour{n}.parquet', speed=0)",
    "fog train cohort{n} --method freeze-index": "fog.train('cohort{n}', 'out', method='freeze-index')",
    "fog evaluate cohort{n} --method freeze-index": "fog.evaluate('cohort{n}', 'out', methods=['freeze-index'])",
    "fog tune cohort{n} --method trees --trials 1 --folds 2 --set trees=10": "fog.tune('cohort{n}', 'out', method='trees', trials=1, folds=2, settings=dict(trees=10))",
    "screen embed cohort{n} --tasks TUG --set tokens=random-encoder": "screen.embed('cohort{n}', 'out', tasks=['TUG'], settings=dict(tokens='random-encoder'))",
    "screen train cohort{n} --folds 0": "screen.train('cohort{n}', 'out', folds=0)",
    "screen predict cohort{n} --model screener": "screen.predict('cohort{n}', 'out', model='screener')",
    "screen evaluate cohort{n} --folds 4": "screen.evaluate('cohort{n}', 'out', folds=4)",
    "screen tune cohort{n} --trials 4 --folds 3": "screen.tune('cohort{n}', 'out', trials=4, folds=3)",
    "force train cohort{n} " + RIDGE[0]: "force.train('cohort{n}', 'out', " + RIDGE[1] + ")",
    "force predict cohort{n} --model forces": "force.predict('cohort{n}', 'out', model='forces')",
    "force evaluate cohort{n} --method ridge --sites shank_l": "force.evaluate('cohort{n}', 'out', methods=['ridge'], sites=['shank_l'])",
    "force tune cohort{n} --trials 2 --folds 2 " + RIDGE[0]: "force.tune('cohort{n}', 'out', trials=2, folds=2, "
    + RIDGE[1]
    + ")",
    "force sensors cohort{n} --search exhaustive " + RIDGE[0]: "force.sensors('cohort{n}', 'out', search='exhaustive', "
    + RIDGE[1]
    + ")",
}
NO_OUT = ("--help", "info", "index", "fog stream")
TIMED = """
import ambulo, collections, inspect, time
began = time.perf_counter()
result = ambulo.{call}
if inspect.isgenerator(result):
    collections.deque(result, 0)
open('seconds', 'w').write(str(time.perf_counter() - began))
"""
WRITE = """
import ambulo, numpy as np, polars as pl
from ambulo.simulation.walker import Walker
def write(name, minutes, kinds=('acc',)):
    walk = Walker(80, 0.85, 0.9, 0.01, 1).perform('TUG', min(60 * minutes, 600), np.random.default_rng(77))
    values = walk.stack([f'lower_back_{{kind}}' for kind in kinds]).round(3)
    signal = pl.DataFrame(values, [f'lower_back_{{kind}}_{{a}}' for kind in kinds for a in 'xyz'], orient='row')
    rows = pl.concat([signal.lazy()] * max(minutes // 10, 1)).with_row_index().select(pl.exclude('index'), time_s=pl.col('index') / 100)
    rows.sink_csv(name) if name.endswith('csv') else rows.sink_parquet(name)
{}
"""


def run(*command, **environment):
    """Seconds, and the peak memory in MB of the largest process. This one stays small, since a child starts as it."""
    shutil.rmtree("out", ignore_errors=True)
    for listing in Path().glob("files*/recordings.csv"):
        listing.unlink()
    began = perf_counter()
    with open("errors", "wb") as errors:
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors, env=os.environ | environment)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command}: {Path('errors').read_text(encoding='utf-8')}")
    return perf_counter() - began, usage.ru_maxrss / (1024**2 if sys.platform == "darwin" else 1024)


def cli(command, **environment):
    out = [] if command.startswith(NO_OUT) else ["--out", "out"]
    return run(sys.executable, "-m", "ambulo", *command.split(), *out, **environment)


def python(code):
    subprocess.run([sys.executable, "-c", WRITE.format(code)], check=True)


def commands():
    python(f"""
for n in {SIZES}:
    write(f'minute{{n}}.csv', n), write(f'hour{{n}}.csv', 60 * n), write(f'hour{{n}}.parquet', 60 * n)
    cohort = ambulo.simulate(f'cohort{{n}}', subjects=8 * n, minutes=1, seed=77)
ambulo.screen.train('cohort1', 'screener', folds=0), ambulo.force.train('cohort1', 'forces', {RIDGE[1]})
""")
    for n in SIZES:
        Path(f"files{n}").mkdir()
        for number in range(500 * n):
            Path(f"files{n}/{number}_walk.csv").touch()
    print("| Command | s | ×10: s | Python: s | ×10: s | MB | ×10: MB |\n|---|---|---|---|---|---|---|")
    for command, call in COMMANDS.items():
        cells = {}
        for n in SIZES if "{n}" in command else SIZES[:1]:
            seconds, megabytes = cli(command.format(n=n))
            cells |= {(0, n): f"{seconds:.2f}", (2, n): f"{megabytes:.0f}"}
            if call:
                run(sys.executable, "-c", TIMED.format(call=call.format(n=n)))
                cells[1, n] = f"{float(Path('seconds').read_bytes()):.2f}"
        row = [cells.get((kind, n), "") for kind in range(3) for n in SIZES]
        print(f"| `{command.format(n='').partition(' --')[0]}` | {' | '.join(row)} |", flush=True)


def peers():
    python("""
import time
from freezing.freezeindex import compute_multitaper_fi
def best(call, times):
    spans = [(time.perf_counter(), call(), time.perf_counter()) for _ in range(times)]
    return min(end - start for start, _, end in spans)
write('hour.parquet', 60)
size = np.linalg.norm(ambulo.read_recording('hour.parquet').channels['lower_back_acc'], axis=1).astype(float)
ours, theirs = best(lambda: ambulo.fog.predict('hour.parquet'), 5), best(lambda: compute_multitaper_fi(size, 100.0), 1)
print(f'An hour: fog.predict {ours:.3f} s, freeze-index {theirs:.1f} s: {theirs / ours:.0f}x')
""")


def reading():
    """In turns with its peer. Polars parses on every core and pandas on one, so CPU time is given too."""
    python("""
import time, pandas
def timed(read, path):
    began = np.array([time.perf_counter(), time.process_time()])
    read(path)
    return 1000 * ([time.perf_counter(), time.process_time()] - began)
for minutes in (4, 10, 40):
    path = ambulo.simulate(f'weargait{minutes}', subjects=1, minutes=minutes, layout='weargait').entries[-1].parts[0].path
    best = np.min([[timed(read, path) for read in (ambulo.read_recording, pandas.read_csv)] for _ in range(9)], axis=0)
    for clock, (ours, theirs) in zip(('elapsed', 'CPU'), best.T):
        print(f'WearGait, {path.stat().st_size >> 20} MB, {clock}: ambulo {ours:.0f} ms, pandas {theirs:.0f} ms: {theirs / ours:.1f}x')
""")


def week():
    python("write('tenth.parquet', 1008, ('acc', 'gyr')), write('week.parquet', 10080, ('acc', 'gyr'))")
    for name in ("tenth", "week"):
        seconds, megabytes = cli(f"analyze {name}.parquet")
        print(
            f"analyze {name}: {seconds:.1f} s, {megabytes:.0f} MB; page {Path('out/report.html').stat().st_size >> 20} MB"
        )


def workers():
    python("ambulo.simulate('folds', subjects=8, minutes=1, seed=77)")
    for folds in (4, 8):
        one, two = (cli(f"force evaluate folds --folds {folds} --sites shank_l,shank_r --jobs {n}")[0] for n in (1, 2))
        print(f"{folds} folds: one worker {one:.0f} s, two {two:.0f} s: {one / two:.2f}x")


def networks():
    here = Path(__file__).parent
    subprocess.run([sys.executable, here / "encoder.py"], check=True)
    subprocess.run([sys.executable, here / "fog.py", ".", "transformer_speed"], check=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (commands, peers, reading, week, workers, networks)}
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for name in sys.argv[1:] or parts:
            parts[name]()
