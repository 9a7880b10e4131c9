//! Samples to cells: counts per site, thread, event and memory source.
//!
//! The first pass only counts, by instruction. Each instruction is then resolved once. A second pass
//! runs only if some are left that a sample's data address or branch records could settle.

mod evidence;
mod resolve;
mod tally;

use std::sync::atomic::{AtomicU64, Ordering};

use fieldheat_profile::{Info, Part, Sample};
use rayon::prelude::*;

pub(crate) use evidence::{Refined, address_clue, data_address};
pub(crate) use resolve::{Resolver, Spot, Spots};
pub(crate) use tally::{Cell, Count, merge_cells};

use crate::branches::IndirectTargets;
use crate::{Error, Monitor, Stage};
use tally::Tally;

/// A recording is read in this many stretches, which are the steps of progress and cancellation.
pub(crate) const PARTS: usize = 64;

/// Each reader holds counts of its own, so their number multiplies memory.
const MAX_READERS: usize = 8;

/// Counts the samples of `parts`, each scaled by `scale`. The cells come sorted by site.
pub(crate) fn count(
    resolver: &mut Resolver,
    info: &Info,
    parts: &[Part<'_>],
    indirect: &IndirectTargets,
    scale: impl Fn(&Sample<'_>) -> f64 + Sync,
    monitor: Monitor<'_>,
) -> Result<Vec<Cell>, Error> {
    let read = |tally: &mut Tally<Spot>, part: &Part<'_>| {
        part.samples(|sample| tally.add(Spot::of(sample), sample, scale(sample)))
    };
    let tallies = scan(parts, monitor, Tally::default, read)?;

    resolver.resolve(
        info,
        tallies.iter().flat_map(Tally::keys),
        indirect,
        monitor,
    )?;
    let mut cells = Vec::new();
    for tally in tallies {
        cells.extend(tally.into_cells(|spot| resolver.spots[&spot]));
    }
    evidence::refine(resolver, info, parts, &mut cells, scale, monitor)?;
    merge_cells(&mut cells);
    Ok(cells)
}

/// Gives each thread a run of consecutive parts to read into its own state. The states come back in
/// file order.
pub(crate) fn scan<T: Send>(
    parts: &[Part<'_>],
    monitor: Monitor<'_>,
    start: impl Fn() -> T + Sync,
    read: impl Fn(&mut T, &Part<'_>) -> Result<(), fieldheat_profile::Error> + Sync,
) -> Result<Vec<T>, Error> {
    let (done, total) = (AtomicU64::new(0), parts.iter().map(Part::bytes).sum());
    monitor.step(Stage::Reading, 0, total)?;
    let readers = rayon::current_num_threads().min(MAX_READERS);
    let read_run = |run: &[Part<'_>]| {
        let mut state = start();
        for part in run {
            read(&mut state, part)?;
            let before = done.fetch_add(part.bytes(), Ordering::Relaxed);
            monitor.step(Stage::Reading, before + part.bytes(), total)?;
        }
        Ok(state)
    };
    parts
        .par_chunks(parts.len().div_ceil(readers).max(1))
        .map(read_run)
        .collect()
}
