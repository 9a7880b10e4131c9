//! Source positions of instructions and of type definitions.

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use addr2line::{Context, LookupContinuation, LookupResult};

use super::entry::Entry;
use super::outline::hash_of;
use super::{Bytes, DieRef, Dwarf};
use crate::SourceLine;
use crate::elf::demangle;

impl<'a> Dwarf<'a> {
    pub(crate) fn lines_at(&self, address: u64) -> Option<Vec<SourceLine>> {
        let build = || {
            Context::from_arc_dwarf(Arc::clone(&self.main))
                .ok()
                .map(Mutex::new)
        };
        let context = self.lines.get_or_init(build).as_ref()?.lock().ok()?;
        let mut lookup = context.find_frames(address);
        let mut frames = loop {
            match lookup {
                LookupResult::Output(frames) => break frames.ok()?,
                LookupResult::Load { load, continuation } => {
                    let mut units = self
                        .units_covering(address)
                        .into_iter()
                        .filter_map(|id| self.full_unit(id));
                    let split = units.find(|unit| unit.raw.dwo_id == Some(load.dwo_id));
                    lookup = continuation.resume(split.map(|unit| Arc::clone(&unit.sections)));
                }
            }
        };
        let mut lines = Vec::new();
        while let Ok(Some(frame)) = frames.next() {
            // Line 0 marks code that the compiler merged from several lines.
            if let Some(addr2line::Location {
                file: Some(file),
                line: Some(line @ 1..),
                column,
            }) = frame.location
            {
                lines.push(SourceLine {
                    file: file.to_owned(),
                    line,
                    column: column.unwrap_or(0),
                    function: frame
                        .function
                        .and_then(|function| Some(demangle(&function.raw_name().ok()?))),
                });
            }
        }
        Some(lines)
    }

    /// rustc gives a type no position, so the file of one of its methods stands in, with line 0.
    pub(crate) fn declared_at(&self, record: DieRef) -> Option<(String, u32)> {
        let entry = self.entry(record)?;
        let own = entry.inherited(|entry| {
            let line = entry
                .number(gimli::DW_AT_decl_line)
                .filter(|&line| line > 0)?;
            Some((entry.declaration_file()?, line as u32))
        });
        own.or_else(|| {
            let children = entry.children();
            let mut methods = children
                .iter()
                .filter(|child| child.tag() == gimli::DW_TAG_subprogram);
            methods.find_map(|method| Some((method.declaration_file()?, 0)))
        })
    }
}

impl<'a> Entry<'_, 'a> {
    /// Tells namesakes in different files apart, however each unit spells a shared header's path.
    pub(super) fn declaration_key(&self) -> u64 {
        let file = self.declaration_path().map(|[.., name]| name);
        let base = file.as_deref().and_then(|file| file.rsplit('/').next());
        hash_of((base, self.number(gimli::DW_AT_decl_line)))
    }

    fn declaration_file(&self) -> Option<String> {
        let path: PathBuf = self
            .declaration_path()?
            .iter()
            .map(|part| &**part)
            .collect();
        Some(path.to_string_lossy().into_owned())
    }

    /// The build folder, the file's folder and its name; each may be absolute.
    fn declaration_path(&self) -> Option<[Cow<'a, str>; 3]> {
        let index = self.number(gimli::DW_AT_decl_file)?;
        let unit = match (
            &self.unit.raw.line_program,
            self.dwarf.units[self.unit.id as usize].skeleton,
        ) {
            (None, Some(skeleton)) => self.dwarf.unit(skeleton)?,
            _ => self.unit,
        };
        let header = unit.raw.line_program.as_ref()?.header();
        let file = header.file(index)?;
        let text = |value| {
            unit.reader()
                .attr_string(value)
                .ok()
                .map(|text: Bytes<'a>| text.to_string_lossy())
        };
        let built_in = unit.raw.comp_dir.map(|folder| folder.to_string_lossy());
        // Folder 0 is the build folder itself.
        let folder = file
            .directory(header)
            .filter(|_| file.directory_index() != 0 || built_in.is_none());
        Some([
            built_in.unwrap_or_default(),
            folder.and_then(text).unwrap_or_default(),
            text(file.path_name())?,
        ])
    }
}
