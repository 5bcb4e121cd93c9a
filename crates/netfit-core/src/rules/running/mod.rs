//! Rules that need a running cluster's Pods and Services.

use crate::net::Count;
use crate::self_managed::Layout;
use crate::{Model, Outcome};

pub mod node_nearly_full;
pub mod pod_outside_node_range;
pub mod service_range_nearly_full;

pub(super) static RULES: &[&super::Rule] =
    &[&node_nearly_full::RULE, &pod_outside_node_range::RULE, &service_range_nearly_full::RULE];

pub(crate) fn check(layout: &Layout, model: &Model, outcome: &mut Outcome) {
    pod_outside_node_range::check(layout, outcome);
    node_nearly_full::check(layout, outcome);
    service_range_nearly_full::check(model, outcome);
}

/// Whether nine tenths or more are taken.
fn is_nearly_full(used: Count, limit: Count) -> bool {
    used > 0 && used >= limit - limit / 10
}
