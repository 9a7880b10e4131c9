//! Reads single samples to find the contended lines, and counts who touches which of their bytes.

use std::ops::AddAssign;

use fieldheat_profile::{Hitm, Location, Part, Sample};
use fieldheat_protocol::CACHE_LINE;
use rustc_hash::FxHashMap;

use super::Evidence;
use super::overlap::Overlaps;
use crate::load::{self, Spot};
use crate::profile::{Contents, Replay};
use crate::{Error, Monitor};

#[derive(Default)]
pub(super) struct Survey {
    /// In order of address.
    pub(super) lines: Vec<Line>,
    /// By site: the offsets within a line of the addresses recomputed for it.
    pub(super) line_offsets: FxHashMap<u32, u64>,
    pub(super) warning: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct LineId {
    pub(super) address: u64,
    /// 0 for kernel memory, which all processes share.
    pub(super) pid: u32,
}

pub(super) struct Line {
    pub(super) id: LineId,
    /// The mapping below the line, to find globals by.
    pub(super) image: Option<(u64, Location)>,
    /// Sorted.
    pub(super) touches: Vec<(Touch, TouchCount)>,
    /// Timer only: accesses that met the strict rule, and how often. Sorted.
    pub(super) pairs: Vec<([Touch; 2], u64)>,
}

/// An access to a line.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Touch {
    pub(super) offset: u8,
    /// At least 1, and no further than the end of the line.
    pub(super) width: u8,
    pub(super) site: u32,
    pub(super) tid: u32,
    pub(super) cpu: Option<u32>,
    pub(super) writes: bool,
}

#[derive(Clone, Copy, Default)]
pub(super) struct TouchCount {
    pub(super) samples: u64,
    pub(super) local_hitm: u64,
    pub(super) remote_hitm: u64,
    timed_samples: u64,
    latency: u64,
}

impl Survey {
    /// Keeps the `limit` most contended lines.
    pub(super) fn read(contents: &Contents, limit: usize) -> Survey {
        let mut survey = Survey::default();
        if let Some(replay) = &contents.replay
            && let Err(error) = survey.fill(contents, replay, limit)
        {
            survey.warning = Some(format!("cache lines could not be read: {error}"));
        }
        survey
    }

    fn fill(&mut self, contents: &Contents, replay: &Replay, limit: usize) -> Result<(), Error> {
        let parts = replay.recording.parts(load::PARTS);
        let mut ranking = Ranking::new(limit);
        let mut pairs = FxHashMap::default();
        match Evidence::of(contents) {
            Evidence::Hitm
                if contents
                    .cells
                    .iter()
                    .any(|cell| cell.source.hitm().is_some()) =>
            {
                self.rank_by_hitm(&parts, &mut ranking)?;
            }
            Evidence::Timer => {
                let overlaps = self.find_overlaps(contents, replay)?;
                pairs = overlaps.recurring().collect();
                for (&line, pairs) in &pairs {
                    ranking.add(line, pairs.iter().map(|&(_, count)| count).sum());
                }
            }
            Evidence::Hitm | Evidence::None => {}
        }
        ranking.prune();
        if ranking.dropped {
            let cut = format!("only the {limit} most contended cache lines are listed");
            self.warning = Some(match self.warning.take() {
                Some(earlier) => format!("{earlier}; {cut}"),
                None => cut,
            });
        }
        let mut ids: Vec<LineId> = ranking.counts.into_keys().collect();
        ids.sort_unstable();
        let line = |id| Line {
            id,
            image: None,
            touches: Vec::new(),
            pairs: pairs.remove(&id).unwrap_or_default(),
        };
        self.lines = ids.into_iter().map(line).collect();
        if self.lines.is_empty() {
            return Ok(());
        }
        self.count_touches(contents, replay, &parts)
    }

    fn rank_by_hitm(&mut self, parts: &[Part<'_>], ranking: &mut Ranking) -> Result<(), Error> {
        let limit = ranking.limit;
        let read = |(ranking, unplaced): &mut (Ranking, u64), part: &Part<'_>| {
            part.samples(|sample| {
                if sample.source.is_some_and(|source| source.hitm().is_some()) {
                    match sample.address {
                        Some(address) => ranking.add(LineId::of(sample, address), 1),
                        None => *unplaced += 1,
                    }
                }
            })
        };
        let mut all_unplaced = 0;
        for (found, unplaced) in
            load::scan(parts, Monitor::default(), || (Ranking::new(limit), 0), read)?
        {
            all_unplaced += unplaced;
            ranking.dropped |= found.dropped;
            for (line, count) in found.counts {
                ranking.add(line, count);
            }
        }
        if all_unplaced > 0 {
            self.warning = Some(format!(
                "HITM loads with no data address, and so on no line: {all_unplaced}"
            ));
        }
        Ok(())
    }

    fn find_overlaps(&mut self, contents: &Contents, replay: &Replay) -> Result<Overlaps, Error> {
        let mut overlaps = Overlaps::default();
        let threaded = contents.sampled.threads.len() > 1;
        replay.recording.samples(|sample| {
            let Some((line, touch)) = touch_of(contents, replay, sample) else {
                return;
            };
            *self.line_offsets.entry(touch.site).or_default() |= 1 << touch.offset;
            if threaded && touch.cpu.is_some() && sample.time != 0 {
                overlaps.add(sample.time, line, touch);
            } else if threaded && self.warning.is_none() {
                let lack = "the samples have no CPU or no time, so they cannot show sharing";
                self.warning = Some(format!("{lack}; give perf record --sample-cpu"));
            }
        })?;
        Ok(overlaps)
    }

    fn count_touches(
        &mut self,
        contents: &Contents,
        replay: &Replay,
        parts: &[Part<'_>],
    ) -> Result<(), Error> {
        let index: FxHashMap<LineId, usize> = self
            .lines
            .iter()
            .enumerate()
            .map(|(index, line)| (line.id, index))
            .collect();
        let read = |seen: &mut Seen, part: &Part<'_>| {
            part.samples(|sample| {
                if sample
                    .address
                    .is_some_and(|address| !index.contains_key(&LineId::of(sample, address)))
                {
                    return;
                }
                if let Some((id, touch)) = touch_of(contents, replay, sample)
                    && let Some(&line) = index.get(&id)
                {
                    let image = || (sample.image_below(id.address), FxHashMap::default());
                    let (_, touches) = seen.entry(line).or_insert_with(image);
                    *touches.entry(touch).or_default() += TouchCount::of(sample);
                }
            })
        };
        for (line, (image, touches)) in load::scan(parts, Monitor::default(), Seen::default, read)?
            .into_iter()
            .flatten()
        {
            let line = &mut self.lines[line];
            line.image = line.image.or(image);
            line.touches.extend(touches);
            line.touches.sort_unstable_by_key(|&(touch, _)| touch);
            line.touches.dedup_by(|next, kept| {
                if next.0 == kept.0 {
                    kept.1 += next.1;
                }
                next.0 == kept.0
            });
        }
        Ok(())
    }
}

/// By index of line: the mapping below it, and its accesses.
type Seen = FxHashMap<usize, (Option<(u64, Location)>, FxHashMap<Touch, TouchCount>)>;

fn touch_of(contents: &Contents, replay: &Replay, sample: &Sample<'_>) -> Option<(LineId, Touch)> {
    if sample.source.is_some_and(|source| !source.is_memory_op()) {
        return None;
    }
    let index = *replay.spots.get(&Spot::of(sample))?;
    let site = contents.site(index);
    let address = load::data_address(site, sample)?;
    let offset = address % CACHE_LINE;
    let width = site.access.as_ref().map_or(1, |access| access.width);
    let touch = Touch {
        offset: offset as u8,
        width: width.clamp(1, CACHE_LINE - offset) as u8,
        site: index,
        tid: sample.tid,
        cpu: sample.cpu,
        writes: site.writes()
            || sample
                .source
                .is_some_and(|source| source.is_store() || source.is_locked()),
    };
    Some((LineId::of(sample, address), touch))
}

/// Counts per line in bounded memory: the least contended lines are dropped as others arrive.
struct Ranking {
    counts: FxHashMap<LineId, u64>,
    limit: usize,
    dropped: bool,
}

impl Ranking {
    fn new(limit: usize) -> Ranking {
        Ranking {
            counts: FxHashMap::default(),
            limit,
            dropped: false,
        }
    }

    fn add(&mut self, line: LineId, count: u64) {
        *self.counts.entry(line).or_default() += count;
        if self.counts.len() > 4 * self.limit {
            self.prune();
        }
    }

    fn prune(&mut self) {
        if self.counts.len() > self.limit {
            let mut lines: Vec<(LineId, u64)> = self.counts.drain().collect();
            lines.select_nth_unstable_by_key(self.limit, |&(line, count)| {
                (std::cmp::Reverse(count), line)
            });
            self.counts.extend(lines.into_iter().take(self.limit));
            self.dropped = true;
        }
    }
}

impl LineId {
    fn of(sample: &Sample<'_>, address: u64) -> LineId {
        LineId {
            address: address - address % CACHE_LINE,
            pid: if address >> 63 == 1 { 0 } else { sample.pid },
        }
    }
}

impl TouchCount {
    fn of(sample: &Sample<'_>) -> TouchCount {
        let hitm = sample.source.and_then(|source| source.hitm());
        TouchCount {
            samples: 1,
            local_hitm: u64::from(matches!(hitm, Some(Hitm::Local))),
            remote_hitm: u64::from(matches!(hitm, Some(Hitm::Remote))),
            timed_samples: u64::from(sample.latency != 0),
            latency: sample.latency,
        }
    }

    pub(super) fn hitm(self) -> u64 {
        self.local_hitm + self.remote_hitm
    }

    pub(super) fn mean_latency(self) -> Option<f64> {
        (self.timed_samples > 0).then(|| self.latency as f64 / self.timed_samples as f64)
    }
}

impl AddAssign for TouchCount {
    fn add_assign(&mut self, other: TouchCount) {
        self.samples += other.samples;
        self.local_hitm += other.local_hitm;
        self.remote_hitm += other.remote_hitm;
        self.timed_samples += other.timed_samples;
        self.latency = self.latency.saturating_add(other.latency);
    }
}
