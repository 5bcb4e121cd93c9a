//! The procedures that first come to mind fail in the lab, so it means something that netfit's do not.
//!
//! They fail alike with flannel and with its stand-in, which keeps the stand-in honest.

use serde_json::json;

use super::cluster::{CONTROLLER_MANAGER, Cluster, POD_RANGE, addresses, cidr, idle_pod, name};
use crate::support::{Flannel, wait_for, wait_until};

with_each_flannel!("v0.27.4" =>
    long_registering_a_node_again_without_cleaning_its_host_fails_requests_and_new_pods,
    long_changing_the_range_in_place_takes_down_the_controller_manager_and_flannel,
    long_converting_to_dual_stack_node_by_node_splits_the_ipv4_network,
    long_an_ipv6_block_ends_an_ipv4_only_flannel_before_v0_28,
);

fn long_registering_a_node_again_without_cleaning_its_host_fails_requests_and_new_pods(flannel: Flannel) {
    let cluster = Cluster::kubeadm(3, 24, flannel).serving();
    let lab = &cluster.lab;
    assert!(cluster.agent_reaches("node1", "node2"));
    assert_eq!(cluster.requests().failed, [""; 0]);

    let old = cluster.blocks()["node2"][0];
    lab.kubectl("delete node node2");
    lab.on("node2", "systemctl restart kubelet");
    let new = wait_for("a block", || cluster.blocks().get("node2")?.first().copied());
    assert_ne!(new, old);
    wait_until("a failed request", || !cluster.requests().failed.is_empty());

    restart_flannel(&cluster, "node2");
    wait_until("flannel to take the new block", || {
        lab.on("node2", "cat /run/flannel/subnet.env")
            .contains(&format!("SUBNET={}/", new.nth(1).expect("it has room")))
    });
    assert!(old.contains(addresses(&cluster.pod_of("agent", "node2"))[0]));
    assert!(!cluster.agent_reaches("node1", "node2"));

    lab.create(&[idle_pod("new", "node2")]);
    wait_until("the stale bridge to fail the pod", || {
        let events = lab.get("/api/v1/events?fieldSelector=involvedObject.name=new");
        events.to_string().contains("already has an IP address different from")
    });
}

fn long_changing_the_range_in_place_takes_down_the_controller_manager_and_flannel(flannel: Flannel) {
    let cluster = Cluster::kubeadm(1, 24, flannel);

    edit_flannel(&cluster, json!({"Network": "172.20.0.0/16"}));
    restart_flannel(&cluster, "node1");
    cluster.wait_for_log("node1", "kube-flannel", r#"contain "10.244.0.0/24" PodCIDR"#);

    cluster.lab.on("node1", &format!("sed -i 's|{POD_RANGE}|172.20.0.0/16|' {CONTROLLER_MANAGER}"));
    cluster.wait_for_log(
        "node1",
        "kube-controller-manager",
        "is out the range of cluster cidr 172.20.0.0/16",
    );
    wait_until("its mirror pod to show the flag and the exit", || {
        let pods = cluster.items("/api/v1/pods?labelSelector=component=kube-controller-manager");
        pods.iter().any(|pod| {
            pod["spec"].to_string().contains("--cluster-cidr=172.20.0.0/16")
                && pod["status"]["containerStatuses"][0]["lastState"]["terminated"]["exitCode"] == 1
        })
    });
}

fn long_converting_to_dual_stack_node_by_node_splits_the_ipv4_network(flannel: Flannel) {
    let cluster = Cluster::kubeadm(3, 24, flannel).serving();
    let lab = &cluster.lab;
    let block = cluster.blocks()["node2"][0].to_string();

    edit_flannel(&cluster, json!({"Network": POD_RANGE, "EnableIPv6": true, "IPv6Network": "fd00:244::/56"}));
    add_ipv6_block(&cluster, "node2");
    lab.on("node2", "ip link del flannel.1");
    restart_flannel(&cluster, "node2");

    // Its peers know the way to it again, but it passes them over.
    wait_until("flannel to start", || lab.on("node2", "cat /run/flannel/subnet.env").contains("IPV6_SUBNET"));
    wait_until("a route to the node", || lab.on("node1", "ip route").contains(&block));
    assert!(cidr(&block).contains(addresses(&cluster.pod_of("agent", "node2"))[0]));
    assert!(!cluster.agent_reaches("node2", "node1"));
    assert!(cluster.agent_reaches("node3", "node1"));

    assert!(!flannel_starts(&cluster, "node3"));
}

fn long_an_ipv6_block_ends_an_ipv4_only_flannel_before_v0_28(flannel: Flannel) {
    let cluster = Cluster::kubeadm(1, 24, flannel);
    let image = cluster.pod_of("flannel", "node1")["spec"]["containers"][0]["image"].take();
    let minor =
        image.as_str().and_then(|image| image.split_once(":v0.")?.1.split('.').next()?.parse::<u8>().ok());

    add_ipv6_block(&cluster, "node1");
    assert_eq!(flannel_starts(&cluster, "node1"), minor.expect("the tag is flannel's version") >= 28);

    edit_flannel(&cluster, json!({"Network": POD_RANGE, "IPv6Network": "fd00:244::/56"}));
    assert!(flannel_starts(&cluster, "node1"), "naming the range is enough, with EnableIPv6 off");
}

#[test]
#[ignore = "needs the lab, and takes minutes"]
fn long_an_ipv6_block_does_not_end_a_tolerant_flannel() {
    long_an_ipv6_block_ends_an_ipv4_only_flannel_before_v0_28(Flannel::TOLERANT);
}

fn add_ipv6_block(cluster: &Cluster, name: &str) {
    let mut node = cluster.lab.get(&format!("/api/v1/nodes/{name}"));
    node["metadata"] = json!({"name": name, "labels": node["metadata"]["labels"]});
    node["spec"]["podCIDRs"] = json!([node["spec"]["podCIDR"], "fd00:244:0:2::/64"]);
    cluster.lab.kubectl(&format!("delete node {name}"));
    cluster.lab.create(&[node]);
}

/// Restarts it, and tells whether it then writes its subnet file or exits.
fn flannel_starts(cluster: &Cluster, node: &str) -> bool {
    cluster.lab.on(node, "rm -f /run/flannel/subnet.env");
    restart_flannel(cluster, node);
    wait_for("flannel to start or exit", || {
        let has_exited =
            cluster.pod_of("flannel", node)["status"]["containerStatuses"][0]["restartCount"].as_u64()? > 0;
        let has_started = cluster.lab.on(node, "ls /run/flannel").contains("subnet.env");
        (has_started || has_exited).then_some(has_started)
    })
}

fn edit_flannel(cluster: &Cluster, mut settings: serde_json::Value) {
    settings["Backend"] = json!({"Type": "vxlan"});
    let patch = json!({"data": {"net-conf.json": settings.to_string()}});
    cluster.lab.kubectl(&format!("patch -n kube-flannel configmap kube-flannel-cfg -p {patch}"));
}

fn restart_flannel(cluster: &Cluster, node: &str) {
    cluster.lab.kubectl(&format!("delete -n kube-flannel pod {}", name(&cluster.pod_of("flannel", node))));
}
