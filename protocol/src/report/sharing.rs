//! Cache lines that threads take from each other.

use serde::{Deserialize, Serialize};

use crate::{MemberName, SourceLine};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Contention {
    pub cachelines: Vec<CacheLineRow>,
    /// What this source can and cannot show of sharing. An empty list never means there is none.
    pub note: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CacheLineRow {
    /// The runtime address of the line.
    pub address: String,
    pub pid: u32,
    /// Loads that found the line modified in another core's cache.
    pub hitm: u64,
    pub local_hitm: u64,
    pub remote_hitm: u64,
    /// Timer only: pairs of samples from different CPUs under 1 ms apart, at least one a write.
    pub pairs: u64,
    /// Its part of all HITM loads, or of all pairs, in the zoom.
    pub share: f64,
    pub samples: u64,
    /// In cycles.
    pub mean_latency: Option<f64>,
    pub sharing: Sharing,
    pub certainty: Certainty,
    /// One sentence on who disturbs whom.
    pub explanation: String,
    /// Those sampled on the line, each by the innermost member of a type outside the standard library.
    /// A global that is no struct has an empty `type`.
    pub members: Vec<LineMember>,
    /// Members of the same objects that lie on the line but were not sampled.
    pub neighbours: Vec<MemberName>,
    /// Who touches which bytes, by offset.
    pub accesses: Vec<LineAccess>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct LineMember {
    #[serde(rename = "type")]
    pub type_name: String,
    pub name: String,
    /// The `id` of the type's row; absent for a global that is no struct.
    pub type_id: Option<u32>,
}

/// The samples on one member at one offset of a line.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LineAccess {
    /// Within the line.
    pub offset: u64,
    /// Absent when the instruction is unknown.
    pub size: Option<u64>,
    pub member: Option<LineMember>,
    /// The global variable that holds these bytes.
    pub variable: Option<String>,
    pub readers: Party,
    pub writers: Party,
    pub local_hitm: u64,
    pub remote_hitm: u64,
    pub mean_latency: Option<f64>,
}

/// Those who read, or those who write.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Party {
    pub samples: u64,
    pub threads: Vec<ThreadName>,
    pub cpus: Vec<u32>,
    pub nodes: Vec<u32>,
    pub lines: Vec<SourceLine>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ThreadName {
    pub tid: u32,
    pub name: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Sharing {
    /// Threads disturb each other through different bytes of the line.
    False,
    /// They use the same bytes.
    True,
    /// The samples show only one side of the contention.
    None,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Certainty {
    /// The hardware reported HITM loads.
    Measured,
    /// Inferred from timer samples.
    Suspected,
}
