// Where the tests find the programs that they need.

import { existsSync } from "node:fs";
import path from "node:path";

export const REPOSITORY = path.resolve(import.meta.dirname, "../../..");

export const FIELDHEAT = path.resolve(
  process.env.FIELDHEAT ?? path.join(REPOSITORY, "target/debug/fieldheat"),
);

const FOLDERS = [...process.env.PATH.split(path.delimiter), path.join(REPOSITORY, ".tools/editors/bin")];
const OTHER_NAMES = { chromium: ["chromium-browser", "google-chrome"], clangd: ["clangd-19"] };

export function findTool(tool) {
  const names = [tool, ...(OTHER_NAMES[tool] ?? [])];
  return names.flatMap((name) => FOLDERS.map((folder) => path.join(folder, name))).find(existsSync);
}

/** Options that skip a test, with a notice, when a tool is missing. Under CI that is an error. */
export function needs(...tools) {
  const missing = tools.filter((tool) => !findTool(tool)).join(", ");
  if (missing && process.env.CI === "true") throw new Error(`CI must have ${missing}`);
  return { skip: missing ? `skipped: needs ${missing}` : false };
}
