//! Which units have code at an address.

use std::ops::Range;

use gimli::UnitType;
use rustc_hash::FxHashSet;

use super::Dwarf;

/// Address ranges by start, each with its unit and the greatest end up to there.
pub(super) struct Coverage(Vec<(Range<u64>, u32, u64)>);

impl Dwarf<'_> {
    /// In link order: where several units describe one inline function, the first one's was kept.
    pub(super) fn units_covering(&self, address: u64) -> Vec<u32> {
        let ranges = &self.coverage.get_or_init(|| self.read_coverage()).0;
        let started = &ranges[..ranges.partition_point(|(range, ..)| range.start <= address)];
        let open = started
            .iter()
            .rev()
            .take_while(|(.., furthest)| *furthest > address);
        let mut units: Vec<u32> = open
            .filter(|(range, ..)| range.end > address)
            .map(|(_, unit, _)| *unit)
            .collect();
        units.sort_unstable();
        units.dedup();
        units
    }

    fn read_coverage(&self) -> Coverage {
        let mut ranges = self.listed_ranges();
        let listed: FxHashSet<u32> = ranges.iter().map(|(_, unit)| *unit).collect();
        for id in self.main_units.clone().filter(|id| !listed.contains(id)) {
            let kind = self.units[id as usize].header.type_();
            if matches!(kind, UnitType::Compilation | UnitType::Skeleton(_))
                && let Some(unit) = self.parse_unit(id)
            {
                let own = unit.reader().unit_ranges().into_iter().flatten();
                let own = own.map_while(Result::ok);
                ranges.extend(own.map(|range| (range.begin..range.end, id)));
            }
        }
        ranges.retain(|(range, _)| !is_discarded(range.start));
        ranges.sort_by_key(|(range, _)| range.start);
        let mut furthest = 0;
        let ranges = ranges.into_iter().map(|(range, unit)| {
            furthest = range.end.max(furthest);
            (range, unit, furthest)
        });
        Coverage(ranges.collect())
    }

    /// From `.debug_aranges`, which clang leaves out.
    fn listed_ranges(&self) -> Vec<(Range<u64>, u32)> {
        let mut ranges = Vec::new();
        for header in self.main.debug_aranges.headers().map_while(Result::ok) {
            let offset = header.debug_info_offset();
            if let Some(unit) = self.unit_from(self.main_units.clone(), offset)
                && self.units[unit as usize].header.offset().0 == offset.0
            {
                let entries = header.entries().map_while(Result::ok);
                ranges.extend(entries.map(|entry| (entry.range().begin..entry.range().end, unit)));
            }
        }
        ranges
    }
}

/// Linkers give the code that they drop one of these addresses.
pub(super) fn is_discarded(address: u64) -> bool {
    address <= 1 || address >= u64::MAX - 1
}
