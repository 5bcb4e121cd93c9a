//! The HCL evaluator, and each provider and module.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    netfit_fuzz::check(&["a/main.tf", "a/terraform.tfvars", "a/module/main.tf"], data);
});
