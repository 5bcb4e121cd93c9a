//! Rules for acs-engine and aks-engine.

rules! {
    arm_request_rate,
    rejected_model,
    scale_set_masters,
    static_address_race,
    static_address_unusable,
    status_period_too_long,
    subnet_outside_vnet,
}
