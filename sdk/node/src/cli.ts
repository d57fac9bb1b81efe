#!/usr/bin/env node
// The `cordon` command. Node cannot replace itself with a program, so it waits for cordon and passes signals on.
import { spawn } from "node:child_process";
import { constants } from "node:os";
import { isatty } from "node:tty";

import { environment, findBinary } from "./binary.js";

const setupFailed = 125;

function fail(error: unknown): void {
  console.error(`cordon: ${error instanceof Error ? error.message : String(error)}`);
  process.exitCode = setupFailed;
}

function launch(): void {
  const cordon = spawn(findBinary(undefined), process.argv.slice(2), { stdio: "inherit", env: environment() });
  const onTerminal = [0, 1, 2].some((fd) => isatty(fd));
  for (const signal of ["SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM"] as const) {
    // A terminal sends these two to cordon as well.
    const reachesBoth = onTerminal && (signal === "SIGINT" || signal === "SIGQUIT");
    process.on(signal, () => reachesBoth || cordon.kill(signal));
  }
  cordon.on("error", fail);
  cordon.on("exit", (status, signal) => {
    process.exitCode = signal === null ? (status ?? setupFailed) : 128 + constants.signals[signal];
  });
}

try {
  launch();
} catch (error) {
  fail(error);
}
