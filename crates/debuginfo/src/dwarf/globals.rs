//! Finds the type of the variable at an address.

use super::DieRef;
use super::entry::Entry;
use super::lower::Lowering;
use crate::TypeId;

impl Lowering<'_, '_> {
    /// The unit of `user` is asked first, as it nearly always knows and saves reading all others.
    pub(crate) fn global(
        &mut self,
        address: Option<u64>,
        symbol: &str,
        user: Option<DieRef>,
    ) -> Option<TypeId> {
        let dwarf = self.dwarf;
        let defined = || {
            let unit = user?.unit;
            let offset = *dwarf.outline(dwarf.unit(unit)?).globals.get(&address?)?;
            Some(DieRef { unit, offset })
        };
        let die = defined()
            .or_else(|| dwarf.declaration(user?, symbol))
            .or_else(|| dwarf.global_anywhere(address?))?;
        let entry = dwarf
            .entry(die)
            .filter(|entry| entry.tag() == gimli::DW_TAG_variable)?;
        let alias = format!("({})", entry.inherited(Entry::name)?);
        self.type_of(&entry, Some(&alias))
    }
}
