//! The work done for every sample: one hash lookup and a few additions.

use std::hash::Hash;
use std::ops::AddAssign;

use fieldheat_profile::{DataSource, EventId, Level, Sample, Simulated};
use fieldheat_protocol::CACHE_LINE;
use rustc_hash::FxHashMap;

/// All samples that agree in site, thread, event and memory source.
#[derive(Clone, Copy)]
pub(crate) struct Cell {
    pub(crate) site: u32,
    pub(crate) tid: u32,
    pub(crate) event: EventId,
    /// All zero where the event gives none.
    pub(crate) source: DataSource,
    pub(crate) count: Count,
}

/// Fractional only in a live profile, where samples fade.
#[derive(Clone, Copy, Default)]
pub(crate) struct Count {
    pub(crate) samples: f64,
    /// The events that the samples stand for: the sum of their periods.
    pub(crate) events: f64,
    /// Those of the events that have a latency, and the sum of it in cycles.
    pub(crate) timed_events: f64,
    pub(crate) latency: f64,
    /// Bit N is set when a data address lay N bytes into its cache line.
    pub(crate) line_offsets: u64,
}

#[derive(PartialEq, Eq, Hash)]
struct Key<K> {
    code: K,
    tid: u32,
    event: EventId,
    source: DataSource,
}

pub(super) struct Tally<K> {
    counts: FxHashMap<Key<K>, Count>,
}

impl<K> Default for Tally<K> {
    fn default() -> Self {
        Tally {
            counts: FxHashMap::default(),
        }
    }
}

impl<K: Copy + Eq + Hash> Tally<K> {
    #[inline]
    pub(super) fn add(&mut self, code: K, sample: &Sample<'_>, scale: f64) {
        if let Some(simulated) = &sample.simulated {
            return self.add_simulated(code, sample, simulated);
        }
        let count = self.count(code, sample, sample.source.unwrap_or(DataSource(0)));
        let events = sample.period as f64 * scale;
        count.samples += scale;
        count.events += events;
        if sample.latency != 0 {
            count.timed_events += events;
            count.latency += sample.latency as f64 * events;
        }
        if let Some(address) = sample.address {
            count.line_offsets |= 1 << (address % CACHE_LINE);
        }
    }

    /// Counts each simulated access as a sample from the level that served it.
    #[cold]
    fn add_simulated(&mut self, code: K, sample: &Sample<'_>, run: &Simulated) {
        let by_level = |all: u64, l1_misses: u64, llc_misses: u64| {
            [
                (Level::L1, all.saturating_sub(l1_misses)),
                (Level::L3, l1_misses.saturating_sub(llc_misses)),
                (Level::Ram, llc_misses),
            ]
        };
        let loads = by_level(run.reads, run.l1_read_misses, run.llc_read_misses);
        let loads = loads.map(|(level, accesses)| (DataSource::load(level), accesses));
        let stores = by_level(run.writes, run.l1_write_misses, run.llc_write_misses);
        let stores = stores.map(|(level, accesses)| (DataSource::store(level), accesses));
        for (source, accesses) in loads.into_iter().chain(stores) {
            if accesses != 0 {
                let count = self.count(code, sample, source);
                count.samples += accesses as f64;
                count.events += accesses as f64;
            }
        }
    }

    #[inline]
    fn count(&mut self, code: K, sample: &Sample<'_>, source: DataSource) -> &mut Count {
        let key = Key {
            code,
            tid: sample.tid,
            event: sample.event,
            source,
        };
        self.counts.entry(key).or_default()
    }

    pub(super) fn absorb(&mut self, other: Tally<K>) {
        if self.counts.is_empty() {
            *self = other;
            return;
        }
        for (key, count) in other.counts {
            *self.counts.entry(key).or_default() += count;
        }
    }

    /// With repeats, in no order.
    pub(super) fn keys(&self) -> impl Iterator<Item = K> {
        self.counts.keys().map(|key| key.code)
    }

    pub(super) fn into_cells(self, site: impl Fn(K) -> u32) -> impl Iterator<Item = Cell> {
        self.counts.into_iter().map(move |(key, count)| Cell {
            site: site(key.code),
            tid: key.tid,
            event: key.event,
            source: key.source,
            count,
        })
    }
}

/// Sorts cells by site, and adds up those that are alike.
pub(crate) fn merge_cells(cells: &mut Vec<Cell>) {
    let key = |cell: &Cell| (cell.site, cell.tid, cell.event.0, cell.source.0);
    cells.sort_unstable_by_key(key);
    cells.dedup_by(|next, kept| {
        let alike = key(next) == key(kept);
        if alike {
            kept.count += next.count;
        }
        alike
    });
}

impl Count {
    pub(crate) fn scaled(self, factor: f64) -> Count {
        Count {
            samples: self.samples * factor,
            events: self.events * factor,
            timed_events: self.timed_events * factor,
            latency: self.latency * factor,
            line_offsets: self.line_offsets,
        }
    }

    pub(crate) fn mean_latency(self) -> Option<f64> {
        (self.timed_events > 0.0).then(|| self.latency / self.timed_events)
    }
}

impl AddAssign for Count {
    fn add_assign(&mut self, other: Count) {
        self.samples += other.samples;
        self.events += other.events;
        self.timed_events += other.timed_events;
        self.latency += other.latency;
        self.line_offsets |= other.line_offsets;
    }
}
