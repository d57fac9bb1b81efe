/** Cordon itself refused or failed. `code` is one of the error codes in its reference. */
export class CordonError extends Error {
  override name = "CordonError";

  constructor(
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

/** An act that the sandbox refused. `allow` has the narrowest flags that would allow it. */
export interface Denial {
  op: "read" | "write" | "connect" | "syscall";
  target: string;
  count: number;
  allow: string[];
  caution?: string;
}

/** Cordon's report, as `--report` writes it. */
export interface Report {
  outcome: "exited" | "signalled" | "timeout" | "oom";
  exit_code: number;
  signal?: number;
  denials: Denial[];
  notices: string[];
  unenforced: string[];
  [field: string]: unknown;
}

/** How a command ended, with the output that was not streamed. */
export interface Result {
  exitCode: number;
  outcome: Report["outcome"];
  signal: number | undefined;
  /** The output as text, with U+FFFD for what is not UTF-8. */
  stdout: string;
  stderr: string;
  stdoutBytes: Buffer;
  stderrBytes: Buffer;
  /** The start of an output was dropped, since it was longer than `maxOutput`. */
  truncated: boolean;
  denials: Denial[];
  notices: string[];
  report: Report;
}

export type Stream = "stdout" | "stderr";

/** A piece of output. A character that spans two pieces is in the `text` of the second. */
export interface Chunk {
  stream: Stream;
  data: Buffer;
  text: string;
}

/** A name in a folder. A link is not followed, and only a file has a size. */
export interface DirEntry {
  name: string;
  type: "file" | "dir" | "link" | "other";
  size: number;
}

/** What an undo did. Its `id`, passed as `to`, takes it back. */
export interface Undone {
  id: string;
  runs: string[];
  paths: string[];
  notRestored: string[];
  notices: string[];
}
