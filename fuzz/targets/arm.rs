//! The evaluator of ARM templates.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    netfit_fuzz::check(&["a/azuredeploy.json", "a/azuredeploy.parameters.json"], data);
});
