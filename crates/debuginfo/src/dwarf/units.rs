//! The table of units from all files, and which unit covers an address.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use gimli::{AttributeValue, SectionId, UnitHeader, UnitType};
use rustc_hash::FxHashSet;

use super::outline::Outline;
use super::{Bytes, DieRef, Dwarf, Sections};
use crate::Language;

pub(super) type RawUnit<'a> = gimli::Unit<Bytes<'a>>;

pub(super) struct Slot<'a> {
    pub(super) sections: Arc<Sections<'a>>,
    pub(super) header: UnitHeader<Bytes<'a>>,
    /// For a split unit, the skeleton in the binary.
    pub(super) skeleton: Option<u32>,
    /// For a skeleton, its split units; the compilation unit is first.
    pub(super) split: OnceLock<Vec<u32>>,
    parsed: OnceLock<Option<Box<Unit<'a>>>>,
}

pub(super) struct Unit<'a> {
    pub(super) id: u32,
    pub(super) sections: Arc<Sections<'a>>,
    pub(super) raw: RawUnit<'a>,
    pub(super) outline: OnceLock<Outline<'a>>,
    language: Option<Language>,
}

impl<'a> Unit<'a> {
    pub(super) fn reader(&self) -> gimli::UnitRef<'_, Bytes<'a>> {
        self.raw.unit_ref(&self.sections)
    }
}

/// Address ranges by start, each with its unit and the greatest end up to there.
pub(super) struct Coverage(Vec<(Range<u64>, u32, u64)>);

impl<'a> Dwarf<'a> {
    /// Adds the units of the main file or its supplement. Those in `.debug_info` are returned.
    pub(super) fn add_file(&self, sections: &Arc<Sections<'a>>) -> Range<u32> {
        let first = self.units.count() as u32;
        let mut headers = sections.units();
        loop {
            match headers.next() {
                Ok(Some(header)) => _ = self.add_unit(sections, header, None),
                Ok(None) => break,
                Err(error) => break self.warn(format!(
                    "debug info is damaged after {} units ({error}), and the rest is skipped; rebuild it",
                    self.units.count()
                )),
            }
        }
        let added = first..self.units.count() as u32;
        for header in sections.type_units().map_while(Result::ok) {
            self.add_unit(sections, header, None);
        }
        added
    }

    pub(super) fn add_unit(
        &self,
        sections: &Arc<Sections<'a>>,
        header: UnitHeader<Bytes<'a>>,
        skeleton: Option<u32>,
    ) -> u32 {
        let unit = self.units.push(Slot {
            sections: Arc::clone(sections),
            header,
            skeleton,
            split: OnceLock::new(),
            parsed: OnceLock::new(),
        }) as u32;
        if let UnitType::Type {
            type_signature,
            type_offset,
        }
        | UnitType::SplitType {
            type_signature,
            type_offset,
        } = header.type_()
            && let Ok(mut signatures) = self.signatures.lock()
        {
            signatures
                .entry(type_signature.0)
                .or_insert(DieRef::new(unit, type_offset));
        }
        unit
    }

    pub(super) fn unit(&self, id: u32) -> Option<&Unit<'a>> {
        let slot = self.units.get(id as usize)?;
        slot.parsed
            .get_or_init(|| self.parse_unit(id).map(Box::new))
            .as_deref()
    }

    /// Parses a unit without keeping it.
    pub(super) fn parse_unit(&self, id: u32) -> Option<Unit<'a>> {
        let slot = self.units.get(id as usize)?;
        let parsed = slot.sections.unit(slot.header);
        let mut raw = parsed.map_err(|_| self.warn_of_unit(id)).ok()?;
        if let Some(skeleton) = slot.skeleton.and_then(|skeleton| self.unit(skeleton)) {
            raw.copy_relocated_attributes(&skeleton.raw);
            raw.comp_dir = raw.comp_dir.or(skeleton.raw.comp_dir);
        }
        let root = raw.entry(raw.header.root_offset()).ok()?;
        let language = match root.attr_value(gimli::DW_AT_language) {
            Some(AttributeValue::Language(language)) => Some(language_of(language)),
            _ => None,
        };
        Some(Unit {
            id,
            sections: Arc::clone(&slot.sections),
            raw,
            outline: OnceLock::new(),
            language,
        })
    }

    pub(super) fn warn_of_unit(&self, id: u32) {
        let offset = self.units[id as usize].header.offset().0;
        self.warn(format!(
            "the compilation unit at {offset:#x} is damaged, so its code has no members; rebuild it"
        ));
    }

    /// dwz's partial units name no language, so they take that of the module's first unit.
    pub(super) fn language(&self, unit: &Unit<'a>) -> Language {
        let own = |id| {
            self.unit(id)?
                .language
                .filter(|&language| language != Language::Other)
        };
        let covering = || self.coverage().0.iter().find_map(|(_, id, _)| own(*id));
        unit.language.or_else(covering).unwrap_or(Language::Other)
    }

    /// The unit that holds an offset in the `.debug_info` of one of `units`.
    pub(super) fn entry_at_offset(
        &self,
        units: Range<u32>,
        offset: gimli::DebugInfoOffset,
    ) -> Option<DieRef> {
        let (mut low, mut high) = (units.start, units.end);
        while high - low > 1 {
            let middle = low + (high - low) / 2;
            if self.units[middle as usize].header.offset().0 <= offset.0 {
                low = middle;
            } else {
                high = middle;
            }
        }
        let header = &self.units.get(low as usize).filter(|_| low < high)?.header;
        Some(DieRef::new(low, offset.to_unit_offset(header)?))
    }

    /// In link order: where several units describe one inline function, the first one's was kept.
    pub(super) fn units_covering(&self, address: u64) -> Vec<u32> {
        let ranges = &self.coverage().0;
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
        units
    }

    fn coverage(&self) -> &Coverage {
        self.coverage.get_or_init(|| {
            let mut ranges = self.listed_ranges();
            let listed: FxHashSet<u32> = ranges.iter().map(|(_, unit, _)| *unit).collect();
            for id in self.main_units.clone().filter(|id| !listed.contains(id)) {
                let header = &self.units[id as usize].header;
                let has_code = matches!(
                    header.type_(),
                    UnitType::Compilation | UnitType::Skeleton(_)
                );
                if has_code
                    && header.section() == SectionId::DebugInfo
                    && let Some(unit) = self.parse_unit(id)
                {
                    let own = unit
                        .reader()
                        .unit_ranges()
                        .into_iter()
                        .flatten()
                        .map_while(Result::ok);
                    ranges.extend(own.map(|range| (range.begin..range.end, id, 0)));
                }
            }
            ranges.retain(|(range, ..)| range.start != 0);
            ranges.sort_by_key(|(range, ..)| range.start);
            let mut furthest = 0;
            for (range, _, slot) in &mut ranges {
                furthest = range.end.max(furthest);
                *slot = furthest;
            }
            Coverage(ranges)
        })
    }

    fn listed_ranges(&self) -> Vec<(Range<u64>, u32, u64)> {
        let mut ranges = Vec::new();
        for header in self.main.debug_aranges.headers().map_while(Result::ok) {
            // No unit header is longer than this, and no unit with code is shorter.
            let inside = gimli::DebugInfoOffset(header.debug_info_offset().0.saturating_add(20));
            if let Some(die) = self.entry_at_offset(self.main_units.clone(), inside) {
                let entries = header.entries().map_while(Result::ok);
                ranges.extend(
                    entries.map(|entry| (entry.range().begin..entry.range().end, die.unit, 0)),
                );
            }
        }
        ranges
    }
}

fn language_of(language: gimli::DwLang) -> Language {
    let name = language.static_string().unwrap_or_default();
    match name.trim_start_matches("DW_LANG_") {
        "Rust" => Language::Rust,
        "C" | "C89" | "C99" | "C11" | "C17" | "C23" => Language::C,
        other if other.starts_with("C_plus_plus") => Language::Cpp,
        _ => Language::Other,
    }
}
