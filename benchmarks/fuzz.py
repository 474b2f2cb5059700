"""The long fuzz of every parser. tests/fuzzing.py says how it works."""

import argparse
import sys
import tempfile
from collections import Counter
from itertools import groupby
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from fuzz_seeds import SEEDS
from fuzzing import fuzz


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "seeds", nargs="*", default=list(SEEDS), help=f"files of recordings, or any of {', '.join(SEEDS)}"
    )
    parser.add_argument("--cases", type=int, default=1000, help="for each seed")
    parser.add_argument("--first", type=int, default=0, help="the number of the first case")
    parser.add_argument("--keep", help="an empty folder for the files, where a single case stays damaged")
    given, total = parser.parse_args(), Counter()
    with tempfile.TemporaryDirectory() as scratch:
        cases = fuzz(given.keep or scratch, given.seeds, range(given.first, given.first + given.cases))
        for seed, own in groupby(cases, lambda case: case.seed):
            counts = Counter()
            for case in own:
                counts["faults" if case.is_fault else case.outcome] += 1
                if case.is_fault:
                    print(f"  {seed} {case.number}: {case.outcome!a}", flush=True)
            print(seed, dict(counts), flush=True)
            total += counts
    print("In all", dict(total))
    sys.exit(bool(total["faults"]))


if __name__ == "__main__":
    main()
