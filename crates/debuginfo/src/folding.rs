//! Recognises code that stands for several functions of the source. Linkers (`--icf`) and compilers
//! fold functions whose instructions are equal, although they may work on different types.

use std::collections::BTreeSet;

use crate::dwarf::Dwarf;
use crate::elf::demangle;

/// `symbols` are those that start at `entry`.
pub(crate) fn is_folded(dwarf: &Dwarf<'_>, entry: u64, symbols: &[&str]) -> bool {
    if symbols.len() == 1 {
        return false;
    }
    // LLVM keeps no DWARF for a function that it merges away, so only the symbols tell.
    let mangled: BTreeSet<String> = symbols.iter().filter_map(|name| identity(name)).collect();
    let spellings: BTreeSet<&str> = symbols.iter().copied().collect();
    let all_told = mangled.len() == 1
        && spellings.len() == symbols.len()
        && symbols.iter().all(|name| identity(name).is_some());
    // A second plain name may be no more than an alias. Then no second definition goes with it.
    mangled.len() > 1 || (!all_told && dwarf.definitions_at(entry, symbols) > 1)
}

/// What a mangled symbol shares with other symbols for the same function of the source.
fn identity(symbol: &str) -> Option<String> {
    let symbol = symbol.split(".llvm.").next()?;
    if is_rust(symbol) {
        // Only the hash tells the instances of a generic function apart.
        return Some(symbol.to_owned());
    }
    // A C++ constructor has two symbols that demangle alike. Suffixes mark local aliases.
    let stem = symbol.split('.').next()?;
    stem.starts_with("_Z").then(|| demangle(stem))
}

fn is_rust(symbol: &str) -> bool {
    let hash = symbol.rsplit_once("17h").map(|(_, hash)| hash);
    symbol.starts_with("_R")
        || (symbol.starts_with("_ZN") && hash.is_some_and(|hash| hash.len() == 17))
}
