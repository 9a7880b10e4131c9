//! Taken branches, from the branch records that come with samples.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Branches {
    pub entries: u64,
    pub mispredicted: u64,
    /// Entries whose ends lie on different 4 KiB pages, those of `cross_2m` included.
    pub cross_4k: u64,
    pub cross_2m: u64,
    /// Entries by kind: conditional, jump, indirect, call, indirect-call, return, syscall, other, unknown.
    pub kinds: BTreeMap<String, u64>,
    pub forward_conditional: u64,
    pub backward_conditional: u64,
    /// One for each branch instruction and kind, most entries first.
    pub sites: Vec<BranchSite>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct BranchSite {
    pub dso: String,
    pub address: String,
    pub function: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
    /// A key of `kinds`.
    pub kind: String,
    pub entries: u64,
    /// Its part of all entries in the zoom.
    pub share: f64,
    pub mispredicted: u64,
    pub cross_4k: u64,
    pub cross_2m: u64,
    /// Entries that went to a higher address.
    pub forward: u64,
}
