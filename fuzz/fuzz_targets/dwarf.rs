#![no_main]

#[path = "../src/binary.rs"]
mod binary;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    binary::read_binary(data.to_vec());
});
