//! One quick pass over a unit, noting where its functions, variables, scopes and records are.

use std::ops::Range;

use gimli::{Abbreviation, AttributeValue, EntriesRaw, UnitOffset};
use rustc_hash::FxHashMap;

use super::entry::{Entry, is_record};
use super::expression::static_address;
use super::units::Unit;
use super::{Bytes, DieRef, Dwarf};

/// Entries go by their offset in the unit.
#[derive(Default)]
pub(super) struct Outline<'a> {
    /// Sorted by start.
    pub(super) functions: Vec<(Range<u64>, u32)>,
    pub(super) globals: FxHashMap<u64, u32>,
    /// Functions and variables that are defined elsewhere, by symbol name.
    pub(super) declarations: FxHashMap<&'a [u8], u32>,
    /// The enclosing namespace or record of each type, typedef and namespace that has one. Sorted.
    pub(super) parents: Vec<(u32, u32)>,
    /// A typedef of each type that has one.
    pub(super) typedefs: FxHashMap<u32, u32>,
    pub(super) definitions: Vec<Definition<'a>>,
    /// Whether any variable has a type, which none does in a build with line tables only.
    pub(super) typed: bool,
}

pub(super) struct Definition<'a> {
    pub(super) name: &'a [u8],
    pub(super) offset: u32,
    /// Differs between unlike records of one name, and seldom otherwise.
    pub(super) fingerprint: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Detail {
    Everything,
    /// Only `definitions` and `globals`.
    Definitions,
}

/// The attributes that the pass reads.
#[derive(Default)]
struct Facts<'a> {
    name: Option<AttributeValue<Bytes<'a>>>,
    symbol: Option<AttributeValue<Bytes<'a>>>,
    location: Option<gimli::Expression<Bytes<'a>>>,
    target: Option<UnitOffset>,
    specification: Option<UnitOffset>,
    sibling: Option<UnitOffset>,
    size_and_line: u64,
    declaration: bool,
    has_code: bool,
    typed: bool,
}

#[derive(Clone, Copy)]
struct Scope {
    depth: isize,
    offset: u32,
    hash: u64,
}

impl<'a> Dwarf<'a> {
    pub(super) fn outline<'u>(&self, unit: &'u Unit<'a>) -> &'u Outline<'a> {
        unit.outline
            .get_or_init(|| self.scan(unit, Detail::Everything))
    }

    pub(super) fn scan(&self, unit: &Unit<'a>, detail: Detail) -> Outline<'a> {
        let mut outline = Outline::default();
        if self.scan_into(unit, detail, &mut outline).is_err() {
            self.warn_of_unit(unit.id);
            return Outline::default();
        }
        outline.functions.sort_by_key(|(range, _)| range.start);
        outline
    }

    fn scan_into(
        &self,
        unit: &Unit<'a>,
        detail: Detail,
        outline: &mut Outline<'a>,
    ) -> gimli::Result<()> {
        let everything = detail == Detail::Everything;
        let text = |value| Some(unit.reader().attr_string(value?).ok()?.slice());
        let mut entries = unit.raw.entries_raw(None)?;
        let mut scopes: Vec<Scope> = Vec::new();
        // The depth of the entry at which `entries` last restarted.
        let mut base_depth = 0;
        while !entries.is_empty() {
            let depth = base_depth + entries.next_depth();
            let position = entries.next_offset();
            let offset = DieRef::new(unit.id, position).offset;
            let Some(abbreviation) = entries.read_abbreviation()? else {
                continue;
            };
            let tag = abbreviation.tag();
            let is_scope = is_record(tag) || tag == gimli::DW_TAG_namespace;
            let wanted = match tag {
                gimli::DW_TAG_variable
                | gimli::DW_TAG_subprogram
                | gimli::DW_TAG_enumeration_type => true,
                gimli::DW_TAG_typedef => everything,
                _ => is_scope,
            };
            while scopes.last().is_some_and(|scope| scope.depth >= depth) {
                scopes.pop();
            }
            if !wanted {
                entries.skip_attributes(abbreviation.attributes())?;
                continue;
            }
            let facts = read_facts(&mut entries, abbreviation)?;
            let parent = scopes.last().copied();
            match tag {
                gimli::DW_TAG_variable | gimli::DW_TAG_subprogram => {
                    outline.typed |= facts.typed;
                    if let Some(address) = facts
                        .location
                        .and_then(|location| static_address(unit, location))
                    {
                        outline.globals.entry(address).or_insert(offset);
                    }
                    if everything && facts.has_code {
                        let entry = Entry {
                            dwarf: self,
                            unit,
                            raw: unit.raw.entry(position)?,
                        };
                        outline
                            .functions
                            .extend(entry.ranges().into_iter().map(|range| (range, offset)));
                    }
                    if everything
                        && facts.declaration
                        && let Some(name) = text(facts.symbol.or(facts.name))
                    {
                        outline.declarations.entry(name).or_insert(offset);
                    }
                }
                _ if everything => {
                    outline
                        .parents
                        .extend(parent.map(|parent| (offset, parent.offset)));
                    if let Some(target) = facts.target.filter(|_| tag == gimli::DW_TAG_typedef) {
                        outline.typedefs.entry(target.0 as u32).or_insert(offset);
                    }
                }
                _ => {}
            }
            if is_scope {
                let declared_name = || {
                    unit.raw
                        .entry(facts.specification?)
                        .ok()?
                        .attr_value_raw(gimli::DW_AT_name)
                };
                let name = text(facts.name.or_else(declared_name));
                let hash = hash_of((parent.map(|parent| parent.hash), name));
                scopes.push(Scope {
                    depth,
                    offset,
                    hash,
                });
                if let Some(name) = name.filter(|_| is_record(tag) && !facts.declaration) {
                    let fingerprint = hash_of((hash, facts.size_and_line));
                    outline.definitions.push(Definition {
                        name,
                        offset,
                        fingerprint,
                    });
                }
            }
            let childless = tag == gimli::DW_TAG_enumeration_type
                || (tag == gimli::DW_TAG_subprogram && facts.declaration);
            if let Some(next) = facts
                .sibling
                .filter(|next| childless && next.0 > position.0)
            {
                entries = unit.raw.entries_raw(Some(next))?;
                base_depth = depth;
            }
        }
        Ok(())
    }
}

fn read_facts<'a>(
    entries: &mut EntriesRaw<'_, Bytes<'a>>,
    abbreviation: &Abbreviation,
) -> gimli::Result<Facts<'a>> {
    let mut facts = Facts::default();
    for specification in abbreviation.attributes() {
        let attribute = entries.read_attribute_inline(*specification)?;
        let local = || match attribute.raw_value() {
            AttributeValue::UnitRef(offset) => Some(offset),
            _ => None,
        };
        match attribute.name() {
            gimli::DW_AT_name => facts.name = Some(attribute.raw_value()),
            gimli::DW_AT_linkage_name | gimli::DW_AT_MIPS_linkage_name => {
                facts.symbol = Some(attribute.raw_value());
            }
            gimli::DW_AT_location => facts.location = attribute.exprloc_value(),
            gimli::DW_AT_type => (facts.target, facts.typed) = (local(), true),
            gimli::DW_AT_specification => facts.specification = local(),
            gimli::DW_AT_sibling => facts.sibling = local(),
            gimli::DW_AT_byte_size => facts.size_and_line ^= attribute.udata_value().unwrap_or(0),
            gimli::DW_AT_decl_line => {
                facts.size_and_line ^= attribute.udata_value().unwrap_or(0) << 32
            }
            gimli::DW_AT_declaration => facts.declaration = true,
            gimli::DW_AT_low_pc | gimli::DW_AT_ranges => facts.has_code = true,
            _ => {}
        }
    }
    Ok(facts)
}

pub(super) fn hash_of(value: impl std::hash::Hash) -> u64 {
    std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, value)
}
