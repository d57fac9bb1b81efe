// Generated from policy/policy.schema.json by `make docs`. Do not edit.

/** The keys of a policy. A time is a number of milliseconds, or text such as "1h30m". */
export interface PolicyOptions {
  /** Add what this coding agent needs: its API's hosts, the use of its key, and a folder with your settings. */
  agent?: string | undefined;
  /** Device files, or folders of them, that the command may open. */
  allowDevices?: readonly string[] | undefined;
  /** Sign and decrypt through gpg-agent, without seeing a key. */
  allowGpgAgent?: boolean | undefined;
  /** Hosts that can be reached through cordon's proxy: example.com, *.example.com, an address or a range, with :PORT unless 80 and 443 are meant; or a group such as @npm. */
  allowHosts?: readonly string[] | undefined;
  /** Let the command debug its own processes. */
  allowPtrace?: boolean | undefined;
  /** Repositories that git may fetch, and the only branches on their hosts that it may push to, each as "HOST[:PORT]/REPOSITORY:BRANCHES". */
  allowPush?: readonly string[] | undefined;
  /** The only requests that their hosts take, each as "METHOD HOST[:PORT]/PATH". In PATH, * is a segment and ** many. */
  allowRequests?: readonly string[] | undefined;
  /** Unix sockets of the host that the command may connect to. */
  allowSockets?: readonly string[] | undefined;
  /** Sign and log in through the SSH agent, without seeing a key. */
  allowSshAgent?: boolean | undefined;
  /** Let the command make user namespaces, as a browser's own sandbox does. */
  allowUserns?: boolean | undefined;
  /** The mechanism that confines. The default, auto, is the strongest that works on the host. */
  backend?: "auto" | "container" | "landlock" | "seatbelt" | "mxc" | undefined;
  /** Turn a rule that the host cannot enforce into a notice. Writes, the network and host services stay confined. */
  bestEffort?: boolean | undefined;
  /** Folders whose writes are kept for this workspace's later runs, while the host's copy never changes. */
  cache?: readonly string[] | undefined;
  /** Writable paths whose writes are dropped. Each must exist. */
  cow?: readonly string[] | undefined;
  /** Like cow, for paths that may be missing. */
  cowIfExists?: readonly string[] | undefined;
  /** How many processors' time the tree may use, such as 0.5 or 4. */
  cpus?: number | undefined;
  /** List all that the sandbox refuses, with the flags that would allow it. */
  denials?: boolean | undefined;
  /** Unreadable paths and globs. Globs match at launch. */
  deny?: readonly string[] | undefined;
  /** Hosts that cannot be reached even if allowed; without :PORT, on any port. */
  denyHosts?: readonly string[] | undefined;
  /** Requests that are refused even if allowed, written likewise; without :PORT, on any port. */
  denyRequests?: readonly string[] | undefined;
  /** Drop what this run writes to caches. */
  discardCache?: boolean | undefined;
  /** Variables and their values. A number or boolean is passed as written. */
  env?: Readonly<Record<string, string>> | undefined;
  /** Ports of the host's loopback to show inside. */
  forward?: readonly number[] | undefined;
  /** Memory, including what the private folders hold, such as 2GiB. */
  memory?: string | undefined;
  /** none, the default, is a loopback of the sandbox's own; ask also asks a person about each new host; host is the host's network. */
  net?: "none" | "host" | "ask" | undefined;
  /** Variables to keep although they would be scrubbed. */
  passEnv?: readonly string[] | undefined;
  /** How many processes and threads there may be. */
  pids?: number | undefined;
  /** The sandbox to start from. The default is workspace. */
  preset?: "workspace" | "read-only" | "strict" | "plain" | undefined;
  /** Ports of the sandbox to show on the host's loopback: PORT or "HOSTPORT:PORT". A HOSTPORT of 0 picks a free one. */
  publish?: readonly (number | string)[] | undefined;
  /** Keep all notices but warnings off stderr. */
  quiet?: boolean | undefined;
  /** Read-only paths and globs. Globs match at launch. */
  read?: readonly string[] | undefined;
  /** Hold back all that is written to the workspace and to files.write, for `cordon changes`. */
  review?: boolean | undefined;
  /** A shell command that prints each secret, by name, for a caller without that variable. It runs on the host. */
  secretCommands?: Readonly<Record<string, string>> | undefined;
  /** The file that holds each secret, by name, for a caller without that variable. */
  secretFiles?: Readonly<Record<string, string>> | undefined;
  /** Keys that the command can use and cannot see, each as "NAME@HOST[:PORT]". */
  secrets?: readonly string[] | undefined;
  /** When the tree gets SIGTERM, such as 30s or 1h30m. SIGKILL follows two seconds later. */
  timeout?: number | string | undefined;
  /** The size of all private folders together, such as /tmp. The default is a quarter of the host's memory. */
  tmpSize?: string | undefined;
  /** Keep no restore point. */
  undoDisable?: boolean | undefined;
  /** How long a run can be undone, such as 72h. The default is 14d. */
  undoMaxAge?: number | string | undefined;
  /** How much is kept for one workspace. One file may take a quarter. The default is 4GiB. */
  undoMaxSize?: string | undefined;
  /** Folders in which no default guard applies, such as a build folder that holds repositories. */
  unguard?: readonly string[] | undefined;
  /** The writable folder. The default is the top of the git checkout, or else the current folder. */
  workspace?: string | undefined;
  /** More writable files and folders. Each must exist. */
  write?: readonly string[] | undefined;
  /** Writable paths that may be missing. */
  writeIfExists?: readonly string[] | undefined;
}

/** Each option's table, key and form in the schema. */
export const keys = new Map<string, readonly [string, string, string]>([
  ["agent", ["", "agent", "string"]],
  ["allowDevices", ["allow", "devices", "paths"]],
  ["allowGpgAgent", ["allow", "gpg_agent", "boolean"]],
  ["allowHosts", ["net", "allow_hosts", "hosts"]],
  ["allowPtrace", ["allow", "ptrace", "boolean"]],
  ["allowPush", ["net", "allow_push", "rules"]],
  ["allowRequests", ["net", "allow_requests", "rules"]],
  ["allowSockets", ["allow", "sockets", "paths"]],
  ["allowSshAgent", ["allow", "ssh_agent", "boolean"]],
  ["allowUserns", ["allow", "userns", "boolean"]],
  ["backend", ["", "backend", "string"]],
  ["bestEffort", ["", "best_effort", "boolean"]],
  ["cache", ["files", "cache", "paths"]],
  ["cow", ["files", "cow", "paths"]],
  ["cowIfExists", ["files", "cow_if_exists", "paths"]],
  ["cpus", ["limits", "cpus", "cpus"]],
  ["denials", ["", "denials", "boolean"]],
  ["deny", ["files", "deny", "paths"]],
  ["denyHosts", ["net", "deny_hosts", "hosts"]],
  ["denyRequests", ["net", "deny_requests", "rules"]],
  ["discardCache", ["files", "discard_cache", "boolean"]],
  ["env", ["env", "set", "object"]],
  ["forward", ["net", "forward", "ports"]],
  ["memory", ["limits", "memory", "size"]],
  ["net", ["net", "mode", "string"]],
  ["passEnv", ["env", "pass", "names"]],
  ["pids", ["limits", "pids", "count"]],
  ["preset", ["", "preset", "string"]],
  ["publish", ["net", "publish", "publications"]],
  ["quiet", ["", "quiet", "boolean"]],
  ["read", ["files", "read", "paths"]],
  ["review", ["files", "review", "boolean"]],
  ["secretCommands", ["net", "secret_commands", "object"]],
  ["secretFiles", ["net", "secret_files", "object"]],
  ["secrets", ["net", "secrets", "rules"]],
  ["timeout", ["limits", "timeout", "time"]],
  ["tmpSize", ["limits", "tmp_size", "size"]],
  ["undoDisable", ["undo", "disable", "boolean"]],
  ["undoMaxAge", ["undo", "max_age", "time"]],
  ["undoMaxSize", ["undo", "max_size", "size"]],
  ["unguard", ["files", "unguard", "paths"]],
  ["workspace", ["files", "workspace", "path"]],
  ["write", ["files", "write", "paths"]],
  ["writeIfExists", ["files", "write_if_exists", "paths"]],
]);
