//! Units, environment files, Bicep outlines and pasted output.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    netfit_fuzz::check(&["a/pasted", "a/main.bicep"], data);
});
