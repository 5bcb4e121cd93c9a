//! A cluster of the real k3s that `NETFIT_K3S` names.

use super::programs::supplied;
use super::{Lab, output};

pub const K3S_CONFIG: &str = "/etc/rancher/k3s/config.yaml";

/// The servers come first, from `node1` on. The kubeconfig names only that one.
#[derive(Clone, Copy)]
pub struct K3s {
    /// Several servers use the embedded etcd.
    pub servers: u8,
    pub agents: u8,
    /// The data directory, if it is to be a mount of its own.
    pub data_mount: Option<&'static str>,
}

impl K3s {
    pub const ONE_NODE: K3s = K3s { servers: 1, agents: 0, data_mount: None };
}

impl Lab {
    pub fn k3s(shape: K3s, pod_range: &str) -> Lab {
        let program = supplied("NETFIT_K3S");
        let lab = Lab::unstarted();
        output(
            lab.owned_script("k3s")
                .args([shape.servers, shape.agents].map(|count| count.to_string()))
                .env("LAB_K3S", program)
                .env("LAB_POD_RANGE", pod_range)
                .env("LAB_DATA_MOUNT", shape.data_mount.unwrap_or_default()),
        );
        lab
    }
}
