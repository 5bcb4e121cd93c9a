//! Rules for k3s, RKE2 and kubeadm.

use crate::Outcome;
use crate::self_managed::Layout;

rules! {
    flannel_network_mismatch,
    ip_families_differ,
    node_mask_flags_conflict,
    node_mask_out_of_bounds,
    node_outside_pod_range,
    node_ranges_overlap,
    node_without_pod_range,
    nodes_share_block,
    pod_pools_unused,
    pod_range_missing,
    proxy_range_mismatch,
    server_flag_on_agent,
    servers_disagree,
    too_many_ranges,
    unknown_flag,
}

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
