//! Jinja, inventories and playbooks.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    netfit_fuzz::check(
        &["a/group_vars/all.yml", "a/inventory.ini", "a/site.yml", "a/templates/config.yaml.j2"],
        data,
    );
});
