//! One cluster's life with the controller. A lab takes a while to start, so the steps share one.

use serde_json::{Value, json};

use super::{Cluster, IDLE_MANAGER, POOLS, machine, pool, validation};
use crate::support::api::{NODES, request};
use crate::support::{Replica, node, wait_for, wait_until};

const ALERTS: &str = include_str!("../../../../../deploy/netfit-alerts.yaml");
const READER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../deploy/netfit-reader.yaml");

#[test]
#[ignore = "needs the lab"]
fn pools_serve_nodes_and_say_how_they_stand() {
    let cluster = Cluster::start(IDLE_MANAGER);
    validation::invalid_pools_are_rejected(&cluster);
    fill_the_first_half(&cluster);
    // Only a clean end can hand over a Lease that is this long.
    let mut leader = cluster.controller("--pool 10.64.0.0/21 --lease-duration 1h");
    blocks_fit_their_nodes_and_avoid_what_is_taken(&cluster);
    a_node_waits_until_there_is_room(&cluster, &leader);
    a_selector_and_a_block_size_are_followed(&cluster);
    check_finds_no_fault(&cluster);
    a_pool_in_use_stays(&cluster);
    an_outgrown_block_is_reported(&cluster);
    the_alerts_use_metrics_that_exist(&cluster, &leader);

    let flannel = json!({"metadata": {"name": "kube-flannel-cfg"}, "data": {"net-conf.json": r#"{"Network": "10.64.0.0/16"}"#}});
    cluster.send("POST", "/api/v1/namespaces/kube-system/configmaps", flannel);
    let successor = cluster.controller("--pool 10.99.0.0/16");
    wait_until("the successor to stand by", || successor.fetch(&cluster.lab, "/readyz") == "ok\n200");
    assert!(successor.fetch(&cluster.lab, "/metrics").contains("netfit_leader 0\n"));
    let refusal = cluster.lab.netfit("controller --port 9793").refusal();
    assert!(refusal.contains("cannot listen on 127.0.0.1:9793"), "{refusal}");
    leader.signal("TERM");
    assert!(leader.wait().success());
    assert!(cluster.event("default", "OutsideFlannelNetwork").contains("does not cover 10.65.0.0/22"));
    assert_eq!(cluster.lab.kubectl("get podpools -o name"), "podpool.netfit.dev/default\n");
}

/// The row of `kubectl get podpools`, without its name and age.
fn wait_for_row(cluster: &Cluster, pool: &str, expected: &str) {
    wait_until(&format!("the row {expected}"), || {
        let row = cluster.lab.kubectl(&format!("get podpool {pool} --no-headers"));
        let cells: Vec<&str> = row.split_whitespace().collect();
        cells[1..cells.len() - 1].join(" ") == expected
    });
}

/// With an existing block, a ServiceCIDR and a node's address.
fn fill_the_first_half(cluster: &Cluster) {
    let mut old = node("old", &["10.64.0.0/23"]);
    old["status"] = json!({"addresses": [{"type": "InternalIP", "address": "10.64.3.9"}]});
    cluster.send("POST", NODES, old);
    let services = json!({"metadata": {"name": "more"}, "spec": {"cidrs": ["10.64.2.0/24"]}});
    cluster.send("POST", "/apis/networking.k8s.io/v1/servicecidrs", services);
}

fn blocks_fit_their_nodes_and_avoid_what_is_taken(cluster: &Cluster) {
    // It goes into the gap beside the node's address, so that the /22 stays whole.
    assert_eq!(cluster.join(machine("usual", 110)), ["10.64.3.128/25"]);
    assert_eq!(cluster.join(machine("large", 1000)), ["10.64.4.0/22"]);
    wait_for_row(cluster, "default", r#"["10.64.0.0/21"] 3 0 93 Full"#);
    let table = cluster.lab.kubectl("get podpools");
    assert!(
        table.split_whitespace().take(7).eq("NAME RANGES NODES ROOM USED% STATUS AGE".split(' ')),
        "{table}"
    );
}

fn a_node_waits_until_there_is_room(cluster: &Cluster, leader: &Replica) {
    cluster.send("POST", NODES, machine("late", 500));
    assert!(cluster.event("late", "PodRangeNotAssigned").contains("no free block for 500 pods in default"));
    assert!(cluster.lab.kubectl("describe node late").contains("PodRangeNotAssigned"));
    assert!(leader.fetch(&cluster.lab, "/metrics").contains("netfit_nodes_waiting 1\n"));

    let with_ranges =
        |ranges| request("PATCH", &format!("{POOLS}/default"), &json!({"spec": {"ranges": ranges}}));
    let refusal = cluster.api.send(with_ranges(json!(["10.65.0.0/22"]))).expect_err("it is refused");
    assert!(refusal.contains("can only be added to"), "{refusal}");
    cluster.api.send(with_ranges(json!(["10.64.0.0/21", "10.65.0.0/22"]))).expect("it is accepted");
    assert_eq!(cluster.blocks_once_served("late"), ["10.65.0.0/23"]);
    wait_for_row(cluster, "default", r#"["10.64.0.0/21","10.65.0.0/22"] 4 4 79 Serving"#);
}

fn at_the_edge(name: &str) -> Value {
    let mut node = machine(name, 30);
    node["metadata"]["labels"] = json!({"zone": "edge"});
    node
}

fn a_selector_and_a_block_size_are_followed(cluster: &Cluster) {
    let selector = json!({"matchLabels": {"zone": "edge"}});
    let spec = json!({"ranges": ["10.70.0.0/20", "fd00:70::/56"], "blockSize": {"ipv4": 24}, "nodeSelector": selector});
    cluster.send("POST", POOLS, pool("edge", spec));
    wait_for_row(cluster, "edge", r#"["10.70.0.0/20","fd00:70::/56"] 0 16 0 Serving"#);
    assert_eq!(cluster.join(at_the_edge("outpost")), ["10.70.0.0/24", "fd00:70::/64"]);
}

fn check_finds_no_fault(cluster: &Cluster) {
    let lab = &cluster.lab;
    let role: Value =
        serde_json::from_str(&lab.kubectl(&format!("create --dry-run=client -o json -f {READER}")))
            .expect("it is JSON");
    let reader = lab.account("reader", role["rules"].clone());
    let live = lab.netfit(&format!("check --live --format json --kubeconfig {}", reader.display())).report();
    assert_eq!(live.rules("error"), [""; 0]);
    // Five Nodes. Only the pool at the edge, where each takes a /24, has room for more like the largest.
    assert_eq!(live.capacity("max_nodes"), Some(5 + 15));

    lab.project.write("dump.yaml", lab.kubectl("get nodes,svc,servicecidr,podpools -A -o yaml"));
    let dump = lab.project.check("dump.yaml");
    assert_eq!(dump.each("findings", "message"), live.each("findings", "message"));
    assert_eq!(dump.capacity("max_nodes"), live.capacity("max_nodes"));
}

fn a_pool_in_use_stays(cluster: &Cluster) {
    let edge = format!("{POOLS}/edge");
    cluster.send("PATCH", &edge, json!({"spec": {"draining": true}}));
    wait_for_row(cluster, "edge", r#"["10.70.0.0/20","fd00:70::/56"] 1 15 6 Draining"#);
    assert_eq!(cluster.join(at_the_edge("diverted")), ["10.64.3.64/26"]);

    cluster.send("DELETE", &edge, Value::Null);
    wait_for_row(cluster, "edge", r#"["10.70.0.0/20","fd00:70::/56"] 1 15 6 Deleting"#);
    cluster.send("DELETE", &format!("{NODES}/outpost"), Value::Null);
    let refusal = wait_for("the pool to go", || cluster.api.send(request("GET", &edge, &Value::Null)).err());
    assert!(refusal.contains("not found"), "{refusal}");
}

fn an_outgrown_block_is_reported(cluster: &Cluster) {
    cluster.send("PATCH", &format!("{NODES}/usual/status"), json!({"status": {"capacity": {"pods": "200"}}}));
    let message = cluster.event("usual", "PodRangeOutgrown");
    assert!(message.contains("has addresses for 125") && message.contains("netfit migrate"), "{message}");
}

fn the_alerts_use_metrics_that_exist(cluster: &Cluster, leader: &Replica) {
    let metrics = wait_for("the pool that has gone to leave the metrics", || {
        Some(leader.fetch(&cluster.lab, "/metrics")).filter(|metrics| !metrics.contains("\"edge\""))
    });
    assert!(metrics.contains("netfit_pool_nodes{pool=\"default\"} 5"), "{metrics}");
    let words = ALERTS.split(|character: char| !character.is_alphanumeric() && character != '_');
    let used: Vec<&str> = words.filter(|word| word.starts_with("netfit_")).collect();
    assert!(used.contains(&"netfit_pool_used_ratio"));
    for name in used {
        assert!(
            metrics.lines().any(|line| line.split([' ', '{']).next() == Some(name)),
            "{name} is not in {metrics}"
        );
    }
}
