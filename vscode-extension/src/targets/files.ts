// Finds executables and Cargo manifests under a folder. Build folders count, though git ignores them.

import * as fs from "node:fs/promises";
import * as path from "node:path";

const SKIPPED = new Set(["node_modules", "CMakeFiles"]);
/** The walk goes level by level, so what a huge tree loses is its deepest folders. */
const FOLDER_LIMIT = 5000;
const NOT_A_PROGRAM = /\.(so(\.\d+)*|o|a|ko|debug|dwo|dwp|c|cc|cpp|h|hpp|rs|py|sh|md|txt|json)$/;

export interface Found {
  /** Newest first. */
  executables: string[];
  manifests: string[];
}

export async function findInFolder(root: string): Promise<Found> {
  const executables: { file: string; modified: number }[] = [];
  const manifests: string[] = [];
  const folders = [root];
  for (const folder of folders) {
    const entries = await fs.readdir(folder, { withFileTypes: true }).catch(() => []);
    // Cargo tags its target folder, whose programs are offered as Cargo targets.
    if (folder !== root && entries.some(({ name }) => name === "CACHEDIR.TAG")) continue;
    await Promise.all(
      entries.map(async (entry) => {
        const file = path.join(folder, entry.name);
        if (entry.name.startsWith(".") || SKIPPED.has(entry.name)) return;
        if (entry.isDirectory()) {
          if (folders.length < FOLDER_LIMIT) folders.push(file);
        } else if (entry.name === "Cargo.toml") {
          manifests.push(file);
        } else if (!NOT_A_PROGRAM.test(entry.name)) {
          const modified = await builtAt(file).catch(() => undefined);
          if (modified !== undefined) executables.push({ file, modified });
        }
      }),
    );
  }
  return {
    executables: executables.sort((a, b) => b.modified - a.modified).map(({ file }) => file),
    manifests,
  };
}

/** When the file was last written, if it is an ELF program. */
async function builtAt(file: string): Promise<number | undefined> {
  const stats = await fs.stat(file);
  if (!stats.isFile() || (stats.mode & 0o111) === 0) return undefined;
  const handle = await fs.open(file);
  const { buffer } = await handle.read(Buffer.alloc(4), 0, 4, 0).finally(() => handle.close());
  return buffer.toString("latin1") === "\x7fELF" ? stats.mtimeMs : undefined;
}
