//! A profile under one zoom and metric, with everything that requests need worked out beforehand.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use fieldheat_heat::{BinaryProblem, Heat, Profile, Query};
use fieldheat_protocol::lsp::Settings;
use fieldheat_protocol::{Advice, Branches, Diff, LineRow, Members, Summary, TypeRow};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::failure::{self, Result};
use crate::placing::TypePath;
use crate::source::{CrateRoots, Document, Files, Finder, Original};

/// What stays the same through every zoom and every live refresh of one recording.
pub(crate) struct Origin {
    pub(crate) path: PathBuf,
    pub(crate) live: bool,
    pub(crate) finder: Finder,
    pub(crate) crates: CrateRoots,
    recorded_at: SystemTime,
    originals: Mutex<FxHashMap<PathBuf, Arc<Original>>>,
    on_disk: Mutex<FxHashMap<PathBuf, (SystemTime, Arc<Document>)>>,
}

impl Origin {
    pub(crate) fn new(path: PathBuf, live: bool, finder: Finder) -> Arc<Origin> {
        let recorded_at = modified(&path)
            .filter(|_| !live)
            .unwrap_or_else(SystemTime::now);
        let (crates, originals, on_disk) = Default::default();
        Arc::new(Origin {
            path,
            live,
            finder,
            crates,
            recorded_at,
            originals,
            on_disk,
        })
    }
}

pub(crate) fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().ok()?.modified().ok()
}

#[derive(Clone)]
pub(crate) struct Baseline {
    pub(crate) path: PathBuf,
    pub(crate) profile: Profile,
}

pub(crate) struct View {
    /// Tells cached results of different views apart.
    pub(crate) serial: u64,
    pub(crate) origin: Arc<Origin>,
    pub(crate) profile: Profile,
    pub(crate) query: Query,
    pub(crate) heat: Heat,
    pub(crate) summary: Summary,
    /// Of the thread zoomed into.
    pub(crate) thread_name: Option<String>,
    pub(crate) problems: Vec<BinaryProblem>,
    pub(crate) members: Members,
    /// The names of `members.types`, taken apart.
    pub(crate) type_paths: Vec<TypePath>,
    pub(crate) advice: Vec<Advice>,
    pub(crate) comparison: Option<(Baseline, Diff)>,
    pub(crate) files: Files,
    lines: FxHashMap<String, Vec<LineRow>>,
    branches: OnceLock<(Branches, Files)>,
    built_at: SystemTime,
}

impl View {
    pub(crate) fn new(
        origin: Arc<Origin>,
        profile: Profile,
        query: Query,
        baseline: Option<Baseline>,
    ) -> Result<View> {
        static SERIAL: AtomicU64 = AtomicU64::new(0);
        let heat = profile.heat(&query).map_err(failure::of_heat)?;
        let diff = baseline
            .as_ref()
            .map(|old| fieldheat_heat::diff(&old.profile, &profile, &query));
        let comparison = baseline.zip(diff.transpose().map_err(failure::of_heat)?);
        let members = heat.members();
        let mut lines: FxHashMap<String, Vec<LineRow>> = FxHashMap::default();
        for row in heat.lines().into_iter().filter(|row| row.line > 0) {
            lines.entry(row.file.clone()).or_default().push(row);
        }
        let declared_in = members.types.iter().filter_map(|row| row.file.as_deref());
        Ok(View {
            serial: SERIAL.fetch_add(1, Ordering::Relaxed),
            files: origin
                .finder
                .find_all(declared_in.chain(lines.keys().map(String::as_str))),
            type_paths: members
                .types
                .iter()
                .map(|row| TypePath::parse(&row.name))
                .collect(),
            // Live shares come and go too fast to act on.
            advice: if origin.live {
                Vec::new()
            } else {
                heat.advice()
            },
            built_at: built_at(&heat).map_or(origin.recorded_at, |at| at.min(origin.recorded_at)),
            summary: heat.summary(),
            thread_name: query
                .zoom
                .thread
                .as_ref()
                .and_then(|_| heat.threads().pop())
                .map(|row| row.name),
            problems: heat.binary_problems(),
            branches: OnceLock::new(),
            origin,
            profile,
            query,
            heat,
            members,
            comparison,
            lines,
        })
    }

    pub(crate) fn type_by_id(&self, id: u32) -> Option<&TypeRow> {
        self.members.types.iter().find(|row| row.id == id)
    }

    pub(crate) fn lines_in(&self, local: &Path) -> impl Iterator<Item = &LineRow> {
        self.files
            .recorded(local)
            .iter()
            .filter_map(|file| self.lines.get(file))
            .flatten()
    }

    pub(crate) fn branches(&self) -> &(Branches, Files) {
        self.branches.get_or_init(|| {
            let branches = self.heat.branches();
            let files = branches
                .sites
                .iter()
                .filter_map(|site| site.file.as_deref());
            let files = self.origin.finder.find_all(files);
            (branches, files)
        })
    }

    fn on_disk(&self, local: &Path) -> Option<Arc<Document>> {
        let modified = modified(local)?;
        let known = self
            .origin
            .on_disk
            .lock()
            .get(local)
            .filter(|(at, _)| *at == modified)
            .cloned();
        if let Some((_, document)) = known {
            return Some(document);
        }
        let document = Arc::new(Document::read(local)?);
        self.origin
            .on_disk
            .lock()
            .insert(local.to_owned(), (modified, document.clone()));
        Some(document)
    }

    /// Read once, so that saving an edit does not move the lines that the profile speaks of.
    pub(crate) fn original(&self, local: &Path) -> Option<Arc<Original>> {
        if let Some(original) = self.origin.originals.lock().get(local) {
            return Some(original.clone());
        }
        let document = self.on_disk(local)?;
        let newer = modified(local).is_none_or(|at| at > self.built_at);
        let original = Original {
            document,
            doubtful: newer || self.files.is_only_a_namesake(local),
        };
        Some(
            self.origin
                .originals
                .lock()
                .entry(local.to_owned())
                .or_insert(Arc::new(original))
                .clone(),
        )
    }
}

/// When the newest profiled binary was written, if they are all on this machine.
fn built_at(heat: &Heat) -> Option<SystemTime> {
    let dsos = heat.dsos();
    let files = dsos
        .iter()
        .map(|dso| Path::new(&dso.path))
        .filter(|path| path.is_absolute());
    let times: Vec<SystemTime> = files.map(modified).collect::<Option<_>>()?;
    times.into_iter().max()
}

/// All that one request may read, frozen when it arrived.
pub(crate) struct Snapshot {
    pub(crate) view: Arc<View>,
    pub(crate) settings: Arc<Settings>,
    pub(crate) open: Vec<Arc<Document>>,
}

impl Snapshot {
    pub(crate) fn open_document(&self, local: &Path) -> Option<Arc<Document>> {
        self.open
            .iter()
            .find(|document| document.path == local)
            .cloned()
    }

    /// A file as the editor has it or, if it is not open, as the disk has it.
    pub(crate) fn document(&self, local: &Path) -> Option<Arc<Document>> {
        self.open_document(local)
            .or_else(|| self.view.on_disk(local))
    }
}
