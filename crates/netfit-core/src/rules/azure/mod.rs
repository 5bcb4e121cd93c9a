//! Rules for any cluster on Azure.

rules! {
    too_many_routes,
}
