//! Turns samples into heat on struct members, and answers every query about it.
//!
//! [`Profile::load`] reduces a recording to counts per instruction and thread, and works out what each
//! instruction touches. [`Profile::heat`] weighs those counts by one metric under one zoom, and the
//! resulting [`Heat`] gives the views. Weight is conserved: what lands on no member has a cause.
//! The same input always gives the same output. Knows nothing of LSP or terminals.

mod advice;
mod binary;
mod branches;
mod diff;
mod error;
mod globals;
mod layout;
mod live;
mod load;
mod measure;
mod monitor;
mod profile;
mod sharing;
mod site;
mod view;
mod zoom;

pub use diff::diff;
pub use error::Error;
pub use fieldheat_debuginfo::Search;
pub use live::Live;
pub use monitor::{Monitor, Progress, Stage};
pub use profile::Profile;
pub use site::explain_cause;
pub use view::{BinaryProblem, ProblemKind, View};
pub use zoom::{Heat, Query};
