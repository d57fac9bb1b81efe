import { type ChildProcessByStdio, spawn } from "node:child_process";
import { Socket } from "node:net";
import type { Readable, Writable } from "node:stream";

import { environment } from "./binary.js";
import { Call } from "./call.js";
import type { Body } from "./request.js";
import { CordonError } from "./results.js";

const maxLine = 64 << 20;
const defaultMaxOutput = 16 << 20;

/** JSON has null in place of NaN and Infinity, which cordon would read as no limit. */
function encode(kind: string, id: number, body: Body | undefined): string {
  const line = JSON.stringify({ kind, id, body }, (key, value: unknown) => {
    if (typeof value === "number" && !Number.isFinite(value)) {
      throw new RangeError(`${key} is ${value}`);
    }
    return value;
  });
  if (Buffer.byteLength(line) >= maxLine) {
    throw new CordonError("bad_request", `a message is over the limit of ${maxLine} bytes`);
  }
  return line + "\n";
}

/** A `cordon control` process. Its sandbox ends when its input does. */
export class Connection {
  readonly #process: ChildProcessByStdio<Writable, Readable, null>;
  readonly #calls = new Map<number, Call>();
  readonly #exited: Promise<void>;
  #lastId = 0;
  #partialLine = "";
  #closing = false;
  /** What every request gets once cordon has exited. */
  #ending: Body | undefined;

  constructor(binary: string) {
    // In a session of its own, it leaves a Ctrl-C for this program to handle.
    const stdio = ["pipe", "pipe", "inherit"] as const;
    this.#process = spawn(binary, ["control"], { stdio: [...stdio], env: environment(), detached: true });
    // If cordon is gone, its exit says so.
    this.#process.stdin.on("error", () => undefined);
    this.#process.stdout.setEncoding("utf8").on("data", (text: string) => this.#read(text));
    this.#exited = new Promise((resolve) => {
      this.#process.on("error", (error) => this.#end("failed", `start cordon: ${error.message}`));
      this.#process.on("close", (status, signal) => {
        const code = signal === null ? "sandbox_ended" : "sandbox_killed";
        this.#end(code, `the sandbox has ended: cordon exited with ${String(signal ?? status)}`);
        resolve();
      });
    });
  }

  request(kind: string, body?: Body, maxOutput = defaultMaxOutput): Call {
    const id = ++this.#lastId;
    const line = encode(kind, id, body);
    const call = new Call((later, laterBody) => this.#process.stdin.write(encode(later, id, laterBody)), maxOutput);
    if (this.#ending) {
      call.receive("done", this.#ending);
      return call;
    }
    this.#calls.set(id, call);
    this.#holdEventLoop();
    this.#process.stdin.write(line);
    return call;
  }

  /** Ends cordon's input, and waits for its exit. */
  close(): Promise<void> {
    this.#closing = true;
    this.#holdEventLoop();
    this.#process.stdin.end();
    return this.#exited;
  }

  /** An idle sandbox does not keep the program from ending. */
  #holdEventLoop(): void {
    const method = this.#closing || this.#calls.size > 0 ? "ref" : "unref";
    this.#process[method]();
    if (this.#process.stdout instanceof Socket) {
      this.#process.stdout[method]();
    }
  }

  #read(text: string): void {
    const lines = text.split("\n");
    lines[0] = this.#partialLine + (lines[0] ?? "");
    this.#partialLine = lines.pop() ?? "";
    for (const line of lines) {
      this.#dispatch(line);
    }
  }

  #dispatch(line: string): void {
    let message: { kind: string; id: number; body?: Body };
    try {
      message = JSON.parse(line) as typeof message;
    } catch {
      this.#end("failed", `${this.#process.spawnfile} does not speak cordon's control protocol`);
      this.#process.kill();
      return;
    }
    const call = this.#calls.get(message.id);
    call?.receive(message.kind, message.body ?? {});
    if (call?.done) {
      this.#calls.delete(message.id);
      this.#holdEventLoop();
    }
  }

  #end(code: string, error: string): void {
    this.#ending ??= { code: "sandbox_ended", error };
    for (const call of this.#calls.values()) {
      call.receive("done", { code, error });
    }
    this.#calls.clear();
  }
}
