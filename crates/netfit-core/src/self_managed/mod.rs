//! Clusters whose control plane the user runs: k3s, kubeadm, Talos and others. They differ by a table of defaults.
//!
//! [`SelfManaged`] holds what the inputs say, with `None` for what they leave out. [`Layout`] is that with the
//! defaults filled in, and is what rules read.

mod capacity;
mod change;
mod dialect;
mod distribution;
mod edits;
mod layout;
mod plugin;
mod plugin_pools;
mod pod_pools;
mod remedies;
mod running;
mod services;
mod settings;
mod shared_rules;
mod static_pods;
mod version;

pub(crate) use capacity::DEFAULT_MAX_PODS;
pub use change::{Change, RangeKind};
pub(crate) use dialect::Dialect;
pub use distribution::Distribution;
pub(crate) use layout::DNS_OFFSET;
pub use layout::Layout;
pub use plugin::{Addressing, Ipam, NativeRouting, Plugin, PluginKind};
pub use plugin_pools::{IpPool, LoadBalancerPool, PluginPools, PoolSource, Serves, calico_block_size};
pub use pod_pools::PodPool;
pub use running::{Placement, Pod, Running, ServiceCidr, Stray};
pub use settings::{Allocator, Flannel, Form, Host, Kubelet, MaskFlag, Node, Ranges, SelfManaged, Server};
pub use static_pods::StaticPod;

use std::collections::BTreeSet;

use crate::claim::{Claim, Role};
use crate::edit::{Edit, Safety};
use crate::migration::Installer;
use crate::platform::Platform;
use crate::rules::self_managed as rules;
use crate::value::known;
use crate::{Facts, Finding, Model, NotChecked, Outcome};

impl Platform for SelfManaged {
    type Change = Change;

    fn translate(&self, facts: &Facts, outcome: &mut Outcome) -> Model {
        let layout = Layout::of(self, facts);
        if self.servers.is_empty() {
            let shows_services = known(&layout.service_ranges).next().is_some();
            let what = match (layout.is_served_from_pools(), shows_services) {
                (true, true) => "whether the built-in allocator is off",
                (true, false) => "the service range, and whether the built-in allocator is off",
                (false, true) => "the pod range",
                (false, false) => "pod and service ranges",
            };
            outcome.skip(
                NotChecked::new(what, "the inputs do not show the control plane's settings")
                    .supply(format!("add {}", self.distribution.where_ranges_live())),
            );
        }
        rules::check(&layout, outcome);
        shared_rules::check(&layout, outcome);
        crate::rules::plugins::check(&layout, outcome);
        let model = Model { claims: claims(&layout), ..capacity::model(&layout, facts, outcome) };
        crate::rules::running::check(&layout, &model, outcome);
        model
    }

    fn candidates(&self, finding: &Finding, model: &Model, facts: &Facts) -> Vec<Vec<Change>> {
        let layout = Layout::of(self, facts);
        [plugin_pools::remedies::candidates, remedies::candidates]
            .into_iter()
            .flat_map(|candidates| candidates(&layout, model, finding))
            .collect()
    }

    fn apply(&mut self, change: &Change, _: &mut Facts) -> String {
        let instruction = change.instruction(self);
        change.apply(self);
        instruction
    }

    fn without_node_blocks(&self) -> Option<Self> {
        let has_blocks = self.nodes.iter().any(|node| !node.pod_ranges.is_empty());
        Installer::of(self.distribution).filter(|_| has_blocks)?;
        let mut bare = self.clone();
        bare.nodes.iter_mut().for_each(|node| node.pod_ranges.clear());
        Some(bare)
    }

    fn edits(&self, change: &Change, _: &Facts) -> Option<Vec<Edit>> {
        change.edits(self)
    }

    fn safety(&self, change: &Change) -> Safety {
        change.safety()
    }
}

fn claims(layout: &Layout) -> Vec<Claim> {
    let role = if layout.addressing.may_use_node_blocks() { Role::PodBlocks } else { Role::PodPool };
    let pods = layout
        .pods_or_flannel_networks()
        .into_iter()
        .map(|range| Claim { doubt: layout.addressing.doubt_about_pod_range(), ..Claim::new(role, range) });
    let pods = if layout.is_served_from_pools() { pod_pools::claims(layout) } else { pods.collect() };
    let services = known(&layout.service_ranges).map(|range| Claim::new(Role::Services, range));

    let settings = layout.settings;
    let configured =
        settings.hosts.iter().flat_map(|host| known(&host.addresses).chain(known(&host.other_addresses)));
    let observed = settings.nodes.iter().flat_map(|node| &node.addresses);
    let mut seen = BTreeSet::new();
    let nodes: Vec<Claim> = configured
        .chain(observed)
        .filter(|address| !address.value.is_unspecified() && seen.insert(address.value))
        .map(|address| Claim::new(Role::NodeAddress, address))
        .collect();
    let mut seen_around = BTreeSet::new();
    let is_a_node =
        |claim: &Claim| claim.role == Role::NodeAddress && seen.contains(&claim.range.value.first());
    let surroundings = settings
        .surroundings
        .iter()
        .filter(|claim| !is_a_node(claim) && seen_around.insert((claim.role, claim.range.value)))
        .cloned();
    let mut claims = pods
        .into_iter()
        .chain(services)
        .chain(services::added_claims(layout))
        .chain(nodes)
        .chain(surroundings)
        .collect();
    plugin_pools::claims::add(layout, &mut claims);
    claims
}
