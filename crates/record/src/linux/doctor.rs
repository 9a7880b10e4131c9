//! Tries each way of recording, for `fieldheat doctor` and for the editor's first run.

use super::binaries::{CACHE_BYTES, kept_copies};
use super::simulation::Valgrind;
use super::{Obstacle, sampling};
use crate::{Check, Examination, Source};

pub fn hardware_available() -> bool {
    sampling::probe(Source::Hardware, false).is_ok()
}

pub fn valgrind_available() -> bool {
    Valgrind::find().is_ok()
}

pub fn examine() -> Examination {
    let hardware = check("hardware", sampling::probe(Source::Hardware, false));
    let simulate = check("simulate", Valgrind::find().and_then(|it| it.describe()));
    let timer = check("timer", sampling::probe(Source::Timer, false));
    let fastest = if hardware.works {
        Source::Hardware
    } else {
        Source::Timer
    };
    let branches =
        sampling::probe(fastest, true).map(|_| "--branches records taken branches".into());
    let attach_source = (hardware.works || timer.works).then_some(fastest);
    let launch_source = match !hardware.works && simulate.works {
        true => Some(Source::Simulate),
        false => attach_source,
    };
    Examination {
        checks: vec![
            hardware,
            simulate,
            timer,
            check("branches", branches),
            cache(),
        ],
        launch_source,
        attach_source,
    }
}

fn check(subject: &'static str, result: Result<String, Obstacle>) -> Check {
    let (finding, remedy) = match result {
        Ok(finding) => (finding, None),
        Err(obstacle) => (obstacle.cause, Some(obstacle.remedy)),
    };
    Check {
        subject,
        works: remedy.is_none(),
        finding,
        remedy,
    }
}

fn cache() -> Check {
    let usable = crate::binary_cache().filter(|folder| {
        let nearest = folder.ancestors().find(|it| it.exists());
        nearest.is_some_and(|it| tempfile::tempfile_in(it).is_ok())
    });
    let finding = usable.map(|folder| {
        let bytes: u64 = kept_copies(&folder).iter().map(|&(_, size, _)| size).sum();
        let (used, limit) = (bytes.div_ceil(1 << 20), CACHE_BYTES >> 20);
        format!(
            "{used} of {limit} MiB of profiled binaries in {}",
            folder.display()
        )
    });
    let obstacle = Obstacle {
        kind: crate::FailureKind::Output,
        cause: "profiled binaries cannot be kept, so a recording will not outlast a rebuild".into(),
        remedy: "set XDG_CACHE_HOME to a folder that you can write to".into(),
    };
    check("cache", finding.ok_or(obstacle))
}
