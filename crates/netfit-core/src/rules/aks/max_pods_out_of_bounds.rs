use std::ops::RangeInclusive;

use crate::aks::{Aks, Pool};
use crate::rules::Rule;
use crate::words::counted;
use crate::{Finding, Kind, Outcome, Severity};

pub static RULE: Rule = Rule {
    name: "max-pods-out-of-bounds",
    kind: Kind::Invalid,
    summary: "An AKS node pool has more or fewer pods per node than AKS accepts.",
    explanation: "\
AKS takes 10 to 250 pods per node, with every network plugin. A pool must also have room for 30 pods in all, for the
system's own. For a user pool that second limit is a warning, as it is confirmed only for system pools.

```sh
az aks create --node-count 2 --max-pods 10   # 20 pods in all
```",
};

pub const BOUNDS: RangeInclusive<u32> = 10..=250;

/// The fewest pod slots in a pool that has nodes.
pub const PER_POOL: u32 = 30;

pub fn check(aks: &Aks, outcome: &mut Outcome) {
    outcome.findings.extend(aks.pools().filter_map(finding));
}

fn finding(pool: &Pool) -> Option<Finding> {
    let (pods, name) = (pool.max_pods.known()?, pool.name());
    let each = counted(pods.value, "pod");
    let finding = |severity, message: String| {
        Finding::new(&RULE, severity, message).about(name).citing(&pods.origin, format!("{each} per node"))
    };
    if !BOUNDS.contains(&pods.value) {
        let message = format!("pool {name} asks for {each} per node, and AKS takes {} to {}", BOUNDS.start(), BOUNDS.end());
        return Some(finding(Severity::Error, message));
    }
    let nodes = pool.initial_count().into_known()?;
    let slots = pods.value.saturating_mul(nodes.value);
    let severity = if pool.system.is(true) { Severity::Error } else { Severity::Warning };
    (1..PER_POOL).contains(&slots).then(|| {
        finding(severity, format!("pool {name} has room for {}, and AKS wants {PER_POOL}", counted(slots, "pod")))
            .citing(&nodes.origin, counted(nodes.value, "node"))
    })
}
