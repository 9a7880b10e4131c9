//! Notices recordings at the workspace's roots. It polls, as few clients watch ignored files and
//! a recording must stop growing before it is read anyway.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::loading::Load;
use super::session::Session;

const BETWEEN_LOOKS: Duration = Duration::from_millis(500);

/// When a file was written, and its length.
pub(super) type Stamp = (SystemTime, u64);

pub(super) fn stamp(path: &Path) -> Option<Stamp> {
    let metadata = path
        .metadata()
        .ok()
        .filter(|metadata| metadata.is_file() && metadata.len() > 0)?;
    Some((metadata.modified().ok()?, metadata.len()))
}

pub(super) fn recordings(roots: &[PathBuf]) -> Vec<(PathBuf, Stamp)> {
    let entries = roots
        .iter()
        .filter_map(|root| root.read_dir().ok())
        .flatten()
        .flatten();
    let named = entries.filter(|entry| match entry.file_name().to_str() {
        Some("fieldheat.data" | "perf.data") => true,
        Some(name) => name.starts_with("callgrind.out.") && !name.ends_with(".old"),
        None => false,
    });
    named
        .filter_map(|entry| Some((entry.path(), stamp(&entry.path())?)))
        .collect()
}

pub(super) fn newest(roots: &[PathBuf]) -> Option<PathBuf> {
    recordings(roots)
        .into_iter()
        .max_by_key(|&(_, stamp)| stamp)
        .map(|(path, _)| path)
}

pub(super) async fn watch(session: Arc<Session>) {
    let mut last = None;
    loop {
        tokio::time::sleep(BETWEEN_LOOKS).await;
        let news = session
            .work(|session| Ok(news(session)))
            .await
            .unwrap_or_default();
        let newest = news.iter().max_by_key(|&(_, stamp)| stamp).cloned();
        if let Some((path, _)) = newest.as_ref().filter(|_| newest == last) {
            session.state.lock().seen.extend(news);
            Load::begin(&session).run_unasked(path.clone());
        }
        last = newest;
    }
}

/// The recordings, the loaded one among them, that have appeared or changed.
fn news(session: &Session) -> Vec<(PathBuf, Stamp)> {
    let state = session.state.lock();
    let (roots, loaded) = (
        state.roots.clone(),
        state.view.as_ref().map(|view| view.origin.path.clone()),
    );
    drop(state);
    let mut found = recordings(&roots);
    found.extend(loaded.and_then(|path| Some((path.clone(), stamp(&path)?))));
    let state = session.state.lock();
    let idle = state.settings.auto_load && state.run.is_none() && state.loading.is_none();
    found.retain(|(path, stamp)| idle && state.seen.get(path) != Some(stamp));
    found
}
