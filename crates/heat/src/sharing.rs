//! Cache lines that threads take from each other, and the members on them.
//!
//! Counts per cache line would grow with the program's memory, so none are kept while loading. On
//! demand, the recording is read again to pick the contended lines, and once more to see who uses them.

mod overlap;
mod rows;
mod survey;
mod verdict;
mod votes;

use std::cmp::Reverse;
use std::sync::OnceLock;

use fieldheat_profile::EventKind;
use fieldheat_protocol::Contention;
use rayon::prelude::*;

pub(crate) use verdict::{Occupant, Verdict};

use crate::Heat;
use crate::profile::Contents;
use survey::{Line, Survey};

/// The most contended lines that the cache-line view lists, and that advice rests on.
const VIEW_LINES: usize = 100_000;
const ADVICE_LINES: usize = 2_000;

/// Rows list who uses their line until they have described this many distinct accesses.
const DETAILED_TOUCHES: usize = 250_000;

#[derive(Default)]
pub(crate) struct Surveys {
    view: OnceLock<Survey>,
    advice: OnceLock<Survey>,
}

/// What a recording has that could show sharing.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Evidence {
    Hitm,
    Timer,
    None,
}

impl Evidence {
    fn of(contents: &Contents) -> Evidence {
        let events = || {
            contents
                .info
                .events
                .iter()
                .filter(|event| event.samples > 0)
        };
        if events().any(|event| event.kind == EventKind::Memory) {
            Evidence::Hitm
        } else if events().any(|event| event.kind == EventKind::Timer && event.has_registers) {
            Evidence::Timer
        } else {
            Evidence::None
        }
    }
}

impl Heat {
    /// The lines contended within the zoom. Each row shows all who use its line, in the zoom or not.
    pub fn contention(&self) -> Contention {
        let survey = self.view_survey();
        let mut lines: Vec<(&Line, u64)> = self.contended(survey).collect();
        lines.sort_by_key(|&(_, count)| Reverse(count));
        let all: u64 = lines.iter().map(|&(_, count)| count).sum();
        let mut touches = 0;
        let affordable = lines.iter().take_while(|(line, _)| {
            let before = touches;
            touches += line.touches.len();
            before < DETAILED_TOUCHES
        });
        let detailed = affordable.count();
        let mut note = self.sharing_note().to_owned();
        if detailed < lines.len() {
            note +=
                &format!(" Accesses and neighbours are given for the first {detailed} lines only.");
        }
        let rows = lines.par_iter().enumerate();
        let rows =
            rows.map(|(rank, &(line, count))| self.line_row(line, count, all, rank < detailed));
        Contention {
            cachelines: rows.collect(),
            note,
        }
    }

    /// A verdict on each of the most contended lines in the zoom.
    pub(crate) fn verdicts(&self) -> Vec<Verdict<'_>> {
        let contents = self.contents();
        let survey = match Evidence::of(contents) {
            Evidence::Hitm => contents
                .surveys
                .advice
                .get_or_init(|| Survey::read(contents, ADVICE_LINES)),
            Evidence::Timer | Evidence::None => self.view_survey(),
        };
        self.contended(survey)
            .map(|(line, _)| Verdict::on(contents, line))
            .collect()
    }

    /// Like a count's `line_offsets`, for addresses that come from the timer's registers.
    pub(crate) fn recomputed_line_offsets(&self, site: u32) -> u64 {
        if self.measure.kind != EventKind::Timer || Evidence::of(self.contents()) != Evidence::Timer
        {
            return 0;
        }
        self.view_survey()
            .line_offsets
            .get(&site)
            .copied()
            .unwrap_or(0)
    }

    pub(crate) fn sharing_warning(&self) -> Option<String> {
        match Evidence::of(self.contents()) {
            Evidence::None => Some(self.sharing_note().to_owned()),
            Evidence::Hitm | Evidence::Timer => self.view_survey().warning.clone(),
        }
    }

    fn view_survey(&self) -> &Survey {
        let contents = self.contents();
        contents
            .surveys
            .view
            .get_or_init(|| Survey::read(contents, VIEW_LINES))
    }

    /// The lines with HITM loads or timer pairs in the zoom, and how many.
    fn contended<'a>(&'a self, survey: &'a Survey) -> impl Iterator<Item = (&'a Line, u64)> {
        let counted = survey.lines.iter().map(|line| {
            let touches = line
                .touches
                .iter()
                .filter(|(touch, _)| self.includes(touch.site, touch.tid));
            let hitm: u64 = touches.map(|(_, count)| count.hitm()).sum();
            let pairs = line
                .pairs
                .iter()
                .filter(|(pair, _)| pair.iter().any(|end| self.includes(end.site, end.tid)));
            (line, hitm + pairs.map(|(_, count)| count).sum::<u64>())
        });
        counted.filter(|&(_, count)| count > 0)
    }

    fn includes(&self, site: u32, tid: u32) -> bool {
        self.has_thread(tid) && self.has_module(self.contents().site(site).code.module)
    }

    fn sharing_note(&self) -> &'static str {
        match (Evidence::of(self.contents()), self.measure.kind) {
            _ if self.contents().replay.is_none() => {
                "Sharing is worked out once the recording has stopped."
            }
            (Evidence::Hitm, _) => {
                "Measured: lines on which sampled loads found the data modified in another core's cache \
                 (HITM). A line that is not listed may still be shared: sampling misses rare contention, \
                 and some CPUs report no HITM."
            }
            (Evidence::Timer, _) => {
                "Suspected: lines that threads on different CPUs used under 1 ms apart, one of them \
                 writing, going by addresses recomputed from timer samples. A line that is not listed \
                 may still be shared: the timer misses rare updates."
            }
            (Evidence::None, EventKind::Simulated) => {
                "A simulation runs one thread at a time, so it cannot see sharing. To look for it, record \
                 with --source timer, or with --source hardware."
            }
            (Evidence::None, _) => {
                "These samples have neither HITM nor the timer's registers, so they cannot show sharing. \
                 To look for it, record with --source hardware or --source timer."
            }
        }
    }
}
