// A synthetic perf.data with branch records, which machines without LBR cannot record.

const SAMPLE_TYPE = 0x1 | 0x2 | 0x100 | 0x800; // IP, TID, PERIOD, BRANCH_STACK
const [RECORD_MMAP, RECORD_SAMPLE, MISC_USER] = [1, 9, 2];
const [HEADER_SIZE, ATTR_SIZE] = [104, 128];
const BASE = 0x5555_0000_0000;

const words = (...values) => Buffer.from(BigUint64Array.from(values, BigInt).buffer);
const pair = (low, high) => BigInt(low) | (BigInt(high) << 32n);

function record(type, body) {
  return Buffer.concat([words(pair(type, MISC_USER + (body.length + 8) * 0x10000)), body]);
}

/** The loop branch of `func` is taken again and again, and mispredicted every other time. */
export function syntheticBranchProfile(project, program, func) {
  const listing = project.run("objdump", `--disassemble=${func}`, "--no-show-raw-insn", program);
  const [from, to] = /([\da-f]+):\s+jne\s+([\da-f]+)/
    .exec(listing)
    .slice(1)
    .map((hex) => BASE + parseInt(hex, 16));

  const name = Buffer.alloc(512);
  name.write(project.path(program));
  const sample = record(RECORD_SAMPLE, words(from, pair(7, 7), 1, 2, from, to, 1, from, to, 2));
  const data = Buffer.concat([
    record(RECORD_MMAP, Buffer.concat([words(pair(7, 7), BASE, 0x2000, 0), name])),
    ...Array(500).fill(sample),
  ]);

  const attr = Buffer.alloc(ATTR_SIZE + 16);
  words(pair(0, ATTR_SIZE), 0, 1, SAMPLE_TYPE, 0, 0, 0, 0, 0, 0x8).copy(attr);
  const header = words(
    HEADER_SIZE,
    attr.length,
    HEADER_SIZE,
    attr.length,
    HEADER_SIZE + attr.length,
    data.length,
    0,
    0,
    0,
    0,
    0,
    0,
  );
  return Buffer.concat([Buffer.from("PERFILE2"), header, attr, data]);
}
