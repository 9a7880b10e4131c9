//! Opens a plan for a set of threads, with one ring for each CPU.
//!
//! The kernel maps no ring for an inherited event that roams between CPUs, so every event is opened
//! once for each thread and CPU.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::time::Duration;

use fieldheat_profile::writer::EventSpec;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;

use super::kernel::{Counter, Ring, attr_bytes};
use super::plan::{Plan, Setting};

/// What a user may lock for each CPU by default.
const USUAL_RING_BYTES: u64 = 512 << 10;
const MIN_RING_BYTES: u64 = 32 << 10;
const MAX_RING_BYTES: u64 = 16 << 20;
const MAX_BYTES_IN_RINGS: u64 = 256 << 20;

pub(super) enum Refusal {
    /// The kernel would not open an event.
    Event(io::Error),
    /// It would not lock even the smallest rings.
    Ring(io::Error),
}

struct Cpu {
    ring: Ring,
    counters: Vec<Counter>,
    /// Any counter wakes us for the ring, until its threads have all exited.
    first_alive: usize,
}

pub(super) struct Counters {
    cpus: BTreeMap<u32, Cpu>,
    pub(super) specs: Vec<EventSpec>,
}

impl Counters {
    /// With no `threads`, the events wait for a child of the calling thread to exec.
    pub(super) fn open(plan: &Plan, threads: Option<&[u32]>) -> Result<Counters, Refusal> {
        let cpu_count = plan
            .events
            .iter()
            .filter(|it| it.tracks)
            .map(|it| it.cpus.len());
        let affordable = MAX_BYTES_IN_RINGS / cpu_count.sum::<usize>().max(1) as u64;
        // Two seconds' worth: among many busy threads the recorder can wait long for its turn.
        let wanted = plan.data_rate().saturating_mul(2).min(affordable);
        let mut ring_bytes = (wanted.clamp(USUAL_RING_BYTES, MAX_RING_BYTES)).next_power_of_two();
        let mut recent_kernel = true;
        loop {
            let setting = Setting {
                start_at_exec: threads.is_none(),
                recent_kernel,
                wake_at_bytes: (ring_bytes / 4) as u32,
            };
            match Counters::open_with(plan, threads.unwrap_or(&[0]), setting, ring_bytes as usize) {
                Err(Refusal::Event(error)) if recent_kernel && is(&error, Errno::INVAL) => {
                    recent_kernel = false;
                }
                Err(Refusal::Ring(_)) if ring_bytes > MIN_RING_BYTES => ring_bytes /= 2,
                result => return result,
            }
        }
    }

    fn open_with(
        plan: &Plan,
        threads: &[u32],
        setting: Setting,
        ring_bytes: usize,
    ) -> Result<Counters, Refusal> {
        let specs = plan.events.iter().map(|event| {
            let mut attr = event.attr(setting);
            // Reading counts is our own affair, and older perf does not know this format.
            attr.read_format = 0;
            EventSpec {
                name: event.name.clone(),
                attr: attr_bytes(&attr),
                ids: Vec::new(),
            }
        });
        let mut counters = Counters {
            cpus: BTreeMap::new(),
            specs: specs.collect(),
        };
        for &tid in threads {
            match counters.add_thread(plan, tid, setting, ring_bytes) {
                Err(Refusal::Event(error)) if is(&error, Errno::SRCH) => {}
                result => result?,
            }
        }
        if counters.cpus.is_empty() {
            return Err(Refusal::Event(Errno::SRCH.into()));
        }
        Ok(counters)
    }

    fn add_thread(
        &mut self,
        plan: &Plan,
        tid: u32,
        setting: Setting,
        ring_bytes: usize,
    ) -> Result<(), Refusal> {
        for (event, spec) in plan.events.iter().zip(&mut self.specs) {
            for &number in &event.cpus {
                let cpu = self.cpus.get_mut(&number);
                let previous = cpu.as_ref().and_then(|cpu| cpu.counters.last());
                let leader = previous.filter(|_| event.follows_leader);
                let counter = Counter::open(event.attr(setting), tid, number, leader)
                    .map_err(Refusal::Event)?;
                spec.ids.push(counter.id().map_err(Refusal::Event)?);
                if let Some(cpu) = cpu {
                    (counter.share_ring_of(&cpu.counters[0])).map_err(Refusal::Event)?;
                    cpu.counters.push(counter);
                } else {
                    let cpu = Cpu {
                        ring: Ring::map(&counter, ring_bytes).map_err(Refusal::Ring)?,
                        counters: vec![counter],
                        first_alive: 0,
                    };
                    self.cpus.insert(number, cpu);
                }
            }
        }
        Ok(())
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &Counter> {
        self.cpus.values().flat_map(|cpu| &cpu.counters)
    }

    /// Sleeps until a ring is filling, `other` is readable, a signal comes or the time is up.
    pub(super) fn wait(&mut self, other: Option<BorrowedFd<'_>>, at_most: Duration) {
        let mut watched: Vec<&mut Cpu> = (self.cpus.values_mut())
            .filter(|cpu| cpu.first_alive < cpu.counters.len())
            .collect();
        let rings = watched
            .iter()
            .map(|cpu| cpu.counters[cpu.first_alive].as_fd());
        let mut fds: Vec<_> = (rings.chain(other))
            .map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN))
            .collect();
        _ = poll(&mut fds, Timespec::try_from(at_most).ok().as_ref());
        let ended = |fd: &PollFd<'_>| fd.revents().intersects(PollFlags::HUP | PollFlags::ERR);
        let ended: Vec<bool> = fds.iter().map(ended).collect();
        for (cpu, ended) in watched.iter_mut().zip(ended) {
            cpu.first_alive += usize::from(ended);
        }
    }

    pub(super) fn drain(&mut self, records: &mut Vec<u8>) {
        for cpu in self.cpus.values_mut() {
            cpu.ring.drain(records);
        }
    }
}

pub(super) fn is(error: &io::Error, errno: Errno) -> bool {
    Errno::from_io_error(error) == Some(errno)
}
