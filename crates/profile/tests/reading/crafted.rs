//! Builds pipe-mode perf.data from `perf_event.h`'s layouts, sharing no code with the reader.

use fieldheat_profile::Recording;

pub(crate) const KERNEL: u16 = 1;
pub(crate) const USER: u16 = 2;
/// IP, TID and TIME.
pub(crate) const BASIC: u64 = 0x7;
const SAMPLE_ID_ALL: u64 = 1 << 18;

pub(crate) struct Stream(pub(crate) Vec<u8>);

pub(crate) fn words(words: &[u64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

pub(crate) fn padded(text: &str) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    bytes.resize((text.len() + 1).next_multiple_of(8), 0);
    bytes
}

fn pair(low: u32, high: u32) -> u64 {
    u64::from(low) | u64::from(high) << 32
}

/// An attr, as words. It is larger than any that exists.
pub(crate) fn attr(kind: u32, config: u64, fields: u64) -> [u64; 24] {
    let mut attr = [0; 24];
    attr[..6].copy_from_slice(&[pair(kind, 24 * 8), config, 7, fields, 0, SAMPLE_ID_ALL]);
    attr
}

impl Stream {
    pub(crate) fn empty() -> Stream {
        Stream([&b"PERFILE2"[..], &words(&[16])].concat())
    }

    /// With one event, cycles, whose samples are [`BASIC`].
    pub(crate) fn new() -> Stream {
        Stream::empty().event(&attr(0, 0, BASIC), 1)
    }

    pub(crate) fn record(self, kind: u32, misc: u16, body: &[u8]) -> Stream {
        let size = u16::try_from(body.len() + 8).unwrap();
        let header = u64::from(kind) | u64::from(misc) << 32 | u64::from(size) << 48;
        self.raw(&words(&[header])).raw(body)
    }

    pub(crate) fn raw(mut self, bytes: &[u8]) -> Stream {
        self.0.extend(bytes);
        self
    }

    pub(crate) fn event(self, attr: &[u64], id: u64) -> Stream {
        self.record(64, 0, &words(&[attr, &[id]].concat()))
    }

    pub(crate) fn sample(self, time: u64, pid: u32, ip: u64) -> Stream {
        self.record(9, USER, &words(&[ip, pair(pid, pid), time]))
    }

    fn timed(self, kind: u32, misc: u16, time: u64, body: &[Vec<u8>]) -> Stream {
        self.record(kind, misc, &[body.concat(), words(&[0, time])].concat())
    }

    /// `place` is the start, the length and the file offset.
    pub(crate) fn map(self, time: u64, pid: u32, place: [u64; 3], path: &str) -> Stream {
        let mode = if pid == u32::MAX { KERNEL } else { USER };
        let body = [words(&[pair(pid, pid)]), words(&place), padded(path)];
        self.timed(1, mode, time, &body)
    }

    pub(crate) fn name(self, time: u64, pid: u32, name: &str, exec: bool) -> Stream {
        let body = [words(&[pair(pid, pid)]), padded(name)];
        self.timed(3, u16::from(exec) << 13, time, &body)
    }

    pub(crate) fn fork(self, time: u64, parent: u32, child: u32) -> Stream {
        let ids = pair(child, parent);
        self.timed(7, 0, time, &[words(&[ids, ids, time])])
    }

    /// Compresses the records from byte `start` on into records of `kind`, `piece` bytes in each.
    pub(crate) fn compress(mut self, start: usize, kind: u32, piece: usize) -> Stream {
        let packed = zstd::encode_all(&self.0.split_off(start)[..], 1).unwrap();
        packed.chunks(piece).fold(self, |stream, piece| match kind {
            81 => stream.record(kind, 0, piece),
            _ => {
                let mut body = [&words(&[piece.len() as u64]), piece].concat();
                body.resize(body.len().next_multiple_of(8), 0);
                stream.record(kind, 0, &body)
            }
        })
    }

    pub(crate) fn open(self) -> Recording {
        Recording::from_bytes(self.0).unwrap()
    }
}
