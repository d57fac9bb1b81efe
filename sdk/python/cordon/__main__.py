"""The `cordon` command."""

import os
import signal
import subprocess
import sys

from . import _binary
from ._results import CordonError

SETUP_FAILED = 125


def main() -> None:
    try:
        args, env = [_binary.find(_binary.BUNDLED), *sys.argv[1:]], _binary.environment()
    except CordonError as error:
        print(f"cordon: {error}", file=sys.stderr)
        sys.exit(SETUP_FAILED)
    if sys.platform == "win32":
        sys.exit(subprocess.call(args, env=env))
    # Python ignores these, and the command would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    os.execve(args[0], args, env)


if __name__ == "__main__":
    main()
