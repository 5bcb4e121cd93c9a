//! Each of the four changes under load, and a cluster of one node.

use serde_json::json;

use super::cluster::{Cluster, POD_RANGE, addresses, idle_pod};
use crate::support::{Flannel, IMAGE, wait_until};

pub const DISJOINT: &str = "172.20.0.0/16";
pub const DUAL_STACK: &str = "10.244.0.0/16,fd00:244::/56";
/// What adding IPv6 to two nodes needs, beside the pod range.
pub const IPV6_FACTS: &str =
    "--service-range 10.43.0.0/16,fd00:43::/112 --node-ip node1=fd00:77::11,node2=fd00:77::12";

/// The kill comes at the worst moment: the Node is gone, and then kubelet registers a bare one.
#[test]
#[ignore = "needs the lab"]
fn larger_blocks_hold_more_pods_although_the_run_is_killed() {
    const OLD_BLOCK_HOLDS: usize = 13;
    let cluster = Cluster::kubeadm(3, 28, Flannel::TOLERANT).serving();
    let (lab, before) = (&cluster.lab, cluster.before());

    lab.kubectl(r#"patch node node2 -p {"metadata":{"finalizers":["example.com/hold"]}}"#);
    let run = cluster.spawn("apply --node-mask 24").until_step("recreate node2");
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

with_each_flannel!("v0.27.4" => long_four_changes_in_turn_outlast_a_reboot);

fn long_four_changes_in_turn_outlast_a_reboot(flannel: Flannel) {
    let cluster = Cluster::kubeadm(3, 24, flannel).serving();
    three_changes_in_turn(&cluster);
    add_ipv6(&cluster, DISJOINT, 23);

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
fn long_ipv6_is_added_with_a_tolerant_flannel() {
    add_ipv6(&Cluster::kubeadm(3, 24, Flannel::TOLERANT).serving(), POD_RANGE, 24);
}

#[test]
#[ignore = "needs the lab, and takes minutes"]
fn long_one_node_moves_on_its_own_host_and_keeps_its_volumes() {
    move_one_node(&Cluster::kubeadm(1, 24, Flannel::TOLERANT), "/etc/kubernetes/admin.conf");
}

/// Larger blocks, a wider range and a disjoint range. It ends on /23s from [`DISJOINT`].
pub fn three_changes_in_turn(cluster: &Cluster) {
    const WIDER: &str = "10.244.0.0/14";
    let uids = || cluster.lab.kubectl("get nodes -o jsonpath={.items[*].metadata.uid}");
    change(cluster, "--node-mask 23", POD_RANGE, &[23]);
    let old_uids = uids();
    change(cluster, &format!("--pod-range {WIDER}"), WIDER, &[23]);
    assert_eq!(uids(), old_uids, "a wider range re-creates no Node");
    change(cluster, &format!("--pod-range {DISJOINT}"), DISJOINT, &[23]);
}

fn add_ipv6(cluster: &Cluster, range: &str, mask: u8) {
    let ranges = format!("{range},fd00:244::/56");
    let wish = format!("--pod-range {ranges} {IPV6_FACTS},node3=fd00:77::13");
    change(cluster, &wish, &ranges, &[mask, 64]);

    let agent = |node| cluster.pod_of("agent", node);
    assert!(cluster.pod_reaches(&agent("node2"), addresses(&agent("node1"))[1]));
    cluster.lab.kubectl(r#"patch service web -p {"spec":{"ipFamilyPolicy":"RequireDualStack"}}"#);
    let service = cluster.lab.get("/api/v1/namespaces/default/services/web");
    assert!(
        service["spec"]["clusterIPs"][1].as_str().is_some_and(|address| address.starts_with("fd00:43::"))
    );
}

#[track_caller]
fn change(cluster: &Cluster, wish: &str, ranges: &str, masks: &[u8]) {
    println!("migrate apply {wish}");
    let before = cluster.before();
    cluster.carry_out(&format!("apply {wish}"));
    cluster.assert_no_request_failed();
    cluster.assert_arrived(&before, ranges, masks);
}

/// netfit runs on the node itself. Its pod has a volume of each local kind, and notes a SIGTERM in one.
pub fn move_one_node(cluster: &Cluster, kubeconfig: &str) {
    let lab = &cluster.lab;
    let size = json!({"storage": "1Mi"});
    let mut pod = idle_pod("db", "node1");
    pod["spec"]["volumes"] = json!([
        {"name": "data", "persistentVolumeClaim": {"claimName": "data"}},
        {"name": "scratch", "emptyDir": {}},
        {"name": "memory", "emptyDir": {"medium": "Memory"}},
    ]);
    let container = &mut pod["spec"]["containers"][0];
    container["volumeMounts"] = json!(
        ["data", "scratch", "memory"].map(|name| json!({"name": name, "mountPath": format!("/{name}")}))
    );
    container["command"] =
        json!(["sh", "-c", "trap 'sleep 3; echo TERM >/data/signal; exit' TERM; sleep 86400 & wait"]);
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
    lab.kubectl("exec db -- cp /data/kept /memory/kept");
    let before = cluster.before();

    let wish = format!("--pod-range {DISJOINT} --node-mask 22 --max-pods 500");
    let refused = cluster.migrate(&format!("plan {wish}"));
    assert!(refused.status == 1 && refused.stdout.contains("--accept-downtime"), "{refused:#?}");
    let (netfit, journal) = (env!("CARGO_BIN_EXE_netfit"), "--journal /var/lib/journal.json");
    let place = format!("--kubeconfig {kubeconfig} {journal} --probe-image {IMAGE}");
    let consent = format!("--accept-downtime {}", cluster.consent().unwrap_or_default());
    println!("{}", lab.on("node1", &format!("{netfit} migrate apply {wish} {consent} {place}")));

    cluster.assert_arrived(&before, DISJOINT, &[22]);
    wait_until("the pod", || lab.try_kubectl("exec db -- true").status == 0);
    assert_eq!(
        lab.kubectl("exec db -- cat /data/kept /scratch/kept /memory/kept /data/signal"),
        "db\ndb\ndb\nTERM\n"
    );
    assert_eq!(lab.get("/api/v1/nodes/node1")["status"]["capacity"]["pods"], "500");
}
