import { constants } from "node:os";
import { StringDecoder } from "node:string_decoder";

import { type Call, toBuffer } from "./call.js";
import type { Chunk, Result } from "./results.js";

const highestSignal = 64;
const largestSize = 65535;

function isWithin(value: number, highest: number): boolean {
  return Number.isInteger(value) && value >= 0 && value <= highest;
}

/** A command in the background. `for await` streams its output. */
export class Process implements AsyncIterable<Chunk> {
  readonly #call: Call;
  readonly #hasTerminal: boolean;
  #hasInput: boolean;
  readonly #decoders = { stdout: new StringDecoder(), stderr: new StringDecoder() };

  /** @internal */
  constructor(call: Call, hasInput: boolean, hasTerminal: boolean) {
    this.#call = call;
    this.#hasInput = hasInput;
    this.#hasTerminal = hasTerminal;
  }

  get running(): boolean {
    return !this.#call.done;
  }

  /** Sends a signal to the command, unless that has ended. */
  signal(signal: NodeJS.Signals | number = "SIGTERM"): void {
    const number = typeof signal === "number" ? signal : constants.signals[signal];
    if (!isWithin(number, highestSignal)) {
      throw new RangeError(`${signal} is no signal`);
    }
    this.#call.send("signal", { signal: number });
  }

  /** Kills the command, and all that it started. */
  kill(): void {
    this.signal("SIGKILL");
  }

  /** Sets the size of the command's terminal. */
  resize(rows: number, columns: number): void {
    if (!this.#hasTerminal || !isWithin(rows, largestSize) || !isWithin(columns, largestSize)) {
      throw new RangeError(`resize needs a command with a pty, and a size from 0 to ${largestSize}`);
    }
    this.#call.send("resize", { rows, columns });
  }

  /** Writes to the command's input, and waits while the command lags far behind. */
  async write(data: string | Uint8Array): Promise<void> {
    if (!this.#hasInput) {
      throw new TypeError("the command's input is closed; start it with stdin: true");
    }
    await this.#call.write(toBuffer(data));
  }

  /** Ends the input after what has been written. On a terminal, it types Ctrl-D. */
  closeStdin(): void {
    if (this.#hasInput) {
      this.#hasInput = false;
      this.#call.endInput();
    }
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Chunk, void> {
    const call = this.#call;
    call.setStreaming(true);
    try {
      for (let done = false; !done; ) {
        await call.until(() => call.waitingOutput > 0);
        done = call.done;
        for (const stream of ["stdout", "stderr"] as const) {
          const data = call.output[stream].take();
          const text = done ? this.#decoders[stream].end(data) : this.#decoders[stream].write(data);
          call.pace();
          if (data.length > 0 || text !== "") {
            yield { stream, data, text };
          }
        }
      }
    } finally {
      call.setStreaming(false);
    }
  }

  /** Waits for the command's end. */
  async wait(): Promise<Result> {
    const report = await this.#call.finish();
    const stdoutBytes = this.#call.output.stdout.peek();
    const stderrBytes = this.#call.output.stderr.peek();
    return {
      exitCode: report.exit_code,
      outcome: report.outcome,
      signal: report.signal,
      stdout: stdoutBytes.toString(),
      stderr: stderrBytes.toString(),
      stdoutBytes,
      stderrBytes,
      truncated: this.#call.truncated,
      denials: report.denials,
      notices: report.notices,
      report,
    };
  }
}
