//! Spells types as their source does, without lowering them.

use std::cell::Cell;

use super::entry::{Entry, is_record};
use super::{DieRef, LONGEST_CHAIN};
use crate::Language;
use crate::elf::demangle;

pub(super) const ANONYMOUS: &str = "(anonymous)";
pub(super) const ANONYMOUS_NAMESPACE: &str = "(anonymous namespace)";
/// How many types one name may mention.
const MOST_MENTIONS: usize = 10_000;

/// Bounds the depth and the work of spelling one name, since damaged references can form cycles.
#[derive(Clone, Copy)]
struct Budget<'b> {
    depth: usize,
    mentions: &'b Cell<usize>,
}

impl Budget<'_> {
    fn with<T>(spell: impl FnOnce(Budget<'_>) -> T) -> T {
        spell(Budget {
            depth: LONGEST_CHAIN,
            mentions: &Cell::new(MOST_MENTIONS),
        })
    }

    fn deeper(self) -> Option<Self> {
        self.mentions.set(self.mentions.get().checked_sub(1)?);
        let depth = self.depth.checked_sub(1)?;
        Some(Budget { depth, ..self })
    }
}

impl<'d, 'a> Entry<'d, 'a> {
    /// With its namespaces and enclosing records. An anonymous record goes by its typedef.
    pub(super) fn qualified_name(&self) -> Option<String> {
        Budget::with(|budget| self.qualified_within(budget))
    }

    fn qualified_within(&self, budget: Budget<'_>) -> Option<String> {
        let scoped = self.dwarf.language(self.unit) != Language::C;
        let mut entry = self.named_entry();
        let Some(mut name) = entry.name_with_arguments(budget) else {
            return entry.linkage_name();
        };
        for _ in 0..LONGEST_CHAIN {
            let Some(parent) = scoped.then(|| entry.parent()).flatten() else {
                return Some(name);
            };
            entry = parent.named_entry();
            let unnamed = match entry.tag() {
                gimli::DW_TAG_namespace => ANONYMOUS_NAMESPACE,
                _ => ANONYMOUS,
            };
            let scope = entry.name_with_arguments(budget);
            if let Some(scopes) = scope.is_none().then(|| entry.linkage_name()).flatten() {
                return Some(format!("{scopes}::{name}"));
            }
            name = format!("{}::{name}", scope.as_deref().unwrap_or(unnamed));
        }
        None
    }

    /// g++ often drops the typedef that names an anonymous struct, but mangles the name for it.
    fn linkage_name(&self) -> Option<String> {
        let mangled = self
            .text(gimli::DW_AT_linkage_name)
            .or_else(|| self.text(gimli::DW_AT_MIPS_linkage_name))?;
        let symbol = demangle(&format!("_ZTS{mangled}"));
        symbol.strip_prefix("typeinfo name for ").map(String::from)
    }

    /// clang's `-gsimple-template-names` leaves the arguments to the first children alone.
    fn name_with_arguments(&self, budget: Budget<'_>) -> Option<String> {
        let name = self.name()?;
        let bare = is_record(self.tag())
            && !name.ends_with('>')
            && self.first_child_tag().is_some_and(is_template_argument)
            && self.dwarf.language(self.unit) == Language::Cpp;
        Some(match bare {
            true => format!("{name}<{}>", self.template_arguments(budget).join(", ")),
            false => name.into_owned(),
        })
    }

    fn template_arguments(&self, budget: Budget<'_>) -> Vec<String> {
        let Some(budget) = budget.deeper() else {
            return Vec::new();
        };
        let spell = |argument: &Self| match argument.tag() {
            gimli::DW_TAG_template_type_parameter => vec![argument.spell_target(budget)],
            gimli::DW_TAG_GNU_template_parameter_pack => argument.template_arguments(budget),
            _ => {
                let value = argument.raw.attr(gimli::DW_AT_const_value);
                let value = value
                    .and_then(|value| value.sdata_value())
                    .map(|n| n.to_string());
                let template = || {
                    argument
                        .text(gimli::DW_AT_GNU_template_name)
                        .map(String::from)
                };
                value.or_else(template).into_iter().collect()
            }
        };
        let children = self.children();
        let arguments = children
            .iter()
            .filter(|child| is_template_argument(child.tag()));
        arguments.flat_map(spell).collect()
    }

    /// The entry that has this one's name and place: its declaration, type unit or typedef.
    fn named_entry(&self) -> Self {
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
        Budget::with(|budget| self.spell_target(budget))
    }

    pub(super) fn spell(&self) -> String {
        Budget::with(|budget| self.spell_within(budget))
    }

    fn spell_target(&self, budget: Budget<'_>) -> String {
        match (self.follow(gimli::DW_AT_type), budget.deeper()) {
            (Some(target), Some(budget)) => target.spell_within(budget),
            _ => "void".to_owned(),
        }
    }

    fn spell_within(&self, budget: Budget<'_>) -> String {
        let target = || self.spell_target(budget);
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
            tag => self.qualified_within(budget).unwrap_or_else(|| {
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

fn is_template_argument(tag: gimli::DwTag) -> bool {
    matches!(
        tag,
        gimli::DW_TAG_template_type_parameter
            | gimli::DW_TAG_template_value_parameter
            | gimli::DW_TAG_GNU_template_parameter_pack
            | gimli::DW_TAG_GNU_template_template_param
    )
}
