// Tests of the installed package. scripts/test-sdk runs them in a project that holds it, with a home of their own.
import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { json } from "node:stream/consumers";
import { test, type TestContext } from "node:test";
import { setTimeout } from "node:timers/promises";
import { promisify } from "node:util";

import { CordonError, Sandbox, type SandboxOptions } from "cordon-sandbox";

const backend = process.env.BACKEND === "landlock" ? "landlock" : "container";
const command = resolve("node_modules/.bin/cordon");
const everyByte = Buffer.alloc(4 << 20, Buffer.from([...Array(256).keys()]));

function node(args: string[], options: { cwd?: string; env?: NodeJS.ProcessEnv } = {}) {
  return promisify(execFile)(process.execPath, args, options);
}

function newWorkspace(): string {
  const workspace = join(fs.mkdtempSync(join(homedir(), "test-")), "workspace");
  fs.mkdirSync(workspace);
  return workspace;
}

async function open(t: TestContext, options: SandboxOptions = {}): Promise<Sandbox> {
  const box = await Sandbox.open({ workspace: newWorkspace(), backend, ...options });
  t.after(() => box.close());
  return box;
}

function fails(code: string, act: Promise<unknown>): Promise<void> {
  return assert.rejects(act, { name: CordonError.name, code });
}

/** Serves a model that asks for one command, and then answers with its result. */
async function serveModel(t: TestContext): Promise<string> {
  const server = createServer((request, response) => {
    void json(request).then((body) => {
      const last = (body as { messages: { role: string; content: string }[] }).messages.at(-1);
      const call = { id: "1", function: { arguments: JSON.stringify({ command: last?.content }) } };
      const message = last?.role === "tool" ? { content: last.content } : { tool_calls: [call] };
      response.end(JSON.stringify({ choices: [{ message }] }));
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close());
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}

test("a command's failure is a result", async (t) => {
  const box = await open(t, { env: { A: "1" }, timeout: 60_000, idleTimeout: "1h" });
  fs.mkdirSync(join(box.workspace, "sub"));
  const options = { cwd: "sub", env: { B: "2" }, input: "é " };
  const result = await box.run("cat; echo $A$B $PWD; echo oops >&2; exit 125", options);
  assert.deepEqual([box.backend, result.exitCode, result.stderr], [backend, 125, "oops\n"]);
  assert.equal(result.stdout, `é 12 ${box.workspace}/sub\n`);
  assert.equal((await box.run(["sleep", "60"], { timeout: 50 })).outcome, "timeout");
});

test("cordon's failure has a code", async (t) => {
  const box = await open(t);
  await fails("not_found", box.run(["no-such-program"], { input: everyByte }));
  await fails("not_found", box.start(["no-such-program"]));
  await fails("bad_policy", open(t, { write: ["missing"] }));
  await fails("failed", open(t, { binary: "missing" }));
  await assert.rejects(open(t, { allow_hosts: [] } as SandboxOptions), /unknown option "allow_hosts"/);
  await assert.rejects(open(t, { pids: NaN }), RangeError);
  const sleeper = await box.start(["sleep", "60"]);
  await box.close();
  await fails("sandbox_ended", sleeper.wait());
  await fails("sandbox_ended", box.run("true"));
});

test("bytes survive, output is bounded, and commands overlap", async (t) => {
  const box = await open(t);
  assert.ok((await box.run(["cat"], { input: everyByte })).stdoutBytes.equals(everyByte));
  const { stdout, truncated } = await box.run("seq 100000", { maxOutput: 7 });
  assert.deepEqual([stdout, truncated], ["100000\n", true]);
  await box.run("mkfifo meeting");
  const [reader] = await Promise.all([box.run("cat meeting"), box.run("echo met >meeting")]);
  assert.equal(reader.stdout, "met\n");
});

test("a slow reader loses nothing, and holds up nobody else", async (t) => {
  const box = await open(t);
  const script = "echo; read go; head -c 8000000 /dev/zero; touch written";
  const writer = await box.start(script, { stdin: true, maxOutput: 10 });
  let size = 0;
  for await (const { data } of writer) {
    if (size === 0) {
      await writer.write("\n");
      assert.equal((await box.run("sleep 0.3; ls")).stdout, "");
    }
    size += data.length;
  }
  assert.deepEqual([size, (await writer.wait()).truncated], [8000001, false]);
});

test("a command takes signals, and an abort kills it", async (t) => {
  const box = await open(t);
  const sleeper = await box.start(["sleep", "60"]);
  sleeper.signal("SIGINT");
  assert.deepEqual([(await sleeper.wait()).signal, sleeper.running], [2, false]);
  await assert.rejects(box.run(["sleep", "600"], { signal: AbortSignal.timeout(50) }), { name: "TimeoutError" });
});

test("a terminal", async (t) => {
  const box = await open(t);
  const shell = await box.start("stty size; cat; stty size", { pty: { rows: 10, columns: 20 } });
  let shown = "";
  for await (const { text } of shell) {
    shown += text;
    if (shown === "10 20\r\n") {
      shell.resize(30, 100);
      shell.closeStdin();
    }
  }
  assert.equal(shown, "10 20\r\n30 100\r\n");
});

test("files are written, read and listed inside, and undone", async (t) => {
  const box = await open(t);
  await box.writeFile("new/\udcff", everyByte);
  assert.ok((await box.readFile("new/\udcff")).equals(everyByte));
  assert.deepEqual(await box.listDir("new"), [{ name: "\udcff", type: "file", size: everyByte.length }]);
  await assert.rejects(box.readFile("missing"), { code: "ENOENT", path: "missing" });
  assert.equal((await box.undo()).runs.length, 1);
  assert.deepEqual(fs.readdirSync(box.workspace), []);

  fs.writeFileSync(join(box.workspace, "../secret"), "mine");
  await box.run("ln -s ../secret link");
  await assert.rejects(box.readFile("link", "utf8"), { code: "EACCES" });
  await assert.rejects(box.writeFile("link", "theirs"), { code: "EACCES" });
  assert.equal(fs.readFileSync(join(box.workspace, "link"), "utf8"), "mine");
});

test("allow opens a host", async (t) => {
  const box = await open(t, { allowHosts: ["127.0.0.1:1"] });
  const host = await serveModel(t);
  const fetch = ["curl", "-sf", "--noproxy", "", "-d", '{"messages": [{"role": "tool", "content": "hi"}]}', host];
  assert.equal((await box.run(fetch)).denials[0]?.target, host);
  await box.allow({ allowHosts: [host] });
  assert.match((await box.run(fetch)).stdout, /hi/);
});

test("allow opens a path, and names a free port", async (t) => {
  const box = await open(t);
  const note = join(homedir(), "note");
  fs.writeFileSync(note, "mine");
  assert.equal((await box.run(["cat", note])).exitCode, 1);
  const notices = await box.allow({ read: [note], publish: ["0:3000"] });
  assert.match(notices.join(" "), /port 3000 is published at localhost:\d+/);
  assert.equal(await box.readFile(note, "utf8"), "mine");
});

test("the packages are guarded in the workspace", async (t) => {
  const box = await open(t, { workspace: "." });
  await box.writeFile("node_modules/beside", "");
  const platform = `node_modules/cordon-sandbox-linux-${process.arch}`;
  for (const path of ["node_modules/cordon-sandbox/lib/index.js", `${platform}/package.json`]) {
    fs.accessSync(path, fs.constants.W_OK);
    await assert.rejects(box.writeFile(path, ""), { code: "EACCES" });
  }
  const script = `mv node_modules moved || rm ${platform}/bin/cordon || ln -sf /bin/true ${command} ||
    touch node_modules/cordon-sandbox/new || exit 7`;
  assert.equal((await box.run(script)).exitCode, 7);
  await assert.rejects(node([command, "--backend", backend, "--", "sh", "-c", script]), { code: 7 });
});

test("the sandbox ends with its owner, and does not keep it alive", async () => {
  const script = `import { Sandbox } from "cordon-sandbox";
    const box = await Sandbox.open(${JSON.stringify({ backend, workspace: newWorkspace() })});`;
  await node(["--input-type=module", "-e", script]);
  const owner = spawn(process.execPath, [
    "--input-type=module",
    "-e",
    `${script} await box.start(["sleep", "600"]); console.log(box.name);`,
  ]);
  const name = String((await once(owner.stdout, "data"))[0]).trim();
  const isUp = async () => (await node([command, "status", "--json"])).stdout.includes(name);
  assert.ok(await isUp());
  owner.kill("SIGKILL");
  for (let tries = 0; await isUp(); tries++) {
    assert.ok(tries < 100);
    await setTimeout(50);
  }
});

test("the example", async (t) => {
  const env = { ...process.env, MODEL_URL: `http://${await serveModel(t)}`, MODEL_API_KEY: "k" };
  const args = [resolve("node/examples/agent.js"), "echo [$MODEL_API_KEY]; exit 3"];
  assert.match((await node(args, { cwd: newWorkspace(), env })).stdout, /^\[\]\n.*status 3\n$/s);
});
