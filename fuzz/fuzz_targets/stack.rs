#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    size_check_robustness::targets::stack::run(input);
});
