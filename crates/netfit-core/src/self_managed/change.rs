//! Changes to a self-managed cluster's settings, and how a user would make each.

use std::net::IpAddr;

use super::plugin_pools::remedies::PoolChange;
use super::{Dialect, Distribution, Form, MaskFlag, Ranges, SelfManaged};
use crate::net::{Cidr, Family};
use crate::words::comma_separated;
use crate::{Origin, Sourced, Value};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    Ranges(RangeKind, Vec<Cidr>),
    /// `None` removes the flag.
    Mask(MaskFlag, Option<u8>),
    /// Removes the installer's DNS address, which then follows the service range.
    DefaultDns,
    KubeletDns(IpAddr),
    FlannelNetwork(Cidr),
    Pool(PoolChange),
}

/// The settings that are lists of ranges.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RangeKind {
    Pods,
    Services,
    /// kube-proxy's idea of the pod range.
    Proxy,
}

fn proposed<T>(value: T) -> Value<T> {
    Sourced::new(value, Origin::Derived(Vec::new())).into()
}

impl Change {
    pub(super) fn apply(&self, settings: &mut SelfManaged) {
        let servers = settings.servers.iter_mut();
        match self {
            Change::Ranges(kind, ranges) => {
                let ranges: Ranges = ranges.iter().copied().map(proposed).collect();
                match kind {
                    RangeKind::Pods => servers.for_each(|server| server.pod_ranges = Some(ranges.clone())),
                    RangeKind::Services => {
                        servers.for_each(|server| server.service_ranges = Some(ranges.clone()))
                    }
                    RangeKind::Proxy => settings.proxy_ranges.fill(ranges),
                }
            }
            &Change::Mask(flag, mask) => {
                for allocator in servers.filter_map(|server| server.allocator.as_mut()) {
                    match mask {
                        Some(mask) => allocator.masks.insert(flag, proposed(mask)),
                        None => allocator.masks.remove(&flag),
                    };
                }
            }
            Change::Pool(change) => change.apply(settings),
            Change::DefaultDns => servers.for_each(|server| server.dns = None),
            &Change::KubeletDns(address) => {
                let kubelets =
                    settings.hosts.iter_mut().map(|host| &mut host.kubelet).chain(&mut settings.kubelets);
                for kubelet in kubelets.filter(|kubelet| !kubelet.cluster_dns.is_empty()) {
                    kubelet.cluster_dns = vec![proposed(address)];
                }
            }
            &Change::FlannelNetwork(range) => {
                for flannel in &mut settings.flannel {
                    flannel.networks.insert(range.family(), proposed(range));
                }
            }
        }
    }

    pub(super) fn instruction(&self, settings: &SelfManaged) -> String {
        if let Some(instruction) = Dialect::of(settings).and_then(|own| own.instruction(self, settings)) {
            return instruction;
        }
        let distribution = settings.distribution;
        let on_command_line = settings.servers.first().is_some_and(|server| server.form == Form::CommandLine);
        let servers = if settings.servers.len() > 1 { " on every server" } else { "" };
        let set = |name: &str, value: String| match on_command_line {
            true => format!("set `--{name}={value}`{servers}"),
            false => format!("set `{name}: {value}`{servers}"),
        };
        match self {
            Change::Ranges(RangeKind::Proxy, ranges) => {
                format!("set kube-proxy's `clusterCIDR` to {}", comma_separated(ranges))
            }
            Change::Ranges(RangeKind::Pods, ranges) if distribution == Distribution::Kubernetes => {
                format!("set kube-controller-manager's `--cluster-cidr={}`{servers}", comma_separated(ranges))
            }
            Change::Ranges(RangeKind::Services, ranges) if distribution == Distribution::Kubernetes => {
                format!(
                    "set the control plane's `--service-cluster-ip-range={}`{servers}",
                    comma_separated(ranges)
                )
            }
            Change::Mask(flag, Some(mask)) if distribution == Distribution::Kubernetes => {
                format!("set kube-controller-manager's `--{}={mask}`{servers}", flag.name())
            }
            Change::Ranges(kind, ranges) => {
                set(kind.setting(distribution, on_command_line), comma_separated(ranges))
            }
            Change::Mask(flag, None) => format!("remove `{}`{servers}", flag.name()),
            Change::Mask(flag, Some(mask)) if distribution.is_rancher() => {
                set("kube-controller-manager-arg", format!("{}={mask}", flag.name()))
            }
            Change::Mask(flag, Some(mask)) => {
                format!(
                    "set `{}` to \"{mask}\" in the ClusterConfiguration's `controllerManager.extraArgs`",
                    flag.name()
                )
            }
            Change::DefaultDns => {
                format!("remove `cluster-dns`{servers}, so that it follows the service range")
            }
            Change::Pool(change) => change.instruction(),
            Change::KubeletDns(address) => format!("set kubelet's cluster DNS to {address}"),
            Change::FlannelNetwork(range) => match range.family() {
                Family::V4 => format!("set flannel's `Network` to {range}"),
                Family::V6 => format!("set flannel's `IPv6Network` to {range}, with `EnableIPv6`"),
            },
        }
    }
}

impl RangeKind {
    /// The name of the setting in the files that `settings` were read from.
    pub(crate) fn setting_in(self, settings: &SelfManaged) -> &'static str {
        Dialect::of(settings).map_or(self.setting(settings.distribution, false), |own| own.key(self))
    }

    /// The installer's name for the setting.
    pub fn setting(self, distribution: Distribution, on_command_line: bool) -> &'static str {
        match (self, distribution == Distribution::Kubeadm, on_command_line) {
            (RangeKind::Pods, true, true) => "pod-network-cidr",
            (RangeKind::Pods, true, false) => "podSubnet",
            (RangeKind::Pods | RangeKind::Proxy, ..) => "cluster-cidr",
            (RangeKind::Services, true, false) => "serviceSubnet",
            (RangeKind::Services, ..) => "service-cidr",
        }
    }
}
