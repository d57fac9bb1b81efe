// Finds cordon, and tells it which code to keep its commands from changing.
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { delimiter, dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

import { CordonError } from "./results.js";

const ownFolder = dirname(dirname(fileURLToPath(import.meta.url)));
const platformPackage = `cordon-sandbox-${process.platform}-${process.arch}`;

function platformFolder(): string | undefined {
  try {
    return dirname(createRequire(import.meta.url).resolve(`${platformPackage}/package.json`));
  } catch {
    return undefined;
  }
}

/** PATH is never searched, since it often leads into the workspace, where a command can plant a program. */
export function findBinary(chosen: string | undefined): string {
  if (chosen) {
    return resolve(chosen);
  }
  const folder = platformFolder();
  if (folder === undefined) {
    throw new CordonError("failed", `the package ${platformPackage}, which has cordon's binary, is not installed`);
  }
  return join(folder, "bin", process.platform === "win32" ? "cordon.exe" : "cordon");
}

/** Returns this process's variables, with both packages and the `cordon` command added to what cordon guards. */
export function environment(): NodeJS.ProcessEnv {
  const modules = dirname(ownFolder);
  const guarded = [ownFolder, platformFolder(), join(modules, ".bin", "cordon")].filter(
    (path): path is string => path !== undefined && existsSync(path),
  );
  if (guarded.some((path) => path.includes(delimiter))) {
    throw new CordonError("failed", `${ownFolder} cannot be guarded, since its path has a "${delimiter}"; move it`);
  }
  return { ...process.env, CORDON_GUARD: [...guarded, process.env.CORDON_GUARD].filter(Boolean).join(delimiter) };
}
