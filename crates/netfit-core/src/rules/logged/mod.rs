//! Rules for faults that only a log shows. [`crate::symptoms`] finds them.

pub mod etcd_member_removed;
pub mod flannel_peer_skipped;
pub mod node_password_rejected;
pub mod pod_limit_reached;
pub mod pod_network_down;
pub mod provider_rate_limit;
pub mod stale_bridge_address;

pub(super) static RULES: &[&super::Rule] = &[
    &etcd_member_removed::RULE,
    &flannel_peer_skipped::RULE,
    &node_password_rejected::RULE,
    &pod_limit_reached::RULE,
    &pod_network_down::RULE,
    &provider_rate_limit::RULE,
    &stale_bridge_address::RULE,
];
