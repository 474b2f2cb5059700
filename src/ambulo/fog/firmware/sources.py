"""Gathers the files of a C export, and says what they take of a microcontroller."""

from pathlib import Path
from typing import TypedDict

from ambulo.core.errors import InputError
from ambulo.fog.data import HOP
from ambulo.fog.detector import Detector
from ambulo.fog.device_graph import device_graph
from ambulo.fog.firmware.config import config_header
from ambulo.fog.firmware.vectors import CASES, vectors_for
from ambulo.models.c_code import to_c
from ambulo.models.graph import session

TEMPLATE = Path(__file__).parent / "template"
# What the template adds on a Cortex-M4F, rounded up. tests/test_firmware.py holds them to the linker's figures.
CODE_BYTES = 3500
LIBM_BYTES = {"sqrtf": 250, "expf": 700, "logf": 600, "erff": 2300, "powf": 2400}
BYTES_PER_CLOCK, BYTES_PER_WATCH, STACK_BYTES = 100, 384, 512


class Firmware(TypedDict):
    """The part of `export.json` that is particular to C."""

    flash_bytes: int
    """An estimate for a Cortex-M4F, with libm. `make size` measures it."""
    ram_bytes: int
    """Likewise, of the state and the stack."""
    weight_bytes: int
    multiply_adds_per_decision: int
    tested: list[str]
    """The cases that the test vectors cover."""
    not_tested: list[str]


def sources(detector: Detector, rate_hz: int) -> tuple[dict[str, bytes], Firmware]:
    """The files by path, with test vectors at `rate_hz`. The detector's model must hold its thresholds and its cap."""
    if detector.policy.on > 1:
        raise InputError("The cue would never start at this threshold. Give a higher --false-cues-per-h.")
    graph = device_graph(detector)
    code = to_c(graph, "ambulo_model", in_place={"next_state": "state"})
    vectors, (state_floats,) = vectors_for(detector, rate_hz), session(graph).get_inputs()[1].shape
    floats = state_floats + code.scratch_floats + HOP * 3 * len(detector.channels)
    libm_bytes = sum(size for name, size in LIBM_BYTES.items() if f"{name}(" in code.source)
    facts: Firmware = {
        "flash_bytes": code.flash_bytes + CODE_BYTES + libm_bytes,
        "ram_bytes": 4 * floats + BYTES_PER_CLOCK + BYTES_PER_WATCH * len(detector.channels) + STACK_BYTES,
        "weight_bytes": code.weight_bytes,
        "multiply_adds_per_decision": code.multiply_adds,
        "tested": vectors.covered,
        "not_tested": [case for case in CASES if case not in vectors.covered],
    }
    texts = {
        "ambulo_model.c": code.source,
        "ambulo_config.h": config_header(detector.channels, state_floats, code.scratch_floats, _coverage(facts)),
        "test_samples.csv": vectors.samples.write_csv(),
        "test_decisions.csv": vectors.decisions.write_csv(float_precision=6),
    }
    files = filter(Path.is_file, TEMPLATE.rglob("*"))
    template = {file.relative_to(TEMPLATE).as_posix(): file.read_bytes() for file in files}
    return template | {name: text.encode() for name, text in texts.items()}, facts


def _coverage(facts: Firmware) -> str:
    if not facts["not_tested"]:
        return f"The test vectors cover {', '.join(facts['tested'])}."
    missed = ", ".join(facts["not_tested"])
    return f"The test vectors check the probabilities, but NOT {missed}: no made-up movement made this model do that."


def in_words(facts: Firmware) -> list[str]:
    """The lines to print."""
    sizes = f"{facts['flash_bytes'] / 1000:.1f} kB of flash and {facts['ram_bytes'] / 1000:.1f} kB of RAM"
    return [f"About {sizes} on a Cortex-M4F, with libm and the stack. `make size` measures it.", _coverage(facts)]
