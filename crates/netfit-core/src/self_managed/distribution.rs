//! How the installers differ.

use super::PluginKind;
use crate::Version;
use crate::net::{Cidr, Family};
use crate::rules::shared::service_range_size::Bounds;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Distribution {
    K3s,
    Rke2,
    Kubeadm,
    /// The inputs do not tell which installer made the cluster.
    #[default]
    Kubernetes,
}

/// A setting besides the ranges that must be equal on all servers.
#[derive(Clone, Copy, Debug)]
pub struct SharedSetting {
    pub name: &'static str,
    pub default: &'static str,
    /// Whether a server that differs is refused when it joins.
    pub critical: bool,
}

const fn critical(name: &'static str, default: &'static str) -> SharedSetting {
    SharedSetting { name, default, critical: true }
}

const K3S_SHARED: [SharedSetting; 6] = [
    critical("cluster-domain", "cluster.local"),
    critical("egress-selector-mode", "agent"),
    critical("flannel-backend", "vxlan"),
    critical("flannel-ipv6-masq", "false"),
    critical("flannel-external-ip", "false"),
    critical("disable-network-policy", "false"),
];

const RKE2_SHARED: [SharedSetting; 4] = [
    critical("cluster-domain", "cluster.local"),
    critical("egress-selector-mode", "agent"),
    SharedSetting { name: "cni", default: "canal", critical: false },
    SharedSetting { name: "disable-kube-proxy", default: "false", critical: false },
];

impl Distribution {
    /// The `platform` of reports.
    pub fn id(self) -> &'static str {
        match self {
            Self::K3s => "k3s",
            Self::Rke2 => "rke2",
            Self::Kubeadm => "kubeadm",
            Self::Kubernetes => "kubernetes",
        }
    }

    /// The name in a sentence.
    pub fn name(self) -> &'static str {
        match self {
            Self::Rke2 => "RKE2",
            Self::Kubernetes => "Kubernetes",
            _ => self.id(),
        }
    }

    /// k3s, or RKE2, which is built on it.
    pub fn is_rancher(self) -> bool {
        matches!(self, Self::K3s | Self::Rke2)
    }

    /// `family` is that of the first node's address.
    pub fn default_pod_range(self, family: Family) -> Option<Cidr> {
        self.is_rancher().then(|| match family {
            Family::V4 => Cidr::constant("10.42.0.0/16"),
            Family::V6 => Cidr::constant("fd00:42::/56"),
        })
    }

    pub fn default_service_range(self, family: Family) -> Option<Cidr> {
        match (self, family) {
            (Self::K3s | Self::Rke2, Family::V4) => Some(Cidr::constant("10.43.0.0/16")),
            (Self::K3s | Self::Rke2, Family::V6) => Some(Cidr::constant("fd00:43::/112")),
            (Self::Kubeadm, _) => Some(Cidr::constant("10.96.0.0/12")),
            (Self::Kubernetes, _) => None,
        }
    }

    pub fn shared_settings(self) -> &'static [SharedSetting] {
        match self {
            Self::K3s => &K3S_SHARED,
            Self::Rke2 => &RKE2_SHARED,
            Self::Kubeadm | Self::Kubernetes => &[],
        }
    }

    /// The setting that chooses the packaged network plugin.
    pub(super) fn plugin_setting(self) -> Option<&'static str> {
        match self {
            Self::K3s => Some("flannel-backend"),
            Self::Rke2 => Some("cni"),
            Self::Kubeadm | Self::Kubernetes => None,
        }
    }

    /// The plugin that a value of that setting installs.
    pub(super) fn packaged_plugin(self, choice: &str) -> Option<PluginKind> {
        match (self, choice.trim_start_matches("multus,")) {
            (_, "none") => None,
            (Self::K3s, _) | (_, "flannel") => Some(PluginKind::Flannel),
            (_, "canal") => Some(PluginKind::Canal),
            (_, "calico") => Some(PluginKind::Calico),
            (_, "cilium") => Some(PluginKind::Cilium),
            _ => None,
        }
    }

    /// Pods that every node runs on the host's network: kube-proxy and the plugin. k3s embeds both.
    pub(crate) fn host_network_pods(self) -> u32 {
        if self == Self::K3s { 0 } else { 2 }
    }

    /// What the installer itself asks of a service range, before the API server sees it.
    pub fn service_range_bounds(self, version: Version, default_dns: bool) -> Option<Bounds> {
        match self {
            Self::Kubeadm => Some(Bounds {
                program: "kubeadm",
                min_host_bits: 4,
                too_small: "is too small, the minimum is 10",
                too_large: (!version.before(1, 20)).then_some("specified service subnet is too large"),
            }),
            Self::K3s | Self::Rke2 if default_dns => Some(Bounds {
                program: self.name(),
                min_host_bits: 4,
                too_small: "cannot configure default cluster-dns address",
                too_large: None,
            }),
            _ => None,
        }
    }

    pub(crate) fn where_ranges_live(self) -> &'static str {
        match self {
            Self::K3s | Self::Rke2 => "a server's config.yaml, unit file or install line",
            Self::Kubeadm => {
                "the ClusterConfiguration, or `kubectl -n kube-system get cm kubeadm-config -o yaml`"
            }
            Self::Kubernetes => "the installer's configuration",
        }
    }
}
