"""The control protocol, without any waiting. One thread reads cordon's messages, and wakes those who wait."""

import binascii
import codecs
import contextlib
import itertools
import json
import os
import subprocess
import threading
from collections import deque
from collections.abc import Callable
from typing import Any

from . import _binary
from ._options import Path
from ._request import DEFAULT_MAX_OUTPUT
from ._results import Chunk, CordonError, Json, Stream

MAX_LINE = 64 << 20
# Input goes in pieces of this size, of which so many may be on their way.
INPUT_PIECE, INPUT_WINDOW = 48 << 10, 8
# Output is paused while a reader of the stream lags by so much.
PAUSE_ABOVE = 1 << 20
STREAMS: tuple[Stream, ...] = ("stdout", "stderr")


class Call:
    """One request, and what has come of it. Any thread may use it."""

    def __init__(self, connection: "Connection", number: int, max_output: int) -> None:
        self._connection = connection
        self._number = number
        self._max_output = max_output
        self._lock = threading.RLock()
        self._waiters: list[tuple[Callable[[], bool], Callable[[], None]]] = []
        self._input: deque[memoryview] = deque()
        self._untaken = 0
        self._streaming = self._paused = False
        self._decoders: dict[Stream, codecs.IncrementalDecoder] = {}
        self.output = {stream: bytearray() for stream in STREAMS}
        self.truncated = self.started = False
        self.answer: Json = {}
        self.report: Json | None = None

    def is_done(self) -> bool:
        return self.report is not None

    def has_begun(self) -> bool:
        return self.started or self.is_done()

    def has_news(self) -> bool:
        return self.is_done() or any(self.output.values())

    def has_sent_input(self) -> bool:
        return self.is_done() or not self._input

    def when(self, ready: Callable[[], bool], wake: Callable[[], None]) -> None:
        """Calls `wake` once `ready` holds: now, or on the thread that reads."""
        with self._lock:
            if ready():
                wake()
            else:
                self._waiters.append((ready, wake))

    def forget(self, wake: Callable[[], None]) -> None:
        with self._lock:
            self._waiters = [waiter for waiter in self._waiters if waiter[1] != wake]

    def checked_report(self) -> Json:
        """Returns the report of a call that is done, unless cordon failed."""
        assert self.report is not None
        if self.report.get("code"):
            raise CordonError(self.report["code"], self.report["error"])
        return self.report

    def send(self, kind: str, body: Json | None = None) -> None:
        if not self.is_done():
            self._connection.send(encode(kind, self._number, body))

    def queue_input(self, data: str | bytes) -> None:
        content = data.encode(errors="surrogateescape") if isinstance(data, str) else bytes(memoryview(data))
        view = memoryview(content)
        with self._lock:
            self._input.extend(view[start : start + INPUT_PIECE] for start in range(0, len(view), INPUT_PIECE))
            self._send_input()

    def end_input(self) -> None:
        with self._lock:
            self._input.append(memoryview(b""))
            self._send_input()

    def _send_input(self) -> None:
        if self.is_done():
            self._input.clear()
        while self._input and self._untaken < INPUT_WINDOW:
            self._untaken += 1
            self.send("stdin", {"data": binascii.b2a_base64(self._input.popleft(), newline=False).decode()})

    def set_streaming(self, streaming: bool) -> None:
        """While output is streamed, none is dropped, and the command waits for its reader."""
        with self._lock:
            self._streaming = streaming
            self._pace()

    def _pace(self) -> None:
        lags = self._streaming and sum(map(len, self.output.values())) > PAUSE_ABOVE
        if lags != self._paused:
            self._paused = lags
            self.send("pause" if lags else "resume")

    def take_chunks(self) -> list[Chunk]:
        chunks = []
        with self._lock:
            for stream, kept in self.output.items():
                if stream not in self._decoders:
                    self._decoders[stream] = codecs.getincrementaldecoder("utf-8")("replace")
                text = self._decoders[stream].decode(kept, self.is_done())
                if kept or text:
                    chunks.append(Chunk(stream, bytes(kept), text))
                kept.clear()
            self._pace()
        return chunks

    def receive(self, kind: str, body: Json) -> None:
        with self._lock:
            if kind == "stdout" or kind == "stderr":
                self._keep(self.output["stdout" if kind == "stdout" else "stderr"], binascii.a2b_base64(body["data"]))
            elif kind == "started":
                self.started = True
            elif kind == "stdin_taken":
                self._untaken -= 1
                self._send_input()
            elif kind in ("opened", "undone"):
                self.answer = body
            elif kind == "done" or (kind == "error" and not self.started):
                self.report = body
                self._input.clear()
            waiters, self._waiters = self._waiters, []
            for ready, wake in waiters:
                self.when(ready, wake)

    def _keep(self, kept: bytearray, data: bytes) -> None:
        kept += data
        if self._streaming:
            self._pace()
        elif len(kept) > self._max_output:
            del kept[: len(kept) - self._max_output]
            self.truncated = True


_encoder = json.JSONEncoder(default=os.fsdecode, allow_nan=False, separators=(",", ":"))


def encode(kind: str, number: int, body: Json | None) -> bytes:
    line = _encoder.encode({"kind": kind, "id": number, "body": body}).encode() + b"\n"
    if len(line) > MAX_LINE:
        raise CordonError("bad_request", f"a message of {len(line)} bytes is over the limit of {MAX_LINE}")
    return line


class Connection:
    """A `cordon control` process. Its sandbox ends when its input does."""

    def __init__(self, binary: Path | None) -> None:
        args = [_binary.find(binary), "control"]
        try:
            # In a session of its own, it leaves a Ctrl-C for this program to handle.
            self._process = subprocess.Popen(
                args, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=_binary.environment(), start_new_session=True
            )
        except OSError as error:
            raise CordonError("failed", f"start {args[0]}: {error.strerror}") from error
        self._owner = os.getpid()
        self._numbers = itertools.count(1)
        self._writing = threading.Lock()
        self._lock = threading.Lock()
        self._calls: dict[int, Call] = {}
        self._ended = False
        self.exit = Call(self, 0, 0)
        """This is done once cordon has exited."""
        threading.Thread(target=self._read, name="cordon", daemon=True).start()

    def is_inherited(self) -> bool:
        return os.getpid() != self._owner

    def request(self, kind: str, body: Json | None = None, max_output: int = DEFAULT_MAX_OUTPUT) -> Call:
        if self.is_inherited():
            raise CordonError("unreachable", "this sandbox belongs to the parent process; open another after a fork")
        number = next(self._numbers)
        line, call = encode(kind, number, body), Call(self, number, max_output)
        with self._lock:
            ended = self._ended
            if not ended:
                self._calls[number] = call
        if ended:
            call.receive("done", {"code": "sandbox_ended", "error": "the sandbox has ended"})
        else:
            self.send(line)
        return call

    def send(self, line: bytes) -> None:
        assert self._process.stdin
        # If cordon is gone, the thread that reads finds that out.
        with self._writing, contextlib.suppress(OSError, ValueError):
            self._process.stdin.write(line)
            self._process.stdin.flush()

    def hang_up(self) -> None:
        assert self._process.stdin
        with self._writing, contextlib.suppress(OSError):
            self._process.stdin.close()

    def _read(self) -> None:
        assert self._process.stdout
        try:
            # Only a cordon that is killed leaves half a line.
            with self._process.stdout as lines, contextlib.suppress(ValueError):
                for line in lines:
                    self._dispatch(json.loads(line))
        finally:
            self._finish()

    def _dispatch(self, message: Any) -> None:
        if call := self._calls.get(message["id"]):
            call.receive(message["kind"], message.get("body") or {})
            if call.is_done():
                with self._lock:
                    del self._calls[message["id"]]

    def _finish(self) -> None:
        self.hang_up()
        status = self._process.wait()
        with self._lock:
            self._ended = True
            calls, self._calls = self._calls, {}
        code = "sandbox_killed" if status < 0 else "sandbox_ended"
        for call in calls.values():
            call.receive("done", {"code": code, "error": f"the sandbox has ended: cordon exited with {status}"})
        self.exit.receive("done", {})
