//! A loaded recording: its sites and their counts, from which every zoom is computed.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use fieldheat_debuginfo::Search;
use fieldheat_profile::{Info, ModuleId, Recording};

use crate::binary::Binaries;
use crate::branches::Edges;
use crate::layout::Layout;
use crate::load::{self, Cell, Refined, Resolver, Spots};
use crate::sharing::Surveys;
use crate::site::Site;
use crate::{Error, Monitor};

/// Cheap to clone.
#[derive(Clone)]
pub struct Profile(pub(crate) Arc<Contents>);

pub(crate) struct Contents {
    pub(crate) info: Info,
    pub(crate) binaries: Binaries,
    pub(crate) layouts: Vec<Arc<Layout>>,
    pub(crate) sites: Vec<Arc<Site>>,
    /// Sorted by site.
    pub(crate) cells: Vec<Cell>,
    pub(crate) sampled: Sampled,
    pub(crate) edges: Edges,
    /// For the views that need single samples. A live snapshot has none.
    pub(crate) replay: Option<Replay>,
    pub(crate) surveys: Surveys,
    /// By type id: the sites whose path passes through it.
    pub(crate) sites_by_type: OnceLock<Vec<Vec<u32>>>,
}

pub(crate) struct Replay {
    pub(crate) recording: Recording,
    pub(crate) spots: Spots,
    pub(crate) refined: Refined,
}

/// What can be zoomed into.
#[derive(Clone, Default)]
pub(crate) struct Sampled {
    pub(crate) modules: BTreeSet<Option<ModuleId>>,
    pub(crate) threads: BTreeSet<u32>,
}

impl Profile {
    /// Loads the recording at `path`, or from standard input for `-`. A binary that cannot be found
    /// costs a warning, and its samples keep their weight.
    pub fn load(path: &Path, search: &Search, monitor: Monitor<'_>) -> Result<Profile, Error> {
        let recording = Recording::open(path)?;
        let info = recording.info();
        let parts = recording.parts(load::PARTS);
        let mut resolver = Resolver::new(Binaries::new(path, search), false);
        resolver.binaries.extend(&info.modules);

        let edges = Edges::read(info, &parts, monitor)?;
        let indirect = edges.indirect_targets(&resolver.binaries);
        let cells = load::count(&mut resolver, info, &parts, &indirect, |_| 1.0, monitor)?;
        drop(parts);

        let mut sampled = Sampled::default();
        sampled.extend(&cells, &resolver.sites);
        sampled.modules.extend(edges.modules());
        Ok(Profile(Arc::new(Contents {
            info: info.clone(),
            binaries: resolver.binaries,
            layouts: resolver.layouts.all().to_vec(),
            sites: resolver.sites,
            cells,
            sampled,
            edges,
            replay: Some(Replay {
                recording,
                spots: resolver.spots,
                refined: resolver.refined,
            }),
            surveys: Surveys::default(),
            sites_by_type: OnceLock::new(),
        })))
    }
}

impl Contents {
    pub(crate) fn site(&self, index: u32) -> &Site {
        &self.sites[index as usize]
    }

    /// The sites that touch a type, as the outermost one or nested, and their indices.
    pub(crate) fn sites_on(&self, type_id: u32) -> impl Iterator<Item = (u32, &Site)> {
        let by_type = self.sites_by_type.get_or_init(|| {
            let mut by_type = vec![Vec::new(); self.layouts.len()];
            for (index, site) in (0..).zip(&self.sites) {
                for step in site.steps() {
                    by_type[step.layout.id as usize].push(index);
                }
            }
            by_type.iter_mut().for_each(Vec::dedup);
            by_type
        });
        let sites = by_type.get(type_id as usize).into_iter().flatten();
        sites.map(|&index| (index, self.site(index)))
    }

    pub(crate) fn cells_of(&self, site: u32) -> &[Cell] {
        let rest = &self.cells[self.cells.partition_point(|cell| cell.site < site)..];
        &rest[..rest.partition_point(|cell| cell.site == site)]
    }

    pub(crate) fn thread_name(&self, tid: u32) -> &str {
        self.info
            .threads
            .get(&tid)
            .map_or("[unnamed]", String::as_str)
    }
}

impl Sampled {
    pub(crate) fn extend(&mut self, cells: &[Cell], sites: &[Arc<Site>]) {
        for cell in cells {
            self.modules.insert(sites[cell.site as usize].code.module);
            self.threads.insert(cell.tid);
        }
    }
}
