#!/usr/bin/env python3
"""Runs an agent's commands in one cordon sandbox. Try: python3 agent.py 'make test' 'git status'"""
import base64
import itertools
import json
import subprocess
import sys
from typing import Any

Json = dict[str, Any]


class Sandbox:
    """Speaks cordon's control protocol, one request at a time. The sandbox ends with this program."""

    def __init__(self, policy: Json) -> None:
        self.cordon = subprocess.Popen(["cordon", "control"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.ids = itertools.count(1)
        self.request("open", {"policy": policy})

    def request(self, kind: str, body: Json) -> tuple[bytes, Json]:
        """Returns the request's output and its report."""
        assert self.cordon.stdin and self.cordon.stdout
        self.cordon.stdin.write(json.dumps({"kind": kind, "id": next(self.ids), "body": body}).encode() + b"\n")
        self.cordon.stdin.flush()
        output = bytearray()
        for message in map(json.loads, self.cordon.stdout):
            answer = message.get("body", {})
            if message["kind"] in ("stdout", "stderr"):
                output += base64.b64decode(answer["data"])
            elif message["kind"] == "error" or answer.get("outcome") == "setup-failed":
                raise RuntimeError(f"{answer['code']}: {answer['error']}")  # Cordon failed, and not the command.
            elif message["kind"] == "done":
                return bytes(output), answer
        raise RuntimeError("the sandbox has ended")

    def run(self, script: str, timeout: str = "10m") -> tuple[bytes, Json]:
        return self.request("run", {"args": ["sh", "-c", script], "policy": {"limits": {"timeout": timeout}}})

    def allow(self, *hosts: str) -> None:
        self.request("allow", {"allow_hosts": hosts})

    def __enter__(self) -> "Sandbox":
        return self

    def __exit__(self, *_: object) -> None:
        self.cordon.communicate()  # The end of its input ends the sandbox.


if __name__ == "__main__":
    with Sandbox(policy={}) as sandbox:
        for script in sys.argv[1:]:
            output, report = sandbox.run(script)
            status = f"[{report['outcome']}: {report['exit_code']}]"
            print(output.decode(errors="replace") + status, *report["notices"], sep="\n")
