//! Source files: their text, where a recorded path is found today, and how lines have moved since.

mod crates;
mod document;
mod drift;
mod text;
mod workspace;

pub(crate) use crates::CrateRoots;
pub(crate) use document::{Document, document_path};
pub(crate) use drift::{Drift, Original};
pub(crate) use text::{Text, read_text};
pub(crate) use workspace::{Files, Finder, source_files};
