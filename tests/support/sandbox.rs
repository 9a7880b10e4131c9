//! A temporary folder in which a test compiles programs and runs fieldheat, with its own caches.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

use super::{FIELDHEAT, repository};

pub(crate) struct Sandbox {
    folder: TempDir,
}

impl Sandbox {
    pub(crate) fn new() -> Sandbox {
        let folder = tempfile::Builder::new()
            .prefix("fieldheat-test-")
            .tempdir()
            .unwrap();
        Sandbox { folder }
    }

    pub(crate) fn root(&self) -> &Path {
        self.folder.path()
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.root().join(name)
    }

    /// Writes a file, creating the folders that lead to it.
    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    /// Copies `samples/NAME` here, with the headers that it includes.
    pub(crate) fn copy_sample(&self, name: &str) -> PathBuf {
        let source = fs::read_to_string(repository().join("samples").join(name)).unwrap();
        for header in source
            .lines()
            .filter_map(|line| line.strip_prefix("#include \""))
        {
            self.copy_sample(header.trim_end_matches('"'));
        }
        self.write(name, source)
    }

    /// Compiles `source` with debug info into `output`. `flags` come last, so they can override it.
    #[track_caller]
    pub(crate) fn compile(
        &self,
        compiler: &str,
        source: &str,
        output: &str,
        flags: &[&str],
    ) -> PathBuf {
        let defaults: &[&str] = match compiler {
            "rustc" => &["--edition=2024", "-g"],
            _ => &["-g", "-pthread"],
        };
        let mut command = self.command(compiler);
        command
            .args(defaults)
            .args([source, "-o", output])
            .args(flags);
        succeed(&mut command);
        self.path(output)
    }

    /// Builds `samples/NAME` optimised: `chase.c` gives `chase`, `particles/src/main.rs` gives `main`.
    #[track_caller]
    pub(crate) fn build_sample(&self, compiler: &str, name: &str) -> PathBuf {
        self.copy_sample(name);
        let optimise = if compiler == "rustc" { "-O" } else { "-O2" };
        let program = Path::new(name).file_stem().unwrap().to_str().unwrap();
        self.compile(compiler, name, program, &[optimise])
    }

    /// A command that runs here, and keeps out of the user's caches and debuginfod servers.
    pub(crate) fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(self.root())
            .env("XDG_CACHE_HOME", self.path(".cache"))
            .env("PERF_BUILDID_DIR", self.path(".debug"))
            .env_remove("DEBUGINFOD_URLS")
            .env_remove("NO_COLOR")
            .env_remove("CLICOLOR_FORCE");
        command
    }

    pub(crate) fn fieldheat(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(FIELDHEAT);
        command.args(arguments);
        command
    }

    /// Runs fieldheat, which must succeed.
    #[track_caller]
    pub(crate) fn run(&self, arguments: &[&str]) -> Printed {
        succeed(&mut self.fieldheat(arguments))
    }

    /// Runs fieldheat with `--format json` after the subcommand, and parses what it prints.
    #[track_caller]
    pub(crate) fn json(&self, arguments: &[&str]) -> Value {
        let (subcommand, rest) = arguments.split_at(1);
        let printed = self.run(&[subcommand, &["--format", "json"], rest].concat());
        serde_json::from_str(&printed.stdout)
            .unwrap_or_else(|error| panic!("{error} in:\n{}", printed.stdout))
    }

    /// Runs fieldheat, which must fail without a panic, and returns its standard error.
    #[track_caller]
    pub(crate) fn fail(&self, arguments: &[&str]) -> String {
        let output = self.fieldheat(arguments).output().unwrap();
        let printed = Printed::of(&output);
        assert!(
            matches!(output.status.code(), Some(1 | 2)) && !printed.stderr.contains("panicked"),
            "{arguments:?} should fail cleanly, but gave {}:\n{}{}",
            output.status,
            printed.stdout,
            printed.stderr
        );
        printed.stderr
    }

    /// Runs any other program, which must succeed.
    #[track_caller]
    pub(crate) fn tool(&self, program: &str, arguments: &[&str]) -> Printed {
        succeed(self.command(program).args(arguments))
    }
}

pub(crate) struct Printed {
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Printed {
    fn of(output: &Output) -> Printed {
        Printed {
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }
}

#[track_caller]
fn succeed(command: &mut Command) -> Printed {
    let output = command.output().unwrap();
    let printed = Printed::of(&output);
    assert!(
        output.status.success(),
        "{command:?} gave {}:\n{}{}",
        output.status,
        printed.stdout,
        printed.stderr
    );
    printed
}
