use crate::aks_engine::layout::{Group, Layout};
use crate::azure::MAX_INTERFACE_ADDRESSES;
use crate::budget::{Dimension, Resource};
use crate::net::Count;
use crate::rules::Rule;
use crate::words::{counted, number};
use crate::{Finding, Kind, Outcome, Severity};

pub static RULE: Rule = Rule {
    name: "max-pods-exceeds-interface",
    kind: Kind::Exhaustion,
    summary: "kubelet admits more pods than the node's network interface has addresses for.",
    explanation: "\
With Azure CNI a pod takes one of the addresses that its node's interface was made with. `ipAddressCount` says how
many those are, the node's own included. Left unset, it follows `--max-pods`. Set lower, it leaves the scheduler
placing pods that stay in `ContainerCreating`. Pods on the host network need no address, and are allowed for.

An interface holds at most 256 addresses, so a node can have at most 255 pod addresses.

On EKS the instance type decides: a t3.small has three interfaces with three pod addresses each, so it runs 11 pods with
the two on the host network. Prefix delegation puts 16 addresses in the place of each. Custom networking, `MAX_ENI`
and security groups for pods take interfaces away, and `MINIMUM_IP_TARGET` without `WARM_IP_TARGET` stops a node at that
number. A limit that nobody wrote down only warns.

```json
\"ipAddressCount\": 31,
\"kubernetesConfig\": { \"kubeletConfig\": { \"--max-pods\": \"110\" } }
```",
};

/// The pods of one node of EKS, those on the host network included.
pub static ON_EKS: Resource = Resource {
    rule: &RULE,
    bounds: Some(Dimension::PodsPerNode),
    describe: |short| {
        let (served, pods) = (number(short.supply), number(short.needed));
        format!("only {served} of {pods} pods per node of {} can get an address", short.budget.subject)
    },
    symptom: Some("failed to assign an IP address to container"),
};

pub(crate) fn check(layout: &Layout, outcome: &mut Outcome) {
    for group in &layout.groups {
        let finding =
            too_many_addresses(group).or_else(|| too_few_addresses(group, layout.settings.host_network_pods));
        outcome.findings.extend(finding.map(|finding| finding.about(&group.pool.name)));
    }
}

/// An `ipAddressCount` that is written too high is the validator's business. This is the one that follows.
fn too_many_addresses(group: &Group) -> Option<Finding> {
    let (max_pods, each, most) =
        (group.max_pods.known()?, group.addresses?, Count::from(MAX_INTERFACE_ADDRESSES));
    if group.pool.address_count.is_set() || each.high <= most {
        return None;
    }
    let severity = if each.low > most { Severity::Error } else { Severity::Warning };
    let message = format!(
        "each machine of {} needs {}, and an interface holds {most}",
        group.pool.name,
        counted(each.high, "address")
    );
    Some(
        Finding::new(&RULE, severity, message)
            .citing(&max_pods.origin, format!("{} asked for here", counted(max_pods.value, "pod")))
            .help(format!(
                "Azure CNI serves at most {} pods a node; for more, use kubenet with larger node blocks",
                most - 1
            )),
    )
}

fn too_few_addresses(group: &Group, host_network_pods: u32) -> Option<Finding> {
    let (max_pods, count) = (group.max_pods.known()?, group.pool.address_count.known()?);
    let for_pods = count.value.saturating_sub(1);
    // Masters run few pods, and are often given few addresses on purpose.
    if group.is_masters || max_pods.value.saturating_sub(host_network_pods) <= for_pods {
        return None;
    }
    let (name, pods) = (&group.pool.name, number(max_pods.value));
    Some(
        Finding::new(
            &RULE,
            Severity::Error,
            format!("only {for_pods} of {pods} pods per node of {name} can get an address"),
        )
        .citing(&count.origin, format!("one for the node and {for_pods} for pods"))
        .citing(&max_pods.origin, format!("{} asked for here", counted(max_pods.value, "pod")))
        .note(format!("max-pods is {max_pods}"))
        .symptom("Failed to allocate address: No available addresses"),
    )
}
