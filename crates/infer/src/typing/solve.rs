//! Spreads claims forward from definitions and back from uses, until nothing changes.

use fieldheat_debuginfo::{Link, LinkAddr};
use smallvec::{SmallVec, smallvec};

use super::calls::{Call, Passed};
use super::containers::pointees;
use super::{Candidate, Claim, Origin, Strength, Typing};
use crate::Step;
use crate::flow::Position;
use crate::layout::{Count, Use, View, paths};
use crate::values::{Def, Transfer, Value};

/// Each round carries claims once around every loop and once against the flow.
const MOST_ROUNDS: usize = 8;

type Claims = SmallVec<[Claim; 1]>;

impl Typing<'_> {
    pub(super) fn propagate(&mut self, passed: &Passed) {
        for &(position, value, view) in &passed.own {
            self.claim(
                value,
                Claim::new(view, Origin::Signature, Strength::Used, position),
            );
        }
        self.pass_arguments(passed.calls.iter().filter(|call| call.fixed.is_some()));
        self.find_stepped_types();
        for round in 0..MOST_ROUNDS {
            let mut changed = false;
            for index in 0..self.values.anchors.len() {
                let anchor = self.values.anchors[index];
                let claims = self.derive(anchor, passed, round == 0);
                if self
                    .derived
                    .get(&anchor)
                    .map_or(!claims.is_empty(), |old| *old != claims)
                {
                    self.derived.insert(anchor, claims);
                    changed = true;
                }
            }
            changed |= self.pass_arguments(passed.calls.iter().filter(|call| call.fixed.is_none()));
            for index in 0..self.values.transfers.len() {
                changed |= self.transfer(self.values.transfers[index]);
            }
            for index in (0..self.values.anchors.len()).rev() {
                changed |= self.type_inputs(self.values.anchors[index]);
            }
            changed |= self.find_stepped_types();
            if !changed {
                break;
            }
        }
    }

    fn derive(&self, anchor: Value, passed: &Passed, optimistic: bool) -> Claims {
        let node = self.values.node(anchor);
        let declared = |view, origin| Claim::new(view, origin, Strength::Declared, node.position);
        match node.def {
            Def::Load(address) => self.held_at(address, node.position, Origin::Loaded),
            Def::Phi(_) | Def::Select(..) => self.join(anchor, optimistic),
            Def::Result(register) => {
                let call = passed
                    .calls
                    .binary_search_by_key(&node.position, |call| call.position)
                    .ok();
                let fixed = call.and_then(|index| passed.calls[index].fixed.as_ref());
                let indirect = if fixed.is_none() {
                    self.indirect_convention(node.position)
                } else {
                    None
                };
                let results = fixed
                    .or(indirect.as_ref())
                    .into_iter()
                    .flat_map(|convention| &convention.results);
                let own = results.filter(|(holder, _)| *holder == register);
                own.map(|&(_, view)| declared(view, Origin::Result(node.position)))
                    .collect()
            }
            Def::External(slot) => match self.module.link_at(LinkAddr(slot)) {
                Some(Link::External(symbol)) => (self
                    .module
                    .external_type(&symbol, &self.function)
                    .into_iter())
                .map(|ty| declared(View::of(ty, Count::One), Origin::Global(slot)))
                .collect(),
                _ => smallvec![],
            },
            _ => smallvec![],
        }
    }

    /// What the pointer stored at `address` points into.
    fn held_at(
        &self,
        address: Value,
        position: Position,
        origin: fn(Position, Option<Step>) -> Origin,
    ) -> Claims {
        let mut claims = Claims::new();
        for reading in self
            .choose(address, position, Use::of_width(8))
            .for_pointer()
        {
            if reading.paths[0].hops.is_empty()
                && claims.iter().any(|claim| claim.strength >= Strength::Used)
            {
                break;
            }
            let (views, certain) = pointees(self.module, &reading.paths);
            let origin = match reading.origin {
                Origin::Object(variable) | Origin::Spilled(variable)
                    if reading.paths[0].hops.is_empty() =>
                {
                    Origin::Held(variable, position)
                }
                _ => origin(position, self.nameable_step(&reading.paths[0])),
            };
            let strength = if certain {
                Strength::Declared
            } else {
                Strength::OneArm
            };
            claims.extend(
                views
                    .into_iter()
                    .map(|view| Claim::new(view, origin, strength.min(reading.strength), position)),
            );
        }
        claims.dedup_by(|a, b| a.view == b.view);
        claims
    }

    /// What is pointed to by the pointer that `holder` says is at an address.
    pub(crate) fn pointee_of(&self, holder: Candidate, position: Position) -> Option<Candidate> {
        let found = paths(self.module, holder.view).ok()?;
        let (views, certain) = pointees(self.module, &found);
        let origin = Origin::Loaded(position, self.nameable_step(&found[0]));
        certain.then(|| Candidate {
            view: views[0],
            origin,
            ..holder
        })
    }

    fn transfer(
        &mut self,
        Transfer {
            position,
            address,
            value,
            stored,
        }: Transfer,
    ) -> bool {
        if self
            .values
            .pointer(value)
            .is_none_or(|(anchor, _)| anchor == Value::IMAGE)
        {
            return false;
        }
        let mut news = false;
        for mut claim in self.held_at(
            address,
            position,
            if stored {
                Origin::Stored
            } else {
                Origin::Loaded
            },
        ) {
            if stored {
                claim.strength = claim.strength.min(Strength::Used);
            }
            if claim.strength >= Strength::Used || !stored {
                news |= self.claim(value, claim);
            }
        }
        news
    }

    fn pass_arguments<'c>(&mut self, calls: impl Iterator<Item = &'c Call>) -> bool {
        let mut news = false;
        for call in calls {
            let indirect = if call.fixed.is_none() {
                self.indirect_convention(call.position)
            } else {
                None
            };
            for &(register, view) in call
                .fixed
                .iter()
                .chain(&indirect)
                .flat_map(|convention| &convention.arguments)
            {
                if let Some(&(_, value)) = call
                    .registers
                    .iter()
                    .find(|(holder, _)| *holder == register)
                {
                    news |= self.claim(
                        value,
                        Claim::new(
                            view,
                            Origin::Argument(call.position),
                            Strength::Used,
                            call.position,
                        ),
                    );
                }
            }
        }
        news
    }

    /// What is known of a join holds for its inputs, and of an array's element for its start.
    fn type_inputs(&mut self, anchor: Value) -> bool {
        let node = self.values.node(anchor);
        let flows_back = matches!(node.def, Def::Phi(_) | Def::Select(..) | Def::Sum(..));
        let Some(known) = self
            .best_view(anchor, 0, node.position)
            .filter(|_| flows_back)
        else {
            return false;
        };
        if known.strength < Strength::Used || known.view.stride != 0 {
            return false;
        }
        let mut inputs: SmallVec<[(Value, i64, Position, View); 2]> = SmallVec::new();
        for (input, position) in self.inputs(anchor) {
            inputs.extend(
                self.values
                    .pointer(input)
                    .map(|(input, offset)| (input, offset, position, known.view)),
            );
        }
        if let [(base, index)] = self.values.indexings(anchor)[..] {
            let view = known.view.indexed(self.module, index.stride);
            inputs.extend((view.stride == 0).then_some((base, index.residue, node.position, view)));
        }
        let mut news = false;
        for (input, offset, position, view) in inputs {
            if input != Value::FRAME && self.best_view(input, offset, position).is_none() {
                news |= self.claim_anchor(
                    input,
                    offset,
                    Claim::new(view, known.origin, Strength::Used, position),
                );
            }
        }
        news
    }
}
