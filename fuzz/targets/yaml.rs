//! k3s, RKE2, kubeadm, the other installers, eksctl, plugins and Kubernetes objects.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    netfit_fuzz::check(&["a/config.yaml", "a/config.yaml.d/more.yaml", "a/values.yaml"], data);
});
