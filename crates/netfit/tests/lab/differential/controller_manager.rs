//! Whether kube-controller-manager starts, and how many Nodes it then gives a range.

use serde_json::Value;

use super::layout::{Layout, Twist};
use super::{Observed, Predicted, Tally, quick_or_full, refusal};
use crate::cli::Project;
use crate::support::{Lab, list, node, wait_for};

/// The rules that speak for the controller manager. Others speak for k3s, or of faults that stop nothing.
pub const RULES: [&str; 4] =
    ["too-many-ranges", "node-mask-flags-conflict", "node-mask-out-of-bounds", "node-outside-pod-range"];

const TWISTS: [Twist; 17] = [
    Layout::unchanged,
    Layout::only_the_plain_mask,
    Layout::plain_mask_beside_the_family_flag,
    Layout::more_blocks_than_the_bitmap_holds,
    Layout::mask_flag_of_the_other_family,
    Layout::as_many_blocks_as_the_bitmap_holds,
    Layout::second_pod_range_of_a_family,
    Layout::range_smaller_than_a_block,
    Layout::node_with_another_number_of_families,
    Layout::node_with_the_other_family_first,
    Layout::node_just_outside_the_range,
    Layout::node_that_contains_the_range,
    Layout::services_inside_the_pod_range,
    Layout::services_around_the_pod_range,
    Layout::tiny_pod_range,
    Layout::mask_flag_of_zero,
    Layout::host_bits_written,
];

const REASONS: [&str; 8] = [
    "are not configured as dual stack",
    "is not allowed with dual-stack clusters",
    "is not allowed if --node-cidr-mask-size is set",
    "is not allowed for a single-stack",
    "mask size of cluster CIDR must be less than or equal to",
    "the node CIDR size is too big",
    "is out the range of cluster cidr",
    "does not exist in cluster cidrs configuration",
];

/// More than any layout holds, except those that test the size of the allocator's bitmap.
const MOST_NODES: u64 = 40;

#[test]
#[ignore = "needs the lab"]
fn it_starts_and_serves_as_many_nodes_as_netfit_says() {
    let lab = Lab::start();
    lab.stop_controller_manager();
    let mut tally = Tally::default();
    for seed in 0..quick_or_full(1, 20) * TWISTS.len() as u64 {
        let layout = Layout::generate(seed, &TWISTS);
        let existing = existing_nodes(&layout);
        let netfit = predict(&layout, &existing);
        // Two more than netfit expects to fit, so that an error in either direction shows.
        let total = netfit.as_ref().map_or(0, |nodes| nodes + 2).min(MOST_NODES);
        tally.compare(&layout, netfit, observe(&lab, &layout, existing, total));
    }
    tally.conclude("kube-controller-manager", &REASONS);
}

fn existing_nodes(layout: &Layout) -> Vec<Value> {
    let existing = layout.nodes.iter().enumerate().map(|(index, blocks)| {
        let blocks: Vec<String> = blocks.iter().map(ToString::to_string).collect();
        node(&format!("old-{index}"), &blocks.iter().map(String::as_str).collect::<Vec<_>>())
    });
    existing.collect()
}

fn predict(layout: &Layout, existing: &[Value]) -> Predicted<u64> {
    let masks: Vec<_> = layout.masks.iter().map(|(flag, mask)| format!("{flag}={mask}")).collect();
    let (pods, services) = (layout.pod_list(), layout.service_list());
    let config =
        format!("cluster-cidr: {pods}\nservice-cidr: {services}\nkube-controller-manager-arg: {masks:?}\n");
    let project = Project::new(&[("k3s/config.yaml", &config)]);
    if !existing.is_empty() {
        project.write("k3s/nodes.json", list(existing).to_string());
    }
    let report = project.check("k3s");
    assert_eq!(report.each("clusters", "platform"), ["k3s"], "{layout}");
    refusal(&report, &RULES)?;
    Ok(report
        .capacity("max_nodes")
        .unwrap_or_else(|| panic!("no node capacity for {layout}"))
        .min(MOST_NODES))
}

/// How many Nodes have a range, after new ones have brought their number to `total`.
fn observe(lab: &Lab, layout: &Layout, mut nodes: Vec<Value>, total: u64) -> Observed<u64> {
    // The seed keeps a late event of one case from counting in the next.
    nodes.extend((nodes.len() as u64..total).map(|index| node(&format!("new-{}-{index}", layout.seed), &[])));
    if !nodes.is_empty() {
        lab.create(&nodes);
    }
    let started = lab.restart_controller_manager(&layout.controller_manager_flags());
    let served = started
        .map(|()| wait_for(&format!("a range or a refusal for each Node of {layout}"), || served(lab)));
    lab.stop_controller_manager();
    lab.request("DELETE", "/api/v1/nodes");
    lab.request("DELETE", EVENTS);
    served
}

const EVENTS: &str = "/api/v1/namespaces/default/events?fieldSelector=reason=CIDRNotAvailable";

/// `None` while the allocator has yet to answer a Node.
fn served(lab: &Lab) -> Option<u64> {
    let (events, nodes) = (lab.get(EVENTS), lab.get("/api/v1/nodes"));
    let (events, nodes) = (events["items"].as_array()?, nodes["items"].as_array()?);
    let (served, bare): (Vec<_>, Vec<_>) = nodes.iter().partition(|node| node["spec"]["podCIDR"].is_string());
    let turned_away =
        |node: &Value| events.iter().any(|event| event["involvedObject"]["name"] == node["metadata"]["name"]);
    bare.into_iter().all(turned_away).then_some(served.len() as u64)
}
