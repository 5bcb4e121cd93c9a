//! Who hands out pod addresses. That decides which budgets exist.

use std::fmt;

use super::{Distribution, Layout, SelfManaged};
use crate::net::Cidr;
use crate::{Sourced, Value};

/// A network plugin, as far as one input shows it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Plugin {
    pub kind: PluginKind,
    /// `None` leaves it to the plugin's default.
    pub ipam: Option<Ipam>,
    /// The pools that it is given by name.
    pub pools: Vec<Cidr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PluginKind {
    Flannel,
    Canal,
    Calico,
    Cilium,
    Weave,
    Kindnet,
    KubeRouter,
    /// No input names it, but running pods show that it uses node blocks.
    Unnamed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ipam {
    /// The host-local plugin, on the Node's podCIDR.
    HostLocal,
    /// The plugin's own allocator, on the Node's podCIDR.
    NodeBlocks,
    /// The plugin's own pools. It ignores the podCIDR.
    OwnPools,
}

/// What all inputs together say about the plugin.
#[derive(Clone, Debug)]
pub enum Addressing {
    Known {
        kind: PluginKind,
        ipam: Ipam,
        pools: Vec<Cidr>,
    },
    /// The installer brings none and the inputs show none, or several. Most plugins use node blocks.
    Unseen,
    /// One that the inputs do not show replaces the packaged plugin, or puts pods outside their nodes' blocks.
    Replaced,
}

impl From<PluginKind> for Plugin {
    fn from(kind: PluginKind) -> Plugin {
        Plugin { kind, ipam: None, pools: Vec::new() }
    }
}

impl fmt::Display for PluginKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            PluginKind::Flannel => "flannel",
            PluginKind::Canal => "Canal",
            PluginKind::Calico => "Calico",
            PluginKind::Cilium => "Cilium",
            PluginKind::Weave => "Weave Net",
            PluginKind::Kindnet => "kindnet",
            PluginKind::KubeRouter => "kube-router",
            PluginKind::Unnamed => "the network plugin",
        })
    }
}

impl Addressing {
    pub(super) fn of(settings: &SelfManaged) -> Addressing {
        let distribution = settings.distribution;
        let choice = distribution.plugin_setting().zip(settings.servers.first());
        let choice = choice.map(|(setting, server)| Layout::shared_setting(distribution, server, setting));
        let packaged =
            choice.as_ref().and_then(Value::get).and_then(|choice| distribution.packaged_plugin(choice));

        let Some(kind) = packaged.or_else(|| sole_kind(&settings.plugins)) else {
            return match settings.placement().shows_node_blocks() {
                Some(true) => {
                    Addressing::Known { kind: PluginKind::Unnamed, ipam: Ipam::HostLocal, pools: Vec::new() }
                }
                None if choice.is_none() => Addressing::Unseen,
                _ => Addressing::Replaced,
            };
        };
        let shown =
            || settings.plugins.iter().map(|plugin| &plugin.value).filter(|plugin| plugin.kind == kind);
        let ipam = shown().find_map(|plugin| plugin.ipam).unwrap_or(match kind {
            PluginKind::Flannel | PluginKind::Canal | PluginKind::Unnamed => Ipam::HostLocal,
            PluginKind::Kindnet | PluginKind::KubeRouter => Ipam::HostLocal,
            // RKE2's chart sets `ipam.mode: kubernetes`.
            PluginKind::Cilium if packaged.is_some() && distribution == Distribution::Rke2 => {
                Ipam::NodeBlocks
            }
            PluginKind::Calico | PluginKind::Cilium | PluginKind::Weave => Ipam::OwnPools,
        });
        Addressing::Known {
            kind,
            ipam,
            pools: shown().flat_map(|plugin| plugin.pools.iter().copied()).collect(),
        }
    }

    pub fn uses_node_blocks(&self) -> bool {
        matches!(self, Addressing::Known { ipam: Ipam::HostLocal | Ipam::NodeBlocks, .. })
    }

    pub fn may_use_node_blocks(&self) -> bool {
        self.uses_node_blocks() || matches!(self, Addressing::Unseen)
    }

    /// Whether flannel's configuration, where there is one, is in force.
    pub fn may_be_flannel(&self) -> bool {
        matches!(self, Addressing::Known { kind: PluginKind::Flannel | PluginKind::Canal, .. })
    }

    /// Why pods may not get their addresses from the cluster's pod range.
    pub(super) fn doubt_about(&self, pod_range: Cidr) -> Option<String> {
        match self {
            // Calico makes the pod range its pool, unless it is given others.
            Addressing::Known { kind: PluginKind::Calico, pools, .. }
                if pools.is_empty() || pools.contains(&pod_range) =>
            {
                None
            }
            Addressing::Known { kind, ipam: Ipam::OwnPools, .. } => {
                Some(format!("{kind} has pools of its own, which may differ from this range"))
            }
            Addressing::Replaced => {
                Some("the network plugin, which the inputs do not show, may use another range".into())
            }
            Addressing::Known { .. } | Addressing::Unseen => None,
        }
    }
}

/// The one plugin that the inputs show. Canal's own files look like flannel's and Calico's too.
fn sole_kind(plugins: &[Sourced<Plugin>]) -> Option<PluginKind> {
    let mut kinds = plugins.iter().map(|plugin| plugin.value.kind);
    if kinds.clone().any(|kind| kind == PluginKind::Canal) {
        return Some(PluginKind::Canal);
    }
    kinds.next().filter(|&first| kinds.all(|kind| kind == first))
}
