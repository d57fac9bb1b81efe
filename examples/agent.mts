// Runs an agent's commands in one cordon sandbox. With Node 22.18 or later, try:
// node agent.mts 'make test' 'git status'
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";

export interface Report {
  outcome: "exited" | "signalled" | "timeout" | "oom" | "setup-failed";
  exit_code: number;
  error?: string;
  code?: string;
  notices: string[];
}

export interface Result {
  output: Buffer;
  report: Report;
}

interface Pending {
  pieces: Buffer[];
  resolve(result: Result): void;
  reject(error: Error): void;
}

/** Speaks cordon's control protocol. Any number of commands may run at once. The sandbox ends with this program. */
export class Sandbox {
  readonly #cordon = spawn("cordon", ["control"], { stdio: ["pipe", "pipe", "inherit"] });
  readonly #pending = new Map<number, Pending>();
  #lastId = 0;

  static async open(policy: object = {}): Promise<Sandbox> {
    const sandbox = new Sandbox();
    createInterface({ input: sandbox.#cordon.stdout })
      .on("line", (line) => sandbox.#receive(line))
      .on("close", () => sandbox.#pending.forEach((request) => request.reject(new Error("the sandbox has ended"))));
    await sandbox.#request("open", { policy });
    return sandbox;
  }

  run(script: string, timeout = "10m"): Promise<Result> {
    return this.#request("run", { args: ["sh", "-c", script], policy: { limits: { timeout } } });
  }

  async allow(...hosts: string[]): Promise<void> {
    await this.#request("allow", { allow_hosts: hosts });
  }

  async close(): Promise<void> {
    this.#cordon.stdin.end(); // The end of its input ends the sandbox.
    if (this.#cordon.exitCode === null && this.#cordon.signalCode === null) await once(this.#cordon, "exit");
  }

  #request(kind: string, body: object): Promise<Result> {
    const id = ++this.#lastId;
    this.#cordon.stdin.write(JSON.stringify({ kind, id, body }) + "\n");
    const answer = new Promise<Result>((resolve, reject) => this.#pending.set(id, { pieces: [], resolve, reject }));
    return answer.finally(() => this.#pending.delete(id));
  }

  #receive(line: string): void {
    const { kind, id, body } = JSON.parse(line);
    const request = this.#pending.get(id);
    if (kind === "stdout" || kind === "stderr") {
      request?.pieces.push(Buffer.from(body.data, "base64"));
    } else if (kind === "error" || body?.outcome === "setup-failed") {
      request?.reject(new Error(`${body.code}: ${body.error}`)); // Cordon failed, and not the command.
    } else if (kind === "done") {
      request?.resolve({ output: Buffer.concat(request.pieces), report: body });
    }
  }
}

if (import.meta.main) {
  const sandbox = await Sandbox.open();
  try {
    for (const script of process.argv.slice(2)) {
      const { output, report } = await sandbox.run(script);
      console.log([`${output}[${report.outcome}: ${report.exit_code}]`, ...report.notices].join("\n"));
    }
  } finally {
    await sandbox.close();
  }
}
