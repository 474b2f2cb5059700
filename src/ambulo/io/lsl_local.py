"""Finds LSL streams, and serves one of markers, on the loopback address alone.

liblsl binds the ports of an outlet and of a search to every interface, and has no setting against that. So these two
parts of its protocol (version 1.10) are spoken here. liblsl still describes streams, judges queries and reads samples.
"""

import ctypes
import socket
import struct
import threading
from collections.abc import Callable
from contextlib import suppress
from time import monotonic
from types import ModuleType
from typing import TYPE_CHECKING
from uuid import uuid4
from xml.etree import ElementTree

from ambulo.core.errors import InputError

if TYPE_CHECKING:
    from pylsl import StreamInfo

LOOPBACK = "127.0.0.1"
QUERY_PORT, STREAM_PORTS = 16571, range(16572, 16604)
ANSWER_S, REQUEST_S = 0.2, 5.0
MAX_MESSAGE_BYTES = 65536
TEST_SAMPLE = "10", 123456.789
"""A feed of one text channel opens with this, twice, so that the reader can check its decoding."""


def _stream_info(pylsl: ModuleType, description: ElementTree.Element) -> "StreamInfo":
    parse = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_char_p)(("lsl_streaminfo_from_xml", pylsl.lib.lib))
    return pylsl.StreamInfo(handle=parse(ElementTree.tostring(description, "utf-8")))


def _filled(xml: str | bytes, **fields: object) -> ElementTree.Element:
    description = ElementTree.fromstring(xml)
    for field in description:
        field.text = str(fields.get(field.tag, field.text or ""))
    return description


def find(pylsl: ModuleType, name: str) -> list["StreamInfo"]:
    """The streams of this name that answer within a moment."""
    found, until = {}, monotonic() + ANSWER_S
    with socket.socket(type=socket.SOCK_DGRAM) as asking:
        asking.bind((LOOPBACK, 0))
        query = f"LSL:shortinfo\r\nsession_id='default'\r\n{asking.getsockname()[1]} ambulo\r\n"
        for port in (QUERY_PORT, *STREAM_PORTS):
            asking.sendto(query.encode(), (LOOPBACK, port))
        while (left_s := until - monotonic()) > 0:
            asking.settimeout(left_s)
            with suppress(OSError, ElementTree.ParseError):
                description = _filled(asking.recv(MAX_MESSAGE_BYTES).partition(b"\n")[2], v4address=LOOPBACK)
                if description.findtext("name") == name:
                    found[description.findtext("uid")] = description
    return [_stream_info(pylsl, description) for description in found.values()]


def _on_free_port(kind: socket.SocketKind) -> socket.socket:
    bound = socket.socket(type=kind)
    for port in (*STREAM_PORTS, 0):
        with suppress(OSError):
            bound.bind((LOOPBACK, port))
            return bound
    raise InputError("No port is free for LSL markers. Close other LSL programs.")


def _sample(text: str, stamp_s: float) -> bytes:
    """A tag that says that a timestamp follows, the timestamp, the size of the length, the length and the text."""
    return struct.pack("<BdBI", 2, stamp_s, 4, len(text.encode())) + text.encode()


class Outlet:
    """What `pylsl.StreamOutlet` does for one channel of text."""

    def __init__(self, pylsl: ModuleType, info: "StreamInfo") -> None:
        self._clock, self._uid = pylsl.local_clock, str(uuid4())
        self._readers: list[socket.socket] = []
        self._lock, self._closed = threading.Lock(), False
        data, service = _on_free_port(socket.SOCK_STREAM), _on_free_port(socket.SOCK_DGRAM)
        data.listen()
        description = _filled(
            info.as_xml(),
            uid=self._uid,
            session_id="default",
            hostname=socket.gethostname(),
            created_at=self._clock(),
            v4address=LOOPBACK,
            v4data_port=data.getsockname()[1],
            v4service_port=service.getsockname()[1],
        )
        self._xml, self._info = ElementTree.tostring(description, "utf-8"), _stream_info(pylsl, description)
        self._matches = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_char_p)(
            ("lsl_stream_info_matches_query", pylsl.lib.lib)
        )
        shared = socket.socket(type=socket.SOCK_DGRAM)  # Every outlet of the machine listens on this port.
        shared.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        shared.bind((LOOPBACK, QUERY_PORT))
        for port, serve in ((data, self._accept), (service, self._answer), (shared, self._answer)):
            threading.Thread(target=self._keep_serving, args=(port, serve), daemon=True).start()

    def push_sample(self, sample: list[str]) -> None:
        """Send one text to every reader, stamped with the time. It never waits for a reader."""
        message = _sample(sample[0], self._clock())
        with self._lock:
            for reader in list(self._readers):
                try:
                    reader.sendall(message)
                except OSError:  # It has left, or has stopped reading. Neither may hold up the cue.
                    self._readers.remove(reader)
                    reader.close()

    def close(self) -> None:
        """Drop the readers. The ports close a moment later."""
        with self._lock:
            self._closed = True
            while self._readers:
                self._readers.pop().close()

    def _keep_serving(self, port: socket.socket, serve: Callable[[socket.socket], None]) -> None:
        port.settimeout(ANSWER_S)
        with port:
            while not self._closed:
                with suppress(OSError, ValueError, OverflowError):  # No request, or a malformed one.
                    serve(port)

    def _answer(self, port: socket.socket) -> None:
        """A search for streams, or a question for the time."""
        request, sender = port.recvfrom(MAX_MESSAGE_BYTES)
        method, *lines = request.strip().splitlines()
        if method == b"LSL:timedata":
            now_s = self._clock()
            port.sendto(b" %b %.9f %.9f" % (b" ".join(lines), now_s, now_s), sender)
        elif method == b"LSL:shortinfo":
            query, reply_to = lines
            reply_port, query_id = reply_to.split()
            if self._matches(self._info.obj, query):
                port.sendto(query_id + b"\r\n" + self._xml, (LOOPBACK, int(reply_port)))

    def _accept(self, port: socket.socket) -> None:
        threading.Thread(target=self._greet, args=(port.accept()[0],), daemon=True).start()

    def _greet(self, client: socket.socket) -> None:
        """A request for the stream's description, or for its samples."""
        client.settimeout(REQUEST_S)
        with suppress(OSError), client, client.makefile("rb") as request:
            method, _, uid = request.readline(MAX_MESSAGE_BYTES).strip().partition(b" ")
            if method == b"LSL:fullinfo" or (
                method == b"LSL:shortinfo" and self._matches(self._info.obj, request.readline(MAX_MESSAGE_BYTES))
            ):
                client.sendall(self._xml)
            elif method.startswith(b"LSL:streamfeed/") and uid in (b"", self._uid.encode()):
                while request.readline(MAX_MESSAGE_BYTES).strip():
                    pass
                head = f"LSL/110 200 OK\r\nUID: {self._uid}\r\nByte-Order: 1234\r\nData-Protocol-Version: 110\r\n\r\n"
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                with self._lock:
                    client.sendall(head.encode() + 2 * _sample(*TEST_SAMPLE))
                    self._readers.append(client.dup())
                    self._readers[-1].setblocking(False)
