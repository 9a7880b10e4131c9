//! The views of a [`Heat`], and the report that wraps one of them.

mod code;
mod detail;
mod members;
mod summary;

use std::fmt;
use std::str::FromStr;

use fieldheat_protocol::{Body, Report};

pub use summary::{BinaryProblem, ProblemKind};

use crate::{Error, Heat};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum View {
    #[default]
    Member,
    Instruction,
    Line,
    Dso,
    Thread,
    Level,
    Cacheline,
    Branch,
}

impl Heat {
    /// `type_name` picks the rows about that type, in the views that name types. It changes no share.
    pub fn report(&self, view: View, type_name: Option<&str>) -> Result<Report, Error> {
        let picked = type_name.map(|name| self.types_named(name)).transpose()?;
        let is_picked = |id: u32| picked.as_ref().is_none_or(|ids| ids.contains(&id));
        let has_picked = |id: Option<u32>| picked.is_none() || id.is_some_and(is_picked);
        let body = match view {
            View::Member => {
                let (mut members, mut advice) = (self.members(), self.advice());
                members.types.retain(|row| is_picked(row.id));
                advice.retain(|advice| has_picked(advice.type_id));
                Body::Members { members, advice }
            }
            View::Instruction => Body::Instructions {
                instructions: self.instructions_on(picked.as_deref()),
            },
            View::Line => Body::Lines {
                lines: self.lines_on(picked.as_deref()),
            },
            View::Dso => Body::Dsos { dsos: self.dsos() },
            View::Thread => Body::Threads {
                threads: self.threads(),
            },
            View::Level => Body::Levels {
                levels: self.levels(),
            },
            View::Cacheline => {
                let mut contention = self.contention();
                contention.cachelines.retain(|line| {
                    picked.is_none() || line.members.iter().any(|member| has_picked(member.type_id))
                });
                Body::CacheLines(contention)
            }
            View::Branch => Body::Branches {
                branches: self.branches(),
            },
        };
        let mut summary = self.summary();
        summary.warnings.extend(self.view_warning(view));
        Ok(Report { summary, body })
    }

    fn view_warning(&self, view: View) -> Option<String> {
        match view {
            View::Level if !self.measure.has_levels() => Some(
                "these samples do not say which memory level served them; record with --source \
                 hardware or --source simulate"
                    .to_owned(),
            ),
            View::Cacheline => self.sharing_warning(),
            View::Branch => self.branch_warning(),
            _ => None,
        }
    }

    /// The types of that name; failing those, the ones that have it without their namespaces or
    /// generic arguments.
    fn types_named(&self, name: &str) -> Result<Vec<u32>, Error> {
        let keywords = ["struct ", "class ", "union ", "enum "];
        let name = keywords
            .iter()
            .find_map(|word| name.strip_prefix(word))
            .unwrap_or(name);
        let ends_in_name = |full: &str| {
            full.strip_suffix(name)
                .is_some_and(|scope| scope.is_empty() || scope.ends_with("::"))
        };
        let exactly = |full: &str| full == name;
        let loosely =
            |full: &str| ends_in_name(full) || full.split('<').next().is_some_and(ends_in_name);
        for matches in [&exactly as &dyn Fn(&str) -> bool, &loosely] {
            let layouts = self.contents().layouts.iter();
            let ids: Vec<u32> = layouts
                .filter(|layout| matches(&layout.name))
                .map(|layout| layout.id)
                .collect();
            if !ids.is_empty() {
                return Ok(ids);
            }
        }
        Err(Error::NoSuchType {
            name: name.to_owned(),
            known: self
                .members()
                .types
                .into_iter()
                .map(|row| row.name)
                .collect(),
        })
    }
}

impl View {
    pub const ALL: [View; 8] = [
        View::Member,
        View::Instruction,
        View::Line,
        View::Dso,
        View::Thread,
        View::Level,
        View::Cacheline,
        View::Branch,
    ];

    /// Its name on the command line.
    pub fn key(self) -> &'static str {
        match self {
            View::Member => "member",
            View::Instruction => "instruction",
            View::Line => "line",
            View::Dso => "dso",
            View::Thread => "thread",
            View::Level => "level",
            View::Cacheline => "cacheline",
            View::Branch => "branch",
        }
    }
}

impl fmt::Display for View {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.key())
    }
}

impl FromStr for View {
    type Err = String;

    fn from_str(key: &str) -> Result<View, String> {
        let known = View::ALL.into_iter().find(|view| view.key() == key);
        known.ok_or_else(|| format!("the views are {}", View::ALL.map(View::key).join(", ")))
    }
}
