//! End-to-end tests of the `fieldheat` binary: one test program, with a module per topic.

mod support;

mod builds;
mod cli;
mod heat;
mod lsp;
mod recording;
mod samples;
