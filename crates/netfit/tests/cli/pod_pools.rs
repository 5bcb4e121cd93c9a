//! `check` and `diff` on clusters that `netfit controller` serves, and what `netfit controller manifests` prints.

use serde_json::json;

use crate::support::{Project, Report};

const ALLOCATOR_OFF: &str =
    "kube-controller-manager-arg: allocate-node-cidrs=false\nkubelet-arg: max-pods=500\n";
const NONE: [&str; 0] = [];

fn pool(name: &str, spec: &str) -> String {
    format!("---\napiVersion: netfit.dev/v1\nkind: PodPool\nmetadata: {{name: {name}}}\nspec: {spec}\n")
}

fn check(config: &str, pools: &str, flags: &str) -> Report {
    Project::new(&[("config.yaml", config), ("pools.yaml", pools)]).check(&format!(". {flags}"))
}

fn nodes(blocks: &[&str]) -> String {
    let node = |(index, block)| {
        let status = json!({"capacity": {"pods": "110"}});
        json!({"metadata": {"name": format!("n{index}")}, "spec": {"podCIDR": block}, "status": status})
    };
    json!({"kind": "NodeList", "items": blocks.iter().enumerate().map(node).collect::<Vec<_>>()}).to_string()
}

#[test]
fn blocks_are_sized_from_the_pod_limit() {
    let pools = pool("default", "{ranges: [10.42.0.0/16]}");
    let report = check(ALLOCATOR_OFF, &pools, "--nodes 128");
    assert_eq!(report.each("findings", "rule"), NONE);
    assert_eq!(report.each("not_checked", "what"), NONE);
    assert_eq!((report.capacity("max_nodes"), report.capacity("max_pods_per_node")), (Some(128), Some(500)));
    assert_eq!(check(ALLOCATOR_OFF, &pools, "--nodes 129").rules("error"), ["nodes-exceed-pod-range"]);
}

#[test]
fn a_fixed_block_size_can_be_too_small() {
    let small = pool("default", "{ranges: [10.42.0.0/17], blockSize: {ipv4: 24}}");
    let report = check(ALLOCATOR_OFF, &small, "");
    assert_eq!(report.rules("error"), ["max-pods-exceeds-node-range"]);
    assert!(report.places("max-pods-exceeds-node-range").iter().any(|place| place.ends_with("pools.yaml:5")));

    let large = pool("large", "{ranges: [10.42.128.0/17], nodeSelector: {matchLabels: {size: large}}}");
    assert_eq!(check(ALLOCATOR_OFF, &(small + &large), "").rules("error"), NONE);
}

#[test]
fn what_pools_share_counts_once_and_a_draining_one_not_at_all() {
    let pools = [
        pool("a", "{ranges: [10.42.0.0/20]}"),
        pool("b", "{ranges: [10.42.0.0/19]}"),
        pool("old", "{ranges: [10.99.0.0/16], draining: true}"),
    ];
    let report = check(ALLOCATOR_OFF, &pools.concat(), "");
    assert_eq!((report.capacity("max_nodes"), report.each("findings", "rule")), (Some(16), vec![]));
}

#[test]
fn a_pool_takes_the_place_of_the_pod_range_in_overlaps() {
    let config = format!("{ALLOCATOR_OFF}cluster-cidr: 10.40.0.0/13\n");
    let report = check(&config, &pool("default", "{ranges: [10.42.0.0/15]}"), "--network lan=10.47.0.0/24");
    assert_eq!((report.rules("error"), report.rules("note")), (vec![], vec!["range-overlap"]));
    assert_eq!(report.capacity("max_nodes"), Some(128));
    let report = check(&config, &pool("default", "{ranges: [10.44.0.0/14]}"), "--network lan=10.47.0.0/24");
    assert_eq!(report.rules("error"), ["range-overlap"]);
}

#[test]
fn a_pool_outside_the_network_of_flannel_is_found() {
    let pools = pool("default", "{ranges: [10.64.0.0/16]}");
    assert_eq!(check(ALLOCATOR_OFF, &pools, "").rules("warning"), ["flannel-network-mismatch"]);
    for (network, errors) in [("10.42.0.0/16", 1), ("10.64.0.0/12", 0)] {
        let flannel = json!({"Network": network, "Backend": {"Type": "vxlan"}}).to_string();
        let project = Project::new(&[
            ("config.yaml", ALLOCATOR_OFF),
            ("pools.yaml", &pools),
            ("net-conf.json", &flannel),
        ]);
        assert_eq!(project.check(".").rules("error"), vec!["flannel-network-mismatch"; errors]);
    }
}

#[test]
fn pools_are_idle_beside_the_built_in_allocator() {
    let report = check("kubelet-arg: max-pods=500\n", &pool("default", "{ranges: [10.42.0.0/16]}"), "");
    assert_eq!(report.rules("warning"), ["pod-pools-unused"]);
    assert_eq!(report.rules("error"), ["max-pods-exceeds-node-range"]);
}

#[test]
fn an_unknown_range_is_admitted() {
    let report = check(ALLOCATOR_OFF, &pool("default", r#"{ranges: ["{{ pod_range }}"]}"#), "--nodes 9999");
    assert_eq!((report.each("findings", "rule"), report.capacity("max_nodes")), (vec![], None));
    assert_eq!(report.each("not_checked", "what"), ["ranges"]);
}

#[test]
fn the_way_back_needs_a_mask_that_no_two_nodes_share() {
    let judge = |blocks: &[&str], mask: u8| {
        let config = format!("kube-controller-manager-arg: node-cidr-mask-size={mask}\n");
        Project::new(&[("config.yaml", &config), ("nodes.json", &nodes(blocks))]).check(".")
    };
    let mixed = ["10.42.0.0/25", "10.42.0.128/25", "10.42.2.0/23"];
    assert_eq!(judge(&mixed, 24).rules("warning"), ["nodes-share-block"]);
    assert_eq!(judge(&mixed, 25).each("findings", "rule"), NONE);
    assert_eq!(judge(&mixed[1..], 24).each("findings", "rule"), NONE);
}

#[test]
fn diff_lets_the_controller_take_over() {
    let manifest = pool("default", "{ranges: [10.42.0.0/17]}");
    let stored = manifest.replace("name: default", "name: default, uid: u1");
    let project = Project::new(&[
        ("built-in/config.yaml", "cluster-cidr: 10.42.0.0/16\nkubelet-arg: max-pods=110\n"),
        ("pools/config.yaml", "kube-controller-manager-arg: allocate-node-cidrs=false\n"),
        ("pools/pools.yaml", &manifest),
        ("installed/config.yaml", "cluster-cidr: 10.42.0.0/16\n"),
        ("installed/pools.yaml", &stored),
    ]);
    let diff = |sides: &str| project.run(&format!("diff --format json {sides}")).report();
    assert_eq!(diff("built-in pools").each("findings", "rule"), NONE);
    assert_eq!(diff("installed pools/config.yaml").each("findings", "rule"), NONE);
    assert!(diff("built-in pools/config.yaml").rules("warning").contains(&"change-reaches-new-nodes-only"));
}

#[test]
fn diff_judges_a_changed_pool() {
    for (spec, rules) in [
        ("{ranges: [10.42.0.0/18, 10.42.64.0/18, 10.42.128.0/17]}", &[][..]),
        ("{ranges: [10.42.0.0/18, 10.42.64.0/18], draining: true}", &[]),
        (
            "{ranges: [10.42.0.0/18, 10.42.64.0/18], blockSize: {ipv4: 24}}",
            &["change-reaches-new-nodes-only"],
        ),
        ("{ranges: [10.42.0.0/18]}", &["change-needs-migration"]),
        ("{ranges: [10.42.64.0/18, 10.42.0.0/18]}", &["change-needs-migration"]),
    ] {
        let other = pool("other", "{ranges: [10.99.0.0/16]}");
        let project = Project::new(&[
            ("old.yaml", &(pool("default", "{ranges: [10.42.0.0/18, 10.42.64.0/18]}") + &other)),
            ("new.yaml", &(pool("default", spec) + &other)),
        ]);
        let report = project.run("diff --format json old.yaml new.yaml").report();
        assert_eq!(report.each("findings", "rule"), rules, "{spec}");
    }
}

#[test]
fn the_manifests_hold_what_the_flags_ask_for() {
    let project = Project::new(&[]);
    let print = |flags: &str| project.run(&format!("controller manifests {flags}"));
    let all =
        print("--pool 10.64.0.0/16,fd00:42::/56 --api-server [fd00::1]:6443 --image example/netfit:7").stdout;
    for expected in
        ["kind: Deployment", "--pool=fd00:42::/56", "fd00::1", "example/netfit:7", "hostNetwork: true"]
    {
        assert!(all.contains(expected), "{expected} is not in {all}");
    }
    let bare = print("--no-deployment").stdout;
    assert!(all.starts_with(&bare) && !bare.contains("kind: Deployment"));
    assert!(print("--api-server https://example").refusal().contains("a host and a port"));
    assert!(print("--pool 10.64.0.0/31").refusal().contains("too small"));
    assert!(print("--pool 10.64.0.0/16,10.64.1.0/24").refusal().contains("overlaps"));
}
