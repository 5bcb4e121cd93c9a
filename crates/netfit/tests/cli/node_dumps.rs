//! What `kubectl get nodes -o json` shows.

use serde_json::{Value, json};

use crate::support::Report;
use crate::verdict::check;

fn node(name: &str, blocks: &[&str], args: &[&str]) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "annotations": {"k3s.io/node-args": json!(args).to_string()}},
        "spec": {"podCIDRs": blocks},
        "status": {"capacity": {"pods": "110"}},
    })
}

fn dump(nodes: &[Value]) -> Report {
    check(
        &[("nodes.json", &format!("{:#}", json!({"apiVersion": "v1", "kind": "List", "items": nodes})))],
        "",
    )
}

/// A stock k3s server, and an agent with these blocks.
fn with_agent(blocks: &[&str]) -> Report {
    dump(&[node("server", &["10.42.0.0/24"], &["server"]), node("agent", blocks, &["agent"])])
}

#[test]
fn a_healthy_cluster_is_clean() {
    let report = with_agent(&["10.42.1.0/24"]);
    report.assert_clean();
    assert_eq!(report.limits(), [Some(256), Some(110), Some(65_534)]);
}

#[test]
fn each_fault_of_a_node_is_found() {
    assert_eq!(with_agent(&[]).verdict(), ["error node-without-pod-range"]);
    assert_eq!(with_agent(&["10.42.0.0/22"]).verdict(), ["error node-ranges-overlap"]);
    assert_eq!(with_agent(&["10.50.0.0/24"]).verdict(), ["error node-outside-pod-range"]);
    assert_eq!(with_agent(&["10.42.1.0/24", "fd00::/64"]).verdict(), ["error node-outside-pod-range"]);
    assert_eq!(with_agent(&["10.42.1.0/26"]).verdict(), ["error max-pods-exceeds-node-range"]);
}

#[test]
fn a_block_of_another_size_takes_all_that_it_touches() {
    assert_eq!(with_agent(&["10.42.4.0/22"]).capacity("max_nodes"), Some(253));
}

#[test]
fn a_node_from_before_dual_stack_lacks_a_block() {
    let args = [
        "server",
        "--cluster-cidr",
        "10.42.0.0/16,fd00:42::/56",
        "--service-cidr",
        "10.43.0.0/16,fd00:43::/112",
    ];
    assert_eq!(dump(&[node("old", &["10.42.0.0/24"], &args)]).verdict(), ["error node-without-pod-range"]);
}

#[test]
fn running_servers_that_differ_are_a_warning() {
    let report = dump(&[
        node("second", &["10.24.1.0/24"], &["server", "--server", "https://first:6443"]),
        node(
            "first",
            &["10.24.0.0/24"],
            &["server", "--cluster-init", "true", "--cluster-cidr", "10.24.0.0/16"],
        ),
    ]);
    assert_eq!(report.verdict(), ["warning servers-disagree"]);
}

#[test]
fn a_pod_limit_is_a_quantity() {
    let mut large = node("large", &["10.42.0.0/24"], &["server"]);
    large["status"]["capacity"]["pods"] = json!("1k");
    assert_eq!(
        dump(&[large]).each("findings", "message"),
        ["only 253 of 1,000 pods per node can get an address"]
    );
}

#[test]
fn nodes_of_a_cloud_that_uses_no_blocks_are_not_faulted() {
    let status = json!({"nodeInfo": {"kubeletVersion": "v1.33.1-eks-a737599"}});
    let report = dump(&[json!({"kind": "Node", "metadata": {"name": "ip-10-0-0-1"}, "status": status})]);
    assert_eq!(report.verdict(), [""; 0]);
    assert_eq!(report.each("not_checked", "what"), ["pod and service ranges"]);
}

#[test]
fn a_remedy_that_the_running_nodes_do_not_fit_points_to_a_migration() {
    let nodes = json!({"kind": "List", "items": [node("a", &["10.42.0.0/24"], &["server"])]}).to_string();
    let report = check(&[("nodes.json", &nodes)], "--network lan=10.42.128.0/24");
    assert_eq!(report.verdict(), ["error range-overlap"]);
    let finding = &report.list("findings")[0];
    assert!(report.remedy().contains("cluster-cidr"), "{finding:#}");
    assert!(finding["help"][1].to_string().contains("netfit migrate") && finding.get("fix_scope").is_none());
}
