"""What the blocking classes and those for asyncio share, which is all but the waiting."""

import errno
import json
import os
from collections.abc import Sequence
from signal import SIGTERM

from . import _request
from ._connection import Call, Connection
from ._options import Path
from ._request import Command, CommandOptions, SandboxOptions
from ._results import CordonError, Denial, DirEntry, Json, Result, Undone

MAX_FILE_SIZE = 256 << 20
SIGKILL, HIGHEST_SIGNAL = 9, 64


class BaseProcess:
    def __init__(self, call: Call, has_input: bool, has_terminal: bool) -> None:
        self._call = call
        self._has_input = has_input
        self._has_terminal = has_terminal

    @property
    def running(self) -> bool:
        return not self._call.is_done()

    def signal(self, number: int = SIGTERM) -> None:
        """Sends a signal to the command, unless that has ended."""
        if not 0 <= number <= HIGHEST_SIGNAL:
            raise ValueError(f"{number} is no signal")
        self._call.send("signal", {"signal": number})

    def kill(self) -> None:
        """Kills the command, and all that it started."""
        self.signal(SIGKILL)

    def resize(self, rows: int, columns: int) -> None:
        """Sets the size of the command's terminal."""
        if not self._has_terminal or not (0 <= rows < 1 << 16 and 0 <= columns < 1 << 16):
            raise ValueError("resize needs a command with a pty, and a size from 0 to 65535")
        self._call.send("resize", {"rows": rows, "columns": columns})

    def close_stdin(self) -> None:
        """Ends the input after what has been written. On a terminal, it types Ctrl-D."""
        if self._has_input:
            self._has_input = False
            self._call.end_input()

    def _queue_input(self, data: str | bytes) -> None:
        if not self._has_input:
            raise ValueError("the command's input is closed; start it with stdin=True")
        self._call.queue_input(data)

    def _result(self) -> Result:
        report = self._call.checked_report()
        return Result(
            exit_code=report["exit_code"],
            outcome=report["outcome"],
            signal=report.get("signal"),
            stdout_bytes=bytes(self._call.output["stdout"]),
            stderr_bytes=bytes(self._call.output["stderr"]),
            truncated=self._call.truncated,
            denials=[
                Denial(d["op"], d["target"], d["count"], d["allow"] or [], d.get("caution")) for d in report["denials"]
            ],
            notices=report["notices"],
            report=report,
        )


class BaseSandbox:
    name: str
    """What `cordon in` and `cordon status` know it by."""
    workspace: str
    backend: str
    notices: list[str]
    """What cordon said outside of any command: at the opening, in file calls, and at the close."""
    unenforced: list[str]
    """What this host cannot enforce."""

    _connection: Connection

    def _open(self, options: SandboxOptions) -> Call:
        body = _request.opening(options)
        self._connection = Connection(options.get("binary"))
        try:
            return self._connection.request("open", body)
        except BaseException:
            self._connection.hang_up()
            raise

    def _take_opened(self, call: Call) -> None:
        report = call.checked_report()
        self.name, self.workspace, self.backend = (call.answer[key] for key in ("name", "workspace", "backend"))
        self.notices, self.unenforced = report["notices"], report["unenforced"]

    def _take_closed(self, call: Call) -> None:
        """A sandbox that had ended already has nothing to say."""
        self.notices += (call.report or {}).get("notices", [])

    def _run(self, command: Command, options: CommandOptions, stdin: bool) -> tuple[Call, bool, bool]:
        """Returns the arguments of a BaseProcess."""
        body, data = _request.running(command, options), options.get("input")
        if not isinstance(data, str | bytes | bytearray | None):
            raise TypeError("input takes str or bytes")
        has_terminal = "terminal" in body
        if stdin or has_terminal or data is not None:
            body["stdin"] = True
        call = self._connection.request("run", body, options.get("max_output", _request.DEFAULT_MAX_OUTPUT))
        if data is not None:
            call.queue_input(data)
        if "stdin" in body and not stdin:
            call.end_input()
        return call, stdin, has_terminal

    def _file_call(self, op: str, path: Path | bytes, data: str | bytes = b"") -> Call:
        content = data.encode(errors="surrogateescape") if isinstance(data, str) else memoryview(data).tobytes()
        if len(content) > MAX_FILE_SIZE:
            raise OSError(errno.EFBIG, os.strerror(errno.EFBIG), os.fspath(path))
        call = self._connection.request("run", {"file": op, "args": [path], "stdin": op == "write"}, MAX_FILE_SIZE)
        if op == "write":
            call.queue_input(content)
            call.end_input()
        return call

    def _take_file(self, call: Call, path: Path | bytes) -> bytes:
        report = call.checked_report()
        # Cordon says each of these once, and a file call has no result to carry them.
        self.notices += [notice for notice in report["notices"] if notice not in self.notices]
        if report["exit_code"] == 0 and not call.truncated:
            return bytes(call.output["stdout"])
        try:
            number = errno.EFBIG if call.truncated else int(json.loads(call.output["stderr"])["errno"])
        except (ValueError, KeyError, TypeError):
            ending = f"{report['outcome']}, status {report['exit_code']}"
            raise CordonError("failed", f"the file call on {os.fspath(path)!r} was cut short: {ending}") from None
        raise OSError(number, os.strerror(number), os.fspath(path))

    def _allow(self, more: Json) -> Call:
        tables = _request.policy(more)
        return self._connection.request("allow", tables["net"] | tables["files"])

    def _undo(self, paths: Sequence[Path], to: str | None, dry_run: bool, force: bool) -> Call:
        if to == "":
            raise ValueError("to is empty; leave it out to take back the newest run")
        body: Json = {"paths": _request.as_list("paths", paths), "to": to, "dry_run": dry_run, "force": force}
        return self._connection.request("undo", body)


def entries(listing: bytes) -> list[DirEntry]:
    return [DirEntry(entry["name"], entry["type"], entry["size"]) for entry in json.loads(listing)]


def notices(call: Call) -> list[str]:
    return list(call.checked_report()["notices"])


def undone(call: Call) -> Undone:
    said, answer = notices(call), call.answer
    return Undone(answer["id"], answer["runs"], answer["paths"], answer["not_restored"], said)
