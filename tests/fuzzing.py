"""Reads damaged files in a child process, under a cap on memory and time. Needs Linux.

A result or an InputError is right. Any other error, a warning, a crash or a hang is a fault. Each case follows from
its seed's name and its number, so `benchmarks/fuzz.py NAME --first NUMBER --cases 1` shows a fault again.
"""

import gzip
import io
import json
import os
import random
import re
import signal
import subprocess
import sys
import tempfile
import traceback
import warnings
import zipfile
from pathlib import Path
from typing import NamedTuple

MORE_MEMORY_BYTES, MOST_SECONDS = 1 << 30, 30
"""For one case. The memory is on top of what reading the sound file left reserved."""
MARKS = [b'"', b"\n", b"\0", b",", b";", b"\t", b"-", b"\xff\xfe", b":", b"\r", b" ", b"[" * 2000, "²٣".encode()]
NUMBERS = [b"", b"0", b"-1", b"1e-300", b"1e30", b"1e999", b"nan", b"inf", b"99999999", b"9" * 30, b"9" * 5000, b"x"]
FIELDS = [b"\0", b"\1", b"\x7f", b"\x80", b"\xff", bytes(4), b"\xff" * 4, b"\xff\xff\x7f\x7f", b"\0\0\x80\x7f"]
VALUES = [None, True, 0, -1, 1e-300, 1e300, 10**400, float("nan"), "", "x", "\0", "\ud800", [], [[]], {}, {"x": 1}]


class Case(NamedTuple):
    seed: str
    number: int
    outcome: str
    """`read`, `refused`, or the fault."""

    @property
    def is_fault(self):
        return self.outcome not in ("read", "refused")


def damaged(data, rng):
    """Mostly within a container, whose checksum would otherwise catch everything."""
    if rng.random() < 0.7:
        if data.startswith(b"\x1f\x8b"):
            return gzip.compress(damaged(gzip.decompress(data), rng))
        if data.startswith(b"PK"):
            return _with_damaged_member(data, rng)
        if data.startswith(b"{"):
            values = [json.loads(own) for own in (data.splitlines() if b"}\n{" in data else [data])]
            at = rng.randrange(len(values))
            values[at] = _with_other_value(values[at], rng)
            return "".join(f"{json.dumps(value)}\n" for value in values).encode()
    for _ in range(rng.choice([1, 1, 2, 5])):
        data = rng.choice([_spliced, _overwritten] if b"\0" in data else [_spliced, _renumbered, _relined])(data, rng)
    return data


def _place(size, rng):
    """Most of a file's structure is at its start."""
    return rng.randrange(min(size, rng.choice([10, 80, 1000, size])) or 1)


def _spliced(data, rng):
    at, size = _place(len(data), rng), rng.choice([1, 3, 40, 2000])
    middle = rng.choice([b"", rng.randbytes(size), rng.choice(MARKS), data[at : at + size] * 2])
    return data[:at] if rng.random() < 0.15 else data[:at] + middle + data[at + rng.choice([0, len(middle), size]) :]


def _overwritten(data, rng):
    at, field = _place(len(data), rng), rng.choice([*FIELDS, rng.randbytes(1)])
    return data[:at] + field + data[at + len(field) :]


def _renumbered(data, rng):
    parts = re.split(rb"(\d+(?:\.\d+)?)" if rng.random() < 0.7 else rb"(\w+)", data)
    parts[min(2 * _place(len(parts) // 2, rng) + 1, len(parts) - 1)] = rng.choice(NUMBERS)
    return b"".join(parts)


def _relined(data, rng):
    """One line gone or repeated, the rest gone, or one cell the same in all the rest."""
    lines = data.splitlines(keepends=True)
    at = _place(len(lines), rng)
    cell = rb"\g<1>" + rng.choice(NUMBERS[:-2])
    column = re.compile(rb"^((?:[^,;\t]*[,;\t]){%d})[^,;\t\n]*" % rng.choice([0, 0, 1, 2, 4]))
    rests = lines[at + 1 :], [], lines[at : at + 1] * len(lines), [column.sub(cell, line) for line in lines[at:]]
    return b"".join(lines[:at] + rng.choice(rests))


def _with_damaged_member(data, rng):
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(packed := io.BytesIO(), "w") as new:
        chosen = rng.choice(old.namelist())
        for name in old.namelist():
            new.writestr(name, damaged(old.read(name), rng) if name == chosen else old.read(name))
    return packed.getvalue()


def _with_other_value(value, rng, descend=0.97):
    if not (isinstance(value, dict | list) and value and rng.random() < descend):
        return rng.choice(VALUES)
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if rng.random() < 0.15:
        del value[key]
    else:
        value[key] = _with_other_value(value[key], rng, 0.8)
    return value


def outcome_of(read):
    """As a `Case` has it."""
    from ambulo import InputError

    try:
        with warnings.catch_warnings(action="error"):
            result = read()
        return "refused" if isinstance(result, dict) and result.get("failures") else "read"
    except InputError:
        return "refused"
    except BaseException as error:  # A panic in Rust is no Exception.
        ours = [frame for frame in traceback.extract_tb(error.__traceback__) if "/ambulo/" in frame.filename]
        place = f"{Path(ours[-1].filename).name}:{ours[-1].lineno}" if ours else "the seed"
        return f"{type(error).__name__} in {place}: {str(error)[:150]}"


def _child(folder, plan):
    """Prints the outcome of each case in turn."""
    import resource

    from fuzz_seeds import SEEDS, copied

    _, most = resource.getrlimit(resource.RLIMIT_AS)
    for name, first, end in plan:
        resource.setrlimit(resource.RLIMIT_AS, (most, most))
        own = Path(tempfile.mkdtemp(prefix=f"{Path(name).name}-", dir=folder))
        files, read = SEEDS[name](own) if name in SEEDS else copied(name, own)
        assert (outcome := outcome_of(read)) == "read", f"The sound {name} gives: {outcome}"
        reserved_bytes = int(Path("/proc/self/statm").read_bytes().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (reserved_bytes + MORE_MEMORY_BYTES, most))
        for number in range(first, end):
            rng = random.Random(f"{Path(name).name} {number}")
            whole = (file := rng.choice(files)).read_bytes()
            file.write_bytes(damaged(whole, rng))
            signal.alarm(MOST_SECONDS)  # Unhandled, it ends the process even inside a library.
            print(json.dumps(outcome_of(read)), flush=True)
            signal.alarm(0)
            if end - first > 1:  # A single case is kept to look at.
                file.write_bytes(whole)


def fuzz(folder, names, numbers):
    """Yields every case of these seeds. After one that ends the child, a new child takes the rest."""
    waiting = [(name, number) for name in names for number in numbers]
    # The allocators would otherwise reserve address space for each core.
    environment = os.environ | {
        "RUST_BACKTRACE": "0",
        "POLARS_MAX_THREADS": "1",
        "OMP_NUM_THREADS": "1",
        "MALLOC_ARENA_MAX": "1",
    }
    while waiting:
        plan = [(name, first, numbers.stop) for name, first in reversed(dict(reversed(waiting)).items())]
        command = [sys.executable, __file__, folder, json.dumps(plan)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as child:
            for line in child.stdout:
                yield Case(*waiting.pop(0), json.loads(line))
        if child.returncode > 0:
            raise RuntimeError("The fuzzing itself failed.")
        if waiting:
            yield Case(*waiting.pop(0), f"ended by {signal.Signals(-child.returncode).name}")


if __name__ == "__main__":
    _child(sys.argv[1], json.loads(sys.argv[2]))
