//! Each CPU family's sysfs tree, and the attrs that it must give.

use std::fs;

use super::super::kernel::attr_bytes;
use super::super::plan::Setting;
use super::*;

const LOADS: (&str, &str) = ("events/mem-loads", "event=0xcd,umask=0x1,ldlat=3");
const STORES: (&str, &str) = ("events/mem-stores", "event=0xcd,umask=0x2");
const AUX: (&str, &str) = ("events/mem-loads-aux", "event=0x03,umask=0x82");
const INTEL: &[(&str, &str)] = &[
    ("type", "4"),
    ("format/event", "config:0-7"),
    ("format/umask", "config:8-15"),
    ("format/ldlat", "config1:0-15"),
];
const ATOM: &[(&str, &str)] = &[
    ("type", "10"),
    ("cpus", "2-3"),
    ("events/mem-loads", "event=0xd0,umask=0x5,ldlat=3"),
    ("events/mem-stores", "event=0xd0,umask=0x6"),
];
const AMD_CORE: &[(&str, &str)] = &[("type", "4"), ("format/event", "config:0-7,32-35")];
const IBS: &[(&str, &str)] = &[("type", "11"), ("format/cnt_ctl", "config:19")];

struct Machine {
    sysfs: Sysfs,
    _root: tempfile::TempDir,
}

/// Later files replace earlier ones.
fn machine(pmus: &[(&str, &[(&str, &str)])]) -> Machine {
    let root = tempfile::tempdir().unwrap();
    let write = |path: String, text: &str| {
        let path = root.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, format!("{text}\n")).unwrap();
    };
    write("devices/system/cpu/online".into(), "0-3");
    write(format!("{PMU_FOLDER}/software/type"), "1");
    for (pmu, files) in pmus {
        for (file, text) in *files {
            write(format!("{PMU_FOLDER}/{pmu}/{file}"), text);
        }
    }
    Machine {
        sysfs: Sysfs(root.path().to_owned()),
        _root: root,
    }
}

/// A line for each event, read from the bytes that the kernel would get.
fn attrs(plan: &Plan) -> Vec<String> {
    let setting = Setting {
        start_at_exec: true,
        recent_kernel: true,
        wake_at_bytes: 1,
    };
    let describe = |event: &EventPlan| {
        let attr = event.attr(setting);
        let bytes = attr_bytes(&attr);
        let word = |at: usize| u64::from_le_bytes(bytes[at..at + 8].try_into().unwrap());
        let mut line = format!("type {} {:#x}", attr.type_, attr.config);
        let flags = [
            (word(56) != 0, format!("config1={}", word(56))),
            (word(64) != 0, format!("config2={}", word(64))),
            (attr.precise_ip() != 0, format!("p{}", attr.precise_ip())),
            (word(16) == 0, "silent".into()),
            (attr.disabled() == 0, "member".into()),
            (attr.exclude_kernel() == 0, "kernel".into()),
            (attr.mmap2() == 1, "maps".into()),
            (word(72) != 0, format!("branches={:#x}", word(72))),
            (event.cpus.len() < 4, format!("{:?}", event.cpus)),
        ];
        for (_, flag) in flags.iter().filter(|(set, _)| *set) {
            line = format!("{line} {flag}");
        }
        assert_eq!(
            (attr.inherit(), attr.exclude_hv(), attr.exclude_guest()),
            (1, 0, 0)
        );
        line
    };
    plan.events.iter().map(describe).collect()
}

fn best(machine: &Machine) -> Vec<String> {
    attrs(&memory_plans(&machine.sysfs, 4000)[0])
}

fn intel(files: &[(&str, &str)]) -> Machine {
    machine(&[("cpu", INTEL), ("cpu", files)])
}

#[test]
fn nehalem_has_only_loads() {
    let loads = ("events/mem-loads", "event=0x0b,umask=0x10,ldlat=3");
    let nehalem = intel(&[loads, ("caps/max_precise", "2")]);
    assert_eq!(best(&nehalem), ["type 4 0x100b config1=30 p2 maps"]);
}

#[test]
fn sandy_bridge_and_granite_rapids_need_no_leader() {
    assert_eq!(
        best(&intel(&[LOADS, STORES])),
        ["type 4 0x1cd config1=30 p3 maps", "type 4 0x2cd p3"]
    );
}

#[test]
fn haswell_to_ice_lake_sample_all_stores() {
    let stores = ("events/mem-stores", "event=0xd0,umask=0x82");
    assert_eq!(
        best(&intel(&[LOADS, stores])),
        ["type 4 0x1cd config1=30 p3 maps", "type 4 0x82d0 p3"]
    );
}

#[test]
fn sapphire_rapids_puts_loads_under_the_aux_leader() {
    assert_eq!(
        best(&intel(&[LOADS, STORES, AUX])),
        [
            "type 4 0x8203 silent maps",
            "type 4 0x1cd config1=30 p3 member",
            "type 4 0x2cd p3"
        ]
    );
}

#[test]
fn alder_lake_opens_each_core_type_on_its_own_cpus() {
    let alder_lake = machine(&[
        ("cpu_core", INTEL),
        ("cpu_core", &[LOADS, STORES, AUX, ("cpus", "0-1")]),
        ("cpu_atom", INTEL),
        ("cpu_atom", ATOM),
    ]);
    assert_eq!(
        best(&alder_lake),
        [
            "type 10 0x5d0 config1=30 p3 maps [2, 3]",
            "type 10 0x6d0 p3 [2, 3]",
            "type 4 0x8203 silent maps [0, 1]",
            "type 4 0x1cd config1=30 p3 member [0, 1]",
            "type 4 0x2cd p3 [0, 1]",
        ]
    );
}

#[test]
fn cores_without_memory_events_still_report_mappings() {
    let split_umask = ("format/umask", "config:8-15,40-47");
    let arrow_lake = machine(&[
        ("cpu_core", INTEL),
        ("cpu_core", &[LOADS, STORES, split_umask, ("cpus", "0-2")]),
        ("cpu_lowpower", &[("type", "12"), ("cpus", "3")]),
    ]);
    assert_eq!(
        best(&arrow_lake),
        [
            "type 4 0x1cd config1=30 p3 maps [0, 1, 2]",
            "type 4 0x2cd p3 [0, 1, 2]",
            "type 1 0x9 silent maps [3]",
        ]
    );
}

#[test]
fn memory_events_ask_for_address_source_and_weight_then_for_less() {
    let plans = memory_plans(&intel(&[LOADS]).sysfs, 4000);
    let asked = plans
        .iter()
        .map(|it| (it.events[0].precise, it.events[0].fields));
    let (with_struct, with_weight) = (0x100_8008, 0xc008);
    assert_eq!(
        asked.take(3).collect::<Vec<_>>(),
        [(3, with_struct), (3, with_weight), (2, with_struct)]
    );
}

#[test]
fn ibs_leaves_the_kernel_out_where_it_can() {
    let choices = |files: &[(&str, &str)]| {
        let zen = machine(&[("cpu", AMD_CORE), ("ibs_op", IBS), ("ibs_op", files)]);
        let mut choices: Vec<_> = memory_plans(&zen.sysfs, 4000)
            .iter()
            .flat_map(attrs)
            .collect();
        choices.dedup();
        choices
    };
    assert_eq!(
        choices(&[]),
        ["type 11 0x0 maps", "type 11 0x0 kernel maps"]
    );
    assert_eq!(
        choices(&[("format/swfilt", "config2:0")])[1],
        "type 11 0x0 config2=1 maps"
    );
}

#[test]
fn branch_records_ride_on_pebs_and_beside_ibs() {
    let with = |machine: Machine| {
        let plan = memory_plans(&machine.sysfs, 4000).remove(0);
        attrs(&with_branches(&machine.sysfs, plan, 4000).unwrap())
    };
    assert_eq!(
        with(intel(&[LOADS, AUX])),
        [
            "type 4 0x8203 silent maps",
            "type 4 0x1cd config1=30 p3 member branches=0x10009"
        ]
    );
    assert_eq!(
        with(machine(&[("cpu", AMD_CORE), ("ibs_op", IBS)])),
        ["type 11 0x0 maps", "type 0 0x0 branches=0x10009"]
    );
}

#[test]
fn virtual_machines_have_no_plan() {
    let without_pebs = intel(&[LOADS, STORES, ("caps/max_precise", "0")]);
    assert!(memory_plans(&without_pebs.sysfs, 4000).is_empty());
    let without_pmu = machine(&[]);
    assert!(memory_plans(&without_pmu.sysfs, 4000).is_empty());
    assert!(with_branches(&without_pmu.sysfs, Plan::timer(1000, &[0]), 1000).is_none());
}
