//! The messages of `explain --log`.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    netfit_core::symptoms::find(text, 0..text.len());
});
