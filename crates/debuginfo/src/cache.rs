//! Remembers answers across threads.

use std::sync::Mutex;

use rustc_hash::FxHashMap;

/// Computes outside the lock: two threads may do the same work, but neither waits.
pub(crate) fn cached<K: Eq + std::hash::Hash, V: Clone>(
    cache: &Mutex<FxHashMap<K, Option<V>>>,
    key: K,
    compute: impl FnOnce() -> Option<V>,
) -> Option<V> {
    if let Some(known) = cache.lock().ok()?.get(&key) {
        return known.clone();
    }
    let value = compute();
    cache.lock().ok()?.entry(key).or_insert(value).clone()
}
