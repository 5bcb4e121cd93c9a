//! Rules for k3s, RKE2 and kubeadm.

use crate::Outcome;
use crate::self_managed::Layout;

pub mod flannel_network_mismatch;
pub mod ip_families_differ;
pub mod node_mask_flags_conflict;
pub mod node_mask_out_of_bounds;
pub mod node_outside_pod_range;
pub mod node_ranges_overlap;
pub mod node_without_pod_range;
pub mod nodes_share_block;
pub mod pod_pools_unused;
pub mod pod_range_missing;
pub mod proxy_range_mismatch;
pub mod server_flag_on_agent;
pub mod servers_disagree;
pub mod too_many_ranges;
pub mod unknown_flag;

pub(super) static RULES: &[&super::Rule] = &[
    &flannel_network_mismatch::RULE,
    &ip_families_differ::RULE,
    &node_mask_flags_conflict::RULE,
    &node_mask_out_of_bounds::RULE,
    &node_outside_pod_range::RULE,
    &node_ranges_overlap::RULE,
    &node_without_pod_range::RULE,
    &nodes_share_block::RULE,
    &pod_pools_unused::RULE,
    &pod_range_missing::RULE,
    &proxy_range_mismatch::RULE,
    &server_flag_on_agent::RULE,
    &servers_disagree::RULE,
    &too_many_ranges::RULE,
    &unknown_flag::RULE,
];

pub(crate) fn check(layout: &Layout, outcome: &mut Outcome) {
    too_many_ranges::check(layout, outcome);
    ip_families_differ::check(layout, outcome);
    node_mask_flags_conflict::check(layout, outcome);
    node_mask_out_of_bounds::check(layout, outcome);
    pod_pools_unused::check(layout, outcome);
    pod_range_missing::check(layout, outcome);
    flannel_network_mismatch::check(layout, outcome);
    proxy_range_mismatch::check(layout, outcome);
    servers_disagree::check(layout, outcome);
    node_outside_pod_range::check(layout, outcome);
    node_ranges_overlap::check(layout, outcome);
    nodes_share_block::check(layout, outcome);
    node_without_pod_range::check(layout, outcome);
}
