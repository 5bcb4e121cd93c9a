//! The shell evaluator, and every command line that is read.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    netfit_fuzz::check(&["a/run.sh", "a/vars.env", "a/config.yaml"], data);
});
