//! A synthetic profile over Debian's kernel and one of its modules. It needs the unpacked
//! linux-image-*-cloud-amd64-dbg package, so it runs only on request: see docs/builds.md.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use fieldheat_debuginfo::{Module, Search, build_id_of};
use fieldheat_profile::synthetic::{Synthetic, SyntheticEvent, SyntheticSample};
use serde_json::Value;

use crate::support::{Sandbox, word};

const KASLR_SLIDE: u64 = 0x1a60_0000;
const MODULE_START: u64 = 0xffff_ffff_c0a0_0000;

/// Functions, and members that their source reads or writes.
type Expected = &'static [(&'static str, &'static [&'static str])];

const IN_KERNEL: Expected = &[
    ("rb_next", &["rb_node.rb_right", "rb_node.rb_left"]),
    // Through the per-CPU pointer `current`.
    ("__ia32_sys_getuid", &["task_struct.cred", "cred.uid"]),
    // A per-CPU struct.
    ("__sysvec_call_function", &["irq_cpustat_t.irq_call_count"]),
    // Calls through retpolines.
    (
        "vfs_llseek",
        &["file.f_mode", "file.f_op", "file_operations.llseek"],
    ),
    (
        "tcp_rcv_space_adjust",
        &["tcp_sock.copied_seq", "tcp_sock.rcvq_space"],
    ),
];
const IN_MODULE: Expected = &[
    (
        "xfs_log_force",
        &["xfs_mount.m_log", "xlog.l_iclog", "xlog_in_core.ic_state"],
    ),
    (
        "xfs_trans_alloc",
        &["xfs_trans.t_mountp", "task_struct.journal_info"],
    ),
];

#[test]
#[ignore = "needs Debian's kernel debug package"]
fn kernel_and_module_samples_resolve_and_layouts_equal_paholes() {
    let sandbox = Sandbox::new();
    let default = || std::env::temp_dir().join("fieldheat-benchmark/kernel/root");
    let root = std::env::var_os("KERNEL_DEBUG_ROOT").map_or_else(default, PathBuf::from);
    let find = |pattern| {
        let found = sandbox.tool(
            "find",
            &[
                word(&root),
                "-type",
                "f",
                "-name",
                pattern,
                "-print",
                "-quit",
            ],
        );
        PathBuf::from(found.stdout.trim())
    };
    let (vmlinux, xfs) = (find("vmlinux-*"), find("xfs.ko"));
    write_profile(&sandbox, &vmlinux, &xfs);

    let report = sandbox.json(&["report", "--by", "instruction", "--binary", word(&root)]);
    assert_eq!(report["warnings"], Value::Array(Vec::new()));
    let found: BTreeSet<String> = rows(&report["instructions"])
        .map(|row| {
            format!(
                "{}: {}.{}",
                text(&row["function"]),
                text(&row["type"]),
                first_named(&row["members"])
            )
        })
        .collect();
    let expected = IN_KERNEL
        .iter()
        .chain(IN_MODULE)
        .flat_map(|(function, members)| {
            members
                .iter()
                .map(move |member| format!("{function}: {member}"))
        });
    let missed: Vec<String> = expected.filter(|it| !found.contains(it)).collect();
    assert!(missed.is_empty(), "missed {missed:#?} in {found:#?}");

    let report = sandbox.json(&["report", "--binary", word(&root)]);
    let compared = rows(&report["types"]).filter(|ty| equals_pahole(&sandbox, ty, &vmlinux, &xfs));
    assert!(compared.count() >= 10);
}

fn write_profile(sandbox: &Sandbox, vmlinux: &Path, xfs: &Path) {
    let kernel = Module::open(vmlinux, None, &Search::default()).unwrap();
    let [start, end] = ["_text", "_etext"].map(|name| kernel.symbol_addr(name).unwrap().0);
    let mut profile =
        Synthetic::create(&sandbox.path("fieldheat.data"), &[SyntheticEvent::Cycles]).unwrap();
    profile.thread(1, 1, "kworker").unwrap();
    (profile.map_kernel(
        start + KASLR_SLIDE,
        end - start,
        build_id_of(vmlinux).as_deref(),
    ))
    .unwrap();
    let installed = Path::new("/lib/modules/elsewhere/kernel/fs/xfs/xfs.ko.xz");
    (profile.map_kernel_module(
        MODULE_START,
        4 << 20,
        installed,
        build_id_of(xfs).as_deref(),
    ))
    .unwrap();
    // The loader puts a module's .text first, and objdump counts from there.
    for (binary, functions, bias) in [
        (vmlinux, IN_KERNEL, KASLR_SLIDE),
        (xfs, IN_MODULE, MODULE_START),
    ] {
        for (function, _) in functions {
            for address in memory_instructions(sandbox, binary, function) {
                let sample = SyntheticSample {
                    pid: 1,
                    tid: 1,
                    ip: address + bias,
                    ..SyntheticSample::default()
                };
                profile.sample(&sample).unwrap();
            }
        }
    }
    profile.finish().unwrap();
}

fn memory_instructions(sandbox: &Sandbox, binary: &Path, function: &str) -> Vec<u64> {
    let symbols = sandbox
        .tool("nm", &["-S", "--defined-only", word(binary)])
        .stdout;
    let symbol = symbols
        .lines()
        .find(|line| line.ends_with(&format!(" {function}")));
    let hex = |text: &str| u64::from_str_radix(text.trim(), 16).ok();
    let extent: Vec<u64> = symbol
        .expect(function)
        .split(' ')
        .take(2)
        .filter_map(hex)
        .collect();
    let start = format!("--start-address={:#x}", extent[0]);
    let stop = format!("--stop-address={:#x}", extent[0] + extent[1]);
    let listing = sandbox.tool(
        "objdump",
        &["-d", "-Mintel", "-j.text", &start, &stop, word(binary)],
    );
    let accesses = listing.stdout.lines().filter(|line| line.contains("PTR"));
    accesses
        .filter_map(|line| hex(line.split_once(':')?.0))
        .collect()
}

/// Whether pahole knows the type. Where it does, the size and each member's offset must agree.
fn equals_pahole(sandbox: &Sandbox, ty: &Value, vmlinux: &Path, xfs: &Path) -> bool {
    let name = text(&ty["name"]);
    // From BTF, as pahole takes minutes over the kernel's DWARF.
    let arguments = [
        "-F",
        "btf",
        "--btf_base",
        word(vmlinux),
        "-C",
        name,
        word(xfs),
    ];
    let printed = sandbox
        .command("pahole")
        .args(arguments)
        .output()
        .unwrap()
        .stdout;
    let mut printed = String::from_utf8(printed).unwrap();
    if !printed.contains("/* size: ") {
        let output = sandbox
            .command("pahole")
            .args(["-F", "btf", "-C", name, word(vmlinux)])
            .output();
        printed = String::from_utf8(output.unwrap().stdout).unwrap();
    }
    if !printed.contains("/* size: ") {
        return false;
    }
    assert!(
        printed.contains(&format!("/* size: {},", ty["size"])),
        "{name}:\n{printed}"
    );
    let places = printed.lines().filter_map(|line| {
        let (declaration, comment) = line.rsplit_once("/*")?;
        let offset = comment.split([' ', ':']).find(|word| !word.is_empty())?;
        let words = declaration.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
        Some((
            words.collect::<Vec<_>>(),
            offset.parse::<u64>().ok()?,
            comment.contains(':'),
        ))
    });
    let places: Vec<_> = places.collect();
    for member in rows(&ty["members"]) {
        let offset = member["offset"].as_u64().unwrap();
        // pahole gives a bit-field the offset of its storage unit.
        let agrees = |(words, start, bits): &(Vec<&str>, u64, bool)| {
            words.contains(&text(&member["name"]))
                && (offset == *start || (*bits && (*start..start + 8).contains(&offset)))
        };
        assert!(
            places.iter().any(agrees),
            "{name}: {member} is not in\n{printed}"
        );
    }
    true
}

fn first_named(path: &Value) -> &str {
    rows(path)
        .map(text)
        .find(|name| *name != "(anonymous)")
        .unwrap_or_default()
}

fn rows(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().unwrap().iter()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
