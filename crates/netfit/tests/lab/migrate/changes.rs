//! Each of the four changes under load, and a cluster of one node.

use serde_json::json;

use super::cluster::{Cluster, POD_RANGE, addresses, idle_pod};
use crate::support::{IMAGE, wait_until};

pub const DISJOINT: &str = "172.20.0.0/16";
pub const DUAL_STACK: &str = "10.244.0.0/16,fd00:244::/56";
pub const TO_DUAL_STACK: &str = "--pod-range 10.244.0.0/16,fd00:244::/56 \
    --service-range 10.43.0.0/16,fd00:43::/112 --node-ip node1=fd00:77::11";

/// The kill comes at the worst moment: the Node is gone, and then kubelet registers a bare one.
#[test]
#[ignore = "needs the lab"]
fn larger_blocks_hold_more_pods_although_the_run_is_killed() {
    const OLD_BLOCK_HOLDS: usize = 13;
    let cluster = Cluster::serving(28);
    let (lab, before) = (&cluster.lab, cluster.before());

    lab.kubectl(r#"patch node node2 -p {"metadata":{"finalizers":["example.com/hold"]}}"#);
    let run = cluster.spawn("apply --node-mask 24 --allow-untested").until_step("recreate node2");
    wait_until("the deletion", || {
        lab.get("/api/v1/nodes/node2")["metadata"]["deletionTimestamp"].is_string()
    });
    run.kill();
    lab.kubectl(r#"patch node node2 -p {"metadata":{"finalizers":null}}"#);
    lab.on("node2", "systemctl start kubelet");
    wait_until("kubelet to register", || cluster.blocks().contains_key("node2"));
    assert!(cluster.migrate("status").stdout.contains("recreate node2"));
    assert!(cluster.migrate("plan --node-mask 23").refusal().contains("has not ended"));

    cluster.carry_out("resume");
    cluster.assert_no_request_failed();
    cluster.assert_arrived(&before, POD_RANGE, &[24]);
    lab.on("node1", "test -s /var/lib/netfit/migrations/*/snapshot/etcd.db");

    let running = || {
        let pods = cluster.items("/api/v1/namespaces/default/pods?fieldSelector=spec.nodeName=node1");
        pods.iter().filter(|pod| !addresses(pod).is_empty()).count()
    };
    lab.create(&Vec::from_iter(
        (running()..=OLD_BLOCK_HOLDS).map(|n| idle_pod(&format!("more-{n}"), "node1")),
    ));
    wait_until("more pods than the old block could hold", || running() > OLD_BLOCK_HOLDS);
}

#[test]
#[ignore = "needs the lab, and takes minutes"]
fn long_a_wider_range_re_creates_no_node() {
    let cluster = Cluster::serving(24);
    let uids = || cluster.lab.kubectl("get nodes -o jsonpath={.items[*].metadata.uid}");
    let (before, old_uids) = (cluster.before(), uids());
    cluster.carry_out("apply --pod-range 10.244.0.0/14 --allow-untested");
    cluster.assert_no_request_failed();
    cluster.assert_arrived(&before, "10.244.0.0/14", &[24]);
    assert_eq!(uids(), old_uids);
}

#[test]
#[ignore = "needs the lab, and takes minutes"]
fn long_a_disjoint_range_outlasts_a_reboot() {
    let cluster = Cluster::serving(24);
    let before = cluster.before();
    cluster.carry_out(&format!("apply --pod-range {DISJOINT} --allow-untested"));
    cluster.assert_no_request_failed();
    cluster.assert_arrived(&before, DISJOINT, &[24]);

    cluster.lab.reboot("node2");
    cluster.lab.create(&[idle_pod("later", "node2")]);
    let later = || cluster.lab.get("/api/v1/namespaces/default/pods/later");
    wait_until("a pod on the rebooted node", || later()["status"]["phase"] == "Running");
    assert!(cluster.blocks()["node2"][0].contains(addresses(&later())[0]));
    wait_until("an answer from it", || {
        cluster.pod_reaches(&cluster.pod_of("agent", "node3"), addresses(&later())[0])
    });
}

#[test]
#[ignore = "needs the lab, and takes minutes"]
fn long_ipv6_is_added() {
    let cluster = Cluster::serving(24);
    let before = cluster.before();
    cluster.carry_out(&format!("apply {TO_DUAL_STACK},node2=fd00:77::12,node3=fd00:77::13 --allow-untested"));
    cluster.assert_no_request_failed();
    cluster.assert_arrived(&before, DUAL_STACK, &[24, 64]);

    let agent = |node| cluster.pod_of("agent", node);
    assert!(cluster.pod_reaches(&agent("node2"), addresses(&agent("node1"))[1]));
    cluster.lab.kubectl(r#"patch service web -p {"spec":{"ipFamilyPolicy":"RequireDualStack"}}"#);
    let service = cluster.lab.get("/api/v1/namespaces/default/services/web");
    assert!(service["spec"]["clusterIPs"][1].as_str().unwrap().starts_with("fd00:43::"));
}

#[test]
#[ignore = "needs the lab, and takes minutes"]
fn long_one_node_moves_on_its_own_host_and_keeps_its_volumes() {
    let cluster = Cluster::start(1, 24);
    let lab = &cluster.lab;
    let size = json!({"storage": "1Mi"});
    let mut pod = idle_pod("db", "node1");
    pod["spec"]["volumes"] = json!([{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}, {"name": "scratch", "emptyDir": {}}]);
    pod["spec"]["containers"][0]["volumeMounts"] =
        json!([{"name": "data", "mountPath": "/data"}, {"name": "scratch", "mountPath": "/scratch"}]);
    lab.create(&[
        json!({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": "data"}, "spec": {
            "capacity": size, "accessModes": ["ReadWriteOnce"],
            "hostPath": {"path": "/var/lib/data", "type": "DirectoryOrCreate"},
        }}),
        json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "data"}, "spec": {
            "accessModes": ["ReadWriteOnce"], "resources": {"requests": size},
        }}),
        pod,
    ]);
    wait_until("the pod", || lab.try_kubectl("exec db -- cp /etc/hostname /data/kept").status == 0);
    lab.kubectl("exec db -- cp /data/kept /scratch/kept");
    let before = cluster.before();

    let wish = format!("--pod-range {DISJOINT} --node-mask 22 --max-pods 500 --allow-untested");
    let refused = cluster.migrate(&format!("plan {wish}"));
    assert!(refused.status == 1 && refused.stdout.contains("--accept-downtime"), "{refused:#?}");
    let (netfit, journal) = (env!("CARGO_BIN_EXE_netfit"), "--journal /var/lib/journal.json");
    let place = format!("--kubeconfig /etc/kubernetes/admin.conf {journal} --probe-image {IMAGE}");
    println!("{}", lab.on("node1", &format!("{netfit} migrate apply {wish} --accept-downtime {place}")));

    cluster.assert_arrived(&before, DISJOINT, &[22]);
    wait_until("both files", || {
        lab.try_kubectl("exec db -- cat /data/kept /scratch/kept").stdout == "db\ndb\n"
    });
    assert_eq!(lab.get("/api/v1/nodes/node1")["status"]["capacity"]["pods"], "500");
}
