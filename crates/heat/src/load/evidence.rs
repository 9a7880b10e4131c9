//! Runtime evidence: what a single sample knows that its instruction alone does not.
//!
//! A data address may lie in a global, or rule out all candidate members but one. Branch records give
//! the path to the sample. Each distinct outcome becomes a site of its own. Types are never spread by
//! heap address, since that memory is reused.

use fieldheat_debuginfo::{Kind, LinkAddr, Module};
use fieldheat_infer::{Access, Cause, Gpr, Place, Step, TakenBranch, Target, place_in};
use fieldheat_profile::{Branches, Info, ModuleId, Part, Register, Sample};
use rustc_hash::{FxHashMap, FxHashSet};

use super::resolve::{Aim, Finding, Resolver, Spot};
use super::tally::{Cell, Tally};
use crate::binary::Binaries;
use crate::globals::{Globals, InGlobal};
use crate::site::{Address, Code, Gap, Site};
use crate::{Error, Monitor};

/// Remembered outcomes of branch histories, for each stretch of the recording.
const MAX_HISTORIES: usize = 4096;

/// Programs put types with a stricter alignment than this in plain `malloc` memory all the same.
const MALLOC_ALIGNMENT: u64 = 16;

/// The index of each outcome's site.
pub(crate) type Refined = FxHashMap<Clue, u32>;

/// What tells one outcome from another.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Clue {
    site: u32,
    code: Code,
    uncertain: bool,
    types: Option<ModuleId>,
    members: Vec<Step>,
}

/// Counts again, sample by sample, the sites of `cells` that evidence could settle.
pub(super) fn refine(
    resolver: &mut Resolver,
    info: &Info,
    parts: &[Part<'_>],
    cells: &mut Vec<Cell>,
    scale: impl Fn(&Sample<'_>) -> f64 + Sync,
    monitor: Monitor<'_>,
) -> Result<(), Error> {
    let may_settle = |cell: &&Cell| {
        let (site, event) = (
            &resolver.sites[cell.site as usize],
            &info.events[cell.event.index()],
        );
        let has_address =
            cell.count.line_offsets != 0 || (event.has_registers && site.registers_at.is_some());
        let analysed = site
            .code
            .module
            .zip(site.entry)
            .is_some_and(|id| resolver.functions.contains_key(&id));
        (has_address && site.access.as_ref().is_some_and(needs_address))
            || (event.branches == Branches::History && analysed)
    };
    let open: FxHashSet<u32> = cells
        .iter()
        .filter(may_settle)
        .map(|cell| cell.site)
        .collect();
    if open.is_empty() {
        return Ok(());
    }
    let open_spots = resolver
        .spots
        .iter()
        .filter(|(_, site)| open.contains(site));
    let open_spots: FxHashMap<Spot, u32> = open_spots.map(|(&spot, &site)| (spot, site)).collect();

    let start = || (Witness::new(resolver), Tally::default());
    let read = |(witness, tally): &mut (Witness<'_>, Tally<_>), part: &Part<'_>| {
        part.samples(|sample| {
            let spot = Spot::of(sample);
            if let Some(&site) = open_spots.get(&spot) {
                tally.add(
                    (site, witness.outcome(site, spot.aim, sample)),
                    sample,
                    scale(sample),
                );
            }
        })
    };
    let results = super::scan(parts, monitor, start, read)?.into_iter();
    let results: Vec<_> = results
        .map(|(witness, tally)| (witness.outcomes.all, tally))
        .collect();

    cells.retain(|cell| !open.contains(&cell.site));
    for (outcomes, tally) in results {
        let mut sites = Vec::new();
        for (clue, finding) in outcomes {
            let known = resolver.refined.get(&clue).copied();
            let site = known.unwrap_or_else(|| resolver.add_site(finding, clue.types));
            resolver.refined.insert(clue, site);
            sites.push(site);
        }
        cells
            .extend(tally.into_cells(|(site, outcome)| outcome.map_or(site, |index| sites[index])));
    }

    Ok(())
}

pub(super) fn needs_path(access: &Access) -> bool {
    matches!(
        access.target,
        Target::Candidates(_) | Target::Unattributed(Cause::Ambiguous | Cause::UntypedPointer)
    )
}

fn needs_address(access: &Access) -> bool {
    !matches!(
        access.target,
        Target::Member(_) | Target::Unattributed(Cause::Stack | Cause::Linkage)
    )
}

/// The address that a sample's access touched: as recorded, or recomputed from its registers.
pub(crate) fn data_address(site: &Site, sample: &Sample<'_>) -> Option<u64> {
    sample.address.or_else(|| {
        let load_bias = sample.ip.wrapping_sub(site.registers_at?.0);
        let operand = &site.access.as_ref()?.operand;
        operand.address(|gpr| sample.register(register(gpr)), load_bias)
    })
}

/// The member that a data address settles, and the grounds.
pub(crate) fn address_clue<'a>(
    binaries: &Binaries,
    index: u32,
    site: &Site,
    address: u64,
    within: Option<&InGlobal<'a>>,
) -> Option<(Clue, Place, Grounds<'a>)> {
    let access = site.access.as_ref()?;
    let in_global = within.and_then(|within| {
        let place = place_in(
            within.module,
            within.global.ty?,
            within.offset,
            access.width,
        )?;
        Some((within.binary, place, Grounds::Global(&within.global.name)))
    });
    let (types, place, grounds) = in_global.or_else(|| {
        let Target::Candidates(candidates) = &access.target else {
            return None;
        };
        let (module, _) = site.code.linked(binaries)?;
        let place = only_aligned(module, candidates, address)?;
        Some((site.code.module?, place.clone(), Grounds::Alignment))
    })?;
    let clue = Clue {
        site: index,
        code: site.code,
        uncertain: site.uncertain,
        types: Some(types),
        members: members_of(&place),
    };
    Some((clue, place, grounds))
}

pub(crate) enum Grounds<'a> {
    Global(&'a str),
    Alignment,
}

/// Weighs the evidence of the samples in one stretch of a recording.
struct Witness<'a> {
    resolver: &'a Resolver,
    globals: Globals<'a>,
    outcomes: Outcomes,
    by_history: FxHashMap<(u32, Vec<TakenBranch>), Option<usize>>,
}

impl<'a> Witness<'a> {
    fn new(resolver: &'a Resolver) -> Witness<'a> {
        Witness {
            resolver,
            globals: Globals::new(&resolver.binaries),
            outcomes: Outcomes::default(),
            by_history: FxHashMap::default(),
        }
    }

    /// An index into `outcomes`, or nothing when the sample adds nothing to its site.
    fn outcome(&mut self, site: u32, aim: Aim, sample: &Sample<'_>) -> Option<usize> {
        self.by_address(site, sample)
            .or_else(|| self.by_path(site, aim, sample))
    }

    fn by_address(&mut self, index: u32, sample: &Sample<'_>) -> Option<usize> {
        let resolver = self.resolver;
        let site = &resolver.sites[index as usize];
        let access = site
            .access
            .as_ref()
            .filter(|access| needs_address(access))?;
        let address = data_address(site, sample)?;
        let within = self.globals.at(address, sample.image_below(address));
        let (clue, place, grounds) =
            address_clue(&resolver.binaries, index, site, address, within.as_ref())?;
        Some(self.outcomes.note(clue, || Finding {
            code: site.code,
            entry: site.entry,
            uncertain: site.uncertain,
            registers_at: site.registers_at,
            access: Ok(Access {
                target: Target::Member(place),
                evidence: match grounds {
                    Grounds::Global(name) => {
                        format!("the sampled address lies in the global {name}")
                    }
                    Grounds::Alignment => {
                        "no other candidate's alignment fits the sampled address".to_owned()
                    }
                },
                ..access.clone()
            }),
        }))
    }

    fn by_path(&mut self, index: u32, aim: Aim, sample: &Sample<'_>) -> Option<usize> {
        let resolver = self.resolver;
        let site = &resolver.sites[index as usize];
        if aim == Aim::Exact && !site.access.as_ref().is_some_and(needs_path) {
            return None;
        }
        sample.path().next()?;
        let code = sample.code?;
        let function = resolver.functions.get(&(code.module, site.entry?))?;
        let sampled = resolver.binaries.get(code.module).link_addr(code.offset)?;
        // Ends in other binaries become addresses outside this one, which is all that matters of them.
        let load_bias = sample.ip.wrapping_sub(sampled.0);
        let history = sample.path().map(|branch| TakenBranch {
            from: LinkAddr(branch.from.wrapping_sub(load_bias)),
            to: LinkAddr(branch.to.wrapping_sub(load_bias)),
        });
        let key = (index, history.collect::<Vec<_>>());
        if let Some(&known) = self.by_history.get(&key) {
            return known;
        }

        let mut finding = Finding {
            code: Code {
                module: site.code.module,
                address: Address::Linked(sampled),
            },
            entry: site.entry,
            uncertain: false,
            registers_at: None,
            access: Err(Gap::Inference(Cause::NoMemoryAccess)),
        };
        finding.examine(function, aim, &key.1);
        let members = match finding.access.as_ref().map(|access| &access.target) {
            Ok(Target::Member(place)) => members_of(place),
            _ => Vec::new(),
        };
        let moved = (finding.code, finding.uncertain) != (site.code, site.uncertain);
        let settled = site.target.is_err() && !members.is_empty();
        let clue = Clue {
            site: index,
            code: finding.code,
            uncertain: finding.uncertain,
            types: site.code.module,
            members,
        };
        let outcome = (moved || settled).then(|| self.outcomes.note(clue, || finding));
        if self.by_history.len() == MAX_HISTORIES {
            self.by_history.clear();
        }
        self.by_history.insert(key, outcome);
        outcome
    }
}

/// In order of first appearance.
#[derive(Default)]
struct Outcomes {
    all: Vec<(Clue, Finding)>,
    by_clue: FxHashMap<Clue, usize>,
}

impl Outcomes {
    fn note(&mut self, clue: Clue, finding: impl FnOnce() -> Finding) -> usize {
        *self.by_clue.entry(clue).or_insert_with_key(|clue| {
            self.all.push((clue.clone(), finding()));
            self.all.len() - 1
        })
    }
}

fn members_of(place: &Place) -> Vec<Step> {
    place
        .parts
        .iter()
        .flat_map(|part| part.path.iter().copied())
        .collect()
}

/// The one candidate that would leave its object properly aligned, if there is just one.
fn only_aligned<'a>(module: &Module, candidates: &'a [Place], address: u64) -> Option<&'a Place> {
    let is_array = |step: &Step| {
        let member = module
            .record(step.owner)
            .and_then(|owner| owner.members.get(step.member as usize));
        member.is_none_or(|member| matches!(module.ty(member.ty).kind, Kind::Array { .. }))
    };
    let mut possible = candidates.iter().filter(|place| {
        // An index moves the address, so alignment cannot rule out an array.
        let indexed = place.parts.iter().flat_map(|part| &part.path).any(is_array);
        let align = module.ty(place.ty).align.clamp(1, MALLOC_ALIGNMENT);
        indexed || address.wrapping_sub(place.offset).is_multiple_of(align)
    });
    possible.next().filter(|_| possible.next().is_none())
}

fn register(gpr: Gpr) -> Register {
    match gpr {
        Gpr::Rax => Register::Rax,
        Gpr::Rcx => Register::Rcx,
        Gpr::Rdx => Register::Rdx,
        Gpr::Rbx => Register::Rbx,
        Gpr::Rsp => Register::Rsp,
        Gpr::Rbp => Register::Rbp,
        Gpr::Rsi => Register::Rsi,
        Gpr::Rdi => Register::Rdi,
        Gpr::R8 => Register::R8,
        Gpr::R9 => Register::R9,
        Gpr::R10 => Register::R10,
        Gpr::R11 => Register::R11,
        Gpr::R12 => Register::R12,
        Gpr::R13 => Register::R13,
        Gpr::R14 => Register::R14,
        Gpr::R15 => Register::R15,
    }
}
