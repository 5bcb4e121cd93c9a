//! Dumps, aks-engine, what the clouds print, and Terraform plans.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    netfit_fuzz::check(&["a/one.json", "a/two.json"], data);
});
