//! Rules for network security groups, and for LoadBalancer Services on Azure.

rules! {
    cluster_traffic_blocked,
    duplicate_priority,
    front_end_address_unusable,
    load_balancer_blocked,
    plural_fields_dropped,
    provider_rule_edited,
    rejected_security_rule,
    security_group_full,
    source_settings_conflict,
}
