import type { Body } from "./request.js";
import { CordonError, type Report } from "./results.js";
import { Tail } from "./tail.js";

// Input goes in pieces of this size, of which so many may be on their way.
const inputPiece = 48 << 10;
const inputWindow = 8;
// Output is paused while a reader of the stream lags by so much.
const pauseAbove = 1 << 20;

/** One request, and what has come of it. */
export class Call {
  readonly output = { stdout: new Tail(), stderr: new Tail() };
  truncated = false;
  started = false;
  answer: Body = {};
  #report: Body | undefined;
  #waiters: (() => void)[] = [];
  readonly #input: Buffer[] = [];
  #untaken = 0;
  #streaming = false;
  #paused = false;

  constructor(
    private readonly transmit: (kind: string, body?: Body) => void,
    private readonly maxOutput: number,
  ) {}

  get done(): boolean {
    return this.#report !== undefined;
  }

  get waitingOutput(): number {
    return this.output.stdout.size + this.output.stderr.size;
  }

  /** Resolves once `ready` holds, or the call is done. */
  async until(ready: () => boolean): Promise<void> {
    while (!this.done && !ready()) {
      await new Promise<void>((wake) => this.#waiters.push(wake));
    }
  }

  ended(): Promise<void> {
    return this.until(() => false);
  }

  /** Returns the report, unless cordon failed. */
  async finish(): Promise<Report> {
    await this.ended();
    const { code, error } = this.#report as { code?: string; error: string };
    if (code) {
      throw new CordonError(code, error);
    }
    return this.#report as Report;
  }

  send(kind: string, body?: Body): void {
    if (!this.done) {
      this.transmit(kind, body);
    }
  }

  /** Resolves once all but the last few pieces have been taken. */
  write(data: Buffer): Promise<void> {
    for (let start = 0; start < data.length; start += inputPiece) {
      this.#input.push(data.subarray(start, start + inputPiece));
    }
    this.#sendInput();
    return this.until(() => this.#input.length === 0);
  }

  endInput(): void {
    this.#input.push(Buffer.alloc(0));
    this.#sendInput();
  }

  #sendInput(): void {
    for (const piece of this.#input.splice(0, this.done ? Infinity : inputWindow - this.#untaken)) {
      this.#untaken++;
      this.send("stdin", { data: piece.toString("base64") });
    }
  }

  /** While output is streamed, none is dropped, and the command waits for its reader. */
  setStreaming(streaming: boolean): void {
    this.#streaming = streaming;
    this.pace();
  }

  /** Pauses or resumes the output, by how much of it waits. */
  pace(): void {
    const lags = this.#streaming && this.waitingOutput > pauseAbove;
    if (lags !== this.#paused) {
      this.#paused = lags;
      this.send(lags ? "pause" : "resume");
    }
  }

  receive(kind: string, body: Body): void {
    if (kind === "stdout" || kind === "stderr") {
      const limit = this.#streaming ? Infinity : this.maxOutput;
      this.truncated = this.output[kind].add(Buffer.from(body.data as string, "base64"), limit) || this.truncated;
      this.pace();
    } else if (kind === "started") {
      this.started = true;
    } else if (kind === "stdin_taken") {
      this.#untaken--;
      this.#sendInput();
    } else if (kind === "opened" || kind === "undone") {
      this.answer = body;
    } else if (kind === "done" || (kind === "error" && !this.started)) {
      this.#report = body;
      this.#input.length = 0;
    }
    for (const wake of this.#waiters.splice(0)) {
      wake();
    }
  }
}

/** Copies input, so that the caller may reuse its own. */
export function toBuffer(data: string | Uint8Array): Buffer {
  return typeof data === "string" ? Buffer.from(data, "utf8") : Buffer.copyBytesFrom(data);
}
