// Runs an agent's commands in one cordon sandbox. With Node 22.18 or later, try:
// node agent.mts 'make test' 'git status'
import { execFile, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtemp, open, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { json } from "node:stream/consumers";
import { promisify } from "node:util";

export interface Report {
  outcome: "exited" | "signalled" | "timeout" | "oom" | "setup-failed";
  exit_code: number;
  error?: string;
  notices: string[];
}

async function cordon(...args: string[]): Promise<void> {
  process.stderr.write((await promisify(execFile)("cordon", args)).stderr);
}

export class Sandbox {
  readonly name = `ts-${randomUUID().slice(0, 8)}`;

  static async up(...flags: string[]): Promise<Sandbox> {
    const sandbox = new Sandbox();
    // With --owner-pid the sandbox ends with this program, however that ends.
    await cordon("up", sandbox.name, "--owner-pid", String(process.pid), ...flags);
    return sandbox;
  }

  /** Returns a script's output and cordon's report. Any number may run at once. */
  async run(script: string, timeout = "10m"): Promise<{ output: string; report: Report }> {
    // A file, since a pipe would stay open for as long as a background server does.
    const path = join(await mkdtemp(join(tmpdir(), "agent-")), "output");
    const file = await open(path, "a");
    try {
      const flags = ["--quiet", "--timeout", timeout, "--report", "/dev/fd/3"];
      const child = spawn("cordon", ["in", this.name, ...flags, "--", "sh", "-c", script], {
        stdio: ["ignore", file.fd, file.fd, "pipe"],
      });
      const [report] = await Promise.all([json(child.stdio[3] as Readable) as Promise<Report>, once(child, "exit")]);
      if (report.outcome === "setup-failed") throw new Error(report.error); // cordon's failure, and not the script's
      return { output: await readFile(path, "utf8"), report };
    } finally {
      await file.close();
      await rm(join(path, ".."), { recursive: true });
    }
  }

  allow(...flags: string[]): Promise<void> {
    return cordon("allow", this.name, ...flags);
  }

  down(): Promise<void> {
    return cordon("down", this.name);
  }
}

if (import.meta.main) {
  const sandbox = await Sandbox.up();
  try {
    for (const script of process.argv.slice(2)) {
      const { output, report } = await sandbox.run(script);
      console.log([`${output}[${report.outcome}: ${report.exit_code}]`, ...report.notices].join("\n"));
    }
  } finally {
    await sandbox.down();
  }
}
