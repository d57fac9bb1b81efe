"""Runs commands in a cordon sandbox. `cordon.aio` has the same classes for asyncio."""

from ._request import CommandOptions, SandboxOptions
from ._results import Chunk, CordonError, Denial, DirEntry, Result, Undone
from ._sandbox import Process, Sandbox

__all__ = [
    "Chunk",
    "CommandOptions",
    "CordonError",
    "Denial",
    "DirEntry",
    "Process",
    "Result",
    "Sandbox",
    "SandboxOptions",
    "Undone",
]
