//! Which members of a type are used together, and by which threads.
//!
//! Use is judged by every sample, whatever the metric. A member that never misses, because its
//! neighbour has just fetched the line, is still hot: moved away, it would miss too.

use std::collections::{BTreeMap, BTreeSet};

use fieldheat_debuginfo::LinkAddr;
use fieldheat_profile::ModuleId;

use crate::Heat;
use crate::layout::Layout;
use crate::zoom::Amount;

/// A member, or a thread, with less than this part of the busiest one's accesses is left out.
const MINOR_USE: f64 = 0.05;

pub(super) struct Usage<'a> {
    pub(super) layout: &'a Layout,
    pub(super) heat: Amount,
    /// By field.
    pub(super) fields: BTreeMap<usize, FieldUse>,
    /// Heaviest first.
    pub(super) groups: Vec<Group>,
}

#[derive(Default)]
pub(super) struct FieldUse {
    pub(super) weight: f64,
    /// By thread: its accesses, and whether it writes.
    threads: BTreeMap<u32, (f64, bool)>,
}

/// Members that one function reaches through one pointer.
pub(super) struct Group {
    pub(super) fields: Vec<usize>,
    pub(super) weight: f64,
}

/// A type, a function and one of its pointers.
type GroupId = (u32, Option<ModuleId>, Option<LinkAddr>, u32);

impl Heat {
    /// By type id, for the user's own types.
    pub(super) fn usages(&self) -> BTreeMap<u32, Usage<'_>> {
        let contents = self.contents();
        let mut usages: BTreeMap<u32, Usage<'_>> = BTreeMap::new();
        let mut groups: BTreeMap<GroupId, (BTreeMap<usize, f64>, f64)> = BTreeMap::new();
        for cell in self.select(&contents.cells) {
            let site = contents.site(cell.site);
            let object = site.access.as_ref().map_or(0, |access| access.object);
            for portion in site.portions() {
                let amount = self.amount(cell).scaled(portion.fraction);
                for step in portion.path.iter().filter(|step| !step.layout.library) {
                    let usage = usages.entry(step.layout.id).or_insert_with(|| Usage {
                        layout: &step.layout,
                        heat: Amount::default(),
                        fields: BTreeMap::new(),
                        groups: Vec::new(),
                    });
                    usage.heat += amount;
                    let field = usage.fields.entry(step.field).or_default();
                    field.weight += amount.weight;
                    let thread = field.threads.entry(cell.tid).or_default();
                    *thread = (thread.0 + cell.count.events, thread.1 || site.writes());

                    let (uses, weight) = groups
                        .entry((step.layout.id, site.code.module, site.entry, object))
                        .or_default();
                    *uses.entry(step.field).or_default() += cell.count.events;
                    *weight += amount.weight;
                }
            }
        }

        // Loops that use the same members make one group.
        let mut merged: BTreeMap<(u32, Vec<usize>), f64> = BTreeMap::new();
        for ((type_id, ..), (uses, weight)) in groups {
            *merged
                .entry((type_id, major(uses.into_iter())))
                .or_default() += weight;
        }
        for ((type_id, fields), weight) in merged.into_iter().filter(|&(_, weight)| weight > 0.0) {
            usages
                .entry(type_id)
                .and_modify(|usage| usage.groups.push(Group { fields, weight }));
        }
        for usage in usages.values_mut() {
            usage.groups.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        }
        usages
    }
}

impl Usage<'_> {
    pub(super) fn weight_of(&self, fields: &[usize]) -> f64 {
        fields
            .iter()
            .filter_map(|field| self.fields.get(field))
            .map(|field| field.weight)
            .sum()
    }

    /// Whether one of these members is written by threads that leave another of them alone. Then the
    /// distance between the two is what keeps them from false sharing.
    pub(super) fn belong_to_different_threads(&self, fields: &[usize]) -> bool {
        let users = |field: &FieldUse| -> (BTreeSet<u32>, bool) {
            let tids = major(
                field
                    .threads
                    .iter()
                    .map(|(&tid, &(accesses, _))| (tid, accesses)),
            );
            let writes = tids.iter().any(|tid| field.threads[tid].1);
            (tids.into_iter().collect(), writes)
        };
        let users: BTreeSet<_> = fields
            .iter()
            .filter_map(|field| self.fields.get(field))
            .map(users)
            .collect();
        let mut written = users.iter().filter(|(_, writes)| *writes);
        written.any(|(writers, _)| users.iter().any(|(others, _)| others.is_disjoint(writers)))
    }
}

fn major<K>(uses: impl Iterator<Item = (K, f64)>) -> Vec<K> {
    let uses: Vec<(K, f64)> = uses.collect();
    let most = uses
        .iter()
        .map(|&(_, accesses)| accesses)
        .fold(0.0, f64::max);
    uses.into_iter()
        .filter(|&(_, accesses)| accesses >= MINOR_USE * most)
        .map(|(key, _)| key)
        .collect()
}
