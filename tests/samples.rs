//! The programs of samples/ show what their comments say they show.

use crate::support::{Sandbox, have, word};

#[test]
fn the_padded_twin_computes_the_same() {
    if !have(&["gcc"]) {
        return;
    }
    let sandbox = Sandbox::new();
    let outputs = ["false_sharing.c", "false_sharing_padded.c"].map(|sample| {
        let program = sandbox.build_sample("gcc", sample);
        sandbox.tool(word(&program), &["1000"]).stdout
    });
    assert_eq!(outputs, ["produced 1000, consumed 1000\n"; 2]);
}
