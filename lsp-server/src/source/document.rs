//! One version of a source file, open in the editor or read from disk.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use fieldheat_outline::{Language, Outline, Outliner};
use parking_lot::Mutex;
use tower_lsp::lsp_types::Url;

use super::{Text, read_text};
use crate::placing::Placements;

pub(crate) struct Document {
    /// As the client spells it.
    pub(crate) uri: Url,
    /// With symbolic links resolved.
    pub(crate) path: PathBuf,
    pub(crate) language: Language,
    pub(crate) text: Text,
    outline: OnceLock<Outline>,
    /// Shared by all versions, so that each parses only what changed.
    outliner: Arc<Mutex<Outliner>>,
    /// The last result of placing a view's heat on this version.
    pub(crate) placements: Mutex<Option<Arc<Placements>>>,
}

/// Clients spell one file in different ways, so documents go by path. A `git:` or `untitled:`
/// document has none: it is not the file that was built.
pub(crate) fn document_path(uri: &Url) -> Option<PathBuf> {
    (uri.scheme() == "file").then(|| uri.to_file_path())?.ok()
}

impl Document {
    pub(crate) fn open(uri: Url, language_id: &str, string: String) -> Option<Document> {
        let path = document_path(&uri)?;
        let language = Language::of_path(&path).or(match language_id {
            "c" => Some(Language::C),
            "cpp" => Some(Language::Cpp),
            "rust" => Some(Language::Rust),
            _ => None,
        })?;
        Some(Document {
            uri,
            path: path.canonicalize().unwrap_or(path),
            language,
            text: Text::new(string),
            outline: OnceLock::new(),
            outliner: Arc::new(Mutex::new(Outliner::new(language))),
            placements: Mutex::default(),
        })
    }

    /// The C++ library's headers have no extension, so that is the language of last resort.
    pub(crate) fn read(path: &Path) -> Option<Document> {
        Document::open(Url::from_file_path(path).ok()?, "cpp", read_text(path)?)
    }

    pub(crate) fn with_text(&self, text: Text) -> Document {
        Document {
            uri: self.uri.clone(),
            path: self.path.clone(),
            language: self.language,
            text,
            outline: OnceLock::new(),
            outliner: self.outliner.clone(),
            placements: Mutex::default(),
        }
    }

    pub(crate) fn outline(&self) -> &Outline {
        self.outline
            .get_or_init(|| self.outliner.lock().outline(&self.text.string))
    }
}
