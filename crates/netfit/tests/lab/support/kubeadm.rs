//! A cluster that the real kubeadm makes, with static pods, kube-proxy and flannel.

use super::programs::supplied;
use super::{Lab, output};

#[derive(Clone, Copy)]
pub enum Flannel {
    /// The lab's script, in the habits of this version.
    StandIn(&'static str),
    /// The `flanneld` that `NETFIT_FLANNEL` names.
    Real,
}

impl Flannel {
    /// The first version that ignores the podCIDR of a family that is off.
    pub const TOLERANT: Flannel = Flannel::StandIn("v0.28.0");
}

impl Lab {
    /// `node1` is the control plane.
    pub fn kubeadm(nodes: u8, pod_range: &str, node_mask: u8, flannel: Flannel) -> Lab {
        let (variable, value) = match flannel {
            Flannel::StandIn(version) => ("LAB_FLANNEL_VERSION", version.into()),
            Flannel::Real => ("LAB_FLANNEL", supplied("NETFIT_FLANNEL")),
        };
        let lab = Lab::unstarted();
        output(
            lab.owned_script("kubeadm")
                .arg(nodes.to_string())
                .env("LAB_POD_RANGE", pod_range)
                .env("LAB_NODE_MASK", node_mask.to_string())
                .env(variable, value),
        );
        lab
    }
}
