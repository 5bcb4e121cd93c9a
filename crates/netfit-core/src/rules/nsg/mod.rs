//! Rules for network security groups, and for LoadBalancer Services on Azure.

pub mod cluster_traffic_blocked;
pub mod duplicate_priority;
pub mod front_end_address_unusable;
pub mod load_balancer_blocked;
pub mod plural_fields_dropped;
pub mod provider_rule_edited;
pub mod rejected_security_rule;
pub mod security_group_full;
pub mod source_settings_conflict;

pub(super) static RULES: &[&super::Rule] = &[
    &cluster_traffic_blocked::RULE,
    &duplicate_priority::RULE,
    &front_end_address_unusable::RULE,
    &load_balancer_blocked::RULE,
    &plural_fields_dropped::RULE,
    &provider_rule_edited::RULE,
    &rejected_security_rule::RULE,
    &security_group_full::RULE,
    &source_settings_conflict::RULE,
];
