// Lists and builds Cargo's targets, optimised with full debug info and with Cargo.toml untouched.

import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import * as path from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import type { CargoRecipe, Target } from "./target";

interface Metadata {
  workspace_root: string;
  packages: { name: string; manifest_path: string; targets: CargoTarget[] }[];
}

interface CargoTarget {
  name: string;
  kind: string[];
  test: boolean;
  "required-features"?: string[];
}

const KINDS: Record<CargoRecipe["targetKind"], string> = {
  bin: "binary",
  example: "example",
  bench: "bench",
  test: "test",
  lib: "unit tests",
};

// A profile of our own builds into target/fieldheat, so the user's release build stays fresh.
const PROFILE = [
  'inherits="release"',
  "debug=2",
  "strip=false",
  'split-debuginfo="off"',
  'package."*".debug=2',
]
  .flatMap((setting) => ["--config", `profile.fieldheat.${setting}`])
  .concat("--profile", "fieldheat");

/** One broken manifest costs its own targets, and is passed to `skipped`. */
export async function cargoTargets(
  manifests: string[],
  skipped: (reason: string) => void,
): Promise<Target[]> {
  const seen = new Set<string>();
  const targets = new Map<string, Target>();
  for (const manifest of manifests.toSorted((a, b) => a.length - b.length)) {
    if (seen.has(manifest)) continue;
    try {
      const metadata = await readMetadata(manifest);
      for (const { manifest_path } of metadata.packages) seen.add(manifest_path);
      for (const target of targetsOf(metadata)) targets.set(target.id, target);
    } catch (error) {
      skipped(
        `Cannot list the targets of ${manifest}: ${error instanceof Error ? error.message : String(error)}`,
      );
    }
  }
  return [...targets.values()];
}

async function readMetadata(manifest: string): Promise<Metadata> {
  const args = ["metadata", "--no-deps", "--format-version", "1", "--manifest-path", manifest];
  const { stdout } = await promisify(execFile)("cargo", args, {
    cwd: path.dirname(manifest),
    maxBuffer: 2 ** 28,
  });
  return JSON.parse(stdout) as Metadata;
}

function targetsOf({ workspace_root, packages }: Metadata): Target[] {
  return (Object.keys(KINDS) as CargoRecipe["targetKind"][]).flatMap((targetKind) =>
    packages.flatMap(({ name: packageName, manifest_path: manifest, targets }) =>
      targets
        .filter(({ kind, test }) =>
          targetKind === "lib" ? test && kind.some(isLibrary) : kind.includes(targetKind),
        )
        .map(({ name, "required-features": features = [] }) => ({
          id: `cargo:${manifest}:${targetKind}:${name}`,
          name,
          origin: `Cargo ${KINDS[targetKind]} in ${packageName}`,
          recipe: { kind: "cargo", manifest, targetKind, name, features },
          // As Cargo would run it. Without --bench, a bench runs once as a test.
          args: targetKind === "bench" ? ["--bench"] : [],
          env: {},
          cwd: targetKind === "bin" || targetKind === "example" ? workspace_root : path.dirname(manifest),
        })),
    ),
  );
}

function isLibrary(kind: string): boolean {
  return kind.endsWith("lib");
}

/** Returns the program built. Cargo's own messages go to `print`. */
export async function cargoBuild(
  { manifest, targetKind, name, features }: CargoRecipe,
  print: (text: string) => void,
  signal: AbortSignal,
): Promise<string> {
  const selection = targetKind === "lib" ? ["test", "--no-run", "--lib"] : ["build", `--${targetKind}`, name];
  const args = [
    ...selection,
    "--manifest-path",
    manifest,
    "--message-format=json-render-diagnostics",
    ...PROFILE,
  ];
  if (features.length > 0) args.push("--features", features.join(","));
  const cargo = spawn("cargo", args, {
    cwd: path.dirname(manifest),
    signal,
    stdio: ["ignore", "pipe", "pipe"],
  });
  cargo.stderr.setEncoding("utf8").on("data", print);

  let program: string | undefined;
  createInterface(cargo.stdout).on("line", (line) => {
    // Procedural macros can print here too.
    if (!line.startsWith('{"reason":"compiler-artifact"')) return;
    const { executable, target } = JSON.parse(line) as { executable: string | null; target: CargoTarget };
    const wanted = targetKind === "lib" ? target.kind.some(isLibrary) : target.kind.includes(targetKind);
    if (executable !== null && wanted && target.name === name) program = executable;
  });
  const [code] = (await once(cargo, "close")) as [number | null];
  if (code !== 0 || program === undefined) throw new Error(`Cargo could not build ${name}.`);
  return program;
}
