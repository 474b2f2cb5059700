"""Times each command and its Python call at three sizes, with peak memory, and times ambulo beside its peers.

python benchmarks/speed.py [commands] [peers] [reading] [week] [workers] [networks] [--only REGEX] [--sizes 0 1 10]

`commands` prints the table of docs/speed.md, and `--only` chooses among its rows. The signal is simulated, which serves
for speed. Methods are the quick ones, so that this measures ambulo's own work; benchmarks/force.py and the evaluations
in the manual time the networks' training. `peers` needs `pip install freeze-index`.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

SIZES = {0: "10 s", 1: "Study", 10: "×10"}
"""Size 0 is one recording of ten seconds. speed_inputs.py says what the others hold."""
RIDGE = "--method ridge --sites shank_l,shank_r", "method='ridge', sites=['shank_l', 'shank_r']"
TRIAL = (
    "--arm arm --baseline 1 --retest 1 2 --against updrs",
    "arm='arm', baseline=1, retest=(1, 2), against='updrs'",
)
# A command and its call, for inputs of size {n}.
FROM_TEN_SECONDS = {
    "analyze hour{n}.parquet": "analyze('hour{n}.parquet', 'out')",
    "analyze cohort{n}": "analyze('cohort{n}', 'out')",
    "info hour{n}.csv": "info('hour{n}.csv')",
    "convert hour{n}.csv": "convert('hour{n}.csv', 'out')",
    "convert cohort{n}.zip": "convert('cohort{n}.zip', 'out')",
    "index files{n} --pattern {{subject}}_{{task}}.csv": "index('files{n}', '{{subject}}_{{task}}.csv')",
    "fog predict hour{n}.parquet": "fog.predict('hour{n}.parquet', 'out')",
    "fog stream minutes{n}.parquet --speed 0": "fog.stream('minutes{n}.parquet', speed=0)",
    "fog score fog{n}.csv cohort{n}": "fog.score('fog{n}.csv', 'cohort{n}', 'out')",
    "gait evaluate cohort{n}": "gait.evaluate('cohort{n}', 'out')",
    "gait score gait{n}.csv cohort{n}": "gait.score('gait{n}.csv', 'cohort{n}', 'out')",
    "screen predict cohort{n} --model screener": "screen.predict('cohort{n}', 'out', model='screener')",
    "force predict cohort{n} --model forces": "force.predict('cohort{n}', 'out', model='forces')",
    "force score force{n}.csv cohort{n}": "force.score('force{n}.csv', 'cohort{n}', 'out')",
}
FROM_A_STUDY = {
    "trial summary{n}.csv " + TRIAL[0]: "trial('summary{n}.csv', 'out', " + TRIAL[1] + ")",
    "simulate --subjects {people} --minutes 0.5": "simulate('out', subjects={people}, minutes=0.5)",
    "fog train cohort{n} --method freeze-index": "fog.train('cohort{n}', 'out', method='freeze-index')",
    "fog evaluate cohort{n} --method freeze-index": "fog.evaluate('cohort{n}', 'out', methods=['freeze-index'])",
    "fog tune cohort{n} --method trees --trials 1 --folds 2 --set trees=10": "fog.tune('cohort{n}', 'out', method='trees', trials=1, folds=2, settings=dict(trees=10))",
    "screen embed cohort{n} --tasks TUG --set tokens=random-encoder": "screen.embed('cohort{n}', 'out', tasks=['TUG'], settings=dict(tokens='random-encoder'))",
    "screen train cohort{n} --folds 0": "screen.train('cohort{n}', 'out', folds=0)",
    "screen evaluate cohort{n} --folds 4": "screen.evaluate('cohort{n}', 'out', folds=4)",
    "screen tune cohort{n} --trials 4 --folds 3": "screen.tune('cohort{n}', 'out', trials=4, folds=3)",
    "screen score screen{n}.csv cohort{n}": "screen.score('screen{n}.csv', 'cohort{n}', 'out')",
    "force train cohort{n} " + RIDGE[0]: "force.train('cohort{n}', 'out', " + RIDGE[1] + ")",
    "force evaluate cohort{n} --method ridge --sites shank_l": "force.evaluate('cohort{n}', 'out', methods=['ridge'], sites=['shank_l'])",
    "force tune cohort{n} --trials 2 --folds 2 " + RIDGE[0]: "force.tune('cohort{n}', 'out', trials=2, folds=2, "
    + RIDGE[1]
    + ")",
    "force sensors cohort{n} --search exhaustive --must shank_l "
    + RIDGE[0]: "force.sensors('cohort{n}', 'out', search='exhaustive', must='shank_l', " + RIDGE[1] + ")",
}
OF_ONE_SIZE = {"--help": None, "demo": "demo('out')", "export fog-leg": "export('fog-leg', 'out')"}
PEOPLE = 8
NO_OUT = ("--help", "info", "index", "fog stream")
TIMED = """
import ambulo, collections, inspect, os, time
began, began_cpu = time.perf_counter(), sum(os.times()[:4])
result = ambulo.{call}
if inspect.isgenerator(result):
    collections.deque(result, 0)
open('seconds', 'w', encoding='utf-8').write(f'{{time.perf_counter() - began}} {{began_cpu}}')
"""
PREAMBLE = f"""
import sys
sys.path.append({str(Path(__file__).parent)!r})
import ambulo, numpy as np
from speed_inputs import write_inputs, write_walk
"""


class Cost(NamedTuple):
    elapsed_s: float
    cpu_s: float
    """With that of the workers."""
    megabytes: float
    """The peak of the largest process."""

    def __str__(self):
        return f"{self.elapsed_s:.1f} ({self.cpu_s:.1f})"


def run(*command):
    """This process stays small, since a child starts as it."""
    shutil.rmtree("out", ignore_errors=True)
    for listing in Path().glob("files*/recordings.csv"):
        listing.unlink()
    began = perf_counter()
    with open("errors", "wb") as errors:
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command}: {Path('errors').read_text(encoding='utf-8')}")
    megabytes = usage.ru_maxrss / (1024**2 if sys.platform == "darwin" else 1024)
    return Cost(perf_counter() - began, usage.ru_utime + usage.ru_stime, megabytes)


def cli(command):
    out = [] if command.startswith(NO_OUT) else ["--out", "out"]
    return run(sys.executable, "-m", "ambulo", *command.split(), *out)


def called(call):
    """What the call costs, once Python has started and imported `ambulo`."""
    whole = run(sys.executable, "-c", TIMED.format(call=call))
    elapsed_s, before_cpu_s = map(float, Path("seconds").read_bytes().split())
    return Cost(elapsed_s, whole.cpu_s - before_cpu_s, whole.megabytes)


def python(code):
    subprocess.run([sys.executable, "-c", PREAMBLE + code], check=True)


def commands(only, sizes):
    python(f"write_inputs({sizes}, {PEOPLE})")
    names = [SIZES[n] for n in sizes]
    columns = ["Command", *names, *(f"Python: {name}" for name in names), f"MB: {'; '.join(names)}"]
    print(f"| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
    for rows, own_sizes in ((OF_ONE_SIZE, [1]), (FROM_TEN_SECONDS, SIZES), (FROM_A_STUDY, [1, 10])):
        for command, call in rows.items():
            given = {n: {"n": n, "people": PEOPLE * n} for n in sizes if n in own_sizes}
            name = command.partition(" --")[0].format(n="")
            if not given or not re.search(only, name):
                continue
            costs = {n: cli(command.format(**size)) for n, size in given.items()}
            if rows is FROM_A_STUDY:  # These take longest, and a call does the same work as its command.
                given.pop(10, None)
            calls = {n: called(call.format(**size)) for n, size in given.items() if call}
            cells = [str(own.get(n, "")) for own in (costs, calls) for n in sizes]
            megabytes = "; ".join(f"{cost.megabytes:.0f}" for cost in costs.values())
            print(f"| `{name}` | {' | '.join(cells)} | {megabytes} |", flush=True)


def peers():
    python("""
import time
from freezing.freezeindex import compute_multitaper_fi
def best(call, times):
    spans = [(time.perf_counter(), call(), time.perf_counter()) for _ in range(times)]
    return min(end - start for start, _, end in spans)
write_walk('hour.parquet', 60)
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
    python("write_walk('tenth.parquet', 1008, ('acc', 'gyr')), write_walk('week.parquet', 10080, ('acc', 'gyr'))")
    for name in ("tenth", "week"):
        seconds, _, megabytes = cli(f"analyze {name}.parquet")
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


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--only", default="", metavar="REGEX", help="the commands to time, as in 'trial|score'")
    parser.add_argument("--sizes", type=int, nargs="+", choices=SIZES, default=[*SIZES])
    given = parser.parse_args()
    parts = {"commands": partial(commands, given.only, given.sizes)}
    parts |= {part.__name__: part for part in (peers, reading, week, workers, networks)}
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for name in given.parts or parts:
            parts[name]()


if __name__ == "__main__":
    main()
