//! Rules for faults that only a log shows. [`crate::symptoms`] finds them.

rules! {
    etcd_member_removed,
    flannel_peer_skipped,
    node_password_rejected,
    pod_limit_reached,
    pod_network_down,
    provider_rate_limit,
    stale_bridge_address,
}
