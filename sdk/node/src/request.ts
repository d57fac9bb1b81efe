// Turns options into the bodies of the control protocol's requests. Cordon checks the values.
import { homedir } from "node:os";
import { isAbsolute, sep } from "node:path";

import { keys, type PolicyOptions } from "./options.js";

/** The keys of a policy, and what else is fixed when a sandbox opens. */
export interface SandboxOptions extends PolicyOptions {
  /** Where commands and relative paths start. The default is `workspace`, or else the current folder. */
  cwd?: string | undefined;
  /** What `cordon in` knows the sandbox by. */
  name?: string | undefined;
  /** List all that the sandbox refuses, and not only what the proxy does. */
  denials?: boolean | undefined;
  /** Take back every grant but those to read. */
  readOnly?: boolean | undefined;
  /** Leave the user's own policy file unread. */
  noUserPolicy?: boolean | undefined;
  /** End the sandbox once no command has run for so long. */
  idleTimeout?: number | string | undefined;
  /** The path of cordon. The default is $CORDON_BIN, or else the one that came with this package. */
  binary?: string | undefined;
}

/** What may differ from one command to the next. */
export interface CommandOptions {
  cwd?: string | undefined;
  /** Variables to add, whatever they look like. */
  env?: Readonly<Record<string, string>> | undefined;
  /** All of the standard input. */
  input?: string | Uint8Array | undefined;
  /** When the command gets SIGTERM, in milliseconds or as text such as "30s". SIGKILL follows two seconds later. */
  timeout?: number | string | undefined;
  /** Run on a terminal of 24 rows and 80 columns, or of this size. All output is then `stdout`. */
  pty?: boolean | { rows: number; columns: number } | undefined;
  /** How many bytes to keep of the end of each output. */
  maxOutput?: number | undefined;
  /** Kills the command, with all that it started. */
  signal?: AbortSignal | undefined;
}

export interface StartOptions extends CommandOptions {
  /** Keep the input open for `write`, as `pty` does. */
  stdin?: boolean | undefined;
}

export type AllowOptions = Pick<PolicyOptions, "allowHosts" | "publish" | "forward" | "read" | "write">;

/** The arguments and flags of `cordon undo`. */
export interface UndoOptions {
  paths?: readonly string[] | undefined;
  to?: string | undefined;
  dryRun?: boolean | undefined;
  force?: boolean | undefined;
}

export type Body = Record<string, unknown>;

function time(value: unknown): unknown {
  return typeof value === "number" ? `${value.toFixed(6)}ms` : value;
}

/** A misspelt rule must not be taken for an enforced one, whether or not the caller has types. */
function refuseOthers(others: object): void {
  for (const name of Object.keys(others)) {
    throw new TypeError(`unknown option "${name}"`);
  }
}

function policy(options: PolicyOptions): Body {
  const top: Body = {};
  for (const [name, given] of Object.entries(options) as [string, unknown][]) {
    const known = keys.get(name);
    if (known === undefined) {
      throw new TypeError(`unknown option "${name}"`);
    }
    const [table, key, form] = known;
    let value = form === "time" ? time(given) : given;
    if (form === "publications" && Array.isArray(value)) {
      value = value.map(String);
    }
    if (value !== undefined) {
      (table === "" ? top : ((top[table] ??= {}) as Body))[key] = value;
    }
  }
  return top;
}

/** Unlike path.resolve, it keeps each "..", which means something else after a link. */
function absolute(path: string): string {
  const expanded = path.replace(/^~(?=\/|$)/, () => homedir());
  return isAbsolute(expanded) ? expanded : process.cwd() + sep + expanded;
}

export function opening(options: Omit<SandboxOptions, "binary">): Body {
  const { cwd, name, denials, readOnly, noUserPolicy, idleTimeout, ...rules } = options;
  rules.workspace &&= absolute(rules.workspace);
  return {
    dir: cwd ?? rules.workspace,
    name,
    denials,
    read_only: readOnly,
    no_user_policy: noUserPolicy,
    idle_timeout: time(idleTimeout),
    policy: policy(rules),
  };
}

export function running(
  command: string | readonly string[],
  options: Pick<CommandOptions, "cwd" | "env" | "timeout" | "pty">,
): Body {
  const { cwd, env, timeout, pty, ...others } = options;
  refuseOthers(others);
  return {
    args: typeof command === "string" ? ["sh", "-c", command] : command,
    dir: cwd,
    set_env: env,
    policy: timeout === undefined ? undefined : policy({ timeout }),
    terminal: pty ? { streams: [true, true, true], ...(pty === true ? { rows: 24, columns: 80 } : pty) } : undefined,
  };
}

export function allowing(options: AllowOptions): Body {
  const { allowHosts, publish, forward, read, write, ...others } = options;
  refuseOthers(others);
  const tables = policy({ allowHosts, publish, forward, read, write });
  return { ...(tables.net as Body | undefined), ...(tables.files as Body | undefined) };
}

export function undoing(options: UndoOptions): Body {
  const { paths, to, dryRun, force, ...others } = options;
  refuseOthers(others);
  if (to === "" || typeof options !== "object") {
    throw new TypeError("undo takes an object, whose `to` is a run's id or is left out");
  }
  return { paths, to, dry_run: dryRun, force };
}
