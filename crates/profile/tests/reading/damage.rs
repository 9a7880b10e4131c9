//! Seeded damage to each kind of recording: it opens or is refused in words, and never panics.

use fieldheat_profile::{Recording, Register};

use crate::callgrind::TWO_PROCESSES;
use crate::crafted::Stream;
use crate::synthetic;

fn specimens() -> [Vec<u8>; 4] {
    let piped = || {
        Stream::new()
            .name(1, 1, "shell", true)
            .map(2, 1, [0x1000, 0x1000, 0], "/shell")
            .map(
                0,
                u32::MAX,
                [1 << 63, 0x1000, 1 << 63],
                "[kernel.kallsyms]_text",
            )
            .fork(3, 1, 2)
            .sample(4, 2, 0x1004)
    };
    let compressed = piped().compress(Stream::new().0.len(), 83, 40);
    [
        synthetic::bytes(9),
        piped().0,
        compressed.0,
        TWO_PROCESSES.into(),
    ]
}

/// Reads all that a report would. Returns the samples and whether there was a warning.
fn exercise(bytes: Vec<u8>) -> Option<(u64, bool)> {
    let recording = Recording::from_bytes(bytes).ok()?;
    let info = recording.info();
    let read = recording.samples(|sample| {
        assert!(sample.event.index() < info.events.len() && sample.period > 0);
        let branch_ends = sample.branches().filter_map(|it| sample.locate(it.to));
        let image = sample.image_below(sample.address.unwrap_or(u64::MAX));
        let mut locations = branch_ends.chain(sample.code).chain(image.map(|it| it.1));
        assert!(locations.all(|it| it.module.index() < info.modules.len()));
        std::hint::black_box(sample.register(Register::R15));
    });
    read.unwrap();
    Some((info.samples, !info.warnings.is_empty()))
}

#[test]
fn a_file_cut_anywhere_keeps_its_whole_samples_and_warns() {
    let whole = synthetic::bytes(9);
    let mut most = 0;
    for length in 0..whole.len() {
        match exercise(whole[..length].to_vec()) {
            Some((samples, warned)) => {
                assert!(warned && samples >= most, "cut at {length}");
                most = samples;
            }
            None => assert_eq!(most, 0, "cut at {length}"),
        }
    }
    assert_eq!(most, 9);
}

#[test]
fn no_damage_causes_a_panic() {
    const EXTREMES: [u64; 5] = [0, 1 << 31, 1 << 63, u64::MAX - 7, u64::MAX];
    let mut random = fastrand::Rng::with_seed(1);
    for specimen in specimens() {
        let mut opened = 0;
        for _ in 0..2500 {
            let mut bytes = specimen.clone();
            for _ in 0..random.usize(1..4) {
                let at = random.usize(..bytes.len() - 8);
                match random.u8(..4) {
                    0 => bytes[at] = random.u8(..),
                    1 => bytes[at] ^= 1 << random.u8(..8),
                    2 => _ = bytes.drain(at..at + random.usize(..8)),
                    _ => {
                        let value = random.choice(EXTREMES).unwrap();
                        bytes[at & !7..][..8].copy_from_slice(&value.to_le_bytes());
                    }
                }
            }
            opened += usize::from(exercise(bytes).is_some());
        }
        assert!(opened > 1000, "only {opened} got past the header");
    }
}
