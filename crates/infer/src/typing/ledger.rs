//! Holds the claims on each anchor, and when they last changed.

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Claim, Origin};
use crate::flow::Position;
use crate::values::Value;

/// Claims on the stack frame are filed by stretches of this many bytes, as there can be thousands.
const STRETCH: i64 = 32;
/// A claim that covers more stretches is filed apart.
const MOST_STRETCHES: i64 = 64;

pub(super) type Claims = SmallVec<[Claim; 1]>;

#[derive(Default)]
struct Account {
    /// What variables and uses say. These only accumulate.
    given: Vec<Claim>,
    /// What follows from the anchor's definition. These are replaced in each round.
    derived: Claims,
    changed_at: u32,
}

pub(super) struct Ledger {
    /// Each value's account, or 0 for the empty one.
    index: Vec<u32>,
    accounts: Vec<Account>,
    stretches: FxHashMap<i64, Vec<u32>>,
    large: Vec<u32>,
    clock: u32,
}

impl Ledger {
    pub(super) fn new(values: usize) -> Self {
        Ledger {
            index: vec![0; values],
            accounts: vec![Account::default()],
            stretches: FxHashMap::default(),
            large: Vec::new(),
            clock: 1,
        }
    }

    pub(super) fn now(&self) -> u32 {
        self.clock
    }

    pub(super) fn changed_at(&self, anchor: Value) -> u32 {
        self.account(anchor).changed_at
    }

    pub(super) fn on(&self, anchor: Value) -> impl Iterator<Item = &Claim> + Clone {
        let account = self.account(anchor);
        account.derived.iter().chain(&account.given)
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &Claim> {
        self.accounts
            .iter()
            .flat_map(|account| account.derived.iter().chain(&account.given))
    }

    /// The claims on the frame whose extent holds `offset`.
    pub(super) fn in_frame(&self, offset: i64) -> impl Iterator<Item = &Claim> {
        let claims = &self.account(Value::FRAME).given;
        let near = self.filed_near(offset).map(|index| &claims[index as usize]);
        near.filter(move |claim| {
            claim
                .extent
                .as_ref()
                .is_some_and(|bytes| bytes.contains(&offset))
        })
    }

    pub(super) fn set_derived(&mut self, anchor: Value, claims: Claims) {
        if self.account(anchor).derived != claims {
            self.change(anchor).derived = claims;
        }
    }

    /// A claim that is already known gains only the new spans.
    pub(super) fn add(&mut self, anchor: Value, claim: Claim) {
        let known = &self.account(anchor).given;
        let repeats = |index: &u32| known[*index as usize].says_the_same(&claim);
        let in_frame = claim.extent.clone().filter(|_| anchor == Value::FRAME);
        let repeated = match &in_frame {
            Some(bytes) => self.filed_near(bytes.start).find(repeats),
            None => (0..known.len() as u32).rev().find(repeats),
        };
        let Some(index) = repeated else {
            if let Some(bytes) = in_frame {
                self.file(bytes, known.len() as u32);
            }
            return self.change(anchor).given.push(claim);
        };
        for span in claim.spans {
            let key = |span: &Range<Position>| (span.start, span.end);
            let spans = &self.account(anchor).given[index as usize].spans;
            if let Err(place) = spans.binary_search_by_key(&key(&span), key) {
                self.change(anchor).given[index as usize]
                    .spans
                    .insert(place, span);
            }
        }
    }

    fn file(&mut self, bytes: Range<i64>, index: u32) {
        let (first, last) = (
            bytes.start.div_euclid(STRETCH),
            bytes.end.div_euclid(STRETCH),
        );
        if last - first > MOST_STRETCHES {
            self.large.push(index);
        } else {
            (first..=last)
                .for_each(|stretch| self.stretches.entry(stretch).or_default().push(index));
        }
    }

    fn filed_near(&self, offset: i64) -> impl Iterator<Item = u32> {
        let stretch = self.stretches.get(&offset.div_euclid(STRETCH));
        stretch.into_iter().flatten().chain(&self.large).copied()
    }

    fn account(&self, anchor: Value) -> &Account {
        &self.accounts[self.index[anchor.index()] as usize]
    }

    fn change(&mut self, anchor: Value) -> &mut Account {
        let index = &mut self.index[anchor.index()];
        if *index == 0 {
            *index = self.accounts.len() as u32;
            self.accounts.push(Account::default());
        }
        self.clock += 1;
        let account = &mut self.accounts[*index as usize];
        account.changed_at = self.clock;
        account
    }
}

impl Claim {
    fn says_the_same(&self, other: &Claim) -> bool {
        let is_variable = |origin| {
            matches!(
                origin,
                Origin::Pointer(_) | Origin::Object(_) | Origin::Spilled(_)
            )
        };
        let one_source =
            self.origin == other.origin || !(is_variable(self.origin) || is_variable(other.origin));
        one_source
            && self.view == other.view
            && self.strength == other.strength
            && self.extent == other.extent
    }
}
