//! Rules for AKS.

rules! {
    aks_reserved_range,
    too_few_outbound_ports,
}
