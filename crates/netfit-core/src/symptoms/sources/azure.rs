//! Azure Resource Manager, AKS and the cloud provider: addresses and request limits.

use std::net::IpAddr;

use crate::Finding;
use crate::azure::{prefix_for, usable_addresses};
use crate::net::{Cidr, Count, block_count};
use crate::rules::aks_engine::{arm_request_rate, static_address_race, static_address_unusable};
use crate::rules::cloud::subnet_too_small;
use crate::rules::logged::{pod_network_down, provider_rate_limit};
use crate::rules::shared::{nodes_exceed_pod_range, range_overlap};
use crate::symptoms::{Message, Symptom, failure, or};
use crate::words::{counted, number};

pub static SYMPTOMS: &[Symptom] = &[
    Symptom::cause(&["PrivateIPAddressIsAllocated", "which is already allocated to resource"], address_taken),
    Symptom::cause(&["InvalidPrivateIPAddressFormat"], |message| {
        let address = or(message.name_after("static IP address value"), "of the deployment");
        let finding = failure(
            &static_address_unusable::RULE,
            format!("the static address {address} is not an IP address"),
        )
        .note("aks-engine adds up to 10 to the last octet of firstConsecutiveStaticIP, without a carry")
        .help("let firstConsecutiveStaticIP end in .245 or lower; .239 is usual");
        Some(finding)
    }),
    Symptom::cause(&["SubnetIsFull", "does not have enough capacity for"], subnet_full),
    Symptom::cause(&["InsufficientSubnetSize", "Pre-allocated IPs"], too_few_addresses),
    Symptom::cause(
        &["ServiceCidrOverlapExistingSubnetsCidr", "is conflicted with an existing subnet CIDR"],
        |message| {
            let range = or(message.before::<Cidr>("is conflicted with an existing subnet"), "of the cluster");
            let subnet = or(message.after::<Cidr>("an existing subnet CIDR"), "of its virtual network");
            let finding = failure(&range_overlap::RULE, format!("the service range {range} overlaps the subnet {subnet}"))
            .note("AKS uses 10.0.0.0/16 unless it is given another")
            .help("set --service-cidr outside the virtual network and its peers, and --dns-service-ip to its address 10");
            Some(finding)
        },
    ),
    Symptom::cause(&["NetworkProfileCIDROverlapVNET"], |_| {
        let finding = failure(&range_overlap::RULE, "the pod or service range overlaps the virtual network")
            .note("AKS uses 10.244.0.0/16 for pods and 10.0.0.0/16 for Services unless it is given others")
            .help("set --pod-cidr and --service-cidr outside the virtual network and its peers");
        Some(finding)
    }),
    Symptom::cause(
        &["too many requests have been received for this subscription", "SubscriptionRequestsThrottled"],
        |_| Some(throttled()),
    ),
    Symptom::cause(&["StatusCode=429"], |message| {
        let is_azure =
            ["Client#", "autorest", "azure", "cloud provider"].iter().any(|word| message.mentions(word));
        // A resource that another operation has locked answers 429 too.
        let is_lock = message.says("RetryableError") || message.says("AnotherOperation");
        (is_azure && !is_lock).then(throttled)
    }),
    Symptom::cause(&["rate limited(read) for operation", "rate limited(write) for operation"], |_| {
        let finding = failure(&provider_rate_limit::RULE, "the cloud provider's own rate limiter refuses its calls")
            .note("these calls never reached Azure, so this is not Azure's throttling")
            .help("raise cloudProviderRateLimitBucket and cloudProviderRateLimitQPS, or their ...Write twins, in azure.json");
        Some(finding)
    }),
    Symptom::wrapper(&[&arm_request_rate::RULE], &["failed to get external ID from cloud provider"], |_| {
        Some(failure(&pod_network_down::RULE, "kubelet cannot look up its machine, so the node is not ready"))
    }),
];

fn throttled() -> Finding {
    failure(&arm_request_rate::RULE, "Azure throttles the subscription's requests")
        .note("without instance metadata, each kubelet makes 720 reads an hour; one refusal at its start leaves the node NotReady")
        .help("turn on useInstanceMetadata and cloudProviderBackoff, then restart the kubelets that are stuck")
        .help("or raise the node status period and its grace period together, such as to 1m and 5m")
}

fn address_taken(message: &Message) -> Option<Finding> {
    let address = or(message.after::<IpAddr>("is using the private IP address"), "of a static assignment");
    let asker = message.name_before("is using the private IP address").map(resource_name);
    let holder = message.name_after("already allocated to resource").map(resource_name);
    let text = format!(
        "{} asked for the address {address}, which {} holds",
        or(asker, "a resource"),
        or(holder, "another")
    );
    let finding = failure(&static_address_race::RULE, text)
        .note("Azure hands out the lowest free address, and holds no static one until its resource exists");
    Some(match asker {
        Some(name) if !name.contains("master") => {
            finding.help("choose a free address near the top of the subnet")
        }
        _ => finding.help(
            "move firstConsecutiveStaticIP near the top of the subnet, such as to .239 of its last /24; \
             `netfit check` on the API model gives the lowest safe value",
        ),
    })
}

/// `nic-0` from `.../networkInterfaces/nic-0/ipConfigurations/ipconfig1`.
fn resource_name(id: &str) -> &str {
    let owner =
        ["/ipConfigurations/", "/frontendIPConfigurations/"].iter().find_map(|part| id.split_once(part));
    let id = owner.map_or(id, |(owner, _)| owner);
    id.rsplit_once('/').map_or(id, |(_, name)| name)
}

fn subnet_full(message: &Message) -> Option<Finding> {
    let range = message.before::<Cidr>("does not have enough capacity for");
    if range.is_none() && !message.mentions("SubnetIsFull") && !message.says("Subnet") {
        return None;
    }
    let name = or(message.name_before("with address prefix").map(resource_name), "of the nodes");
    let asked = message.after::<Count>("does not have enough capacity for");
    let wanted = or(asked.map(|asked| counted(asked, "more address")), "more addresses");
    let place = or(range.map(|range| format!(" ({range})")), "");
    let mut finding =
        failure(&subnet_too_small::RULE, format!("subnet {name}{place} has no room for {wanted}"))
            .note("an upgrade adds surge nodes first, and with Azure CNI each takes max-pods + 1 addresses");
    if let Some(usable) = range.map(|range| usable_addresses(range.into())) {
        let enough = or(prefix_for(usable.saturating_add(asked.unwrap_or(1))), "0");
        finding = finding
            .help(format!("it has {}; a /{enough} would hold these too", counted(usable, "usable address")));
    }
    Some(finding.help("scale down or lower max-surge to get through, or add a node pool in a larger subnet"))
}

fn too_few_addresses(message: &Message) -> Option<Finding> {
    const MAXIMA: &str = "AKS counts each pool at its autoscaler's maximum";
    let target = message.name_after("Subnet Name").or_else(|| message.name_after("target:"));
    let is_pod_range = target == Some("networkProfile.podCIDR");
    let (rule, what) = match is_pod_range {
        true => (&nodes_exceed_pod_range::RULE, "the pod range"),
        false => (&subnet_too_small::RULE, "the subnet"),
    };
    let Some((needed, available)) =
        message.after::<Count>("Pre-allocated IPs").zip(message.after::<Count>("exceeds IPs available"))
    else {
        let finding = failure(rule, format!("{what} is too small for the node pools")).note(MAXIMA);
        return message
            .mentions("InsufficientSubnetSize")
            .then(|| finding.help("use a larger one, or lower max-count or max-pods"));
    };
    let range = message.after::<Cidr>("in Subnet Cidr");
    let (name, short) = (or(range.map(|range| format!(" {range}")), ""), needed.saturating_sub(available));
    let text = format!(
        "{what}{name} is {} short: {} needed, {} available",
        counted(short, "address"),
        number(needed),
        number(available)
    );
    let finding = failure(rule, text).note(MAXIMA);
    Some(match range.filter(|_| is_pod_range) {
        Some(range) => finding
            .note(format!("each node takes a /24, so it holds {}", counted(block_count(range, 24), "node")))
            .help(format!(
                "set --pod-cidr to a /{} or larger, or lower max-count",
                or(range.family().prefix_for(needed), "0")
            )),
        None => {
            // What is not available in the subnet is in use by something else, and stays so.
            let total = range
                .map_or(needed, |range| usable_addresses(range.into()).saturating_add(short).max(needed));
            finding.help(format!(
                "use a /{} or larger, or lower max-count or max-pods",
                or(prefix_for(total), "0")
            ))
        }
    })
}
