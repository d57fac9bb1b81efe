"""Finds cordon, and tells it which code to keep its commands from changing."""

import os
import sys
import sysconfig

from ._options import Path
from ._results import CordonError

PACKAGE = os.path.dirname(os.path.abspath(__file__))
NAME = "cordon.exe" if sys.platform == "win32" else "cordon"
BUNDLED = os.path.join(PACKAGE, "bin", NAME)


def find(chosen: Path | None) -> str:
    """PATH is never searched, since it often leads into the workspace, where a command can plant a program."""
    path = os.path.abspath(chosen or os.environ.get("CORDON_BIN") or BUNDLED)
    if not os.path.isfile(path):
        raise CordonError("failed", f"there is no cordon at {path}; install the wheel, or set CORDON_BIN")
    return path


def environment() -> dict[str, str]:
    """Returns this process's variables, with the package and its `cordon` command added to what cordon guards."""
    guarded = [PACKAGE]
    if os.path.exists(command := os.path.join(sysconfig.get_path("scripts"), NAME)):
        guarded.append(command)
    if any(os.pathsep in path for path in guarded):
        raise CordonError("failed", f"{PACKAGE} cannot be guarded, since its path has a {os.pathsep!r}; move it")
    if earlier := os.environ.get("CORDON_GUARD"):
        guarded.append(earlier)
    return {**os.environ, "CORDON_GUARD": os.pathsep.join(guarded)}
