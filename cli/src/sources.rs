//! Finds on this machine the source files that debug info names, and quotes their lines.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs;
use std::path::{Component, Path, PathBuf};

use fieldheat_protocol::{Body, InstructionRow};

/// A larger file is not quoted. The SQLite amalgamation has 9 MB.
const MAX_SOURCE_BYTES: u64 = 64 << 20;

#[derive(clap::Args)]
#[command(next_help_heading = "Finding files")]
pub(crate) struct SourceArgs {
    /// Sources that were built under FROM are now under TO (repeatable)
    #[arg(long, value_name = "FROM=TO", value_parser = parse_mapping)]
    path_map: Vec<(PathBuf, PathBuf)>,
}

fn parse_mapping(text: &str) -> Result<(PathBuf, PathBuf), &'static str> {
    let (from, to) = text
        .split_once('=')
        .ok_or("write it as FROM=TO, such as /build/app=.")?;
    Ok((from.into(), to.into()))
}

pub(crate) struct Sources {
    path_map: Vec<(PathBuf, PathBuf)>,
    here: PathBuf,
    files: RefCell<HashMap<String, Vec<String>>>,
}

impl Sources {
    pub(crate) fn new(args: &SourceArgs) -> Sources {
        Sources {
            path_map: args.path_map.clone(),
            here: std::env::current_dir().unwrap_or_default(),
            files: RefCell::default(),
        }
    }

    /// Applies the path map to every file that a report names.
    pub(crate) fn remap(&self, body: &mut Body) {
        let remap = |file: &mut String| self.remap_file(file);
        match body {
            Body::Members { members, .. } => members
                .types
                .iter_mut()
                .flat_map(|row| &mut row.file)
                .for_each(remap),
            Body::Instructions { instructions } => self.remap_sites(instructions),
            Body::Lines { lines } => lines.iter_mut().map(|row| &mut row.file).for_each(remap),
            Body::Branches { branches } => branches
                .sites
                .iter_mut()
                .flat_map(|site| &mut site.file)
                .for_each(remap),
            Body::CacheLines(contention) => (contention.cachelines.iter_mut())
                .flat_map(|row| &mut row.accesses)
                .flat_map(|access| {
                    access
                        .readers
                        .lines
                        .iter_mut()
                        .chain(&mut access.writers.lines)
                })
                .for_each(|place| remap(&mut place.file)),
            Body::Dsos { .. } | Body::Threads { .. } | Body::Levels { .. } => {}
        }
    }

    pub(crate) fn remap_sites(&self, sites: &mut [InstructionRow]) {
        for file in sites.iter_mut().flat_map(|site| &mut site.file) {
            self.remap_file(file);
        }
    }

    /// The longest prefix wins.
    fn remap_file(&self, file: &mut String) {
        let rests = self
            .path_map
            .iter()
            .filter_map(|(from, to)| Some((Path::new(file).strip_prefix(from).ok()?, to)));
        if let Some((rest, to)) = rests.min_by_key(|(rest, _)| rest.as_os_str().len()) {
            *file = to.join(rest).display().to_string();
        }
    }

    /// `file:line`, which terminals turn into a link.
    pub(crate) fn place(&self, file: &str, line: u32) -> String {
        match line {
            0 => self.shorten(Path::new(file)),
            _ => format!("{}:{line}", self.shorten(Path::new(file))),
        }
    }

    /// For a table's column: a long path keeps only its last folders.
    pub(crate) fn brief_place(&self, file: &str, line: u32) -> String {
        const MAX_BYTES: usize = 44;
        let place = self.place(file, line);
        let mut slashes = place.match_indices('/').map(|(at, _)| at);
        match slashes.find(|at| place.len() - at < MAX_BYTES) {
            Some(at) if place.len() > MAX_BYTES => format!("…{}", &place[at..]),
            _ => place,
        }
    }

    /// Relative to the current folder, where it lies under it.
    pub(crate) fn shorten(&self, path: &Path) -> String {
        path.strip_prefix(&self.here)
            .unwrap_or(path)
            .display()
            .to_string()
    }

    /// The text of a line, or nothing when its file is not here.
    pub(crate) fn quote(&self, file: &str, line: u32) -> Option<String> {
        let index = line.checked_sub(1)? as usize;
        let mut files = self.files.borrow_mut();
        let lines = files
            .entry(file.to_owned())
            .or_insert_with(|| read_lines(Path::new(file)).unwrap_or_default());
        Some(
            lines
                .get(index)?
                .split_whitespace()
                .collect::<Vec<_>>()
                .join(" "),
        )
    }
}

/// Reads the file itself, or else the longest tail of its path that exists under the current folder.
fn read_lines(path: &Path) -> Option<Vec<String>> {
    let is_name = |part: &Component<'_>| matches!(part, Component::Normal(_));
    let names: Vec<_> = path.components().filter(is_name).collect();
    let tails = (0..names.len()).map(|skipped| names[skipped..].iter().collect::<PathBuf>());
    let quotable = |path: &PathBuf| {
        fs::metadata(path).is_ok_and(|file| file.is_file() && file.len() <= MAX_SOURCE_BYTES)
    };
    let bytes = fs::read(
        std::iter::once(path.to_owned())
            .chain(tails)
            .find(quotable)?,
    )
    .ok()?;
    let text = String::from_utf8_lossy(&bytes);
    Some(
        text.trim_start_matches('\u{feff}')
            .lines()
            .map(String::from)
            .collect(),
    )
}
