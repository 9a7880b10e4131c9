//! Tells the user when sampled code has no variables because of how it was built.

use std::sync::atomic::{AtomicBool, Ordering};

use super::units::Unit;
use super::{DieRef, Dwarf};
use crate::Language;

const REMEDY: &str = "build it with -g (Rust: `debug = 2` in the Cargo profile) and record again";

/// What the functions asked for so far have had. rustc's library does not count: it brings debug
/// info into programs that have none of their own.
#[derive(Default)]
pub(super) struct Gaps {
    described: AtomicBool,
    undescribed: AtomicBool,
}

impl<'a> Dwarf<'a> {
    pub(crate) fn note_described(&self, function: DieRef) {
        if self.unit(function.unit).is_some_and(is_users) {
            self.gaps.described.store(true, Ordering::Relaxed);
        }
    }

    pub(crate) fn note_undescribed(&self, address: u64, symbol: &str) {
        let Some(&covering) = self.units_covering(address).first() else {
            if !is_startup_code(symbol) {
                self.gaps.undescribed.store(true, Ordering::Relaxed);
            }
            return;
        };
        if let Some(unit) = self.full_unit(covering).filter(|unit| is_users(unit))
            && let outline = self.outline(unit)
            && !(outline.typed || outline.damaged)
        {
            self.warn(format!(
                "sampled code has line tables but no types (-g1, -gline-tables-only or Rust's \
                 `debug = 1`), so its members are unknown; {REMEDY}"
            ));
        }
    }
}

impl Gaps {
    pub(super) fn warning(&self) -> Option<String> {
        let only_undescribed =
            self.undescribed.load(Ordering::Relaxed) && !self.described.load(Ordering::Relaxed);
        only_undescribed.then(|| {
            format!("its own sampled code has no debug info, so its members are unknown; {REMEDY}")
        })
    }
}

fn is_users(unit: &Unit<'_>) -> bool {
    let folder = unit.raw.comp_dir.map_or(&[][..], |folder| folder.slice());
    let prebuilt = folder.starts_with(b"/rustc/") || folder.starts_with(b"/rust/deps/");
    !prebuilt && unit.language != Some(Language::Other)
}

/// What the toolchain links into every binary, whatever its flags.
fn is_startup_code(symbol: &str) -> bool {
    let mangled = symbol.starts_with("_Z") || symbol.starts_with("_R");
    (symbol.starts_with('_') && !mangled)
        || symbol.ends_with("register_tm_clones")
        || matches!(symbol, "" | "frame_dummy")
}
