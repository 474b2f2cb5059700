"""Lab Streaming Layer: a stream of samples in, and markers out."""

from collections.abc import Iterator
from time import monotonic
from types import ModuleType
from typing import TYPE_CHECKING

import numpy as np

from ambulo.core.errors import InputError, require
from ambulo.core.study import ReadOptions
from ambulo.io import lsl_local
from ambulo.io.live import PLAIN_NAMES, WAIT_S, to_raw
from ambulo.io.raw import Raw

if TYPE_CHECKING:
    from pylsl import StreamInfo, StreamOutlet
from ambulo.io.tabular.columns import recognise, renamed

FINDING_S = 6.0
THIS_MACHINE = """
[ports]
IPv6 = disable
[multicast]
ResolveScope = machine
ListenAddress = 127.0.0.1
MachineAddresses = {127.0.0.1}
[log]
level = -2
"""


def library(network: bool) -> ModuleType:
    """Without `network`, streams are sought and announced on this machine alone. A process's first call decides."""
    pylsl = require("pylsl", "lsl")
    if not network:
        pylsl.set_config_content(THIS_MACHINE)
    return pylsl


def _find(pylsl: ModuleType, name: str, network: bool) -> "StreamInfo":
    found: list[StreamInfo] = []
    until = monotonic() + FINDING_S
    while not found and monotonic() < until:
        answers = pylsl.resolve_streams(1.0) if network else lsl_local.find(pylsl, name)
        found = [info for info in answers if info.name() == name]
    if len(found) != 1:
        where = "" if network else " on this machine (--lsl-network looks further)"
        raise InputError(f"{len(found)} LSL streams of that name were found{where}, but one is needed.")
    return found[0]


def from_lsl(name: str, network: bool, options: ReadOptions) -> Iterator[Raw | None]:
    """The stream's channel labels are read as column names. Three unlabelled channels are acceleration.

    A sender that has a source id is waited for when it goes away.
    """
    pylsl = library(network)
    source = _find(pylsl, name, network)
    while True:
        try:
            yield from _read(pylsl, source, network, options)
        except (pylsl.util.LostError, pylsl.util.TimeoutError) as error:
            if network or not source.source_id():
                raise InputError("the stream was lost. Start its sender again.") from error
        while not (again := [info for info in lsl_local.find(pylsl, name) if _identity(info) == _identity(source)]):
            yield None
        source = again[0]


def _identity(info: "StreamInfo") -> tuple[str, int, float]:
    return info.source_id(), info.channel_count(), info.nominal_srate()


def _read(pylsl: ModuleType, source: "StreamInfo", network: bool, options: ReadOptions) -> Iterator[Raw | None]:
    # liblsl's recovery and its clock synchronisation each open a port to the network. One machine has one clock.
    flags = pylsl.proc_clocksync if network else pylsl.proc_none
    inlet = pylsl.StreamInlet(source, max_buflen=30, recover=network, processing_flags=flags)
    info = inlet.info(FINDING_S)
    count = info.channel_count()
    labels, units = info.get_channel_labels() or [None] * count, info.get_channel_units() or [None] * count
    names = renamed(
        [f"{label} ({unit})" if unit else str(label) for label, unit in zip(labels, units)], options.columns
    )
    columns = recognise(["time_s", *(names if any(labels) or count != 3 else PLAIN_NAMES[1:])])
    while True:
        sample, stamp_s = inlet.pull_sample(WAIT_S)
        if sample is None:
            yield None
            continue
        samples, stamps_s = inlet.pull_chunk()
        yield to_raw(np.column_stack([[stamp_s, *stamps_s], [sample, *samples]]), columns, info.nominal_srate() or None)


def marker_outlet(name: str, network: bool) -> "StreamOutlet | lsl_local.Outlet":
    """A stream of text markers. Without `network`, no other machine can find or read it."""
    pylsl = library(network)
    info = pylsl.StreamInfo(name, "Markers", 1, pylsl.IRREGULAR_RATE, pylsl.cf_string, f"ambulo-{name}")
    return pylsl.StreamOutlet(info) if network else lsl_local.Outlet(pylsl, info)
