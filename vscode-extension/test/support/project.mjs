// A temporary project folder, whose name has a space and a non-ASCII letter as users' folders do.

import { execFileSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { FIELDHEAT, REPOSITORY } from "./tools.mjs";

const SCRATCH = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "fieldheat-")));
process.once("exit", () => fs.rmSync(SCRATCH, { recursive: true, force: true, maxRetries: 3 }));

export function temporaryFolder() {
  return fs.mkdtempSync(SCRATCH + path.sep);
}

export class Project {
  constructor(name = "my projé") {
    this.home = temporaryFolder();
    this.root = path.join(this.home, name);
    this.env = { ...process.env, XDG_CACHE_HOME: path.join(this.home, "cache"), CARGO_TARGET_DIR: undefined };
    fs.mkdirSync(this.root);
  }

  path(file) {
    return path.join(this.root, file);
  }

  read(file) {
    return fs.readFileSync(this.path(file), "utf8");
  }

  /** Anything but text and bytes is written as JSON. */
  write(file, content) {
    fs.mkdirSync(path.dirname(this.path(file)), { recursive: true });
    const raw = typeof content === "string" || Buffer.isBuffer(content);
    fs.writeFileSync(this.path(file), raw ? content : JSON.stringify(content));
  }

  copySamples(...files) {
    for (const file of files) this.write(file, fs.readFileSync(path.join(REPOSITORY, "samples", file)));
  }

  /** Copies `name.c` or `name.cpp` from the samples and builds `name` from it. */
  buildSample(file) {
    this.copySamples(file, "two_threads.h");
    const { name, ext } = path.parse(file);
    this.run(ext === ".c" ? "gcc" : "g++", "-O2", "-g", "-pthread", file, "-o", name);
  }

  run(program, ...args) {
    return execFileSync(program, args, { cwd: this.root, env: this.env, encoding: "utf8", stdio: "pipe" });
  }

  record(source, output, ...command) {
    this.run(FIELDHEAT, "record", "--source", source, "-o", output, "--", ...command);
  }

  /** A member's share according to the command line. */
  share(typeName, member, ...options) {
    const { types } = JSON.parse(this.run(FIELDHEAT, "report", "--format", "json", ...options));
    const { share, nested_share = 0 } = types
      .find(({ name }) => name === typeName)
      .members.find(({ name }) => name === member);
    return share + nested_share;
  }
}
