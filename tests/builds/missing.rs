//! A build without types ends in one warning that says what to change.

use super::finding::{record, report};
use super::project::Project;
use crate::support::assert_contains;

#[track_caller]
fn only_warning(project: &Project) -> String {
    let module = project.open();
    assert!(project.found(&module).is_empty());
    let warnings = module.warnings();
    assert_eq!(warnings.len(), 1, "{warnings:?}");
    warnings[0].clone()
}

#[test]
fn line_tables_alone_give_lines_and_a_warning() {
    let builds = [
        ("gcc", "-g1"),
        ("gcc", "-g1 -flto"),
        ("clang", "-gline-tables-only"),
        ("rustc", "-Cdebuginfo=1"),
        ("rustc", "-Cdebuginfo=line-tables-only"),
    ];
    for project in builds
        .iter()
        .filter_map(|(compiler, flags)| Project::build(compiler, flags))
    {
        assert_contains(
            &only_warning(&project),
            &["line tables", "with -g", "`debug = 2`"],
        );
        let entry = fieldheat_debuginfo::LinkAddr(project.probes[0]);
        assert!(!project.open().lines_at(entry).is_empty());
    }
}

#[test]
fn the_debug_info_of_rusts_library_does_not_hide_that_the_program_has_none() {
    let project = Project::build("rustc", "-Cstrip=none").unwrap();
    assert_contains(&only_warning(&project), &["no debug info", "`debug = 2`"]);
}

#[test]
fn lost_split_files_are_named() {
    if let Some(project) = Project::build("gcc", "-g -gsplit-dwarf") {
        project.remove_all("dwo");
        assert_contains(&only_warning(&project), &[".dwo", "--binary"]);
    }
}

#[test]
fn a_lost_supplement_is_named() {
    let commands = "cp app twin; dwz -m common.debug app twin; rm common.debug";
    if let Some(project) = Project::build("gcc", "-g").and_then(|it| it.then(commands)) {
        assert_contains(&only_warning(&project), &["dwz", "--binary"]);
    }
}

#[test]
fn the_report_carries_the_warning() {
    for (flags, commands) in [("-g1", ""), ("-g", "strip app")] {
        let Some(project) = Project::build("gcc", flags).and_then(|it| it.then(commands)) else {
            return;
        };
        record(&project);
        let (members, warnings) = report(project.fieldheat(&["report"]));
        assert!(!members);
        assert_contains(&warnings, &["app", "with -g", "`debug = 2`"]);
    }
}
