//! Rules for any cluster on Azure.

pub mod too_many_routes;

pub(super) static RULES: &[&super::Rule] = &[&too_many_routes::RULE];
