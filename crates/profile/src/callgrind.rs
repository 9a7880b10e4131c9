//! Callgrind's text format, reduced to each instruction's data accesses and misses per thread.
//!
//! A file may hold several dumps and, appended, several processes. `fieldheat record` adds a line
//! `desc: Build id: HEX PATH` for each binary.

use std::io::{BufRead, Read};

use rustc_hash::FxHashMap;

use crate::error::Fault;
use crate::{
    Branches, Event, EventId, EventKind, Format, Info, Location, Module, ModuleId, ModuleKind,
    Sample, Simulated,
};

const MAX_LINE_BYTES: u64 = 16 << 20;
const MAX_INSTRUCTIONS: usize = 7 << 20;
const MAX_NAMES: usize = 1 << 16;
const MAX_NAME_BYTES: usize = 4096;
const MAX_COLUMNS: usize = 64;
const BOM: &[u8] = "\u{feff}".as_bytes();
/// The events behind the fields of [`Simulated`], in their order.
const COUNTED_EVENTS: [&str; 6] = ["Dr", "Dw", "D1mr", "D1mw", "DLmr", "DLmw"];
const HEADER_KEYS: [&str; 7] = [
    "version:",
    "creator:",
    "pid:",
    "cmd:",
    "desc:",
    "positions:",
    "events:",
];

type Counts = [u64; COUNTED_EVENTS.len()];

pub(crate) fn recognises(head: &[u8]) -> bool {
    let head = String::from_utf8_lossy(head.strip_prefix(BOM).unwrap_or(head));
    let mut lines = (head.lines()).filter(|line| !line.is_empty() && !line.starts_with('#'));
    head.starts_with("# callgrind format")
        || (lines.clone().any(|line| line.starts_with("events:"))
            && (lines.next()).is_some_and(|line| HEADER_KEYS.iter().any(|it| line.starts_with(it))))
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Site {
    tid: u32,
    module: Option<ModuleId>,
    address: u64,
}

pub(crate) struct Simulation {
    pub(crate) info: Info,
    pid: u32,
    costs: Vec<(Site, Counts)>,
}

impl Simulation {
    pub(crate) fn deliver(&self, mut each: impl FnMut(&Sample<'_>)) {
        for &(site, counts) in &self.costs {
            let offset = site.address;
            each(&Sample {
                pid: self.pid,
                tid: site.tid,
                ip: site.address,
                code: site.module.map(|module| Location { module, offset }),
                exact: true,
                simulated: Some(Simulated {
                    reads: counts[0],
                    writes: counts[1],
                    l1_read_misses: counts[2],
                    l1_write_misses: counts[3],
                    llc_read_misses: counts[4],
                    llc_write_misses: counts[5],
                }),
                ..Sample::blank(EventId(0))
            });
        }
    }
}

pub(crate) fn read(mut text: impl BufRead) -> Result<Simulation, Fault> {
    let mut parser = Parser::default();
    let mut line = Vec::new();
    let mut stopped = None;
    for number in 1u64.. {
        line.clear();
        if (text.by_ref().take(MAX_LINE_BYTES)).read_until(b'\n', &mut line)? == 0 {
            break;
        }
        let content = line.strip_prefix(BOM).unwrap_or(&line).trim_ascii();
        if !line.ends_with(b"\n") && line.len() as u64 == MAX_LINE_BYTES {
            return Err(Fault::Damaged(format!("line {number} is over 16 MiB long")));
        }
        // A last line without its newline may have lost digits.
        let cut =
            !line.ends_with(b"\n") && parser.awaits_totals && !content.starts_with(b"totals:");
        // Positions are relative to earlier lines, so nothing after a bad one can be trusted.
        if !cut && !parser.take(content)? {
            stopped = Some(number);
            break;
        }
    }
    parser.finish(stopped)
}

#[derive(Default)]
struct Parser {
    info: Info,
    costs: FxHashMap<Site, Counts>,
    module_ids: FxHashMap<String, ModuleId>,
    build_ids: FxHashMap<String, Vec<u8>>,
    /// What `ob=(N)` stands for.
    abbreviations: FxHashMap<u64, Option<ModuleId>>,
    /// For each cost column, the index in [`Counts`] that it adds to.
    columns: Option<Vec<Option<usize>>>,
    position_count: usize,
    has_addresses: bool,
    first_pid: Option<u32>,
    tid: u32,
    program: String,
    /// The accesses of each thread number's busiest dump, whose program names the thread.
    busiest: FxHashMap<u32, u64>,
    accesses_in_dump: u64,
    module: Option<ModuleId>,
    address: u64,
    /// The next cost line is the inclusive cost of a call.
    after_call: bool,
    from_callgrind: bool,
    /// Callgrind ends every dump with `totals:`, so a file that lacks it is cut short.
    awaits_totals: bool,
    l1: Option<(String, String)>,
    last_level: Option<(String, String)>,
}

impl Parser {
    /// Returns false for a line that makes no sense.
    fn take(&mut self, line: &[u8]) -> Result<bool, Fault> {
        match line.first() {
            None | Some(b'#') => Ok(true),
            Some(b'0'..=b'9' | b'+' | b'-' | b'*') => self.take_costs(line),
            Some(_) => {
                let Some(end) = line.iter().position(|byte| matches!(byte, b'=' | b':')) else {
                    return Ok(false);
                };
                let value = line[end + 1..].trim_ascii();
                let text = || String::from_utf8_lossy(&value[..value.len().min(MAX_NAME_BYTES)]);
                match &line[..=end] {
                    b"ob=" => match self.object(&text())? {
                        Some(module) => self.module = module,
                        None => return Ok(false),
                    },
                    // A callee's object may be where an abbreviation is defined.
                    b"cob=" => _ = self.object(&text())?,
                    b"calls=" => self.after_call = true,
                    [key @ .., b':'] => self.take_header(key, &text()),
                    _ => {}
                }
                Ok(true)
            }
        }
    }

    fn take_header(&mut self, key: &[u8], value: &str) {
        match key {
            b"creator" => self.from_callgrind = value.starts_with("callgrind"),
            b"pid" => {
                self.end_dump();
                self.first_pid = self.first_pid.or(value.parse().ok());
                self.tid = 1;
            }
            b"cmd" => {
                let program = value.split(' ').next().unwrap_or(value);
                self.program = program.rsplit('/').next().unwrap_or(program).to_owned();
                self.info.command.get_or_insert_with(|| value.to_owned());
            }
            b"thread" => {
                self.end_dump();
                self.tid = value.parse().unwrap_or(1);
            }
            b"positions" => {
                self.position_count = value.split_ascii_whitespace().count();
                self.has_addresses = value.starts_with("instr");
            }
            b"events" => {
                let column = |name| COUNTED_EVENTS.iter().position(|&it| it == name);
                let names = value.split_ascii_whitespace().take(MAX_COLUMNS);
                self.columns = Some(names.map(column).collect());
                self.awaits_totals = self.from_callgrind;
            }
            b"totals" => self.awaits_totals = false,
            b"desc" => _ = self.take_description(value),
            _ => {}
        }
    }

    fn take_description(&mut self, description: &str) -> Option<()> {
        let (subject, value) = description.split_once(':')?;
        match subject {
            "D1 cache" => self.l1 = cache_geometry(value),
            "LL cache" => self.last_level = cache_geometry(value),
            "Build id" if self.build_ids.len() < MAX_NAMES => {
                let (hex, path) = value.trim_start().split_once(' ')?;
                let bytes = (0..hex.len()).step_by(2);
                let bytes = bytes.map(|at| u8::from_str_radix(hex.get(at..at + 2)?, 16).ok());
                (self.build_ids).insert(path.to_owned(), bytes.collect::<Option<_>>()?);
            }
            _ => {}
        }
        Some(())
    }

    /// Reads `PATH`, `(N) PATH` or `(N)`. The outer `None` is an abbreviation never defined.
    fn object(&mut self, value: &str) -> Result<Option<Option<ModuleId>>, Fault> {
        let abbreviated = (value.strip_prefix('(').and_then(|it| it.split_once(')')))
            .and_then(|(number, path)| Some((number.parse::<u64>().ok()?, path.trim_start())));
        let path = match abbreviated {
            Some((number, "")) => return Ok(self.abbreviations.get(&number).copied()),
            Some((_, path)) => path,
            None => value,
        };
        if self.module_ids.len() >= MAX_NAMES || self.abbreviations.len() >= MAX_NAMES {
            return Err(Fault::over_limit("it names too many binaries"));
        }
        let next = ModuleId(self.module_ids.len() as u32);
        let module =
            (path != "???").then(|| *self.module_ids.entry(path.to_owned()).or_insert(next));
        if let Some((number, _)) = abbreviated {
            self.abbreviations.insert(number, module);
        }
        Ok(Some(module))
    }

    fn take_costs(&mut self, line: &[u8]) -> Result<bool, Fault> {
        let Some(columns) = &self.columns else {
            return Ok(false);
        };
        if !self.has_addresses || !columns.iter().any(Option::is_some) {
            return Err(unusable());
        }
        let mut words = (line.split(u8::is_ascii_whitespace)).filter(|word| !word.is_empty());
        let address = match words.next().unwrap_or_default() {
            b"*" => Some(self.address),
            [b'+', distance @ ..] => number(distance).map(|it| self.address.wrapping_add(it)),
            [b'-', distance @ ..] => number(distance).map(|it| self.address.wrapping_sub(it)),
            absolute => number(absolute),
        };
        let Some(address) = address else {
            return Ok(false);
        };
        // Callgrind does not move its own base for relative positions on a call's line.
        if std::mem::take(&mut self.after_call) {
            return Ok(true);
        }
        self.address = address;
        let mut counts = Counts::default();
        for (word, column) in words.skip(self.position_count - 1).zip(columns) {
            match (number(word), column) {
                (None, _) => return Ok(false),
                (Some(count), Some(index)) => counts[*index] = count,
                (Some(_), None) => {}
            }
        }
        if counts != Counts::default() {
            self.add(counts)?;
        }
        Ok(true)
    }

    fn add(&mut self, counts: Counts) -> Result<(), Fault> {
        if self.costs.len() >= MAX_INSTRUCTIONS {
            return Err(Fault::over_limit("it has over 7 million instructions"));
        }
        let site = Site {
            tid: self.tid.max(1),
            module: self.module,
            address: self.address,
        };
        let totals = self.costs.entry(site).or_default();
        for (total, count) in totals.iter_mut().zip(counts) {
            *total = total.saturating_add(count);
        }
        let accesses = counts[0].saturating_add(counts[1]);
        self.accesses_in_dump = self.accesses_in_dump.saturating_add(accesses);
        Ok(())
    }

    fn end_dump(&mut self) {
        let accesses = std::mem::take(&mut self.accesses_in_dump);
        self.info.samples = self.info.samples.saturating_add(accesses);
        let tid = self.tid.max(1);
        if accesses > self.busiest.get(&tid).copied().unwrap_or(0) && !self.program.is_empty() {
            self.busiest.insert(tid, accesses);
            (self.info.threads).insert(tid, self.program.chars().take(64).collect());
        }
    }

    fn finish(mut self, stopped: Option<u64>) -> Result<Simulation, Fault> {
        self.end_dump();
        let mut info = self.info;
        match stopped {
            Some(line) if self.costs.is_empty() => {
                return Err(Fault::Damaged(format!("line {line} is not Callgrind's")));
            }
            None if self.columns.is_none() => {
                return Err(Fault::Damaged("it ends within its header".to_owned()));
            }
            Some(line) => info.warnings.push(format!(
                "the recording is damaged at line {line}; read the counts before it"
            )),
            None if self.awaits_totals => (info.warnings)
                .push("the recording is cut short; read the counts that are whole".to_owned()),
            None => {}
        }
        let mut paths: Vec<_> = self.module_ids.into_iter().collect();
        paths.sort_by_key(|&(_, id)| id);
        info.modules
            .extend(paths.into_iter().map(|(path, _)| Module {
                build_id: self.build_ids.remove(&path),
                kind: ModuleKind::Linked,
                path,
            }));
        info.format = Format::Callgrind;
        info.caches = (self.l1.zip(self.last_level))
            .map(|((l1, line), (last, _))| format!("L1 {l1}, LL {last}, {line} lines"));
        info.events.push(Event {
            name: "simulated".to_owned(),
            full_name: "simulated".to_owned(),
            kind: EventKind::Simulated,
            samples: info.samples,
            min_latency: None,
            has_weight: false,
            has_address: false,
            has_registers: false,
            branches: Branches::None,
        });
        let mut costs: Vec<_> = self.costs.into_iter().collect();
        costs.sort_unstable_by_key(|&(site, _)| site);
        let pid = self.first_pid.unwrap_or(0);
        Ok(Simulation { info, pid, costs })
    }
}

fn unusable() -> Fault {
    Fault::Unsupported(
        "it has no cache counts per instruction; run `valgrind --tool=callgrind` with \
         `--cache-sim=yes --dump-instr=yes`, or use `fieldheat record --source simulate`"
            .to_owned(),
    )
}

fn number(word: &[u8]) -> Option<u64> {
    let (digits, radix) = word.strip_prefix(b"0x").map_or((word, 10), |hex| (hex, 16));
    u64::from_str_radix(str::from_utf8(digits).ok()?, radix).ok()
}

/// `32768 B, 64 B, 8-way associative` becomes `32 KiB 8-way` and `64 B`.
fn cache_geometry(description: &str) -> Option<(String, String)> {
    let mut parts = description.split(',').map(str::trim);
    let bytes: u64 = parts.next()?.strip_suffix(" B")?.parse().ok()?;
    let (line, ways) = (parts.next()?, parts.next()?.split(' ').next()?);
    let size = if bytes.is_multiple_of(1 << 20) {
        format!("{} MiB", bytes >> 20)
    } else {
        format!("{} KiB", bytes >> 10)
    };
    Some((format!("{size} {ways}"), line.to_owned()))
}
