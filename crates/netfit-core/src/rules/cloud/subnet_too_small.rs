use crate::budget::{Budget, Demand, Dimension, Phase, Resource, Shortfall};
use crate::cloud::{Provider, UsedSubnet};
use crate::net::AddrRange;
use crate::rules::Rule;
use crate::words::{counted, listed, number};
use crate::{Finding, Kind, Label, NotChecked, Origin, Sourced};

pub static RULE: Rule = Rule {
    name: "subnet-too-small",
    kind: Kind::Exhaustion,
    summary: "A cloud subnet has fewer addresses than its machines and their pods take.",
    explanation: "\
With Azure CNI a machine takes one address of its subnet for itself and one for each pod slot, all when it is made:
31 by default, however few pods run. Azure keeps five addresses of every subnet. So a /26 holds a single machine,
and a /24 holds eight. An autoscaler's maximum and `--nodes` count. Addresses that others hold in the subnet
count only where the inputs show them, as `az network vnet subnet show` does.

On AKS, a node under kubenet or overlay takes one address, and a pod subnet is handed out in blocks of 16. No room for
the nodes that an upgrade adds is a warning: Azure creates the cluster, and its first upgrade fails.

On EKS, nodes and pods share the subnets, and the subnets of a node group count together. What a node takes while it
is empty is certain, and an error. What it takes with every pod slot filled depends on the workload, and warns. On GKE
a node takes one address of the primary range, of which Google Cloud keeps four.

A configuration that names a subnet by ID does not tell its size. Give it with `--subnet NAME=CIDR`.

```text
1 master x 31 + 1 agent x 31 = 62 addresses; 10.70.12.192/26 has 59, and a /25 has 123
```",
};

static ON_AZURE: Resource = addresses("SubnetIsFull");
static ON_AWS: Resource = addresses("InsufficientFreeAddressesInSubnet");
static ON_GOOGLE: Resource = addresses("IP_SPACE_EXHAUSTED");

const fn addresses(symptom: &'static str) -> Resource {
    Resource { rule: &RULE, bounds: Some(Dimension::Nodes), describe, symptom: Some(symptom) }
}

/// Stands between the names in the subject of a budget of several subnets.
const SEPARATOR: &str = ", ";

fn describe(short: &Shortfall) -> String {
    let needs = match short.demand.phase {
        Phase::Creation => "the cluster needs",
        Phase::AutoscalerMaximum => "at the autoscaler's maximum the cluster needs",
        Phase::Upgrade => "during an upgrade the cluster needs",
        Phase::Growth => "with one more node the cluster needs",
    };
    let (name, usable) = (&short.budget.subject, counted(short.supply, "usable address"));
    let holder =
        if name.contains(SEPARATOR) { format!("subnets {name} have") } else { format!("subnet {name} has") };
    format!("{holder} {usable}, and {needs} {}", number(short.needed))
}

/// The addresses of a subnet. `id` is where the configuration names it. The caller adds the demands.
pub fn budget(
    provider: Provider,
    name: &str,
    range: Option<&Sourced<AddrRange>>,
    id: Option<&Origin>,
) -> Budget {
    let resource = match provider {
        Provider::Azure => &ON_AZURE,
        Provider::Aws => &ON_AWS,
        Provider::Google => &ON_GOOGLE,
    };
    let mut budget = Budget::new(resource, name, format!("addresses (subnet {name})"));
    let Some(range) = range else {
        budget.hint = id.map(|_| format!("give --subnet {name}=CIDR to check"));
        return budget;
    };
    let usable = provider.usable_addresses(range.value);
    budget.title = format!("addresses (subnet {name}, {})", range.value);
    budget.supply = Some(usable);
    budget.sources.push(range.value);
    for origin in id.into_iter().chain([&range.origin]) {
        budget.labels.extend(Label::on(origin, format!("has {}", counted(usable, "usable address"))));
    }
    let size = counted(range.value.size(), "address");
    budget.notes.push(format!("{range} has {size}, of which {provider} keeps {}", provider.reserved()));
    budget
}

/// The same for a subnet of AWS or Google Cloud.
pub fn budget_of(provider: Provider, subnet: &UsedSubnet) -> Budget {
    let id = Some(&subnet.named).filter(|_| subnet.shown.is_none() || subnet.range.is_none());
    let budget = budget(provider, &subnet.name, subnet.range.as_ref(), id);
    let free = subnet.shown.and_then(|shown| shown.free.get());
    Budget {
        used: budget.supply.zip(free).map(|(usable, free)| usable.saturating_sub(free.into())),
        ..budget
    }
}

/// One budget of several subnets, any of which a node may be put in.
pub fn together(mut budgets: Vec<Budget>) -> Option<Budget> {
    if budgets.len() < 2 {
        return budgets.pop();
    }
    let mut names: Vec<&str> = budgets.iter().map(|budget| budget.subject.as_str()).collect();
    // The subnets of one list share its name.
    names.dedup();
    Some(Budget {
        supply: budgets.iter().map(|budget| budget.supply).sum(),
        sources: budgets.iter().flat_map(|budget| budget.sources.clone()).collect(),
        used: budgets.iter().map(|budget| budget.used).sum(),
        hint: budgets.iter().find_map(|budget| budget.hint.clone()),
        labels: budgets.iter().flat_map(|budget| budget.labels.clone()).collect(),
        notes: budgets.iter().flat_map(|budget| budget.notes.clone()).collect(),
        ..Budget::new(
            budgets[0].resource,
            names.join(SEPARATOR),
            format!("addresses (subnets {})", listed(&names)),
        )
    })
}

/// The names of the subnets that a finding of this rule is about.
pub fn subnets(finding: &Finding) -> Vec<&str> {
    finding.subject.split(SEPARATOR).collect()
}

/// The admission for a subnet that is named at `id`, with the size that its demands call for.
pub fn not_checked(provider: Provider, budget: &Budget, id: &Origin) -> NotChecked {
    let name = &budget.subject;
    let mut why = "it is named by ID only".to_owned();
    if let Some(needed) = budget.demands.iter().map(Demand::high).max().filter(|&needed| needed > 0)
        && let Some(prefix) = provider.prefix_for(needed)
    {
        why += &format!("; for {} it must be a /{prefix} or larger", counted(needed, "address"));
    }
    let skipped =
        NotChecked::new(format!("size of subnet {name}"), why).supply(format!("--subnet {name}=CIDR"));
    NotChecked { at: id.spans().first().copied(), ..skipped }
}

/// The admissions for those of a budget's `subnets` whose range is not known.
pub fn unsized_among(provider: Provider, budget: &Budget, subnets: &[&UsedSubnet]) -> Vec<NotChecked> {
    let needed = budget.demands.iter().map(Demand::high).max().unwrap_or(0);
    let admission = |subnet: &&UsedSubnet| {
        let name = &subnet.name;
        let need = match (subnets.len(), provider.prefix_for(needed)) {
            (1, Some(prefix)) if needed > 0 => {
                format!("; for {} it must be a /{prefix} or larger", counted(needed, "address"))
            }
            (2.., _) if needed > 0 => format!(
                "; {} must have {} between them",
                listed(subnets.iter().map(|it| &it.name)),
                counted(needed, "address")
            ),
            _ => String::new(),
        };
        let skipped = NotChecked::new(
            format!("size of subnet {name}"),
            format!("the inputs do not show its range{need}"),
        );
        NotChecked {
            at: subnet.named.spans().first().copied(),
            ..skipped.supply(format!("--subnet {name}=CIDR"))
        }
    };
    subnets.iter().filter(|subnet| subnet.range.is_none()).map(admission).collect()
}
