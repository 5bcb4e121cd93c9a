//! Rules for any cluster on Azure.

rules! {
    subnet_too_small,
    too_many_routes,
}
