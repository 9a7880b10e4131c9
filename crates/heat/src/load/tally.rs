//! The work done for every sample: one hash lookup and a few additions.

use std::hash::{Hash, Hasher};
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
    timed_events: f64,
    pub(crate) latency: f64,
    /// Bit N is set when a data address lay N bytes into its cache line.
    pub(crate) line_offsets: u64,
}

#[derive(Clone, Copy, Eq)]
struct Key<K> {
    code: K,
    tid: u32,
    event: EventId,
    source: DataSource,
}

impl<K: Hash> Hash for Key<K> {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.code.hash(state);
        state.write_u64(self.source.0);
        state.write_u32(self.tid ^ self.event.0 << 24);
    }
}

impl<K: PartialEq> PartialEq for Key<K> {
    /// Without branches, since a key that gets this far is nearly always equal.
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        (self.code == other.code)
            & (self.source == other.source)
            & (self.tid == other.tid)
            & (self.event == other.event)
    }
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
    #[inline(always)]
    pub(super) fn add(&mut self, code: K, sample: &Sample<'_>, scale: f64) {
        let key = Key {
            code,
            tid: sample.tid,
            event: sample.event,
            source: sample.source.unwrap_or_default(),
        };
        if let Some(simulated) = &sample.simulated {
            return self.add_simulated(key, simulated);
        }
        match self.counts.get_mut(&key) {
            Some(count) => count.add_sample(sample, scale),
            None => self.insert(key).add_sample(sample, scale),
        }
    }

    /// Counts each simulated access as a sample from the level that served it.
    #[cold]
    fn add_simulated(&mut self, key: Key<K>, run: &Simulated) {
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
                let count = self.insert(Key { source, ..key });
                count.samples += accesses as f64;
                count.events += accesses as f64;
            }
        }
    }

    #[cold]
    fn insert(&mut self, key: Key<K>) -> &mut Count {
        self.counts.entry(key).or_default()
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
    #[inline(always)]
    fn add_sample(&mut self, sample: &Sample<'_>, scale: f64) {
        let events = sample.period as f64 * scale;
        self.samples += scale;
        self.events += events;
        self.timed_events += if sample.latency == 0 { 0.0 } else { events };
        self.latency += sample.latency as f64 * events;
        self.line_offsets |= sample
            .address
            .map_or(0, |address| 1 << (address % CACHE_LINE));
    }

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
