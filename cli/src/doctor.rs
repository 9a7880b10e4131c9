//! `fieldheat doctor`: what works on this machine, and how to fix the rest.

use std::io::Write;
use std::process::ExitCode;

use anstyle::AnsiColor;
use fieldheat_record::Source;

/// Fails only if nothing at all can record here.
pub(crate) fn run() -> anyhow::Result<ExitCode> {
    let examination = fieldheat_record::examine();
    let mut out = anstream::stdout().lock();
    for check in &examination.checks {
        let (verdict, colour) = match check.works {
            true => ("yes", AnsiColor::Green.on_default()),
            false => ("no", AnsiColor::Yellow.on_default()),
        };
        let (subject, finding) = (check.subject, &check.finding);
        writeln!(out, "{subject:<10}{colour}{verdict:<5}{colour:#}{finding}")?;
        if let Some(remedy) = &check.remedy {
            writeln!(out, "{:<10}{:<5}{remedy}", "", "fix:")?;
        }
    }
    let name = |source: Option<Source>| source.map_or("nothing", Source::key);
    writeln!(
        out,
        "\n--source auto takes {} to run a program, and {} to attach or watch live.",
        name(examination.launch_source),
        name(examination.attach_source)
    )?;
    Ok(ExitCode::from(u8::from(
        examination.launch_source.is_none(),
    )))
}
