"""`Sandbox` and `Process` for asyncio. Cancelling a call kills its command."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Sequence
from typing import TYPE_CHECKING

from . import _base
from ._connection import Call
from ._options import Path
from ._request import Command, CommandOptions, SandboxOptions
from ._results import Chunk, DirEntry, Result, Undone

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

__all__ = ["Process", "Sandbox"]


async def _until(call: Call, ready: Callable[[], bool]) -> None:
    loop, woken = asyncio.get_running_loop(), asyncio.Event()

    def wake() -> None:
        with contextlib.suppress(RuntimeError):  # The loop has closed.
            loop.call_soon_threadsafe(woken.set)

    call.when(ready, wake)
    try:
        await woken.wait()
    finally:
        call.forget(wake)


async def _until_or_kill(call: Call, ready: Callable[[], bool]) -> Call:
    try:
        await _until(call, ready)
    except BaseException:
        call.send("signal", {"signal": _base.SIGKILL})
        raise
    return call


async def _finish(call: Call) -> Call:
    return await _until_or_kill(call, call.is_done)


class Process(_base.BaseProcess):
    """A command in the background. `async for` streams its output."""

    async def write(self, data: str | bytes) -> None:
        """Writes to the command's input, and waits while the command lags far behind."""
        self._queue_input(data)
        await _until(self._call, self._call.has_sent_input)

    async def __aiter__(self) -> AsyncIterator[Chunk]:
        self._call.set_streaming(True)
        try:
            done = False
            while not done:
                await _until(self._call, self._call.has_news)
                done = self._call.is_done()
                for chunk in self._call.take_chunks():
                    yield chunk
        finally:
            self._call.set_streaming(False)

    async def wait(self) -> Result:
        """Waits for the command's end. If this is cancelled, the command goes on."""
        await _until(self._call, self._call.is_done)
        return self._result()


class Sandbox(_base.BaseSandbox):
    """As `cordon.Sandbox`. It opens in `async with Sandbox(...)`, or in `await Sandbox.open(...)`."""

    def __init__(self, **options: Unpack[SandboxOptions]) -> None:
        self._unused_options: SandboxOptions | None = options

    @classmethod
    async def open(cls, **options: Unpack[SandboxOptions]) -> Self:
        return await cls(**options).__aenter__()

    async def run(self, command: Command, **options: Unpack[CommandOptions]) -> Result:
        """Runs a list of arguments, or a string in `sh`, to its end."""
        process = Process(*self._run(command, options, stdin=False))
        await _finish(process._call)
        return process._result()

    async def start(self, command: Command, *, stdin: bool = False, **options: Unpack[CommandOptions]) -> Process:
        """Returns once the command runs. With `stdin` or `pty`, its input stays open for `write`."""
        process = Process(*self._run(command, options, stdin or bool(options.get("pty"))))
        call = await _until_or_kill(process._call, process._call.has_begun)
        if not call.started:
            call.checked_report()
        return process

    async def read_file(self, path: Path | bytes) -> bytes:
        """Reads a regular file from inside the sandbox. A refusal is a PermissionError."""
        return self._take_file(await _finish(self._file_call("read", path)), path)

    async def write_file(self, path: Path | bytes, data: str | bytes) -> None:
        """Writes a regular file from inside the sandbox, and makes the folders that lead to it."""
        self._take_file(await _finish(self._file_call("write", path, data)), path)

    async def list_dir(self, path: Path | bytes = ".") -> list[DirEntry]:
        """Lists a folder from inside the sandbox, sorted by name."""
        return _base.entries(self._take_file(await _finish(self._file_call("list", path)), path))

    async def allow(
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
        return _base.notices(await _finish(self._allow(more)))

    async def undo(
        self, paths: Sequence[Path] = (), *, to: str | None = None, dry_run: bool = False, force: bool = False
    ) -> Undone:
        """Takes back the workspace's newest run that changed something, as `cordon undo` does."""
        return _base.undone(await _finish(self._undo(paths, to, dry_run, force)))

    async def close(self) -> None:
        """Ends the sandbox, and returns once none of its processes is left. A forked child leaves it up."""
        if self._connection.is_inherited():
            return
        call = self._connection.request("down")
        await _until(self._connection.exit, self._connection.exit.is_done)
        self._take_closed(call)

    async def __aenter__(self) -> Self:
        options, self._unused_options = self._unused_options, None
        if options is not None:
            call = self._open(options)
            try:
                self._take_opened(await _finish(call))
            except BaseException:
                self._connection.hang_up()
                raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
