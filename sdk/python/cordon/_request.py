"""Turns options into the bodies of the control protocol's requests. Cordon checks the values."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from ._options import KEYS, Path, PolicyOptions
from ._results import Json

Command = str | Sequence[Path | bytes]

DEFAULT_MAX_OUTPUT = 16 << 20


class SandboxOptions(PolicyOptions, total=False):
    """The keys of a policy, and what else is fixed when a sandbox opens."""

    cwd: Path
    """Where commands and relative paths start. The default is `workspace`, or else the current folder."""
    name: str
    """What `cordon in` knows the sandbox by."""
    denials: bool
    """List all that the sandbox refuses, and not only what the proxy does."""
    read_only: bool
    """Take back every grant but those to read."""
    no_user_policy: bool
    """Leave the user's own policy file unread."""
    idle_timeout: float | str
    """End the sandbox once no command has run for so long."""
    binary: Path
    """The path of cordon. The default is $CORDON_BIN, or else the one in this package."""


class CommandOptions(TypedDict, total=False):
    """What may differ from one command to the next."""

    cwd: Path
    env: Mapping[str, str]
    """Variables to add, whatever they look like."""
    input: str | bytes
    """All of the standard input."""
    timeout: float | str | None
    """When the command gets SIGTERM, in seconds. SIGKILL follows two seconds later."""
    pty: bool | tuple[int, int]
    """Run on a terminal of 24 rows and 80 columns, or of this size. All output is then `stdout`."""
    max_output: int
    """How many bytes to keep of the end of each output."""


def _time(value: float | str) -> str:
    return value if isinstance(value, str) else f"{value:.9f}s"


def _given(options: Mapping[str, Any], known: frozenset[str]) -> Json:
    if unknown := options.keys() - known:
        raise TypeError(f"unknown option {min(unknown)!r}")
    return {name: value for name, value in options.items() if value is not None}


def as_list(name: str, values: Sequence[Any]) -> list[Any]:
    """A string is a sequence too, and each of its letters would become a rule."""
    if isinstance(values, str | bytes | os.PathLike):
        raise TypeError(f"{name} takes a list")
    return list(values)


def policy(options: Mapping[str, Any]) -> Json:
    tables: Json = {}
    for name, value in options.items():
        table, key, form = KEYS[name]
        if form == "time":
            value = _time(value)
        elif form == "publications":
            value = [str(port) for port in as_list(name, value)]
        elif form == "object":
            value = dict(value)
        elif form in ("paths", "names", "hosts", "rules", "ports"):
            value = as_list(name, value)
        (tables.setdefault(table, {}) if table else tables)[key] = value
    return tables


def opening(options: SandboxOptions) -> Json:
    given = _given(options, SandboxOptions.__optional_keys__)
    given.pop("binary", None)
    if given.get("workspace"):
        given["workspace"] = os.path.join(os.getcwd(), os.path.expanduser(given["workspace"]))
    body: Json = {key: given.pop(key) for key in ("name", "denials", "read_only", "no_user_policy") if key in given}
    if "idle_timeout" in given:
        body["idle_timeout"] = _time(given.pop("idle_timeout"))
    body["dir"] = given.pop("cwd", given.get("workspace", ""))
    # A forked child keeps cordon's input open, so the end of that is not enough.
    return {**body, "owner_pid": os.getpid(), "policy": policy(given)}


def running(command: Command, options: CommandOptions) -> Json:
    given = _given(options, CommandOptions.__optional_keys__)
    body: Json = {"args": ["sh", "-c", command] if isinstance(command, str) else as_list("a command", command)}
    if "cwd" in given:
        body["dir"] = given["cwd"]
    if "env" in given:
        body["set_env"] = dict(given["env"])
    if "timeout" in given:
        body["policy"] = policy({"timeout": given["timeout"]})
    if pty := given.get("pty"):
        rows, columns = (24, 80) if pty is True else pty
        body["terminal"] = {"streams": [True] * 3, "rows": rows, "columns": columns}
    return body
