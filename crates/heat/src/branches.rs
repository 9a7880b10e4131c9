//! Branch records, reduced to counts per edge: the branch view, and the real targets of indirect
//! branches for inference.

use std::collections::BTreeMap;

use fieldheat_debuginfo::LinkAddr;
use fieldheat_infer::{BranchKind, TakenBranch, branch_kind};
use fieldheat_profile::{self as profile, BranchType, EventId, Info, Location, ModuleId, Part};
use fieldheat_protocol::{BranchSite, Branches};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::binary::Binaries;
use crate::site::{Address, Code};
use crate::zoom::percent;
use crate::{Error, Heat, Monitor, load};

const KINDS: [&str; 9] = [
    "conditional",
    "jump",
    "indirect",
    "call",
    "indirect-call",
    "return",
    "syscall",
    "other",
    "unknown",
];

/// By binary and function entry.
pub(crate) type IndirectTargets = FxHashMap<(ModuleId, LinkAddr), Vec<TakenBranch>>;

#[derive(Default)]
pub(crate) struct Edges(FxHashMap<Edge, EdgeCount>);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Edge {
    /// Runtime addresses.
    from: u64,
    to: u64,
    code: Option<Location>,
    kind: Option<BranchType>,
    tid: u32,
    event: EventId,
}

#[derive(Clone, Copy)]
struct EdgeCount {
    target: Option<Location>,
    entries: u64,
    mispredicted: u64,
}

#[derive(Default)]
struct SiteCount {
    entries: u64,
    mispredicted: u64,
    cross_4k: u64,
    cross_2m: u64,
    forward: u64,
}

impl Edges {
    pub(crate) fn read(
        info: &Info,
        parts: &[Part<'_>],
        monitor: Monitor<'_>,
    ) -> Result<Edges, Error> {
        let mut all = Edges::default();
        if !has_records(info, profile::Branches::History) {
            return Ok(all);
        }
        let read = |edges: &mut Edges, part: &Part<'_>| {
            part.samples(|sample| {
                for branch in sample.branches() {
                    let edge = Edge {
                        from: branch.from,
                        to: branch.to,
                        code: sample.locate(branch.from),
                        kind: branch.kind,
                        tid: sample.tid,
                        event: sample.event,
                    };
                    edges.add(
                        edge,
                        || sample.locate(branch.to),
                        1,
                        u64::from(branch.mispredicted),
                    );
                }
            })
        };
        for edges in load::scan(parts, monitor, Edges::default, read)? {
            for (edge, count) in edges.0 {
                all.add(edge, || count.target, count.entries, count.mispredicted);
            }
        }
        Ok(all)
    }

    fn add(
        &mut self,
        edge: Edge,
        target: impl FnOnce() -> Option<Location>,
        entries: u64,
        mispredicted: u64,
    ) {
        let count = self.0.entry(edge).or_insert_with(|| EdgeCount {
            target: target(),
            entries: 0,
            mispredicted: 0,
        });
        count.entries += entries;
        count.mispredicted += mispredicted;
    }

    pub(crate) fn modules(&self) -> impl Iterator<Item = Option<ModuleId>> {
        self.0.keys().map(|edge| edge.code.map(|code| code.module))
    }

    /// Where the indirect jumps and calls of each function went, within their own binary.
    pub(crate) fn indirect_targets(&self, binaries: &Binaries) -> IndirectTargets {
        let ends = self
            .0
            .iter()
            .filter_map(|(edge, count)| edge.code.zip(count.target));
        let mut ends: Vec<_> = ends.filter(|(from, to)| from.module == to.module).collect();
        ends.sort_unstable();
        ends.dedup();
        let indirect = |(from, to): (Location, Location)| {
            let binary = binaries.get(from.module);
            let module = binary.module().filter(|module| module.is_x86_64())?;
            let branch = TakenBranch {
                from: binary.link_addr(from.offset)?,
                to: binary.link_addr(to.offset)?,
            };
            let kind = branch_kind(module, branch.from)?;
            matches!(kind, BranchKind::IndirectJump | BranchKind::IndirectCall).then_some(())?;
            Some(((from.module, module.function_start(branch.from)?), branch))
        };
        let mut targets = IndirectTargets::default();
        for (function, branch) in ends.into_iter().filter_map(indirect) {
            targets.entry(function).or_default().push(branch);
        }
        targets
    }
}

impl Heat {
    /// Counts the records of every event, unless the query names one that has some. A branch belongs to
    /// the binary that it leaves from.
    pub fn branches(&self) -> Branches {
        let binaries = &self.contents().binaries;
        let is_selected = |edge: &Edge| self.measure.selects(edge.event);
        let by_event =
            self.query.event.is_some() && self.contents().edges.0.keys().any(is_selected);
        let mut counts: BTreeMap<(Code, &str), SiteCount> = BTreeMap::new();
        for (edge, count) in &self.contents().edges.0 {
            let of_event = !by_event || is_selected(edge);
            if !of_event
                || !self.has_thread(edge.tid)
                || !self.has_module(edge.code.map(|code| code.module))
            {
                continue;
            }
            let code = edge.site(binaries);
            let site = counts
                .entry((code, kind_of(edge.kind, code, binaries)))
                .or_default();
            let only_if = |condition: bool| if condition { count.entries } else { 0 };
            site.entries += count.entries;
            site.mispredicted += count.mispredicted;
            site.cross_4k += only_if(edge.from >> 12 != edge.to >> 12);
            site.cross_2m += only_if(edge.from >> 21 != edge.to >> 21);
            site.forward += only_if(edge.to > edge.from);
        }

        let mut branches = Branches {
            kinds: KINDS.iter().map(|&kind| (kind.to_owned(), 0)).collect(),
            ..Branches::default()
        };
        for (&(_, kind), site) in &counts {
            branches.entries += site.entries;
            branches.mispredicted += site.mispredicted;
            branches.cross_4k += site.cross_4k;
            branches.cross_2m += site.cross_2m;
            *branches.kinds.entry(kind.to_owned()).or_default() += site.entries;
            if kind == "conditional" {
                branches.forward_conditional += site.forward;
                branches.backward_conditional += site.entries - site.forward;
            }
        }
        let all_entries = branches.entries as f64;
        let row = |((code, kind), site): ((Code, &str), SiteCount)| {
            let source = code.lines(binaries).into_iter().next();
            BranchSite {
                dso: binaries.name(code.module).to_owned(),
                address: code.hex(),
                function: code.function(binaries),
                line: source.as_ref().map(|source| source.line),
                file: source.map(|source| source.file),
                kind: kind.to_owned(),
                entries: site.entries,
                share: percent(site.entries as f64, all_entries),
                mispredicted: site.mispredicted,
                cross_4k: site.cross_4k,
                cross_2m: site.cross_2m,
                forward: site.forward,
            }
        };
        branches.sites = counts.into_par_iter().map(row).collect();
        branches
            .sites
            .sort_by_key(|site| std::cmp::Reverse(site.entries));
        branches
    }

    pub(crate) fn branch_warning(&self) -> Option<String> {
        let contents = self.contents();
        let call_stacks = has_records(&contents.info, profile::Branches::CallStack);
        let why = match call_stacks {
            true => "this recording's branch records are call stacks, which are no branch history",
            false => "this recording has no branch records",
        };
        contents
            .edges
            .0
            .is_empty()
            .then(|| format!("{why}; record with --branches, or with `perf record -b`"))
    }
}

impl Edge {
    fn site(&self, binaries: &Binaries) -> Code {
        let linked = self
            .code
            .and_then(|code| binaries.get(code.module).link_addr(code.offset));
        let recorded = self.code.map_or(self.from, |code| code.offset);
        Code {
            module: self.code.map(|code| code.module),
            address: linked.map_or(Address::Recorded(recorded), Address::Linked),
        }
    }
}

pub(crate) fn has_records(info: &Info, kind: profile::Branches) -> bool {
    info.events.iter().any(|event| event.branches == kind)
}

/// One of [`KINDS`]: from the record where it says, else from the instruction.
fn kind_of(recorded: Option<BranchType>, code: Code, binaries: &Binaries) -> &'static str {
    let decoded = || {
        let (module, at) = code
            .linked(binaries)
            .filter(|(module, _)| module.is_x86_64())?;
        Some(match branch_kind(module, at) {
            Some(BranchKind::Conditional) => BranchType::Conditional,
            Some(BranchKind::Jump) => BranchType::Jump,
            Some(BranchKind::IndirectJump) => BranchType::IndirectJump,
            Some(BranchKind::Call) => BranchType::Call,
            Some(BranchKind::IndirectCall) => BranchType::IndirectCall,
            Some(BranchKind::Return) => BranchType::Return,
            Some(BranchKind::Syscall) => BranchType::Syscall,
            // Control left an instruction that is no branch: an interrupt or a fault.
            None => BranchType::Other,
        })
    };
    match recorded.or_else(decoded) {
        Some(BranchType::Conditional) => "conditional",
        Some(BranchType::Jump) => "jump",
        Some(BranchType::IndirectJump) => "indirect",
        Some(BranchType::Call) => "call",
        Some(BranchType::IndirectCall) => "indirect-call",
        Some(BranchType::Return) => "return",
        Some(BranchType::Syscall) => "syscall",
        Some(BranchType::Other) => "other",
        None => "unknown",
    }
}
