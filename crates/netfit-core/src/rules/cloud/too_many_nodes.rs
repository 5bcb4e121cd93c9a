use crate::aks::Aks;
use crate::budget::{Budget, Dimension, Resource};
use crate::cloud::sizing::{Group, NodePool};
use crate::net::Count;
use crate::rules::Rule;
use crate::words::{counted, number};
use crate::{Facts, Finding, Kind, Outcome, Severity};

pub static RULE: Rule = Rule {
    name: "too-many-nodes",
    kind: Kind::Exhaustion,
    summary: "An AKS cluster or node pool may have more nodes than AKS allows.",
    explanation: "\
AKS allows 1,000 nodes in a pool and 5,000 in a cluster. An autoscaler's maximum counts.

```sh
az aks nodepool add --enable-cluster-autoscaler --min-count 3 --max-count 1200   # make it two pools
```",
};

pub(crate) const PER_POOL: u32 = 1_000;
const PER_CLUSTER: u32 = 5_000;

pub static NODES: Resource = Resource {
    rule: &RULE,
    bounds: Some(Dimension::Nodes),
    describe: |short| {
        format!(
            "the cluster may have {}, and AKS allows {}",
            counted(short.needed, "node"),
            number(short.supply)
        )
    },
    symptom: None,
};

/// The nodes of one cluster. The caller adds the demands.
pub fn budget() -> Budget {
    Budget { supply: Some(PER_CLUSTER.into()), ..Budget::new(&NODES, "cluster", "nodes (AKS limit)") }
}

pub fn check_pools(aks: &Aks, outcome: &mut Outcome) {
    let groups = aks.groups(&Facts::default());
    outcome
        .findings
        .extend(groups.iter().filter_map(|group| pool_finding(group, "AKS", PER_POOL, Severity::Error)));
}

/// A finding, if the pool may have more nodes than the `most` that `platform` allows it.
pub(crate) fn pool_finding(
    group: &Group<impl NodePool>,
    platform: &str,
    most: u32,
    severity: Severity,
) -> Option<Finding> {
    let (name, nodes) = (group.pool.name(), counted(group.nodes(), "node"));
    (group.nodes() > most.into()).then(|| {
        let message =
            format!("pool {name} may have {nodes}, and {platform} allows {} in a pool", number(most));
        let finding = Finding::new(&RULE, severity, message).about(format!("pool {name}"));
        let finding = finding.by(group.nodes() - Count::from(most));
        finding.labelled(group.count_labels()).help("spread the nodes over several pools")
    })
}
