//! Changes to the pod network of a cluster that kubeadm made, while clients call a Service in it.
//!
//! Each test takes minutes, so most are named `long_` and run only with `tools/test-real --long`.

mod changes;
mod cluster;
mod interruptions;
mod naive;
mod plans;
mod run;
mod verdict;
