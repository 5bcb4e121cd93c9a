//! The real controller manager and kubeadm take what `plan` writes.

use serde_json::Value;

use crate::cli::{Project, Run};
use crate::support::{Lab, node, wait_for};

/// The value of each line of the form `key: value` or `- key=value`.
fn values<'a>(config: &'a str, start: &'a str) -> impl Iterator<Item = &'a str> {
    config.lines().filter_map(move |line| line.trim_start().strip_prefix(start))
}

/// What k3s hands its controller manager for this `config.yaml`.
fn controller_manager_flags(config: &str) -> String {
    let pods = values(config, "cluster-cidr: ").map(|ranges| format!("--cluster-cidr={ranges}"));
    let services =
        values(config, "service-cidr: ").map(|ranges| format!("--service-cluster-ip-range={ranges}"));
    let masks = values(config, "- node-cidr-mask-size").map(|rest| format!("--node-cidr-mask-size{rest}"));
    pods.chain(services)
        .chain(masks)
        .fold("--allocate-node-cidrs".to_owned(), |flags, flag| flags + " " + &flag)
}

#[test]
#[ignore = "needs the lab"]
fn the_controller_manager_gives_every_planned_node_a_range() {
    let lab = Lab::start();
    for (asked, needs, families) in [
        (60, "--max-pods 500 --network office=10.42.0.0/16", 1),
        (32, "--max-pods 100 --within 10.50.0.0/19", 1),
        (16, "--max-pods 300 --dual-stack --within fd77::/100 --growth 1", 2),
    ] {
        let plan = lab.project.run(&format!("plan k3s --nodes {asked} {needs} --format json")).report();
        let room = plan.capacity("max_nodes").expect("a plan knows its capacity");
        assert!(room >= asked, "{needs}");

        lab.stop_controller_manager();
        lab.request("DELETE", "/api/v1/nodes");
        lab.create(&Vec::from_iter((0..room).map(|index| node(&format!("node-{asked}-{index}"), &[]))));
        let config = plan.json["emitted"]["text"].as_str().expect("a plan has its text");
        lab.restart_controller_manager(&controller_manager_flags(config)).expect("it starts");

        let has_ranges =
            |node: &Value| node["spec"]["podCIDRs"].as_array().is_some_and(|ranges| ranges.len() == families);
        let served = wait_for(&format!("a range for each of {room} Nodes"), || {
            let nodes = lab.get("/api/v1/nodes")["items"].as_array()?.clone();
            nodes.iter().all(has_ranges).then_some(nodes.len() as u64)
        });
        assert_eq!(served, room, "{needs}");
    }
}

#[test]
#[ignore = "needs the lab"]
fn kubeadm_validates_what_is_planned() {
    let lab = Lab::start();
    for needs in [
        "--nodes 3",
        "--nodes 60 --max-pods 500 --control-planes 3 --network office=10.96.0.0/11",
        "--nodes 5000 --dual-stack --services 100000",
        "--nodes 2 --max-pods 5 --within 10.50.0.0/27",
        "--nodes 40 --dual-stack --within fd77::/100",
    ] {
        let plan = Project::new(&[]).run(&format!("plan kubeadm {needs} --kubernetes-version 1.34.3 --emit"));
        assert_eq!(plan.status, 0, "{needs}: {}", plan.stderr);
        lab.project.write("kubeadm.yaml", plan.stdout);
        let run = Run::of(lab.command("kubeadm").args(["config", "validate", "--config", "kubeadm.yaml"]));
        assert_eq!(run.status, 0, "{needs}: {}", run.stderr);
    }
}
