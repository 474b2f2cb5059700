"""One ONNX graph from raw samples to the cue, for a device that runs without ambulo."""

import math
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import polars as pl

from ambulo.core.errors import InputError
from ambulo.fog.cue import MAX_CUE_S, REST_DECISIONS, REST_DECISIONS_AFTER_GAP
from ambulo.fog.data import HOP, MIN_RATE_HZ, RATE_HZ, STEP_S
from ambulo.fog.detector import Detector, Graph
from ambulo.fog.sites import SHIPPED
from ambulo.io.output import check_new_folder, staged_folder, write_json
from ambulo.io.standard.standardise import STUCK_S
from ambulo.models.graph import GRAPH_FILE, from_text
from ambulo.models.graph_cost import cost_of
from ambulo.models.model import ModelLike, load_model
from ambulo.signal.resample import cell_means
from ambulo.simulation.walker import Walker

MAX_RATE_HZ = 2000
TEST_S = 40
CUE_SCORES = ("episodes_cued", "false_cues_per_h", "normal_time_cued")
BEFORE = """
before (float[{block}, {columns}] samples, float[{state}] state)
    => (float[{resampled}, {columns}] resampled, float[{inner}] inner_state, float[3] counts,
        float[{kept}] last, float[1] longest_still_s) {{
    flag, was_asking, was_spent, was_due, kept, was_still_s, kept_inner = Split(state, state_parts)
    started = Greater(flag, zero)
    inner_state = Where(started, kept_inner, zero)
    asking = Where(started, was_asking, zero)
    interrupted = Greater(was_asking, asking)
    now_due = Where(interrupted, rest_after_gap, was_due)
    counts = Concat<axis = 0>(asking, was_spent, now_due)
    first = Gather(samples, origin)
    previous = Where(started, kept, first)
    signal = Concat<axis = 0>(previous, samples)
    resampled = MatMul(resampler, signal)
    highest = ReduceMax<keepdims = 0>(signal, origin)
    lowest = ReduceMin<keepdims = 0>(signal, origin)
    moved = Greater(highest, lowest)
    longer_s = Add(was_still_s, call_s)
    still_s = Where(moved, zero, longer_s)
    longest_still_s = ReduceMax(still_s)
    last_sample = Gather(samples, end)
    last = Concat<axis = 0>(last_sample, still_s)
}}
"""
AFTER = """
after (float[{hops}, 3] chances, float[{inner}] inner_next, float[3] counts_0, float[{kept}] newest, float[1] held_s)
    => (float[{hops}, 2] probabilities, float[{hops}] cue, float[{state}] next_state) {{
    probabilities = Gather<axis = 1>(chances, both)
    p_fog = Gather<axis = 1>(chances, frozen)
    asked_0, spent_0, rest_due_0 = Split<num_outputs = 3>(counts_0)
    {steps}
    granted = Concat<axis = 0>({cues})
    stuck = GreaterOrEqual(held_s, stuck_s)
    cue = Where(stuck, nought, granted)
    next_state = Concat<axis = 0>(one, asked_{hops}, spent_{hops}, rest_due_{hops}, newest, inner_next)
}}
"""
# One decision of `Policy.cues` and `Cap.grant`.
CUE_STEP = """
    p_{n} = Gather(p_fog, hop_{n})
    held_{n} = Greater(asked_{before}, nought)
    level_{n} = Where(held_{n}, off, on)
    due_{n} = GreaterOrEqual(p_{n}, level_{n})
    asked_{n} = Cast<to = 1>(due_{n})
    unrested_{n} = Greater(rest_due_{before}, nought)
    carried_{n} = Where(unrested_{n}, spent_{before}, nought)
    spent_{n} = Add(carried_{n}, asked_{n})
    less_{n} = Sub(rest_due_{before}, one)
    left_{n} = Where(unrested_{n}, less_{n}, nought)
    owed_{n} = Where(due_{n}, rest, nought)
    rest_due_{n} = Max(owed_{n}, left_{n})
    capped_{n} = Greater(spent_{n}, cap)
    cue_{n} = Where(capped_{n}, nought, asked_{n})
"""


def _whole_graph(detector: Detector, rate_hz: int, hops: int) -> bytes:
    inner_graph, block, columns = (
        detector.model.files[GRAPH_FILE],
        round(hops * STEP_S * rate_hz),
        3 * len(detector.channels),
    )
    inner = len(Graph(inner_graph).start)
    sizes = {"block": block, "columns": columns, "inner": inner, "hops": hops}
    sizes |= {"kept": 2 * columns, "state": 4 + 2 * columns + inner}
    resampler = cell_means(np.arange(block + 1) / rate_hz, np.eye(block + 1), np.arange(hops * HOP + 1) / RATE_HZ)
    constants = {
        "state_parts": [1, 1, 1, 1, columns, columns, inner],
        "call_s": [hops * STEP_S],
        "rest_after_gap": [float(REST_DECISIONS_AFTER_GAP)],
        "zero": [0.0],
        "origin": [0],
        "end": block - 1,
        "resampler": resampler,
    }
    before = from_text(BEFORE.format(**sizes, resampled=hops * HOP), constants)
    numbers = range(1, hops + 1)
    steps, cues = "".join(CUE_STEP.format(n=n, before=n - 1) for n in numbers), ", ".join(f"cue_{n}" for n in numbers)
    policy = {"on": [detector.policy.on], "off": [detector.policy.off], **{f"hop_{n}": [n - 1] for n in numbers}}
    policy |= {"cap": [float(detector.cap.decisions)], "rest": [float(REST_DECISIONS)], "stuck_s": [STUCK_S]}
    after = from_text(
        AFTER.format(**sizes, steps=steps, cues=cues),
        policy | {"both": [0, 1], "frozen": 0, "one": [1.0], "nought": [0.0]},
    )
    network = onnx.compose.add_prefix(onnx.load_from_string(inner_graph), "network/")
    network.ir_version = before.ir_version
    graph = onnx.compose.merge_models(
        before, network, [("resampled", "network/samples"), ("inner_state", "network/state")]
    )
    links = [
        ("network/probabilities", "chances"),
        ("network/next_state", "inner_next"),
        ("counts", "counts_0"),
        ("last", "newest"),
        ("longest_still_s", "held_s"),
    ]
    graph = onnx.compose.merge_models(graph, after, links)
    del graph.graph.value_info[:]
    # With every shape fixed, the arithmetic on shapes folds away. The basic level adds no operator of its own.
    with tempfile.TemporaryDirectory() as scratch:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath, options.log_severity_level = f"{scratch}/folded.onnx", 3
        onnxruntime.InferenceSession(graph.SerializeToString(), options, providers=["CPUExecutionProvider"])
        graph = onnx.load(options.optimized_model_filepath)
    del graph.opset_import[:]
    graph.opset_import.extend(before.opset_import)
    return graph.SerializeToString()


def _test_vectors(detector: Detector, rate_hz: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A simulated walk with freezes, and what `predict` makes of it."""
    walk = Walker(70, 0.9, 0.9, 0.0, 6).perform("SelfPace", TEST_S + 1, np.random.default_rng(1))
    time_s = np.arange(TEST_S * rate_hz) / rate_hz
    values = np.column_stack([walk.channels.get(name, walk.channels["foot_l_gyr"]) for name in detector.channels])
    samples = (
        np.column_stack([np.interp(time_s, walk.time_s, column) for column in values.T]).round(4).astype(np.float32)
    )
    made = detector.push(np.r_[-1 / rate_hz, time_s], np.r_[samples[:1], samples])
    names = [f"{channel}_{axis}" for channel in detector.channels for axis in "xyz"]
    expected = {"p_fog": made.p_fog, "p_prefog": made.p_prefog, "cue": made.cue.astype(int)}
    return pl.DataFrame(samples, schema=names, orient="row"), pl.DataFrame(expected)


def _measured(detector: Detector) -> list[dict[str, Any]]:
    """What the chosen thresholds gave, and on whom. A model's held-out scores are those of its own thresholds alone."""
    model, policy = detector.model, {"on": detector.policy.on, "off": detector.policy.off}
    rows = {}
    for point in model.parameters.get("operating_points", ()):
        if policy.items() <= point.items():
            cap_s = MAX_CUE_S if "normal_time_asked" in point else None
            rows["its training people, who set the threshold"] = point | {"max_cue_s": cap_s}
    if policy == model.parameters["policy"]:
        rows |= {whom: scores for whom, scores in model.scores.items() if set(CUE_SCORES) <= set(scores)}
    return [
        {"on": whom, **{name: scores.get(name) for name in (*CUE_SCORES, "max_cue_s")}} for whom, scores in rows.items()
    ]


def headline(about: Mapping[str, Any]) -> list[str]:
    """An `export.json` in words."""
    cost = "{weight_bytes} bytes of weights, {working_bytes} of working memory, {multiply_adds_per_call} multiply-adds"
    lines = [f"{cost} for each {{samples_per_call}} samples".format(**about)]
    lines.append(f"The cue starts at a p_fog of {about['cue_on']:.2f}, and lasts {about['max_cue_s']:g} s at most.")
    for row in about["measured"]:
        freezes, false, normal = (
            "unknown" if row[name] is None else format(row[name], form)
            for name, form in zip(CUE_SCORES, (".0%", ".0f", ".1%"))
        )
        cap = f"capped at {row['max_cue_s']:g} s" if row["max_cue_s"] else "before the cap"
        gave = f"{freezes} of freezes cued, {false} false cues an hour, {normal} of normal time cued"
        lines.append(f"On {row['on']} ({cap}): {gave}.")
    return lines


def export(
    model: ModelLike,
    out: Path | str,
    *,
    rate_hz: int = 100,
    false_cues_per_h: float | None = None,
    max_cue_s: float | None = None,
) -> dict[str, Any]:
    """Write a freezing model for a sensor of `rate_hz` as `cue.onnx`, with test vectors. Returns its `export.json`."""
    model, out = load_model(model), Path(out)
    if model.job != "fog":
        raise InputError(f"{model.name} is a {model.job} model. Only freezing models are exported for devices.")
    if not MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ or rate_hz % 1:
        raise InputError(f"--rate-hz must be a whole number from {MIN_RATE_HZ} to {MAX_RATE_HZ}.")
    check_new_folder(out)
    detector, rate_hz = Detector(model, false_cues_per_h=false_cues_per_h, max_cue_s=max_cue_s), int(rate_hz)
    hops = round(1 / STEP_S) // math.gcd(rate_hz, round(1 / STEP_S))
    graph, (samples, expected) = _whole_graph(detector, rate_hz, hops), _test_vectors(detector, rate_hz)
    about = {
        # A model that was adapted to a patient tends to be named after them, and an export goes to others.
        "model": model.name if model.name in SHIPPED.values() else model.method,
        "rate_hz": rate_hz,
        "samples_per_call": round(hops * STEP_S * rate_hz),
        "decisions_per_call": hops,
        "columns": samples.columns,
        "units": "m/s² with gravity; rad/s",
        "state": "Zeros at first. During a gap or a silent sensor keep the cue off, and then zero the first value.",
        "cue_on": detector.policy.on,
        "cue_off": detector.policy.off,
        "max_cue_s": detector.cap.decisions * STEP_S,
        "rest_s": REST_DECISIONS * STEP_S,
        "measured": _measured(detector),
        **cost_of(graph),
    }
    with staged_folder(out) as folder:
        (folder / "cue.onnx").write_bytes(graph)
        samples.write_csv(folder / "test_samples.csv")
        expected.write_csv(folder / "test_decisions.csv")
        write_json(about, folder / "export.json")
    return about
