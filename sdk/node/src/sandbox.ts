import { constants } from "node:os";
import { getSystemErrorMap } from "node:util";

import { findBinary } from "./binary.js";
import { type Call, toBuffer } from "./call.js";
import { Connection } from "./connection.js";
import { Process } from "./process.js";
import * as request from "./request.js";
import { CordonError, type DirEntry, type Report, type Result, type Undone } from "./results.js";

const maxFileSize = 256 << 20;

/** Returns an error like those of node:fs. */
function fileError(errno: number, syscall: string, path: string): NodeJS.ErrnoException {
  const [code, text] = getSystemErrorMap().get(-errno) ?? ["UNKNOWN", `error ${errno}`];
  return Object.assign(new Error(`${code}: ${text}, ${syscall} '${path}'`), { errno: -errno, code, syscall, path });
}

function errnoIn(stderr: Buffer): number | undefined {
  try {
    return (JSON.parse(stderr.toString()) as { errno?: number }).errno;
  } catch {
    return undefined;
  }
}

/** A sandbox for any number of commands at once. It ends with `close`, or with this process. */
export class Sandbox implements AsyncDisposable {
  /** What `cordon in` and `cordon status` know it by. */
  readonly name: string;
  readonly workspace: string;
  readonly backend: string;
  /** What cordon said outside of any command: at the opening, in file calls, and at the close. */
  readonly notices: string[];
  /** What this host cannot enforce. */
  readonly unenforced: readonly string[];
  readonly #connection: Connection;
  #closed: Promise<void> | undefined;

  private constructor(connection: Connection, opened: request.Body, report: Report) {
    this.#connection = connection;
    this.name = opened.name as string;
    this.workspace = opened.workspace as string;
    this.backend = opened.backend as string;
    this.notices = report.notices;
    this.unenforced = report.unenforced;
  }

  static async open(options: request.SandboxOptions = {}): Promise<Sandbox> {
    const { binary, ...others } = options;
    const body = request.opening(others);
    const connection = new Connection(findBinary(binary ?? process.env.CORDON_BIN));
    try {
      const call = connection.request("open", body);
      const report = await call.finish();
      return new Sandbox(connection, call.answer, report);
    } catch (error) {
      await connection.close();
      throw error;
    }
  }

  /** Runs a list of arguments, or a string in `sh`, to its end. An abort rejects with its reason. */
  async run(command: string | readonly string[], options: request.CommandOptions = {}): Promise<Result> {
    const [started] = this.#launch(command, options, false);
    try {
      return await started.wait();
    } finally {
      options.signal?.throwIfAborted();
    }
  }

  /** Resolves once the command runs. With `stdin` or `pty`, its input stays open for `write`. */
  async start(command: string | readonly string[], options: request.StartOptions = {}): Promise<Process> {
    const { stdin, ...others } = options;
    const [started, call] = this.#launch(command, others, Boolean(stdin) || Boolean(options.pty));
    await call.until(() => call.started);
    if (!call.started) {
      await call.finish();
    }
    return started;
  }

  #launch(command: string | readonly string[], options: request.CommandOptions, keepsInput: boolean): [Process, Call] {
    const { input, maxOutput, signal, ...others } = options;
    signal?.throwIfAborted();
    if (maxOutput !== undefined && !(maxOutput >= 0)) {
      throw new RangeError("maxOutput is a number of bytes");
    }
    const data = input === undefined ? undefined : toBuffer(input);
    const hasTerminal = Boolean(options.pty);
    const stdin = keepsInput || hasTerminal || data !== undefined;
    const call = this.#connection.request("run", { ...request.running(command, others), stdin }, maxOutput);
    if (data) {
      void call.write(data);
    }
    if (stdin && !keepsInput) {
      call.endInput();
    }
    const started = new Process(call, keepsInput, hasTerminal);
    if (signal) {
      const kill = () => started.kill();
      signal.addEventListener("abort", kill);
      void call.ended().then(() => signal.removeEventListener("abort", kill));
    }
    return [started, call];
  }

  /** Reads a regular file from inside the sandbox. Its errors are those of node:fs, and a refusal is EACCES. */
  readFile(path: string): Promise<Buffer>;
  readFile(path: string, encoding: BufferEncoding): Promise<string>;
  async readFile(path: string, encoding?: BufferEncoding): Promise<Buffer | string> {
    const content = await this.#fileCall("read", path);
    return encoding ? content.toString(encoding) : content;
  }

  /** Writes a regular file from inside the sandbox, and makes the folders that lead to it. */
  async writeFile(path: string, data: string | Uint8Array): Promise<void> {
    await this.#fileCall("write", path, toBuffer(data));
  }

  /** Lists a folder from inside the sandbox, sorted by name. */
  async listDir(path = "."): Promise<DirEntry[]> {
    return JSON.parse((await this.#fileCall("list", path)).toString()) as DirEntry[];
  }

  async #fileCall(file: string, path: string, data?: Buffer): Promise<Buffer> {
    if (data && data.length > maxFileSize) {
      throw fileError(constants.errno.EFBIG, file, path);
    }
    const call = this.#connection.request("run", { file, args: [path], stdin: data !== undefined }, maxFileSize);
    if (data) {
      void call.write(data);
      call.endInput();
    }
    const report = await call.finish();
    // Cordon says each of these once, and a file call has no result to carry them.
    this.notices.push(...report.notices.filter((notice) => !this.notices.includes(notice)));
    if (report.exit_code === 0 && !call.truncated) {
      return call.output.stdout.peek();
    }
    const errno = call.truncated ? constants.errno.EFBIG : errnoIn(call.output.stderr.peek());
    if (errno === undefined) {
      const ending = `${report.outcome}, status ${report.exit_code}`;
      throw new CordonError("failed", `the file call on '${path}' was cut short: ${ending}`);
    }
    throw fileError(errno, file, path);
  }

  /** Adds hosts, ports and paths: all of them, or none. The notices name the port that "0:PORT" was given. */
  async allow(more: request.AllowOptions): Promise<string[]> {
    const { notices } = await this.#connection.request("allow", request.allowing(more)).finish();
    return notices;
  }

  /** Takes back the workspace's newest run that changed something, as `cordon undo` does. */
  async undo(options: request.UndoOptions = {}): Promise<Undone> {
    const call = this.#connection.request("undo", request.undoing(options));
    const { notices } = await call.finish();
    const answer = call.answer as Pick<Undone, "id" | "runs" | "paths"> & { not_restored: string[] };
    return { id: answer.id, runs: answer.runs, paths: answer.paths, notRestored: answer.not_restored, notices };
  }

  /** Ends the sandbox, and resolves once none of its processes is left. */
  close(): Promise<void> {
    return (this.#closed ??= this.#down());
  }

  async #down(): Promise<void> {
    const call = this.#connection.request("down");
    // A sandbox that had ended already has nothing to say.
    const report = await call.finish().catch(() => undefined);
    this.notices.push(...(report?.notices ?? []));
    await this.#connection.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}
