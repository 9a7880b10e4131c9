//! What lies on a contended line, and whether its users want the same bytes.

use std::collections::BTreeMap;

use fieldheat_protocol::{Certainty, LineMember, Sharing};

use super::survey::{Line, Touch};
use crate::globals::Globals;
use crate::load;
use crate::profile::Contents;
use crate::site::{Portion, Site, Step};

pub(crate) struct Verdict<'a> {
    pub(crate) sharing: Sharing,
    pub(crate) certainty: Certainty,
    /// By offset within the line and by site.
    pub(super) occupants: BTreeMap<(u8, u32), Occupant<'a>>,
    /// The accesses behind `sharing`, lower offset first, with the evidence on each pair.
    conflicts: BTreeMap<[(u8, u32); 2], f64>,
}

/// What one instruction touches at one offset of a line.
pub(crate) struct Occupant<'a> {
    pub(crate) offset: u64,
    pub(crate) site: &'a Site,
    pub(crate) variable: Option<String>,
}

/// The evidence for each reading of a line, by the pair of accesses that it lies on.
#[derive(Default)]
struct Votes {
    same_bytes: BTreeMap<[(u8, u32); 2], f64>,
    other_bytes: BTreeMap<[(u8, u32); 2], f64>,
}

impl<'a> Verdict<'a> {
    pub(super) fn on(contents: &'a Contents, line: &Line) -> Verdict<'a> {
        let mut votes = Votes::default();
        votes.count_hitm(line);
        for &([a, b], count) in &line.pairs {
            votes.add(a, b, count as f64);
        }
        let same: f64 = votes.same_bytes.values().sum();
        let other: f64 = votes.other_bytes.values().sum();
        let (sharing, conflicts) = if other > same {
            (Sharing::False, votes.other_bytes)
        } else if same > 0.0 {
            (Sharing::True, votes.same_bytes)
        } else {
            (Sharing::None, BTreeMap::new())
        };

        let mut globals = Globals::new(&contents.binaries);
        let mut occupants = BTreeMap::new();
        for (touch, _) in &line.touches {
            occupants
                .entry((touch.offset, touch.site))
                .or_insert_with(|| Occupant::of(contents, &mut globals, line, *touch));
        }
        Verdict {
            sharing,
            certainty: if line.pairs.is_empty() {
                Certainty::Measured
            } else {
                Certainty::Suspected
            },
            occupants,
            conflicts,
        }
    }

    /// Who disturbs whom, lower offset first, and the evidence on each pair.
    pub(crate) fn conflicts(&self) -> impl Iterator<Item = (&Occupant<'a>, &Occupant<'a>, f64)> {
        let conflicts = self.conflicts.iter();
        conflicts.filter_map(|([a, b], &count)| {
            Some((self.occupants.get(a)?, self.occupants.get(b)?, count))
        })
    }
}

impl Votes {
    fn add(&mut self, a: Touch, b: Touch, count: f64) {
        let mut ends = [(a.offset, a.site), (b.offset, b.site)];
        ends.sort_unstable();
        let side = if a.overlaps(b) {
            &mut self.same_bytes
        } else {
            &mut self.other_bytes
        };
        *side.entry(ends).or_default() += count;
    }

    /// Lays each HITM load on the other threads' writes, in proportion to their samples.
    fn count_hitm(&mut self, line: &Line) {
        // The CPU does not matter here, and leaving it out keeps the pairs few.
        let mut users: BTreeMap<Touch, (u64, u64)> = BTreeMap::new();
        for (touch, count) in &line.touches {
            let user = users
                .entry(Touch {
                    cpu: None,
                    ..*touch
                })
                .or_default();
            *user = (
                user.0 + count.samples,
                user.1 + count.local_hitm + count.remote_hitm,
            );
        }
        for (&victim, &(_, hitm)) in users.iter().filter(|(_, (_, hitm))| *hitm > 0) {
            let others = || users.iter().filter(|(other, _)| other.tid != victim.tid);
            let mut culprits: Vec<_> = others().filter(|(other, _)| other.writes).collect();
            // Some thread wrote, though no store was sampled. If none of them uses these bytes, it
            // wrote others.
            if culprits.is_empty() && others().all(|(other, _)| !other.overlaps(victim)) {
                culprits = others().collect();
            }
            let all: u64 = culprits.iter().map(|(_, (samples, _))| samples).sum();
            for (&culprit, &(samples, _)) in culprits {
                self.add(victim, culprit, hitm as f64 * samples as f64 / all as f64);
            }
        }
    }
}

impl<'a> Occupant<'a> {
    fn of(
        contents: &'a Contents,
        globals: &mut Globals<'_>,
        line: &Line,
        touch: Touch,
    ) -> Occupant<'a> {
        let address = line.id.address + u64::from(touch.offset);
        let site = contents.site(touch.site);
        let within = globals.at(address, line.image);
        let refined = || {
            let (clue, ..) = load::address_clue(
                &contents.binaries,
                touch.site,
                site,
                address,
                within.as_ref(),
            )?;
            contents.replay.as_ref()?.refined.get(&clue)
        };
        Occupant {
            offset: u64::from(touch.offset),
            site: match site.target {
                Ok(_) => site,
                Err(_) => refined().map_or(site, |&index| contents.site(index)),
            },
            variable: within.map(|within| within.global.name.clone()),
        }
    }

    /// The steps through the user's own types, outermost first.
    pub(crate) fn steps(&self) -> impl DoubleEndedIterator<Item = &'a Step> + use<'a> {
        let first = self.site.portions().iter().take(1);
        first
            .flat_map(|portion| &portion.path)
            .filter(|step| !step.layout.library)
    }

    /// Where a step's object starts, relative to the line.
    pub(crate) fn start(&self, step: &Step) -> Option<i128> {
        Some(i128::from(self.offset) - i128::from(step.offset?))
    }

    /// One for each member that the access covers; failing those, the global.
    pub(crate) fn members(&self) -> Vec<LineMember> {
        let steps = self.site.portions().iter().map(Portion::own_step);
        let members = steps
            .filter(|step| !step.layout.library)
            .map(|step| LineMember {
                type_name: step.layout.name.clone(),
                name: step.layout.fields[step.field].name.clone(),
                type_id: Some(step.layout.id),
            });
        let mut members: Vec<LineMember> = members.collect();
        if members.is_empty() {
            members.extend(self.variable.clone().map(|name| LineMember {
                type_name: String::new(),
                name,
                type_id: None,
            }));
        }
        members
    }

    pub(crate) fn name(&self) -> String {
        match self.members().first() {
            Some(member) if member.type_id.is_some() => {
                format!("{}.{}", member.type_name, member.name)
            }
            Some(global) => global.name.clone(),
            None => format!("offset {}", self.offset),
        }
    }
}
