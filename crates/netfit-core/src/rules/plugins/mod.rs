//! Rules for the settings of Calico and Cilium.

use crate::self_managed::{Layout, PluginPools};
use crate::{Finding, Outcome, Severity};

pub mod calico_pool_mismatch;
pub mod cilium_range_mismatch;
pub mod native_routing_mismatch;
pub mod pool_block_size_out_of_bounds;

pub(super) static RULES: &[&super::Rule] = &[
    &calico_pool_mismatch::RULE,
    &cilium_range_mismatch::RULE,
    &native_routing_mismatch::RULE,
    &pool_block_size_out_of_bounds::RULE,
];

pub(crate) fn check(layout: &Layout, outcome: &mut Outcome) {
    let pools = PluginPools::of(layout);
    outcome.findings.extend(pools.pools.iter().filter_map(pool_block_size_out_of_bounds::finding));
    let findings = [
        calico_pool_mismatch::findings(layout, &pools),
        cilium_range_mismatch::findings(layout, &pools),
        native_routing_mismatch::findings(layout),
    ];
    outcome.findings.extend(findings.into_iter().flatten().map(|finding| match pools.doubt {
        Some(doubt) => Finding { severity: finding.severity.min(Severity::Warning), ..finding }.note(doubt),
        None => finding,
    }));
}
