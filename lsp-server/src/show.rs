//! Words and draws a view: hints, hovers, lenses, diagrams and lists.

mod cells;
pub(crate) mod comparison;
pub(crate) mod hints;
pub(crate) mod hover;
pub(crate) mod layout;
pub(crate) mod lists;
mod markdown;
pub(crate) mod status;
mod subject;
mod svg;
pub(crate) mod wording;
