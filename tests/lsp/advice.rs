//! From advice to a proven fix, and the edits that must be refused.

use std::fs;
use std::path::Path;

use fieldheat_profile::synthetic::{Synthetic, SyntheticEvent, SyntheticSample};
use fieldheat_profile::{DataSource, Level};
use serde_json::{Value, json};

use super::client::{Buffer, Client};
use super::{OPTIMISED, build_sample, simulate};
use crate::support::{Sandbox, have};

/// The action on `code` whose title begins with `title`.
#[track_caller]
fn action(client: &mut Client, buffer: &Buffer, code: &str, title: &str) -> Value {
    let range = json!({"start": buffer.position(code), "end": buffer.position(code)});
    let params = json!({"textDocument": {"uri": buffer.uri}, "range": range, "context": {"diagnostics": []}});
    let actions = client.request("textDocument/codeAction", params);
    let found = actions
        .as_array()
        .unwrap()
        .iter()
        .find(|action| action["title"].as_str().unwrap().starts_with(title));
    found
        .unwrap_or_else(|| panic!("no {title} in {actions:#} for\n{}", buffer.text))
        .clone()
}

/// The buffer's text after the action. The sources are ASCII.
#[track_caller]
fn applied(buffer: &Buffer, action: &Value) -> String {
    let offset = |at: &Value| {
        let lines = buffer
            .text
            .split_inclusive('\n')
            .take(at["line"].as_u64().unwrap() as usize);
        lines.map(str::len).sum::<usize>() + at["character"].as_u64().unwrap() as usize
    };
    let mut edits = action["edit"]["changes"][&buffer.uri]
        .as_array()
        .unwrap_or_else(|| panic!("{action:#}"))
        .clone();
    edits.sort_by_key(|edit| offset(&edit["range"]["start"]));
    let mut text = buffer.text.clone();
    for edit in edits.iter().rev() {
        text.replace_range(
            offset(&edit["range"]["start"])..offset(&edit["range"]["end"]),
            edit["newText"].as_str().unwrap(),
        );
    }
    text
}

#[track_caller]
fn assert_refused(action: &Value, reason: &str) {
    let given = action["disabled"]["reason"].as_str().unwrap_or_default();
    assert!(
        given.contains(reason) && action["edit"].is_null(),
        "not refused for {reason}: {action:#}"
    );
}

/// Saves each variant in turn, as if that had been built, and expects the reorder to be refused.
#[track_caller]
fn check_refusals(client: &mut Client, path: &Path, code: &str, variants: &[(&str, &str, &str)]) {
    let original = fs::read_to_string(path).unwrap();
    for (old, new, reason) in variants {
        assert!(original.contains(old), "{old}");
        fs::write(path, original.replacen(old, new, 1)).unwrap();
        client.request("fieldheat/load", json!({}));
        let buffer = client.open(path);
        assert_refused(&action(client, &buffer, code, "Reorder"), reason);
    }
    fs::write(path, original).unwrap();
}

#[test]
fn the_reorder_action_saves_misses_and_keeps_the_output() {
    if !have(&["gcc", "valgrind"]) {
        return;
    }
    let sandbox = Sandbox::new();
    build_sample(&sandbox, "bad_layout");
    let output = sandbox.tool("./bad_layout", &["50"]).stdout;
    simulate(&sandbox, &["./bad_layout", "50"]);
    let mut client = Client::start(
        &sandbox,
        json!({"autoLoad": false, "profile": "fieldheat.data"}),
    );
    let buffer = client.open(&sandbox.path("bad_layout.c"));
    let published = client.notification("textDocument/publishDiagnostics", |_| true);
    assert_eq!(
        published["diagnostics"][0]["range"]["start"],
        buffer.position("session {")
    );

    let reorder = action(&mut client, &buffer, "char agent", "Reorder");
    assert!(
        reorder["title"]
            .as_str()
            .unwrap()
            .ends_with("B, hot lines 3 → 1)"),
        "{reorder}"
    );
    let text = applied(&buffer, &reorder);
    let hot = "    long last_seen; // read on every sweep\n    long bytes_sent; // summed on every sweep\n    double timeout; // read on every sweep\n";
    assert!(text.contains(hot), "{text}");
    fs::write(&buffer.path, text).unwrap();
    sandbox.compile(
        "gcc",
        "bad_layout.c",
        "bad_layout",
        &["-O2", "-static", "-Wall", "-Werror"],
    );
    assert_eq!(sandbox.tool("./bad_layout", &["50"]).stdout, output);

    client.request(
        "fieldheat/record",
        json!({"program": "./bad_layout", "args": ["50"], "source": "simulate"}),
    );
    let diff = sandbox.json(&["diff", "fieldheat.data.old", "fieldheat.data"]);
    let change = diff["total"]["change_percent"].as_f64().unwrap();
    assert!(change <= -30.0, "{change}");
    let buffer = client.open(&buffer.path);
    let comparison = client.request("fieldheat/compare", json!({}));
    assert!(
        comparison["title"]
            .as_str()
            .unwrap()
            .ends_with(&format!("▼ {:.0}%", -change)),
        "{comparison}"
    );
    assert!(client.label(&buffer, "struct session {").contains('▼'));
    client.request("fieldheat/compare", json!({"off": true}));
    assert!(!client.label(&buffer, "struct session {").contains('▼'));
}

#[test]
fn c_edits_that_could_change_meaning_are_refused() {
    if !have(&["gcc", "valgrind"]) {
        return;
    }
    let sandbox = Sandbox::new();
    build_sample(&sandbox, "bad_layout");
    simulate(&sandbox, &["./bad_layout", "20"]);
    let mut client = Client::start(&sandbox, json!({}));
    let path = sandbox.path("bad_layout.c");
    let variants = [
        ("char secure;", "char secure : 1;", "bit-fields"),
        ("    char secure;", "#if 1\n    char secure;\n#endif", "#if"),
        ("char secure;", "FLAG(secure);", "macros"),
        (
            "struct session {",
            "struct __attribute__((packed)) session {",
            "packed",
        ),
        (
            "struct session {",
            "#pragma pack(push, 8)\nstruct session {",
            "packed",
        ),
        (
            "enum {",
            "struct session first = {1};\nenum {",
            "positional initialiser at bad_layout.c:19",
        ),
    ];
    check_refusals(&mut client, &path, "char agent", &variants);

    let source = fs::read_to_string(&path).unwrap().replace('\n', "\r\n");
    let joined = source.replace(
        "char secure;\r\n    long created;",
        "/* Old. */\r\n    char secure;\r\n    long created;",
    );
    fs::write(&path, joined).unwrap();
    client.request("fieldheat/load", json!({}));
    let buffer = client.open(&path);
    let text = applied(
        &buffer,
        &action(&mut client, &buffer, "char agent", "Reorder"),
    );
    assert!(
        text.contains("\r\n    /* Old. */\r\n    char secure;\r\n")
            && !text.replace("\r\n", "").contains('\n'),
        "{text}"
    );

    sandbox.write(
        "lib/alias.h",
        "typedef struct session Session;\nstruct table { Session first; };",
    );
    sandbox.write("lib/user.c", "struct table table = {.first = {1}};");
    assert_refused(
        &action(&mut client, &buffer, "char agent", "Reorder"),
        "user.c:1",
    );
}

const CPP: &str = "\
#include <vector>
struct Session {
    long first = 1, idle[15], *cold;
    Guard one;
    long second = 2;
    Guard other;
    long rest[13];
};
[[gnu::noinline]] long sweep(const std::vector<Session> &all) {
    long sum = 0;
    for (const Session &session : all) sum += session.first * session.second;
    return sum;
}
int main() {
    std::vector<Session> all(4096);
    long sum = 0;
    for (int round = 0; round < 100; round++) { all[round].first++; sum += sweep(all); }
    return sum == 0;
}
";

#[test]
fn cpp_initialisation_order_is_kept() {
    if !have(&["g++", "valgrind"]) {
        return;
    }
    let sandbox = Sandbox::new();
    let path = sandbox.write("main.cpp", CPP.replace("Guard ", "int "));
    sandbox.compile("g++", "main.cpp", "main", &OPTIMISED);
    simulate(&sandbox, &["./main"]);
    let mut client = Client::start(&sandbox, json!({}));
    let buffer = client.open(&path);
    let text = applied(
        &buffer,
        &action(&mut client, &buffer, "long second", "Reorder"),
    );
    assert!(
        text.contains(
            "    long first = 1;\n    long second = 2;\n    long idle[15];\n    long *cold;\n"
        ),
        "{text}"
    );
    let variants = [
        ("second = 2", "second = first + 1", "initialisation order"),
        (
            "rest[13];",
            "rest[13];\n    Session() : cold(&first) {}",
            "initialisation order",
        ),
        (
            "int one;\n    long second",
            "Guard one;\n    Guard second",
            "initialisation order of one and second",
        ),
        ("    int one;", "  private:\n    int one;", "access label"),
        (
            "int main() {",
            "int main() {\n    std::vector<Session> some; some.push_back({1});",
            "positional",
        ),
    ];
    check_refusals(&mut client, &path, " second", &variants);
}

const RUST: &str = "\
#[derive(Clone)]
#[repr(C)]
pub struct Session {
    pub first: u64,
    pub name: [u64; 15],
    /// Hot too.
    pub second: u64,
    pub rest: [u64; 15]
}
#[inline(never)]
fn sweep(all: &[Session]) -> u64 {
    all.iter().map(|session| session.first * session.second).sum()
}
fn main() {
    let all = vec![Session { first: 1, name: [0; 15], second: 2, rest: [0; 15] }; 4096];
    println!(\"{}\", (0..100).map(|_| sweep(std::hint::black_box(&all))).sum::<u64>());
}
";

#[test]
fn rust_needs_repr_c_and_keeps_its_drop_order() {
    if !have(&["rustc", "valgrind"]) {
        return;
    }
    let sandbox = Sandbox::new();
    let path = sandbox.write("main.rs", RUST);
    sandbox.compile(
        "rustc",
        "main.rs",
        "main",
        &["-O", "-Ctarget-feature=+crt-static"],
    );
    simulate(&sandbox, &["./main"]);
    let mut client = Client::start(&sandbox, json!({}));
    let buffer = client.open(&path);
    let text = applied(
        &buffer,
        &action(&mut client, &buffer, "pub second", "Reorder"),
    );
    assert!(text.contains("first: u64,\n    /// Hot too.\n    pub second: u64,\n    pub name: [u64; 15],\n    pub rest: [u64; 15],\n}"), "{text}");
    let variants = [
        ("#[repr(C)]\n", "", "without #[repr(C)]"),
        ("Clone", "Clone, PartialOrd", "PartialOrd"),
        (
            "[u64; 15],\n    /// Hot too.\n    pub second: u64",
            "File,\n    pub second: Lock",
            "drop order of name and second",
        ),
    ];
    check_refusals(&mut client, &path, "pub second", &variants);
}

/// A synthetic PEBS profile in which two threads take one line from each other, through the
/// `lock`ed instructions of `program` and the first two words of its global `variable`.
fn write_contention(sandbox: &Sandbox, program: &str, variable: &str, functions: [&str; 2]) {
    const BIAS: u64 = 1 << 32;
    let hex =
        |word: &str| u64::from_str_radix(word.trim().trim_end_matches(':'), 16).unwrap() + BIAS;
    let symbols = sandbox.tool("nm", &[program]).stdout;
    let line = hex(&symbols
        .lines()
        .find(|line| line.ends_with(variable))
        .unwrap()[..16]);
    let listing = sandbox.tool("objdump", &["-d", program]).stdout;
    let mut profile = Synthetic::create(
        &sandbox.path("perf.data"),
        &[SyntheticEvent::Loads, SyntheticEvent::Stores],
    )
    .unwrap();
    profile.map_elf(1, &sandbox.path(program), BIAS).unwrap();
    for time in 0..200 {
        let (side, event) = (time % 2, time / 2 % 2);
        let code = listing
            .split(&format!("<{}>:", functions[side]))
            .nth(1)
            .unwrap();
        let ip = hex(code
            .lines()
            .find(|line| line.contains("\tlock "))
            .unwrap()
            .split('\t')
            .next()
            .unwrap());
        let source = [
            DataSource::load(Level::L3).with_hitm(),
            DataSource::store(Level::L1),
        ][event];
        let (tid, cpu, address) = (side as u32 + 1, side as u32, line + 8 * side as u64);
        let sample = SyntheticSample {
            event,
            pid: 1,
            tid,
            cpu,
            time: time as u64,
            ip,
            address,
            latency: 120,
            source,
            ..Default::default()
        };
        profile.sample(&sample).unwrap();
    }
    profile.finish().unwrap();
}

#[test]
fn false_sharing_is_marked_on_both_members_and_can_be_aligned_or_padded() {
    if !have(&["gcc", "objdump", "nm"]) {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox.build_sample("gcc", "false_sharing.c");
    write_contention(
        &sandbox,
        "false_sharing",
        " counters",
        ["produce", "consume"],
    );
    let mut client = Client::start(&sandbox, json!({}));
    let mut buffer = client.open(&sandbox.path("false_sharing.c"));
    let published = client.notification("textDocument/publishDiagnostics", |_| true);
    for (diagnostic, member) in [(0, "produced;"), (1, "consumed;")] {
        let diagnostic = &published["diagnostics"][diagnostic];
        assert_eq!(
            (&diagnostic["code"], &diagnostic["range"]["start"]),
            (&json!("false-sharing"), &buffer.position(member))
        );
    }
    let hover = client.hover(&buffer, "consumed;");
    for part in [
        "mean latency 120 cycles",
        "Served from",
        "0 TLB misses",
        "**Advice:** False sharing",
    ] {
        assert!(hover.contains(part), "no {part} in {hover}");
    }

    for title in ["Align", "Pad"] {
        let apart = "_Static_assert(__builtin_offsetof(struct counters, consumed) >= 64, \"\");";
        sandbox.write(
            ".fixed.c",
            applied(&buffer, &action(&mut client, &buffer, "consumed;", title)) + apart,
        );
        sandbox.compile("gcc", ".fixed.c", "fixed", &["-O2"]);
        assert_eq!(
            sandbox.tool("./fixed", &["9"]).stdout,
            "produced 9, consumed 9\n"
        );
    }
    sandbox.write(
        "heap.c",
        "void *make(void) { return malloc(sizeof(struct counters)); }",
    );
    assert_refused(
        &action(&mut client, &buffer, "consumed;", "Align"),
        "malloc at heap.c:1",
    );
    sandbox.write("heap.c", "struct counters start = {1, 2};");
    assert_refused(
        &action(&mut client, &buffer, "consumed;", "Pad"),
        "positional initialiser at heap.c:1",
    );

    client.edit(
        &mut buffer,
        "atomic_long consumed",
        "_Alignas(64) atomic_long consumed",
    );
    client.notification("textDocument/publishDiagnostics", |published| {
        published["diagnostics"] == json!([])
    });
}

const RUST_COUNTERS: &str = "\
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
#[repr(align(16))]
pub struct Counters {
    produced: AtomicU64,
    consumed: AtomicU64,
}
impl Counters {
    const fn new() -> Self {
        Self { produced: AtomicU64::new(0), consumed: AtomicU64::new(0) }
    }
}
#[unsafe(no_mangle)] pub static COUNTERS: Counters = Counters::new();
#[unsafe(no_mangle)] #[inline(never)] fn produce() { COUNTERS.produced.fetch_add(1, Relaxed); }
#[unsafe(no_mangle)] #[inline(never)] fn consume() { COUNTERS.consumed.fetch_add(1, Relaxed); }
fn main() {
    produce();
    consume();
    std::hint::black_box(&COUNTERS);
    println!(\"{}\", std::mem::offset_of!(Counters, consumed));
}
";

#[test]
fn rust_padding_also_fills_the_structs_literals() {
    if !have(&["rustc", "objdump", "nm"]) {
        return;
    }
    let sandbox = Sandbox::new();
    let path = sandbox.write("main.rs", RUST_COUNTERS);
    sandbox.compile("rustc", "main.rs", "main", &["-O"]);
    write_contention(&sandbox, "main", " COUNTERS", ["produce", "consume"]);
    let mut client = Client::start(&sandbox, json!({}));
    let buffer = client.open(&path);
    sandbox.write(
        "main.rs",
        applied(
            &buffer,
            &action(&mut client, &buffer, "consumed:", "Add #[repr(C)] and pad"),
        ),
    );
    sandbox.compile("rustc", "main.rs", "main", &["-O", "-Dwarnings"]);
    assert_eq!(sandbox.tool("./main", &[]).stdout, "72\n");
}
