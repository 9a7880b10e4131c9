//! dwz moves what units have in common into partial units, which they then import.

use gimli::UnitType;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Dwarf;
use super::units::Unit;
use crate::Language;

impl<'a> Dwarf<'a> {
    /// A partial unit names no language, and takes that of the first unit to import it.
    pub(super) fn language(&self, unit: &Unit<'a>) -> Language {
        let inherited = || self.imported_units().get(&unit.id).copied();
        unit.language.or_else(inherited).unwrap_or(Language::Other)
    }

    /// The partial units that this module uses. A supplement holds those of other modules too.
    pub(super) fn imported_units(&self) -> &FxHashMap<u32, Language> {
        self.imported.get_or_init(|| {
            let mut languages = FxHashMap::default();
            let compiled =
                |&id: &u32| self.units[id as usize].header.type_() == UnitType::Compilation;
            let units = self.main_units.clone().filter(compiled);
            for unit in units.filter_map(|id| self.parse_unit(id)) {
                let Some(language) = unit.language else {
                    continue;
                };
                let mut waiting = self.direct_imports(&unit);
                while let Some(id) = waiting.pop() {
                    if !languages.contains_key(&id)
                        && let Some(partial) = self.unit(id)
                    {
                        languages.insert(id, language);
                        waiting.extend(self.direct_imports(partial));
                    }
                }
            }
            languages
        })
    }

    /// Whatever `unit` imports, at any remove.
    pub(super) fn imports<'u>(&self, unit: &'u Unit<'a>) -> &'u [u32] {
        unit.imports.get_or_init(|| {
            let mut all = Vec::new();
            let mut seen = FxHashSet::default();
            let mut waiting = self.direct_imports(unit);
            while let Some(id) = waiting.pop() {
                if seen.insert(id)
                    && let Some(partial) = self.unit(id)
                {
                    all.push(id);
                    waiting.extend(self.direct_imports(partial));
                }
            }
            all
        })
    }

    /// dwz puts the imports before the unit's other entries.
    fn direct_imports(&self, unit: &Unit<'a>) -> Vec<u32> {
        let mut imports = Vec::new();
        let mut cursor = unit.raw.entries();
        let _root = cursor.next_entry();
        while let Ok(Some(raw)) = cursor.next_dfs()
            && raw.tag() == gimli::DW_TAG_imported_unit
        {
            let target = self.wrap(unit, raw.clone()).reference(gimli::DW_AT_import);
            imports.extend(target.map(|die| die.unit));
        }
        imports
    }
}
