//! Samples to cells: counts per site, thread, event and memory source.
//!
//! The first pass only counts, by instruction. Each instruction is then resolved once. A second pass
//! runs only if some are left that a sample's data address or branch records could settle.

mod evidence;
mod resolve;
mod tally;

use fieldheat_profile::{Info, Part, Sample};
use rayon::prelude::*;

pub(crate) use evidence::{Refined, address_clue, data_address};
pub(crate) use resolve::{Resolver, Spot, Spots};
pub(crate) use tally::{Cell, Count, merge_cells};

use crate::branches::IndirectTargets;
use crate::{Error, Monitor, Stage};
use tally::Tally;

/// A recording is read in this many stretches, which are the steps of progress and cancellation.
pub(crate) const PARTS: usize = 32;

/// Counts the samples of `parts`, each scaled by `scale`. The cells come sorted by site.
pub(crate) fn count(
    resolver: &mut Resolver,
    info: &Info,
    parts: &[Part<'_>],
    indirect: &IndirectTargets,
    scale: impl Fn(&Sample<'_>) -> f64 + Sync,
    monitor: Monitor<'_>,
) -> Result<Vec<Cell>, Error> {
    let mut by_spot = Tally::default();
    let read = |part: &Part<'_>| {
        let mut tally = Tally::default();
        part.samples(|sample| tally.add(Spot::of(sample), sample, scale(sample)))?;
        Ok(tally)
    };
    scan(parts, monitor, read, |tally| by_spot.absorb(tally))?;

    resolver.resolve(info, by_spot.keys(), indirect, monitor)?;
    let mut cells: Vec<Cell> = by_spot.into_cells(|spot| resolver.spots[&spot]).collect();
    evidence::refine(resolver, info, parts, &mut cells, scale, monitor)?;
    merge_cells(&mut cells);
    Ok(cells)
}

/// Reads parts in parallel and merges the results in file order, holding only a few at a time.
pub(crate) fn scan<T: Send>(
    parts: &[Part<'_>],
    monitor: Monitor<'_>,
    read: impl Fn(&Part<'_>) -> Result<T, Error> + Sync,
    mut merge: impl FnMut(T),
) -> Result<(), Error> {
    let total = parts.iter().map(Part::bytes).sum();
    let mut done = 0;
    for batch in parts.chunks(2 * rayon::current_num_threads()) {
        monitor.step(Stage::Reading, done, total)?;
        let results: Result<Vec<T>, Error> = batch.par_iter().map(&read).collect();
        results?.into_iter().for_each(&mut merge);
        done += batch.iter().map(Part::bytes).sum::<u64>();
    }
    monitor.step(Stage::Reading, done, total)
}
