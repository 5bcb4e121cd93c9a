//! Rules that hold on more than one cloud.

rules! {
    max_pods_exceeds_interface,
    max_pods_out_of_bounds,
    rejected_cluster,
    rejected_subnet,
    subnet_too_small,
    too_many_nodes,
}
