// The processes that the user may attach to.

import * as fs from "node:fs/promises";

export interface Process {
  pid: number;
  program: string;
  command: string[];
}

/** Highest id first. Linux hides `exe` for kernel threads and for processes that we may not profile. */
export async function listProcesses(): Promise<Process[]> {
  const pids = (await fs.readdir("/proc")).filter((name) => /^\d+$/.test(name)).map(Number);
  const read = await Promise.allSettled(
    pids.map(async (pid) => ({
      pid,
      program: await fs.readlink(`/proc/${pid}/exe`),
      command: (await fs.readFile(`/proc/${pid}/cmdline`, "utf8")).split("\0").slice(0, -1),
    })),
  );
  return read
    .flatMap((result) => (result.status === "fulfilled" ? [result.value] : []))
    .sort((a, b) => b.pid - a.pid);
}
