//! Finds the program to profile, starts it, and ends it and its descendants when asked to.

use std::ffi::{OsStr, OsString};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, io};

use rustix::fs::{Access, access};
use rustix::process::{Pid, PidfdFlags, Signal, kill_process, pidfd_open};

use super::binaries::Binary;
use super::process;
use crate::{Exit, Failure, FailureKind, Streams, Target};

/// Ctrl-C at a terminal reaches the program too, which may want to leave in its own way.
const TERMINATE_AFTER: Duration = Duration::from_millis(200);
const KILL_AFTER: Duration = Duration::from_secs(2);

pub(super) struct Program {
    /// As the user wrote it.
    name: OsString,
    pub(super) path: PathBuf,
    pub(super) arguments: Vec<OsString>,
    streams: Streams,
}

impl Program {
    pub(super) fn find(
        name: &OsStr,
        arguments: &[OsString],
        streams: Streams,
    ) -> Result<Program, Failure> {
        let (given, shown) = (Path::new(name), name.display());
        let missing = |advice: &str| {
            let message = format!("no such program: {shown}; {advice}");
            Failure::new(FailureKind::NoSuchProgram, message)
        };
        let path = if !name.as_encoded_bytes().contains(&b'/') {
            search_path(name).ok_or_else(|| match given.is_file() {
                true => missing(&format!("for the file in this folder, write ./{shown}")),
                false => missing("it is not on PATH, so give its path"),
            })?
        } else if is_executable(given) {
            given.to_owned()
        } else if given.try_exists().is_ok_and(|exists| !exists) {
            return Err(missing("check the path, or build it first"));
        } else {
            let message = format!(
                "{shown} is not an executable file; give the built program, or allow it with `chmod +x`"
            );
            return Err(Failure::new(FailureKind::NotExecutable, message));
        };
        Ok(Program {
            name: name.to_owned(),
            path,
            arguments: arguments.to_vec(),
            streams,
        })
    }

    pub(super) fn start(&self) -> Result<Running, Failure> {
        let mut command = Command::new(&self.path);
        self.start_through(command.arg0(&self.name).args(&self.arguments))
    }

    /// Starts a command that runs this program, with the program's standard streams.
    pub(super) fn start_through(&self, command: &mut Command) -> Result<Running, Failure> {
        if self.streams != Streams::Shared {
            command.stdout(io::stderr());
        }
        if self.streams == Streams::Supervised {
            command.stdin(Stdio::null());
        }
        let child = command.spawn().map_err(|error| {
            let message = format!(
                "cannot run {}: {error}; check that it is built for this machine, and that its interpreter exists",
                command.get_program().display()
            );
            Failure::new(FailureKind::NotExecutable, message)
        })?;
        Ok(Running {
            exited: pidfd_open(Pid::from_child(&child), PidfdFlags::empty()).ok(),
            child,
            stopping_since: None,
            signalled: None,
        })
    }
}

/// Whether the program to launch is an ELF file that neither has nor points to debug info.
pub fn lacks_debug_info(target: &Target) -> bool {
    let Target::Launch { program, .. } = target else {
        return false;
    };
    let found = Program::find(program, &[], Streams::Shared).ok();
    (found.and_then(|program| Binary::open(&program.path))).is_some_and(|it| !it.has_debug_info)
}

pub(super) fn search_path(name: &OsStr) -> Option<PathBuf> {
    let folders = env::var_os("PATH").unwrap_or_else(|| "/usr/local/bin:/usr/bin:/bin".into());
    env::split_paths(&folders)
        .map(|folder| Path::new(".").join(folder).join(name))
        .find(|path| is_executable(path))
}

fn is_executable(path: &Path) -> bool {
    path.is_file() && access(path, Access::EXEC_OK).is_ok()
}

/// Killed if dropped while it runs.
pub(super) struct Running {
    child: Child,
    exited: Option<OwnedFd>,
    stopping_since: Option<Instant>,
    /// The processes that were sent SIGTERM.
    signalled: Option<Vec<u32>>,
}

impl Running {
    pub(super) fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Becomes readable when the program exits. Kernels before 5.3 have none.
    pub(super) fn exit_notice(&self) -> Option<BorrowedFd<'_>> {
        // While we wait for descendants it would be ready all the time.
        let notice = self.exited.as_ref().filter(|_| self.signalled.is_none());
        notice.map(AsFd::as_fd)
    }

    /// How the program ended, once it has. With `stop`, successive calls end it ever more firmly,
    /// calling `before_kill` for each process that has to be killed.
    pub(super) fn check(&mut self, stop: bool, before_kill: impl Fn(u32)) -> Option<Exit> {
        let exit = self.child.try_wait().ok().flatten().map(|status| {
            let signal = status.signal().map(Exit::Signal);
            signal.unwrap_or(Exit::Code(status.code().unwrap_or_default()))
        });
        if !stop {
            return exit;
        }
        let waited = self
            .stopping_since
            .get_or_insert_with(Instant::now)
            .elapsed();
        let Some(family) = &mut self.signalled else {
            if exit.is_none() && waited >= TERMINATE_AFTER {
                let family = process::family(&[self.pid()]);
                send(&family, Signal::TERM);
                self.signalled = Some(family);
            }
            return exit;
        };
        family.retain(|&pid| process::is_alive(pid));
        if !family.is_empty() && waited >= KILL_AFTER {
            let family = process::family(&std::mem::take(family));
            family.iter().copied().for_each(before_kill);
            send(&family, Signal::KILL);
        }
        exit.filter(|_| family.is_empty())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            send(&process::family(&[self.pid()]), Signal::KILL);
            _ = self.child.wait();
        }
    }
}

fn send(pids: &[u32], signal: Signal) {
    for pid in pids.iter().filter_map(|&pid| Pid::from_raw(pid as i32)) {
        _ = kill_process(pid, signal);
    }
}
