//! One mapped binary of a recording, opened on first use. All offsets become link addresses here.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use fieldheat_debuginfo::{LinkAddr, Module, OpenError, Search};
use fieldheat_profile::{self as profile, JitSymbols, ModuleId, ModuleKind};

/// The name of code that lies in no recorded mapping.
const UNKNOWN: &str = "[unknown]";

const PAGE_SIZE: u64 = 4096;

#[derive(Clone)]
pub(crate) struct Binaries {
    all: Vec<Arc<Binary>>,
    search: Arc<Search>,
    /// Where a JIT's symbol map may lie, besides its usual place.
    map_folders: Arc<[PathBuf]>,
}

pub(crate) struct Binary {
    pub(crate) recorded: profile::Module,
    search: Arc<Search>,
    map_folders: Arc<[PathBuf]>,
    opened: OnceLock<Result<Arc<Module>, OpenError>>,
    kernel_anchor: OnceLock<Option<LinkAddr>>,
    /// An offset at which a sample landed, and which is therefore code.
    sampled_offset: OnceLock<u64>,
    jit: OnceLock<Option<JitSymbols>>,
}

impl Binaries {
    pub(crate) fn new(recording: &Path, search: &Search) -> Binaries {
        let beside = recording.parent().map(Path::to_path_buf);
        Binaries {
            all: Vec::new(),
            search: Arc::new(search.clone()),
            map_folders: search.paths.iter().cloned().chain(beside).collect(),
        }
    }

    /// Takes in the modules that a growing recording has gained.
    pub(crate) fn extend(&mut self, modules: &[profile::Module]) {
        for recorded in modules.iter().skip(self.all.len()) {
            self.all.push(Arc::new(Binary {
                recorded: recorded.clone(),
                search: self.search.clone(),
                map_folders: self.map_folders.clone(),
                opened: OnceLock::new(),
                kernel_anchor: OnceLock::new(),
                sampled_offset: OnceLock::new(),
                jit: OnceLock::new(),
            }));
        }
    }

    pub(crate) fn get(&self, id: ModuleId) -> &Arc<Binary> {
        &self.all[id.index()]
    }

    pub(crate) fn name(&self, id: Option<ModuleId>) -> &str {
        id.map_or(UNKNOWN, |id| self.get(id).recorded.name())
    }

    pub(crate) fn path(&self, id: Option<ModuleId>) -> &str {
        id.map_or(UNKNOWN, |id| &self.get(id).recorded.path)
    }
}

impl Binary {
    /// Opens the file, the first time. JIT code and the vDSO have none.
    pub(crate) fn module(&self) -> Option<&Arc<Module>> {
        if matches!(
            self.recorded.kind,
            ModuleKind::Jit { .. } | ModuleKind::Special
        ) {
            return None;
        }
        let open = || {
            let build_id = self.recorded.build_id.as_deref();
            Module::open(Path::new(&self.recorded.path), build_id, &self.search).map(Arc::new)
        };
        self.opened.get_or_init(open).as_ref().ok()
    }

    pub(crate) fn open_for_sample(&self, offset: u64) {
        self.sampled_offset.get_or_init(|| offset);
        self.module();
    }

    /// Runtime minus link address, given that the middle of a code mapping is `offset` at `runtime`.
    /// Only for a binary with samples.
    pub(crate) fn load_bias(&self, runtime: u64, offset: u64) -> Option<u64> {
        // In a mapping of a page or two, the middle may be padding or a neighbouring segment.
        let sampled = *self.sampled_offset.get()?;
        let code = if sampled.abs_diff(offset) <= PAGE_SIZE {
            sampled
        } else {
            offset
        };
        let runtime = runtime.wrapping_add(code.wrapping_sub(offset));
        Some(runtime.wrapping_sub(self.link_addr(code)?.0))
    }

    pub(crate) fn if_open(&self) -> Option<&Result<Arc<Module>, OpenError>> {
        self.opened.get()
    }

    pub(crate) fn link_addr(&self, offset: u64) -> Option<LinkAddr> {
        let module = self.module()?;
        match &self.recorded.kind {
            ModuleKind::File | ModuleKind::KernelModule => module.link_addr(offset),
            ModuleKind::Linked => Some(LinkAddr(offset)),
            ModuleKind::Kernel { anchor } => {
                let anchor = self
                    .kernel_anchor
                    .get_or_init(|| module.symbol_addr(anchor));
                anchor.map(|anchor| LinkAddr(anchor.0.wrapping_add(offset)))
            }
            ModuleKind::Jit { .. } | ModuleKind::Special => None,
        }
    }

    pub(crate) fn jit_symbol(&self, address: u64) -> Option<&str> {
        let ModuleKind::Jit { pid } = self.recorded.kind else {
            return None;
        };
        let symbols = self
            .jit
            .get_or_init(|| JitSymbols::load(pid, &self.map_folders));
        symbols.as_ref()?.name_at(address)
    }
}
