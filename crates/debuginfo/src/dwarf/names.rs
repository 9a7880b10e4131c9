//! Spells types as their source does, without lowering them.

use super::entry::{Entry, is_record};
use super::{DieRef, LONGEST_CHAIN};
use crate::Language;

pub(super) const ANONYMOUS: &str = "(anonymous)";

impl<'d, 'a> Entry<'d, 'a> {
    /// With its namespaces and enclosing records. An anonymous record goes by its typedef.
    pub(super) fn qualified_name(&self) -> Option<String> {
        let scoped = self.dwarf.language(self.unit) != Language::C;
        let mut entry = self.named_entry();
        let mut name = entry.name()?.into_owned();
        for _ in 0..LONGEST_CHAIN {
            let Some(parent) = entry.parent().filter(|_| scoped) else {
                return Some(name);
            };
            entry = parent.named_entry();
            let unnamed = match entry.tag() {
                gimli::DW_TAG_namespace => "(anonymous namespace)",
                _ => ANONYMOUS,
            };
            name = format!("{}::{name}", entry.name().as_deref().unwrap_or(unnamed));
        }
        None
    }

    /// The entry that has this one's name and place: its declaration, type unit or typedef.
    pub(super) fn named_entry(&self) -> Self {
        let defined = self
            .follow(gimli::DW_AT_signature)
            .unwrap_or_else(|| self.clone());
        let declared = defined
            .follow(gimli::DW_AT_specification)
            .unwrap_or(defined);
        if declared.raw.has_attr(gimli::DW_AT_name) {
            return declared;
        }
        let typedef = self
            .dwarf
            .outline(self.unit)
            .typedefs
            .get(&self.die().offset);
        typedef
            .and_then(|&offset| self.in_unit(offset))
            .unwrap_or(declared)
    }

    fn parent(&self) -> Option<Self> {
        let parents = &self.dwarf.outline(self.unit).parents;
        let index = parents
            .binary_search_by_key(&self.die().offset, |(child, _)| *child)
            .ok()?;
        self.in_unit(parents[index].1)
    }

    pub(super) fn in_unit(&self, offset: u32) -> Option<Self> {
        self.dwarf.entry(DieRef {
            unit: self.unit.id,
            offset,
        })
    }

    /// The type that this entry's `DW_AT_type` names.
    pub(super) fn spell_type(&self) -> String {
        self.spell_target(LONGEST_CHAIN)
    }

    pub(super) fn spell(&self) -> String {
        self.spell_within(LONGEST_CHAIN)
    }

    fn spell_target(&self, depth: usize) -> String {
        match (self.follow(gimli::DW_AT_type), depth.checked_sub(1)) {
            (Some(target), Some(depth)) => target.spell_within(depth),
            _ => "void".to_owned(),
        }
    }

    fn spell_within(&self, depth: usize) -> String {
        let target = || self.spell_target(depth);
        let declarator = |symbol: &str| match target() {
            function if function.ends_with("()") => {
                format!("{}({symbol})()", function.trim_end_matches("()"))
            }
            pointer if pointer.ends_with('*') => format!("{pointer}{symbol}"),
            other => format!("{other} {symbol}"),
        };
        let qualified = |word: &str| match target() {
            pointer if pointer.ends_with('*') => format!("{pointer}{word}"),
            other => format!("{word} {other}"),
        };
        match self.tag() {
            gimli::DW_TAG_pointer_type => self.name().map_or_else(|| declarator("*"), String::from),
            gimli::DW_TAG_reference_type => declarator("&"),
            gimli::DW_TAG_rvalue_reference_type => declarator("&&"),
            gimli::DW_TAG_const_type => qualified("const"),
            gimli::DW_TAG_volatile_type => qualified("volatile"),
            gimli::DW_TAG_atomic_type => qualified("_Atomic"),
            gimli::DW_TAG_restrict_type => target(),
            gimli::DW_TAG_subroutine_type => format!("{} ()", target()),
            gimli::DW_TAG_array_type => {
                let rust = self.dwarf.language(self.unit) == Language::Rust;
                self.dimensions().iter().fold(target(), |inner, count| {
                    let count = count.map(|count| count.to_string()).unwrap_or_default();
                    if rust {
                        format!("[{inner}; {count}]")
                    } else {
                        format!("{inner}[{count}]")
                    }
                })
            }
            tag => self.qualified_name().unwrap_or_else(|| {
                match tag {
                    gimli::DW_TAG_union_type => "union {…}",
                    gimli::DW_TAG_enumeration_type => "enum {…}",
                    _ if is_record(tag) => "struct {…}",
                    _ => ANONYMOUS,
                }
                .to_owned()
            }),
        }
    }

    /// An array's element counts, outermost first.
    pub(super) fn dimensions(&self) -> Vec<Option<u64>> {
        let children = self.children();
        let subranges = children
            .iter()
            .filter(|child| child.tag() == gimli::DW_TAG_subrange_type);
        let count = |subrange: &Entry<'_, '_>| {
            let from_bound = || subrange.number(gimli::DW_AT_upper_bound)?.checked_add(1);
            subrange.number(gimli::DW_AT_count).or_else(from_bound)
        };
        subranges.take(LONGEST_CHAIN).map(count).collect()
    }
}
