//! The file being recorded. It takes its name only when complete, and keeps its predecessor.

use std::fs::{self, File};
use std::path::{self, Path, PathBuf};
use std::{fmt, io};

use tempfile::NamedTempFile;

use crate::{Failure, FailureKind};

/// Deleted if dropped. Only its owner can read it, as sampled registers may hold secrets.
pub(super) struct PendingFile {
    partial: NamedTempFile,
    destination: PathBuf,
}

impl PendingFile {
    pub(super) fn create(output: &Path) -> Result<PendingFile, Failure> {
        let refuse = |cause: &dyn fmt::Display| cannot_write(output, cause);
        // Resolving links keeps them links. Renaming over /dev/null would be worse than failing.
        let destination = (fs::canonicalize(output).or_else(|_| path::absolute(output)))
            .map_err(|error| refuse(&error))?;
        let special = output == Path::new("-") || (output.exists() && !output.is_file());
        let (Some(folder), Some(name), false) =
            (destination.parent(), destination.file_name(), special)
        else {
            return Err(refuse(&"it is not an ordinary file"));
        };
        let mut prefix = name.to_owned();
        prefix.push(".");
        let partial = (tempfile::Builder::new().prefix(&prefix).suffix(".partial"))
            .tempfile_in(folder)
            .map_err(|error| match error.kind() {
                io::ErrorKind::NotFound => refuse(&"its folder does not exist"),
                kind => refuse(&kind),
            })?;
        Ok(PendingFile {
            partial,
            destination,
        })
    }

    pub(super) fn path(&self) -> &Path {
        self.partial.path()
    }

    pub(super) fn file(&self) -> Result<File, Failure> {
        (self.partial.as_file().try_clone()).map_err(|error| self.failure(error))
    }

    pub(super) fn failure(&self, cause: io::Error) -> Failure {
        cannot_write(&self.destination, &cause)
    }

    pub(super) fn commit(mut self) -> Result<PathBuf, Failure> {
        self.partial.disable_cleanup(true);
        let mut old = self.destination.clone().into_os_string();
        old.push(".old");
        let kept = match fs::rename(&self.destination, old) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            result => result,
        };
        match kept.and_then(|()| fs::rename(self.path(), &self.destination)) {
            Ok(()) => Ok(self.destination),
            Err(error) => {
                let (destination, partial) = (self.destination.display(), self.path().display());
                let message =
                    format!("cannot replace {destination}: {error}; the recording is in {partial}");
                Err(Failure::new(FailureKind::Output, message))
            }
        }
    }
}

fn cannot_write(path: &Path, cause: &dyn fmt::Display) -> Failure {
    let path = path.display();
    let message = format!("cannot write {path}: {cause}; choose another file with -o");
    Failure::new(FailureKind::Output, message)
}
