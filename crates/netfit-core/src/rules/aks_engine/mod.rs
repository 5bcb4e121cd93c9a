//! Rules for acs-engine and aks-engine.

rules! {
    arm_request_rate,
    max_pods_exceeds_interface,
    rejected_model,
    scale_set_masters,
    static_address_race,
    static_address_unusable,
    status_period_too_long,
    subnet_outside_vnet,
}
