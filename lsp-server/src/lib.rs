//! The language server behind `fieldheat lsp`. Every number comes from `fieldheat_heat`; this crate
//! decides where in a buffer it belongs and how it reads.
//!
//! `server` talks to the client and holds what changes. The other modules are plain functions of a
//! frozen [`view::Snapshot`]: `source` finds and reads files, `placing` matches profiled types to
//! definitions, `show` words the results and `advice` turns advice into safe edits.

mod advice;
mod failure;
mod placing;
mod server;
mod show;
mod source;
mod view;

pub use server::serve_stdio;
