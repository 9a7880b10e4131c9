//! The machine, as sysfs describes it. The root is a parameter so that tests can give another.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::{env, fs};

use fieldheat_profile::writer::{Provenance, parse_cpu_list};

pub(super) struct Sysfs(pub(super) PathBuf);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Cache {
    pub(super) bytes: u64,
    pub(super) ways: u64,
    pub(super) line: u64,
}

impl Sysfs {
    pub(super) fn real() -> Sysfs {
        Sysfs(PathBuf::from("/sys"))
    }

    pub(super) fn read(&self, path: impl AsRef<Path>) -> Option<String> {
        let text = fs::read_to_string(self.0.join(path)).ok()?;
        Some(text.trim().to_owned())
    }

    pub(super) fn list(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.0.join(folder)).into_iter().flatten();
        let mut names: Vec<_> =
            (entries.filter_map(|entry| entry.ok()?.file_name().into_string().ok())).collect();
        names.sort();
        names
    }

    pub(super) fn online_cpus(&self) -> Vec<u32> {
        let listed = self.read("devices/system/cpu/online");
        listed
            .as_deref()
            .and_then(parse_cpu_list)
            .unwrap_or_else(|| {
                let count = std::thread::available_parallelism().map_or(1, usize::from);
                (0..count as u32).collect()
            })
    }

    /// The first CPU's caches that hold data, from the first level to the last.
    pub(super) fn data_caches(&self) -> Vec<Cache> {
        let folder = "devices/system/cpu/cpu0/cache";
        let describe = |index: String| {
            let text = |name| self.read(format!("{folder}/{index}/{name}"));
            let number = |name| text(name)?.trim_end_matches('K').parse::<u64>().ok();
            let cache = Cache {
                bytes: number("size")? << 10,
                ways: number("ways_of_associativity")?,
                line: number("coherency_line_size")?,
            };
            (text("type")? != "Instruction").then_some((number("level")?, cache))
        };
        let mut caches: Vec<_> = self.list(folder).into_iter().filter_map(describe).collect();
        caches.sort_by_key(|&(level, _)| level);
        caches.into_iter().map(|(_, cache)| cache).collect()
    }

    pub(super) fn provenance(&self) -> Provenance {
        let folder = "devices/system/node";
        let nodes = self.list(folder).into_iter().filter_map(|name| {
            let number = name.strip_prefix("node")?.parse().ok()?;
            Some((number, self.read(format!("{folder}/{name}/cpulist"))?))
        });
        let system = rustix::system::uname();
        Provenance {
            architecture: system.machine().to_string_lossy().into_owned(),
            kernel_release: system.release().to_string_lossy().into_owned(),
            cpu: cpu_fact("model name").unwrap_or_default(),
            cpu_count: self.online_cpus().last().map_or(1, |last| last + 1),
            nodes: nodes.collect(),
            command: (env::args_os().map(|it| it.to_string_lossy().into_owned())).collect(),
        }
    }
}

pub(super) fn is_virtual() -> bool {
    cpu_fact("flags").is_some_and(|flags| flags.split(' ').any(|flag| flag == "hypervisor"))
}

/// The value of a `kernel.` setting that is a number.
pub(super) fn kernel_setting(name: &str) -> Option<i64> {
    let text = fs::read_to_string(format!("/proc/sys/kernel/{name}")).ok()?;
    text.trim().parse().ok()
}

fn cpu_fact(key: &str) -> Option<String> {
    first_line_of("/proc/cpuinfo", |line| {
        Some(line.strip_prefix(key)?.split_once(':')?.1.trim().to_owned())
    })
}

/// Reads no further than it must: the kernel composes these files line by line, slowly.
pub(super) fn first_line_of<T>(path: &str, pick: impl Fn(&str) -> Option<T>) -> Option<T> {
    let lines = BufReader::new(fs::File::open(path).ok()?).lines();
    lines.map_while(Result::ok).find_map(|line| pick(&line))
}
