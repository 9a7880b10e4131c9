//! Progress and cancellation of a load.

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::Error;

#[derive(Default, Clone, Copy)]
pub struct Monitor<'a> {
    /// Called from worker threads, once for each unit of work.
    pub progress: Option<&'a (dyn Fn(Progress) + Sync)>,
    /// Once set, the load soon ends with [`Error::Cancelled`].
    pub cancel: Option<&'a AtomicBool>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Progress {
    pub stage: Stage,
    pub done: u64,
    pub total: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// Counts bytes.
    Reading,
    /// Counts binaries.
    Opening,
    /// Counts functions.
    Analysing,
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Stage::Reading => "Reading samples",
            Stage::Opening => "Opening binaries",
            Stage::Analysing => "Analysing functions",
        })
    }
}

impl Monitor<'_> {
    /// Reports progress, and fails if the load was cancelled.
    pub(crate) fn step(self, stage: Stage, done: u64, total: u64) -> Result<(), Error> {
        if let Some(progress) = self.progress {
            progress(Progress { stage, done, total });
        }
        match self.cancel {
            Some(cancel) if cancel.load(Ordering::Relaxed) => Err(Error::Cancelled),
            _ => Ok(()),
        }
    }
}
