"""What a sandbox answers."""

from dataclasses import dataclass, field
from typing import Any, Literal

Json = dict[str, Any]
Stream = Literal["stdout", "stderr"]


class CordonError(Exception):
    """Cordon itself refused or failed. `code` is one of the error codes in its reference."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


@dataclass(frozen=True)
class Denial:
    """An act that the sandbox refused. `allow` has the narrowest flags that would allow it."""

    op: str
    target: str
    count: int
    allow: list[str]
    caution: str | None


@dataclass(frozen=True)
class Result:
    """How a command ended, with the output that was not streamed."""

    exit_code: int
    outcome: Literal["exited", "signalled", "timeout", "oom"]
    signal: int | None
    stdout_bytes: bytes
    stderr_bytes: bytes
    truncated: bool
    """The start of an output was dropped, since it was longer than `max_output`."""
    denials: list[Denial]
    notices: list[str]
    report: Json = field(repr=False)

    @property
    def stdout(self) -> str:
        """The output as text, with U+FFFD for what is not UTF-8."""
        return self.stdout_bytes.decode(errors="replace")

    @property
    def stderr(self) -> str:
        """The standard error as text, with U+FFFD for what is not UTF-8."""
        return self.stderr_bytes.decode(errors="replace")


@dataclass(frozen=True)
class Chunk:
    """A piece of output. A character that spans two pieces is in the `text` of the second."""

    stream: Stream
    data: bytes
    text: str


@dataclass(frozen=True)
class DirEntry:
    """A name in a folder. A link is not followed, and only a file has a size."""

    name: str
    type: Literal["file", "dir", "link", "other"]
    size: int


@dataclass(frozen=True)
class Undone:
    """What an undo did. Its `id`, passed as `to`, takes it back."""

    id: str
    runs: list[str]
    paths: list[str]
    not_restored: list[str]
    notices: list[str]
