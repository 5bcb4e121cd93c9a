//! Rules that hold on every platform.

pub mod dns_address_unusable;
pub mod ignored_setting;
pub mod invalid_value;
pub mod max_pods_exceeds_node_range;
pub mod nodes_exceed_pod_range;
pub mod public_range;
pub mod range_overlap;
pub mod reserved_range;
pub mod service_range_size;
pub mod services_exceed_range;

pub(super) static RULES: &[&super::Rule] = &[
    &dns_address_unusable::RULE,
    &ignored_setting::RULE,
    &invalid_value::RULE,
    &max_pods_exceeds_node_range::RULE,
    &nodes_exceed_pod_range::RULE,
    &public_range::RULE,
    &range_overlap::RULE,
    &reserved_range::RULE,
    &service_range_size::RULE,
    &services_exceed_range::RULE,
];
