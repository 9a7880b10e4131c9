import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";
import { REPOSITORY } from "../support/tools.mjs";

const read = (...parts) => fs.readFileSync(path.join(REPOSITORY, ...parts), "utf8");
const { contributes, version } = JSON.parse(read("vscode-extension/package.json"));
const hidden = contributes.menus.commandPalette
  .filter(({ when }) => when === "false")
  .map(({ command }) => command);
const commands = contributes.commands.filter(({ command }) => !hidden.includes(command));

test("the manual lists every command and setting", () => {
  const manual = read("docs/vscode.md");
  const entries = [
    ...commands.map(({ title, command }) => `| ${title} | \`${command.replace("fieldheat.", "")}\` |`),
    ...Object.keys(contributes.configuration.properties).map((key) => `| \`${key}\` |`),
  ];
  assert.deepEqual(
    entries.filter((entry) => !manual.includes(entry)),
    [],
  );
});

test("the editor tests run every command", () => {
  const folder = "vscode-extension/test/editor";
  const tests = fs
    .readdirSync(path.join(REPOSITORY, folder))
    .map((file) => read(folder, file))
    .join();
  assert.deepEqual(
    commands.filter(({ title }) => !tests.includes(`"${title}"`)),
    [],
  );
});

test("the extension has the server's version", () => {
  assert(read("Cargo.toml").includes(`\nversion = "${version}"\n`));
});
