/// <reference lib="esnext.disposable" preserve="true" />
export type { PolicyOptions } from "./options.js";
export type { Process } from "./process.js";
export type { AllowOptions, CommandOptions, SandboxOptions, StartOptions, UndoOptions } from "./request.js";
export { CordonError } from "./results.js";
export type { Chunk, Denial, DirEntry, Report, Result, Undone } from "./results.js";
export { Sandbox } from "./sandbox.js";
