//! From the controller manager's allocator to netfit's, and back.

use serde_json::{Value, json};

use super::{Cluster, IDLE_MANAGER, POOLS, machine};
use crate::support::api::NODES;
use crate::support::wait_until;

const ALLOCATING: &str = "--controllers=nodeipam,serviceaccount --allocate-node-cidrs";

#[test]
#[ignore = "needs the lab"]
fn the_controller_gives_way_to_the_built_in_allocator_and_check_judges_the_way_back() {
    let cluster = Cluster::start(&format!("{ALLOCATING} --cluster-cidr=10.42.0.0/16"));
    assert_eq!(cluster.join(machine("before", 110)), ["10.42.0.0/24"]);
    let replica = cluster.controller("--pool 10.44.0.0/16");
    let readiness = || replica.fetch(&cluster.lab, "/readyz");
    wait_until("the pool's status", || cluster.api.get(POOLS)["items"][0]["status"].is_object());

    // As under k3s, no pod shows the controller manager's flags. Its deeds give it away.
    assert_eq!(cluster.join(machine("beside", 110)), ["10.42.1.0/24"]);
    let message = cluster.event("default", "BuiltInAllocator");
    assert!(
        message.contains("it gave Node beside") && message.contains("--allocate-node-cidrs=false"),
        "{message}"
    );
    assert!(readiness().ends_with("503"));
    assert_eq!(replica.fetch(&cluster.lab, "/healthz"), "ok\n200");

    cluster.lab.restart_controller_manager(IDLE_MANAGER).unwrap();
    assert_eq!(cluster.join(machine("after", 110)), ["10.44.0.0/25"]);
    wait_until("readiness", || readiness() == "ok\n200");

    let flags = ["kube-controller-manager", "--allocate-node-cidrs=true"];
    let pod = json!({
        "metadata": {"name": "manager", "labels": {"component": "kube-controller-manager"}},
        "spec": {"nodeName": "before", "containers": [{"name": flags[0], "image": "x", "command": flags}]},
    });
    let pods = "/api/v1/namespaces/kube-system/pods";
    cluster.send("POST", pods, pod);
    wait_until("the flag to be noticed", || readiness().contains("on before has it turned on"));
    cluster.send("POST", NODES, machine("held-up", 110));
    assert!(cluster.event("held-up", "PodRangeNotAssigned").contains("built-in allocator"));
    assert_eq!(cluster.blocks("held-up"), None);
    cluster.send("DELETE", &format!("{pods}/manager?gracePeriodSeconds=0"), Value::Null);
    assert_eq!(cluster.blocks_once_served("held-up"), ["10.44.0.128/25"]);

    drop(replica);
    check_agrees_with_the_controller_manager(&cluster);
}

fn check_agrees_with_the_controller_manager(cluster: &Cluster) {
    let lab = &cluster.lab;
    let judge = |range: &str, mask: u8| {
        let config =
            format!("cluster-cidr: {range}\nkube-controller-manager-arg: node-cidr-mask-size={mask}\n");
        lab.project.write("config.yaml", config);
        let report = lab.netfit("check --live config.yaml --format json").report();
        let flags = format!("{ALLOCATING} --cluster-cidr={range} --node-cidr-mask-size={mask}");
        (report, lab.restart_controller_manager(&flags))
    };
    let (report, started) = judge("10.42.0.0/16", 25);
    assert!(report.rules("error").contains(&"node-outside-pod-range"));
    assert!(started.expect_err("it exits").contains("is out the range of cluster cidr"));

    let (report, started) = judge("10.40.0.0/13", 25);
    assert_eq!(
        (report.rules("error"), report.rules("warning"), started),
        (vec![], vec!["pod-pools-unused"], Ok(()))
    );

    // The hazard that is warned of is real: the only /24 of this range is given out over a running Node.
    for name in ["before", "beside"] {
        cluster.send("DELETE", &format!("{NODES}/{name}"), Value::Null);
    }
    let (report, started) = judge("10.44.0.0/24", 24);
    assert!(report.rules("warning").contains(&"nodes-share-block") && started.is_ok());
    cluster.send("DELETE", &format!("{NODES}/after"), Value::Null);
    assert_eq!(cluster.join(machine("victim", 110)), ["10.44.0.0/24"]);
}
