// Brings a target's program up to date: by Cargo, or by its launch configuration's preLaunchTask.

import * as vscode from "vscode";
import { Problem } from "../problems";
import { withoutLinks } from "../text";
import { cargoBuild } from "./cargo";
import type { Target } from "./target";

/** Returns the program to run. */
export async function build({ name, recipe }: Target, output: vscode.OutputChannel): Promise<string> {
  if (recipe.kind === "file" && recipe.task === undefined) return recipe.program;
  await vscode.workspace.saveAll();
  const options = {
    location: vscode.ProgressLocation.Notification,
    title: `Building ${withoutLinks(name)}`,
    cancellable: true,
  };
  return vscode.window.withProgress(options, async (_, token) => {
    const abort = new AbortController();
    token.onCancellationRequested(() => {
      abort.abort();
    });
    try {
      if (recipe.kind === "cargo")
        return await cargoBuild(
          recipe,
          (text) => {
            output.append(text);
          },
          abort.signal,
        );
      await runTask(recipe.task, token);
      return recipe.program;
    } catch (error) {
      const message = error instanceof Error ? error.message : String(error);
      throw new Problem(abort.signal.aborted ? "cancelled" : "build-failed", message);
    }
  });
}

async function runTask(label: string | undefined, token: vscode.CancellationToken): Promise<void> {
  const task = (await vscode.tasks.fetchTasks()).find(({ name, source, group }) =>
    label === "${defaultBuildTask}"
      ? group?.id === vscode.TaskGroup.Build.id && group.isDefault
      : label === name || label === `${source}: ${name}`,
  );
  if (!task) throw new Error(`There is no task "${label ?? ""}" to build with.`);

  // The events can come before `executeTask` resolves, so the task is known by its name.
  const listeners: vscode.Disposable[] = [];
  const ended = new Promise<number | undefined>((resolve) => {
    listeners.push(
      vscode.tasks.onDidEndTaskProcess(({ execution, exitCode }) => {
        if (execution.task.name === task.name) resolve(exitCode);
      }),
      // A task that only depends on others has no process.
      vscode.tasks.onDidEndTask(({ execution }) => {
        if (execution.task.name === task.name) resolve(0);
      }),
      token.onCancellationRequested(() => {
        resolve(undefined);
      }),
    );
  });
  try {
    const execution = await vscode.tasks.executeTask(task);
    if ((await ended) === 0) return;
    if (token.isCancellationRequested) execution.terminate();
    throw new Error(`The task "${task.name}" failed; its terminal says why.`);
  } finally {
    vscode.Disposable.from(...listeners).dispose();
  }
}
