#!/usr/bin/env python3
"""Runs an agent's commands in one cordon sandbox. Try: python3 agent.py 'make test' 'git status'"""
import json
import os
import subprocess
import sys
import tempfile
import uuid


class Sandbox:
    def __init__(self, *flags):
        self.name = f"py-{uuid.uuid4().hex[:8]}"
        # With --owner-pid the sandbox ends with this program, however that ends.
        subprocess.run(["cordon", "up", self.name, "--owner-pid", str(os.getpid()), *flags], check=True)

    def run(self, script, timeout="10m"):
        """Returns a script's output and cordon's report. Call it from any number of threads."""
        # Files, since a pipe would stay open for as long as a background server does.
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as report:
            subprocess.run(
                ["cordon", "in", self.name, "--quiet", "--timeout", timeout,
                 "--report", f"/dev/fd/{report.fileno()}", "--", "sh", "-c", script],
                stdin=subprocess.DEVNULL, stdout=output, stderr=output, pass_fds=[report.fileno()])
            result, text = json.loads(read(report)), read(output)
        if result["outcome"] == "setup-failed":  # cordon's failure, and not the script's
            raise RuntimeError(result["error"])
        return text, result

    def allow(self, *flags):
        subprocess.run(["cordon", "allow", self.name, *flags], check=True)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        subprocess.run(["cordon", "down", self.name])


def read(file):
    """Leaves the offset alone, which a background server may share."""
    return os.pread(file.fileno(), os.fstat(file.fileno()).st_size, 0).decode(errors="replace")


if __name__ == "__main__":
    with Sandbox() as sandbox:
        for script in sys.argv[1:]:
            text, result = sandbox.run(script)
            print(f"{text}[{result['outcome']}: {result['exit_code']}]", *result["notices"], sep="\n")
