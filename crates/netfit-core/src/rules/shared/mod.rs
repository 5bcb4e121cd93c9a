//! Rules that hold on every platform.

rules! {
    dns_address_unusable,
    ignored_setting,
    invalid_value,
    max_pods_exceeds_node_range,
    nodes_exceed_pod_range,
    public_range,
    range_overlap,
    reserved_range,
    service_range_size,
    services_exceed_range,
}
