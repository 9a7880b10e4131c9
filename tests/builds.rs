//! The ways in which binaries are built, shipped and damaged.

mod damage;
mod finding;
mod folding;
mod kernel;
mod matrix;
mod missing;
mod project;
