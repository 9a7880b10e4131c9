// Asks which program or process to profile.

import * as path from "node:path";
import * as vscode from "vscode";
import { withoutIcons } from "../text";
import { cargoTargets } from "./cargo";
import { findInFolder } from "./files";
import { isNativeLaunch, launchId, launchTarget, type LaunchConfiguration } from "./launch";
import { listProcesses } from "./processes";
import type { Target } from "./target";
import { variablesOf } from "./variables";

interface Item extends vscode.QuickPickItem {
  id?: string;
  resolve?: () => Target | Promise<Target | undefined>;
}

export async function pickTarget(
  title: string,
  recent: Target[],
  output: vscode.OutputChannel,
): Promise<Target | undefined> {
  const chosen = await vscode.window.showQuickPick(targetItems(recent, output), {
    title,
    placeHolder: "Choose the program",
    matchOnDescription: true,
    ignoreFocusOut: true,
  });
  return chosen?.resolve?.();
}

export function targetOfFile(file: vscode.Uri, recent: Target[]): Target {
  const program = file.fsPath;
  const id = `file:${program}`;
  return (
    recent.find((target) => target.id === id) ?? {
      id,
      name: path.basename(program),
      origin: vscode.workspace.asRelativePath(file),
      recipe: { kind: "file", program },
      args: [],
      env: {},
      cwd: vscode.workspace.getWorkspaceFolder(file)?.uri.fsPath ?? path.dirname(program),
    }
  );
}

async function targetItems(recent: Target[], output: vscode.OutputChannel): Promise<Item[]> {
  const folders = vscode.workspace.workspaceFolders ?? [];
  const found = await Promise.all(folders.map(({ uri }) => findInFolder(uri.fsPath)));
  const cargo = await cargoTargets(
    found.flatMap(({ manifests }) => manifests),
    (reason) => {
      output.appendLine(reason);
    },
  );
  const files = found.flatMap(({ executables }) =>
    executables.map((file) => targetOfFile(vscode.Uri.file(file), [])),
  );
  const launches = folders.flatMap(launchItems);

  // launch.json is the memory of its own configurations, so they are read afresh.
  const used = recent.map((target) => launches.find(({ id }) => id === target.id) ?? toItem(target));
  const unused = (items: Item[]): Item[] => items.filter((item) => !used.some(({ id }) => id === item.id));
  const browse = async (): Promise<Target | undefined> => {
    const [file] = (await vscode.window.showOpenDialog({ title: "Program to profile" })) ?? [];
    return file && targetOfFile(file, recent);
  };
  return [
    ...section("recent", used),
    ...section("launch.json", unused(launches)),
    ...section("Cargo", unused(cargo.map(toItem))),
    ...section("executables", unused(files.map(toItem))),
    ...section("", [{ label: "$(folder-opened) Browse…", alwaysShow: true, resolve: browse }]),
  ];
}

function launchItems(folder: vscode.WorkspaceFolder): Item[] {
  const launches = vscode.workspace
    .getConfiguration("launch", folder)
    .get<LaunchConfiguration[]>("configurations", []);
  return launches.filter(isNativeLaunch).map((launch) => ({
    id: launchId(launch, folder.uri.fsPath),
    label: withoutIcons(launch.name ?? "unnamed"),
    description: withoutIcons(`launch.json in ${folder.name}`),
    // Only once chosen: a variable may run a command.
    resolve: () => launchTarget(launch, folder.uri.fsPath, variablesOf(folder)),
  }));
}

function toItem(target: Target): Item {
  const description = target.origin === target.name ? "" : withoutIcons(target.origin);
  return { id: target.id, label: withoutIcons(target.name), description, resolve: () => target };
}

function section<T extends vscode.QuickPickItem>(label: string, items: T[]): (T | vscode.QuickPickItem)[] {
  return items.length > 0 ? [{ label, kind: vscode.QuickPickItemKind.Separator }, ...items] : [];
}

export async function pickProcess(): Promise<number | undefined> {
  const items = (await listProcesses()).map(({ pid, program, command }) => ({
    label: withoutIcons(path.basename(program)),
    description: withoutIcons(`${pid} · ${command.join(" ")}`),
    pid,
    ours: vscode.workspace.getWorkspaceFolder(vscode.Uri.file(program)) !== undefined,
  }));
  const chosen = await vscode.window.showQuickPick<vscode.QuickPickItem & { pid?: number }>(
    [
      ...section(
        "from this workspace",
        items.filter(({ ours }) => ours),
      ),
      ...section(
        "other",
        items.filter(({ ours }) => !ours),
      ),
    ],
    { title: "Attach to process", placeHolder: "Filter by name or process id", matchOnDescription: true },
  );
  return chosen?.pid;
}
