from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from ambulo import ReadOptions, read_study
from ambulo.core.recording import SITES

QUICK_GRU = {"members": 2, "steps": 30, "width": 16, "batch_size": 8, "adapt_steps": 5}
QUICK_TRANSFORMER = {"width": 16, "blocks": 2, "expansion": 2, "epochs": 2, "kinds": "acc"}
QUICK_TREES = {"trees": 10, "leaves": 50}
QUICK_DILATED = {"steps": 60, "width": 16, "batch_size": 16, "members": 1}
QUICK_RIDGE = {"features": 100, "samples": 4000}
QUICK_WINDOWED = {
    "first_channels": 16,
    "second_channels": 16,
    "hidden": 8,
    "layers": 1,
    "epochs": 8,
    "learning_rate": 0.01,
}


def write_table(path, time_s, acc, site="lower_back", **more):
    columns = {"time_s": time_s, **{f"{site}_acc_{axis}": acc[:, i] for i, axis in enumerate("xyz")}, **more}
    path.parent.mkdir(parents=True, exist_ok=True)
    frame = pl.DataFrame(columns)
    frame.write_parquet(path) if path.suffix == ".parquet" else frame.write_csv(path)
    return path


def write_listing(folder, *rows, header="file,subject"):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "recordings.csv").write_text("\n".join([header, *rows]) + "\n", encoding="utf-8")
    return folder


def read_text_table(path):
    return pl.read_csv(path, infer_schema=False)


def at_rest(seconds, rate_hz=100, noise=0.02, seed=0):
    time_s = np.arange(int(seconds * rate_hz)) / rate_hz
    return time_s, np.array([1.0, 2.0, 9.55]) + np.random.default_rng(seed).normal(0, noise, (len(time_s), 3))


def of_tasks(study, *tasks):
    return replace(study, entries=tuple(entry for entry in study.entries if entry.task in tasks))


def wearing(study, *sites):
    """Most of a test's time would go to reading all thirteen simulated sensors."""
    return read_study(study.path, ReadOptions(site_map={site: "none" for site in SITES if site not in sites}))


def first_seconds(study, task, seconds):
    return replace(study, entries=tuple(replace(e, end_s=seconds) for e in study.entries if e.task == task))


@contextmanager
def without_measuring():
    """`fog.train` and `fog.evaluate` leave out the part that measures, which is slow to fit and no part of the cue."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("ambulo.fog.training.example_of", lambda *_, **__: None)
        patch.setattr("ambulo.fog.training.fit_measuring", lambda *_: {})
        patch.setattr("ambulo.fog.evaluation._Evaluation.measure", lambda *_: {})
        yield


def eaf(**tiers):
    """ELAN's own file, from each tier's start and end in ms, and label."""
    times_ms = sorted({ms for spans in tiers.values() for span in spans for ms in span[:2]})
    slots = "".join(f'<TIME_SLOT TIME_SLOT_ID="ts{ms}" TIME_VALUE="{ms}"/>' for ms in times_ms)
    body = "".join(
        f'<TIER TIER_ID="{tier}">'
        + "".join(
            f'<ANNOTATION><ALIGNABLE_ANNOTATION TIME_SLOT_REF1="ts{start}" TIME_SLOT_REF2="ts{end}">'
            f"<ANNOTATION_VALUE>{label}</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION>"
            for start, end, label in spans
        )
        + "</TIER>"
        for tier, spans in tiers.items()
    )
    return f"<ANNOTATION_DOCUMENT><TIME_ORDER>{slots}</TIME_ORDER>{body}</ANNOTATION_DOCUMENT>"
