#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    fieldheat_fuzz::read_recording(b"# callgrind format\n", data);
});
