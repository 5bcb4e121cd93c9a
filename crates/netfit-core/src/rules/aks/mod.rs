//! Rules for AKS.

rules! {
    aks_reserved_range,
    max_pods_out_of_bounds,
    rejected_cluster,
    too_few_outbound_ports,
    too_many_nodes,
}
