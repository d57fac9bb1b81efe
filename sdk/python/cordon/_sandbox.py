"""The classes that block."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from . import _base
from ._connection import Call
from ._options import Path
from ._request import Command, CommandOptions, SandboxOptions
from ._results import Chunk, DirEntry, Result, Undone

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack


def _block(call: Call, ready: Callable[[], bool], timeout: float | None = None) -> None:
    woken = threading.Lock()
    woken.acquire()
    call.when(ready, woken.release)
    if not woken.acquire(timeout=-1 if timeout is None else max(timeout, 0)):
        call.forget(woken.release)
        raise TimeoutError("the command is still running")


def _block_or_kill(call: Call, ready: Callable[[], bool]) -> Call:
    """A command whose caller is interrupted would have nobody left to end it."""
    try:
        _block(call, ready)
    except BaseException:
        call.send("signal", {"signal": _base.SIGKILL})
        raise
    return call


def _finish(call: Call) -> Call:
    return _block_or_kill(call, call.is_done)


class Process(_base.BaseProcess):
    """A command in the background. Iterating over it streams its output."""

    def write(self, data: str | bytes) -> None:
        """Writes to the command's input, and blocks while the command lags far behind."""
        self._queue_input(data)
        _block(self._call, self._call.has_sent_input)

    def __iter__(self) -> Iterator[Chunk]:
        self._call.set_streaming(True)
        try:
            done = False
            while not done:
                _block(self._call, self._call.has_news)
                done = self._call.is_done()
                yield from self._call.take_chunks()
        finally:
            self._call.set_streaming(False)

    def wait(self, timeout: float | None = None) -> Result:
        """Waits for the command's end. After `timeout` seconds it raises TimeoutError, and the command goes on."""
        _block(self._call, self._call.is_done, timeout)
        return self._result()


class Sandbox(_base.BaseSandbox):
    """A sandbox for any number of commands, from any thread. It ends with `close`, or with this process."""

    def __init__(self, **options: Unpack[SandboxOptions]) -> None:
        call = self._open(options)
        try:
            self._take_opened(_finish(call))
        except BaseException:
            self._connection.hang_up()
            raise

    def run(self, command: Command, **options: Unpack[CommandOptions]) -> Result:
        """Runs a list of arguments, or a string in `sh`, to its end."""
        process = Process(*self._run(command, options, stdin=False))
        _finish(process._call)
        return process._result()

    def start(self, command: Command, *, stdin: bool = False, **options: Unpack[CommandOptions]) -> Process:
        """Returns once the command runs. With `stdin` or `pty`, its input stays open for `write`."""
        process = Process(*self._run(command, options, stdin or bool(options.get("pty"))))
        call = _block_or_kill(process._call, process._call.has_begun)
        if not call.started:
            call.checked_report()
        return process

    def read_file(self, path: Path | bytes) -> bytes:
        """Reads a regular file from inside the sandbox. A refusal is a PermissionError."""
        return self._take_file(_finish(self._file_call("read", path)), path)

    def write_file(self, path: Path | bytes, data: str | bytes) -> None:
        """Writes a regular file from inside the sandbox, and makes the folders that lead to it."""
        self._take_file(_finish(self._file_call("write", path, data)), path)

    def list_dir(self, path: Path | bytes = ".") -> list[DirEntry]:
        """Lists a folder from inside the sandbox, sorted by name."""
        return _base.entries(self._take_file(_finish(self._file_call("list", path)), path))

    def allow(
        self,
        *,
        allow_hosts: Sequence[str] = (),
        publish: Sequence[int | str] = (),
        forward: Sequence[int] = (),
        read: Sequence[Path] = (),
        write: Sequence[Path] = (),
    ) -> list[str]:
        """Adds hosts, ports and paths: all of them, or none. The notices name the port that "0:PORT" was given."""
        more = {"allow_hosts": allow_hosts, "publish": publish, "forward": forward, "read": read, "write": write}
        return _base.notices(_finish(self._allow(more)))

    def undo(
        self, paths: Sequence[Path] = (), *, to: str | None = None, dry_run: bool = False, force: bool = False
    ) -> Undone:
        """Takes back the workspace's newest run that changed something, as `cordon undo` does."""
        return _base.undone(_finish(self._undo(paths, to, dry_run, force)))

    def close(self) -> None:
        """Ends the sandbox, and returns once none of its processes is left. A forked child leaves it up."""
        if self._connection.is_inherited():
            return
        call = self._connection.request("down")
        _block(self._connection.exit, self._connection.exit.is_done)
        self._take_closed(call)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
