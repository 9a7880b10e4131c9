//! Hands gimli a file's sections, decompressed.

use std::borrow::Cow;

use gimli::{DwarfPackage, LittleEndian, SectionId};
use object::{CompressedData, CompressionFormat, Object, ObjectSection};

use super::{Bytes, Sections};
use crate::elf::ElfFile;

/// Offsets are kept in 32 bits, as in the DWARF that compilers emit by default.
const LARGEST_SECTION: u64 = 4 << 30;
/// Real debug info decompresses to a few times the size of its file.
const GREATEST_EXPANSION: u64 = 100;
const ALWAYS_AFFORDABLE: u64 = 64 << 20;

/// Owns the bytes that gimli borrows.
#[derive(Default)]
pub(crate) struct Arena {
    files: boxcar::Vec<ElfFile>,
    buffers: boxcar::Vec<Vec<u8>>,
}

/// A file's debug sections by name. GCC repeats a name for each type unit of a `.dwo`.
struct Loaded<'a>(Vec<(String, &'a [u8])>);

pub(super) fn load<'a>(arena: &'a Arena, file: &ElfFile) -> Result<Sections<'a>, String> {
    let loaded = Loaded::read(arena, file)?;
    Sections::load(|id| Ok(loaded.first(Some(id.name()))))
}

/// One set of sections for each section of units in a `.dwo`.
pub(super) fn load_split<'a>(
    arena: &'a Arena,
    file: &ElfFile,
) -> Result<Vec<Sections<'a>>, String> {
    let loaded = Loaded::read(arena, file)?;
    let holds_units =
        |name: Option<&str>| matches!(name, Some(".debug_info.dwo" | ".debug_types.dwo"));
    let unit_sections = loaded.0.iter().filter(|(name, _)| holds_units(Some(name)));
    unit_sections
        .map(|(name, units)| {
            Sections::load(|id: SectionId| {
                Ok(match id.dwo_name() {
                    wanted if wanted == Some(name) => Bytes::new(units, LittleEndian),
                    wanted => loaded.first(wanted.filter(|_| !holds_units(wanted))),
                })
            })
        })
        .collect()
}

pub(super) fn load_package<'a>(
    arena: &'a Arena,
    file: &ElfFile,
) -> Option<DwarfPackage<Bytes<'a>>> {
    let loaded = Loaded::read(arena, file).ok()?;
    let section = |id: SectionId| Ok::<_, gimli::Error>(loaded.first(id.dwo_name()));
    DwarfPackage::load(section, loaded.first(None)).ok()
}

pub(super) fn needs_supplement(file: &ElfFile) -> bool {
    let links = [".gnu_debugaltlink", ".debug_sup"];
    (file.parse()).is_some_and(|elf| links.iter().any(|name| elf.section_by_name(name).is_some()))
}

/// Refuses, before any work is done, sections that claim to decompress to too much.
pub(crate) fn check_sizes<'a>(
    sections: impl Iterator<Item = CompressedData<'a>>,
    file_size: usize,
) -> Result<(), String> {
    let limit = ALWAYS_AFFORDABLE.max(file_size as u64 * GREATEST_EXPANSION);
    let mut total = 0;
    for section in sections {
        if section.uncompressed_size > LARGEST_SECTION {
            return Err("a debug section is larger than the limit of 4 GiB".to_owned());
        }
        total += section.uncompressed_size;
    }
    match total <= limit {
        true => Ok(()),
        false => Err(format!(
            "its debug info claims to decompress to more than the limit of {GREATEST_EXPANSION} \
             times the file's size, so it is probably damaged; rebuild it"
        )),
    }
}

fn decompress(stored: CompressedData<'_>) -> Result<Cow<'_, [u8]>, String> {
    (stored.decompress())
        .map_err(|error| format!("a debug section cannot be decompressed ({error}); rebuild it"))
}

impl<'a> Loaded<'a> {
    fn read(arena: &'a Arena, file: &ElfFile) -> Result<Self, String> {
        let file = &arena.files[arena.files.push(file.clone())];
        let elf = file.parse().ok_or("not an ELF file")?;
        if !elf.is_little_endian() {
            return Err(
                "big-endian debug info is not supported, so it has symbols only".to_owned(),
            );
        }
        let stored = elf.sections().filter_map(|section| {
            let name = section.name().ok()?.replace(".zdebug_", ".debug_");
            let unused = ["macro", "macinfo", "names", "frame", "pub"]
                .iter()
                .any(|part| name.contains(part));
            (name.starts_with(".debug_") && !unused)
                .then_some((name, section.compressed_data().ok()?))
        });
        let mut stored: Vec<_> = stored.collect();
        check_sizes(stored.iter().map(|(_, data)| *data), file.bytes().len())?;
        stored.sort_by_key(|(_, data)| std::cmp::Reverse(data.uncompressed_size));
        let plain = |(name, data): &(String, CompressedData<'a>)| {
            Ok(match decompress(*data)? {
                Cow::Borrowed(bytes) => (name.clone(), bytes),
                Cow::Owned(bytes) => (name.clone(), &arena.buffers[arena.buffers.push(bytes)][..]),
            })
        };
        let sections: Result<_, String> = match stored.split_first() {
            // The largest section takes about as long as all the others together.
            Some((largest, others)) if largest.1.format != CompressionFormat::None => {
                std::thread::scope(|scope| {
                    let largest = scope.spawn(|| plain(largest));
                    let mut all: Vec<_> = others.iter().map(plain).collect();
                    all.extend(largest.join());
                    all.into_iter().collect()
                })
            }
            _ => stored.iter().map(plain).collect(),
        };
        sections.map(Loaded)
    }

    fn first(&self, wanted: Option<&str>) -> Bytes<'a> {
        let section = self
            .0
            .iter()
            .find(|(name, _)| Some(name.as_str()) == wanted);
        Bytes::new(section.map_or(&[], |(_, bytes)| bytes), LittleEndian)
    }
}
