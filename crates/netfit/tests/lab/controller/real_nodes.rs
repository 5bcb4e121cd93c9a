//! The shipped Deployment, on real nodes that have no pod network until it runs.

use serde_json::json;

use super::Cluster;
use crate::cli::Run;
use crate::support::api::NODES;
use crate::support::{IMAGE, Lab, Setup, wait_for, wait_until};

const PODS: &str = "/api/v1/namespaces/default/pods";

#[test]
#[ignore = "needs the lab"]
fn the_deployment_gives_a_large_node_a_large_block_and_pods_on_two_nodes_talk() {
    let setup = Setup { nodes: 2, controller_manager: "--allocate-node-cidrs=false", ..Setup::default() };
    let lab = Lab::with(setup);
    lab.on("node2", "echo 'maxPods: 500' >>/var/lib/kubelet/config.yaml; systemctl restart kubelet");
    let limits = "get nodes -o jsonpath={.items[*].status.capacity.pods}";
    wait_until("both kubelets to report", || lab.kubectl(limits) == "110 500");
    // Without a route, a connection to the `kubernetes` Service fails before kube-proxy's rules see it.
    for node in ["node1", "node2"] {
        lab.on(node, "ip route add default via 192.168.77.1");
    }
    let import = Run::of(lab.script("image").args([env!("CARGO_BIN_EXE_netfit"), "lab.local/netfit:1"]));
    assert_eq!(import.status, 0, "{}", import.stderr);

    let cluster = Cluster::install(lab, "--pool 10.64.0.0/16 --image lab.local/netfit:1");
    assert_eq!(cluster.blocks_once_served("node2"), ["10.64.0.0/23"]);
    assert_eq!(cluster.blocks_once_served("node1"), ["10.64.2.0/25"]);
    let deployment = "/apis/apps/v1/namespaces/kube-system/deployments/netfit-controller";
    wait_until("both replicas to be ready", || cluster.api.get(deployment)["status"]["readyReplicas"] == 2);

    let start = |node: &str, script: &str| {
        wait_until("the node to be Ready", || {
            let conditions = cluster.api.get(&format!("{NODES}/{node}"))["status"]["conditions"].take();
            conditions.as_array().unwrap().iter().any(|it| it["type"] == "Ready" && it["status"] == "True")
        });
        let container = json!({"name": "it", "image": IMAGE, "command": ["sh", "-c", script]});
        let spec = json!({"nodeName": node, "restartPolicy": "Never", "tolerations": [{"operator": "Exists"}], "containers": [container]});
        cluster.send("POST", PODS, json!({"metadata": {"name": node}, "spec": spec}));
    };
    let status = |pod: &str| cluster.api.get(&format!("{PODS}/{pod}"))["status"].take();
    start("node2", "echo hello >/tmp/index.html; httpd -f -p 8080 -h /tmp");
    let server = wait_for("the server's address", || status("node2")["podIP"].as_str().map(str::to_owned));
    assert!(server.starts_with("10.64.0."), "{server}");
    start("node1", &format!("until timeout 5 wget -qO- http://{server}:8080 | grep hello; do sleep 1; done"));
    wait_until("the client to get an answer", || status("node1")["phase"] == "Succeeded");
}
