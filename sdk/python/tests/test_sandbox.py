"""Tests of the installed package. scripts/test-sdk runs them in a project that holds it, with a home of their own."""

import asyncio
import errno
import http.server
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
import unittest
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import cordon
import cordon.aio
from cordon import CordonError, Sandbox

BACKEND: Literal["container", "landlock"] = "landlock" if os.environ["BACKEND"] == "landlock" else "container"
COMMAND = Path(sys.executable).with_name("cordon")
EVERY_BYTE = bytes(range(256))


def eventually(holds: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 20
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_up(name: str) -> bool:
    return any(entry["name"] == name for entry in json.loads(subprocess.check_output([COMMAND, "status", "--json"])))


class Model(http.server.BaseHTTPRequestHandler):
    """Asks for one command, and then answers with its result."""

    def do_POST(self) -> None:
        last = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"][-1]
        call = {"id": "1", "function": {"arguments": json.dumps({"command": last["content"]})}}
        message = {"content": last["content"]} if last["role"] == "tool" else {"tool_calls": [call]}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": message}]}).encode())

    def log_message(self, format: str, *args: Any) -> None:
        pass


class InWorkspace(unittest.TestCase):
    def setUp(self) -> None:
        self.top = Path(tempfile.mkdtemp(dir=Path.home()))
        self.workspace = self.top / "workspace"
        self.workspace.mkdir()

    def open(self, **options: Any) -> Sandbox:
        box = Sandbox(**{"workspace": self.workspace, "backend": BACKEND, **options})
        self.addCleanup(box.close)
        return box

    def fails(self, code: str, act: Callable[[], object]) -> None:
        with self.assertRaises(CordonError) as caught:
            act()
        self.assertEqual(caught.exception.code, code, caught.exception)

    def serve_model(self) -> int:
        server = http.server.HTTPServer(("127.0.0.1", 0), Model)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        return server.server_port


class Commands(InWorkspace):
    def test_a_failure_is_a_result(self) -> None:
        box = self.open(env={"A": "1"}, timeout=60, tmp_size=None)
        (self.workspace / "sub").mkdir()
        result = box.run("cat; echo $A$B $PWD; echo oops >&2; exit 125", cwd="sub", env={"B": "2"}, input="é ")
        self.assertEqual((box.backend, result.exit_code, result.stderr), (BACKEND, 125, "oops\n"))
        self.assertEqual(result.stdout, f"é 12 {self.workspace}/sub\n")
        result = box.run(["sleep", "60"], timeout=0.05)
        self.assertEqual((result.outcome, result.exit_code), ("timeout", 124))

    def test_cordons_failure_has_a_code(self) -> None:
        box = self.open()
        self.fails("not_found", lambda: box.run(["no-such-program"], input=EVERY_BYTE * 4096))
        self.fails("not_found", lambda: box.start(["no-such-program"], pty=True))
        self.fails("bad_request", lambda: box.run("true", timeout=0))
        self.fails("name_taken", lambda: self.open(name=box.name))
        self.fails("bad_policy", lambda: self.open(write=["missing"]))
        self.fails("failed", lambda: self.open(binary="missing"))
        self.assertRaisesRegex(TypeError, "deney", self.open, deney=["x"])
        self.assertRaisesRegex(TypeError, "takes a list", self.open, write="/tmp")
        sleeper = box.start(["sleep", "60"])
        box.close()
        self.fails("sandbox_ended", sleeper.wait)
        self.fails("sandbox_ended", lambda: box.run("true"))

    def test_bytes_survive_and_output_is_bounded(self) -> None:
        box, data = self.open(), EVERY_BYTE * 16384
        self.assertEqual(box.run(["cat"], input=data).stdout_bytes, data)
        self.assertEqual(box.run(["printf", b"\xff"]).stdout_bytes, b"\xff")
        result = box.run("seq 100000", max_output=7)
        self.assertEqual((result.stdout, result.truncated), ("100000\n", True))

    def test_a_slow_reader_loses_nothing_and_holds_up_nobody_else(self) -> None:
        box = self.open()
        process = box.start("echo; read go; head -c 8000000 /dev/zero; touch written", stdin=True, max_output=10)
        chunks = iter(process)
        next(chunks)
        process.write("\n")
        self.assertEqual(box.run("sleep 0.3; ls").stdout, "")
        self.assertEqual(sum(len(chunk.data) for chunk in chunks), 8000000)
        self.assertFalse(process.wait().truncated)

    def test_a_background_command_takes_input_and_signals(self) -> None:
        box = self.open()
        process = box.start(["cat"], stdin=True)
        chunks = iter(process)
        for byte, text in zip("é".encode(), ["", "é"], strict=True):
            process.write(bytes([byte]))
            self.assertEqual(next(chunks).text, text)
        self.assertRaises(TimeoutError, process.wait, 0.01)
        process.signal(signal.SIGINT)
        self.assertEqual((process.wait().signal, process.running), (signal.SIGINT, False))

    def test_a_terminal(self) -> None:
        box = self.open()
        self.assertIn("24 80\r\n", box.run("test -t 0 && stty size >&2; cat", pty=True, input="half a line").stdout)
        self.assertTrue(box.run("seq 20000", pty=True).stdout.endswith("\r\n20000\r\n"))
        process = box.start("read line; stty size; exec sleep 60", pty=(10, 20))
        process.resize(30, 100)
        process.write("\r")
        shown = ""
        for chunk in process:
            shown += chunk.text
            if shown.endswith("30 100\r\n"):
                process.write("\x03")
        self.assertEqual(process.wait().signal, signal.SIGINT)

    def test_allow_opens_a_host(self) -> None:
        box, host = self.open(allow_hosts=["127.0.0.1:1"], publish=[]), f"127.0.0.1:{self.serve_model()}"
        fetch = ["curl", "-sf", "--noproxy", "", "-d", '{"messages": [{"role": "tool", "content": "hi"}]}', host]
        self.assertEqual([denial.target for denial in box.run(fetch).denials], [host])
        box.allow(allow_hosts=[host])
        self.assertIn("hi", box.run(fetch).stdout)

    def test_allow_opens_a_path_and_names_a_free_port(self) -> None:
        box, note = self.open(), Path.home() / "note"
        note.write_text("mine")
        self.assertEqual(box.run(["cat", str(note)]).exit_code, 1)
        notices = box.allow(read=[note], publish=["0:3000"])
        self.assertRegex(" ".join(notices), r"port 3000 is published at localhost:\d+")
        self.assertEqual(box.read_file(note), b"mine")

    def test_the_sandbox_ends_with_its_owner_although_a_fork_lives(self) -> None:
        script = (
            f"import cordon, os\nbox = cordon.Sandbox(backend={BACKEND!r})\nbox.start(['sleep', '60'])\n"
            "if os.fork(): print(box.name, flush=True)\nos.read(0, 1)"
        )
        pipe = subprocess.PIPE
        with subprocess.Popen([sys.executable, "-c", script], cwd=self.workspace, stdin=pipe, stdout=pipe) as owner:
            assert owner.stdout
            name = owner.stdout.readline().decode().strip()
            self.assertTrue(is_up(name))
            owner.kill()
            owner.wait()
            eventually(lambda: not is_up(name))

    def test_the_example(self) -> None:
        env = {**os.environ, "MODEL_URL": f"http://127.0.0.1:{self.serve_model()}", "MODEL": "m", "MODEL_API_KEY": "k"}
        args = [sys.executable, os.path.abspath("examples/agent.py"), "echo [$MODEL_API_KEY]; exit 3"]
        self.assertRegex(subprocess.check_output(args, cwd=self.workspace, env=env), rb"(?s)^\[\]\n.*status 3\n$")


class Files(InWorkspace):
    def test_they_are_written_read_and_listed(self) -> None:
        box, data, name = self.open(), EVERY_BYTE * 4096, os.fsdecode(b"\xff")
        box.write_file(f"new/{name}", data)
        box.write_file("new/empty", "")
        self.assertEqual((box.read_file(b"new/\xff"), (self.workspace / "new" / name).read_bytes()), (data, data))
        listed = [cordon.DirEntry("empty", "file", 0), cordon.DirEntry(name, "file", len(data))]
        self.assertEqual(box.list_dir("new"), listed)
        self.assertRaises(FileNotFoundError, box.read_file, "missing")
        self.assertRaises(IsADirectoryError, box.write_file, "new", "")
        self.assertRaises(NotADirectoryError, box.list_dir, "new/empty")
        box.run("mkfifo pipe")
        self.assertRaisesRegex(OSError, os.strerror(errno.EINVAL), box.read_file, "pipe")

    def test_commands_see_what_is_written_to_tmp(self) -> None:
        box = self.open()
        box.write_file("/tmp/job.py", "print(6 * 7)")
        self.assertEqual(box.run(["python3", "/tmp/job.py"], timeout=30).stdout, "42\n")

    def test_a_planted_link_leads_nowhere(self) -> None:
        (self.top / "secret").write_text("mine")
        box = self.open()
        self.assertEqual(box.run("ln -s ../secret link").exit_code, 0)
        for path in ("link", self.top / "secret"):
            self.assertRaises(PermissionError, box.read_file, path)
            self.assertRaises(PermissionError, box.write_file, path, "theirs")
        self.assertRaises(PermissionError, box.write_file, "/usr/new", "")
        self.assertEqual((self.workspace / "link").read_text(), "mine")

    def test_undo(self) -> None:
        notes = self.workspace / "notes"
        notes.write_text("mine")
        box = self.open()
        self.fails("nothing_to_undo", box.undo)
        for _ in range(2):
            box.run("rm notes; touch junk")
            self.assertEqual(box.undo(["notes"], dry_run=True).paths, [str(notes)])
            self.assertFalse(notes.exists())
            undone = box.undo()
            self.assertEqual((os.listdir(self.workspace), box.read_file("notes")), (["notes"], b"mine"))
        box.undo(to=undone.id)
        self.assertEqual(os.listdir(self.workspace), ["junk"])
        self.fails("nothing_to_undo", self.open(undo_disable=True).undo)

    def test_the_package_is_guarded_in_the_workspace(self) -> None:
        box, package = self.open(workspace="."), Path(cordon.__file__).parent
        self.assertTrue(package.is_relative_to(box.workspace))
        box.write_file(package.with_name("beside"), "")
        for path in (package / "__init__.py", package / "new.py", package / "bin/cordon", COMMAND):
            self.assertTrue(os.access(path.parent, os.W_OK))
            self.assertRaises(OSError if path.name == "cordon" else PermissionError, box.write_file, path, "")
        script = (
            f"echo started; mv {package} moved || mv .venv moved || rm {COMMAND} || touch {package}/new.py || exit 7"
        )
        self.assertEqual(box.run(script).exit_code, 7)
        run = subprocess.run([COMMAND, "--backend", BACKEND, "--", "sh", "-c", script], capture_output=True)
        self.assertEqual((run.returncode, run.stdout), (7, b"started\n"))


class Asyncio(InWorkspace, unittest.IsolatedAsyncioTestCase):
    async def test_many_commands_run_at_once(self) -> None:
        async with cordon.aio.Sandbox(workspace=self.workspace, backend=BACKEND) as box:
            await box.run("mkfifo meeting")
            results = await asyncio.gather(*(box.run(["cat"], input=str(n)) for n in range(20)))
            self.assertEqual([result.stdout for result in results], [str(n) for n in range(20)])
            reader, _ = await asyncio.gather(box.run("cat meeting"), box.run("echo met >meeting"))
            self.assertEqual(reader.stdout, "met\n")

    async def test_streams_files_and_undo(self) -> None:
        box = await cordon.aio.Sandbox.open(workspace=self.workspace, backend=BACKEND)
        self.addAsyncCleanup(box.close)
        process = await box.start("tee copy >&2", stdin=True)
        await process.write("hi")
        process.close_stdin()
        self.assertEqual([(chunk.stream, chunk.text) async for chunk in process], [("stderr", "hi")])
        self.assertEqual((await process.wait()).exit_code, 0)
        await box.write_file("other", await box.read_file("copy"))
        self.assertEqual([entry.size for entry in await box.list_dir()], [2, 2])
        await box.allow(allow_hosts=["127.0.0.1:1"])
        await box.undo(["other"])
        self.assertEqual(os.listdir(self.workspace), ["copy"])

    async def test_cancelling_kills_the_command(self) -> None:
        async with cordon.aio.Sandbox(workspace=self.workspace, backend=BACKEND) as box:
            await box.run("mkfifo held")
            task = asyncio.create_task(box.run("exec >held; echo; sleep 600"))
            reader = await box.start("cat held", timeout=20)
            async for _ in reader:
                task.cancel()
            self.assertEqual(((await reader.wait()).outcome, task.cancelled()), ("exited", True))
