//! What the writer writes, the reader and the follower read.

use std::fs;
use std::path::Path;

use fieldheat_profile::synthetic::{Synthetic, SyntheticEvent, SyntheticSample};
use fieldheat_profile::{
    Branch, BranchType, DataSource, EventKind, Follower, Level, Recording, Register,
};

use crate::collect;

const BRANCH: Branch = Branch {
    from: 0x1010,
    to: 0x1020,
    mispredicted: true,
    kind: Some(BranchType::IndirectJump),
};

fn start(path: &Path) -> Synthetic {
    let events = [
        SyntheticEvent::Loads,
        SyntheticEvent::Timer,
        SyntheticEvent::Branches,
    ];
    let mut profile = Synthetic::create(path, &events).unwrap();
    profile.thread(1, 2, "worker").unwrap();
    let binary = Path::new("/my app");
    (profile.map(1, 0x1000, 0x2000, 0x5000, binary, Some(&[7; 8]))).unwrap();
    profile
}

fn add(profile: &mut Synthetic, times: std::ops::Range<u64>) {
    for time in times {
        let sample = SyntheticSample {
            event: time as usize % 3,
            pid: 1,
            tid: 2,
            cpu: 3,
            time,
            ip: 0x1004,
            address: 0x9000,
            latency: 250,
            source: DataSource::load(Level::L3),
            registers: std::array::from_fn(|index| index as u64 + 100),
            branches: &[BRANCH],
            ..SyntheticSample::default()
        };
        profile.sample(&sample).unwrap();
    }
}

pub(crate) fn bytes(samples: u64) -> Vec<u8> {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut profile = start(file.path());
    add(&mut profile, 0..samples);
    profile.finish().unwrap();
    fs::read(file.path()).unwrap()
}

#[test]
fn every_field_reads_back() {
    let recording = Recording::from_bytes(bytes(3)).unwrap();
    let info = recording.info();
    let kinds: Vec<_> = info.events.iter().map(|event| event.kind).collect();
    assert_eq!(
        kinds,
        [EventKind::Memory, EventKind::Timer, EventKind::Other]
    );
    assert_eq!(info.modules[0].build_id, Some(vec![7; 8]));
    assert_eq!((&*info.threads[&2], info.cpu_nodes.len()), ("worker", 4));
    assert_eq!(info.warnings, [""; 0]);
    let exact = collect(&recording, |sample| {
        assert_eq!((sample.code.unwrap().offset, sample.cpu), (0x5004, Some(3)));
        match sample.event.0 {
            0 => {
                assert_eq!((sample.address, sample.latency), (Some(0x9000), 250));
                let (runtime, location) = sample.image_below(0x9000).unwrap();
                assert_eq!(location.offset - runtime, 0x4000);
            }
            1 => {
                let registers = [Register::Rcx, Register::Rsp, Register::Rsi, Register::R15];
                assert_eq!(
                    registers.map(|it| sample.register(it).unwrap()),
                    [101, 104, 106, 115]
                );
            }
            _ => assert!(sample.branches().eq([BRANCH])),
        }
        sample.exact
    });
    assert_eq!(exact, [true, false, true]);
}

#[test]
fn parts_deliver_every_sample_once_and_in_order() {
    let recording = Recording::from_bytes(bytes(40_000)).unwrap();
    let parts = recording.parts(3);
    assert_eq!(parts.len(), 3);
    let mut times = Vec::new();
    for part in parts {
        part.samples(|sample| times.push(sample.time)).unwrap();
    }
    assert!(times.into_iter().eq(0..40_000));
}

#[test]
fn a_follower_gets_each_batch_once_and_survives_the_rename() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("growing");
    let mut profile = start(&path);
    let mut follower = Follower::open(&path).unwrap();
    assert_eq!(follower.info().events[1].name, "cpu-clock");
    let next = |follower: &mut Follower| {
        let mut times = Vec::new();
        let batch = follower.advance().unwrap();
        (batch.samples(|sample| times.extend(sample.code.map(|_| sample.time)))).unwrap();
        times
    };
    assert_eq!(next(&mut follower), [0u64; 0]);
    add(&mut profile, 0..3);
    profile.flush().unwrap();
    assert_eq!(next(&mut follower), [0, 1, 2]);
    assert_eq!(next(&mut follower), [0u64; 0]);

    let killed = Recording::open(&path).unwrap();
    assert!(killed.info().warnings[0].contains("not finished"));
    assert_eq!(killed.info().samples, 3);

    add(&mut profile, 3..5);
    assert!(!follower.is_finished());
    profile.finish().unwrap();
    fs::rename(&path, folder.path().join("done")).unwrap();
    assert_eq!(next(&mut follower), [3, 4]);
    assert!(follower.is_finished());
}
