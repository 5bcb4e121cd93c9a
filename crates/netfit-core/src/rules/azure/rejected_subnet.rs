use crate::azure::{Network, Subnet};
use crate::net::{Cidr, Family};
use crate::rules::Rule;
use crate::value::{all_known, known};
use crate::words::listed;
use crate::{Finding, Kind, Outcome, Severity, Sourced};

pub static RULE: Rule = Rule {
    name: "rejected-subnet",
    kind: Kind::Invalid,
    summary: "Azure refuses a subnet's range.",
    explanation: "\
A subnet must lie inside one range of its virtual network and share no address with another subnet. An IPv4 subnet
is a /29 or larger, and an IPv6 subnet is exactly a /64. `az network vnet create` makes the network 10.0.0.0/16
unless told otherwise.

```sh
az network vnet create -n main --address-prefixes 10.90.0.0/16
az network vnet subnet create --vnet-name main -n nodes --address-prefixes 10.91.0.0/22   # outside
```",
};

pub fn check(network: &Network, outcome: &mut Outcome) {
    let ranges: Vec<(&Subnet, &Sourced<Cidr>)> =
        network.subnets.iter().flat_map(|subnet| known(&subnet.ranges).map(move |range| (subnet, range))).collect();
    for (index, &(subnet, range)) in ranges.iter().enumerate() {
        let vnet = subnet.id.root();
        let finding = |subject: &str, fault: String| {
            Finding::new(&RULE, Severity::Error, format!("subnet {} {range} {fault}", subnet.id))
                .about(format!("{vnet}/{} {subject}", subnet.id))
                .citing(&range.origin, format!("subnet {}", subnet.id))
        };
        match (range.value.family(), range.value.prefix()) {
            (Family::V4, 30..) => outcome.report(finding("size", "is smaller than a /29".into())),
            (Family::V6, prefix) if prefix != 64 => outcome.report(finding("size", "is not a /64".into())),
            _ => {}
        }
        let space = network.vnet(&vnet).and_then(|vnet| all_known(&vnet.ranges)).unwrap_or_default();
        if !space.is_empty() && !space.iter().any(|space| space.value.contains(range.value)) {
            let outside = finding("outside", format!("is outside virtual network {vnet} ({})", listed(&space)));
            let cited = space.iter().fold(outside, |finding, space| finding.citing(&space.origin, "the network's range"));
            outcome.report(cited.symptom("NetcfgSubnetRangeOutsideVnet"));
        }
        let is_rival = |(other, theirs): &&(&Subnet, &Sourced<Cidr>)| theirs.value.overlaps(range.value) && other.id.root() == vnet;
        if let Some((other, theirs)) = ranges[..index].iter().find(is_rival) {
            let overlap = finding("overlap", format!("overlaps subnet {} {theirs}", other.id));
            outcome.report(overlap.citing(&theirs.origin, format!("subnet {}", other.id)).symptom("NetcfgSubnetRangesOverlap"));
        }
    }
}
