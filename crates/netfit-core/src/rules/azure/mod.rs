//! Rules for any cluster on Azure.

rules! {
    rejected_subnet,
    subnet_too_small,
    too_many_routes,
}
