//! Links a kernel module in memory, so that it reads like any other binary.

use std::mem::offset_of;

use object::elf::{
    R_X86_64_32, R_X86_64_32S, R_X86_64_64, R_X86_64_PC32, R_X86_64_PLT32, SHF_ALLOC,
    SHF_EXECINSTR, SectionHeader64,
};
use object::read::elf::{ElfFile64, FileHeader, SectionHeader};
use object::{
    Architecture, CompressionFormat, LittleEndian, Object, ObjectKind, ObjectSection, ObjectSymbol,
    RelocationFlags, RelocationTarget,
};

/// Not zero, which DWARF uses for discarded code and instructions use for null.
pub(super) const BASE: u64 = 0x1000_0000;

type Header = SectionHeader64<LittleEndian>;

/// `None` unless `bytes` is a relocatable x86-64 file.
pub(super) fn link(bytes: &[u8]) -> Option<Vec<u8>> {
    let elf = ElfFile64::<LittleEndian>::parse(bytes).ok()?;
    if elf.kind() != ObjectKind::Relocatable || elf.architecture() != Architecture::X86_64 {
        return None;
    }
    let addresses = lay_out(&elf)?;
    let mut linked = bytes.to_vec();
    let headers = elf.elf_header().e_shoff(LittleEndian) as usize;
    for section in elf.sections() {
        let index = section.index().0;
        let header = headers + index * size_of::<Header>();
        put(
            &mut linked,
            header + offset_of!(Header, sh_addr),
            addresses[index],
            8,
        )?;
        let Some((mut start, _)) = section.file_range() else {
            continue;
        };
        let stored = section.compressed_data().ok()?;
        if stored.format != CompressionFormat::None {
            // Relocations apply to the plain bytes, so those replace the compressed ones.
            let plain = crate::dwarf::decompress(stored).ok()?;
            start = linked.len() as u64;
            put(&mut linked, header + offset_of!(Header, sh_flags), 0, 8)?;
            put(
                &mut linked,
                header + offset_of!(Header, sh_offset),
                start,
                8,
            )?;
            put(
                &mut linked,
                header + offset_of!(Header, sh_size),
                plain.len() as u64,
                8,
            )?;
            linked.extend_from_slice(&plain);
        }
        for (offset, relocation) in section.relocations() {
            let (RelocationTarget::Symbol(symbol), RelocationFlags::Elf { r_type }) =
                (relocation.target(), relocation.flags())
            else {
                continue;
            };
            let symbol = elf.symbol_by_index(symbol).ok()?;
            let base = symbol
                .section_index()
                .and_then(|index| addresses.get(index.0));
            let value = (base.unwrap_or(&0).wrapping_add(symbol.address()))
                .wrapping_add_signed(relocation.addend());
            let place = addresses[index].wrapping_add(offset);
            let (value, width) = match r_type {
                R_X86_64_64 => (value, 8),
                R_X86_64_32 | R_X86_64_32S => (value, 4),
                R_X86_64_PC32 | R_X86_64_PLT32 => (value.wrapping_sub(place), 4),
                _ => continue,
            };
            put(
                &mut linked,
                start.checked_add(offset)? as usize,
                value,
                width,
            )?;
        }
    }
    Some(linked)
}

/// Each section's address. Like the kernel's loader, this puts resident code first, in file order.
fn lay_out(elf: &ElfFile64<'_, LittleEndian>) -> Option<Vec<u64>> {
    let mut loaded: Vec<_> = elf
        .sections()
        .map(|section| (section.elf_section_header().sh_flags(LittleEndian), section))
        .filter(|(flags, _)| flags.contains(SHF_ALLOC))
        .collect();
    loaded.sort_by_key(|(flags, section)| {
        let freed = section.name().is_ok_and(|name| name.starts_with(".init"));
        freed || !flags.contains(SHF_EXECINSTR)
    });
    let mut addresses = vec![0; elf.elf_section_table().len()];
    let mut next = BASE;
    for (_, section) in loaded {
        next = next.checked_next_multiple_of(section.align().max(1))?;
        addresses[section.index().0] = next;
        next = next.checked_add(section.size())?;
    }
    Some(addresses)
}

fn put(bytes: &mut [u8], at: usize, value: u64, width: usize) -> Option<()> {
    let place = bytes.get_mut(at..at.checked_add(width)?)?;
    place.copy_from_slice(&value.to_le_bytes()[..width]);
    Some(())
}
