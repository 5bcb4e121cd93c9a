//! A cluster that the real kubeadm makes, with static pods, kube-proxy and a stand-in for flannel.

use std::path::PathBuf;

use super::{Lab, output};

impl Lab {
    /// `node1` is the control plane.
    pub fn kubeadm(nodes: u8, pod_range: &str, node_mask: u8) -> Lab {
        let lab = Lab::unstarted();
        output(
            lab.owned_script("kubeadm")
                .arg(nodes.to_string())
                .env("LAB_POD_RANGE", pod_range)
                .env("LAB_NODE_MASK", node_mask.to_string()),
        );
        lab
    }

    /// Starts a Service, and clients that call it 20 times a second.
    pub fn start_workload(&self) {
        output(&mut self.script("workload"));
    }

    pub fn reboot(&self, node: &str) {
        output(self.script("reboot").arg(node));
    }

    /// For the output of the latest `netfit migrate`, beside the cluster's own logs.
    pub fn migration_log(&self) -> PathBuf {
        self.state.join("log/migrate.log")
    }

    /// Has a line for each of those requests, which starts with `ok` or `failed`.
    pub fn requests_log(&self) -> PathBuf {
        self.state.join("requests")
    }
}
