//! Each kind of change gets its class.

use serde_json::json;

use super::{changes, diff};
use crate::support::{CLUSTER, Project, Report};

const DUAL: &str = "cluster-cidr: 10.42.0.0/16,fd00:42::/56\nservice-cidr: 10.43.0.0/16,fd00:43::/112";
const STOCK: &str = "disable: [traefik]";

fn between(old: &str, new: &str, flags: &str) -> Report {
    diff(
        &Project::new(&[("old/settings", old), ("new/settings", new)]),
        &format!("old/settings new/settings {flags}"),
    )
}

#[track_caller]
fn assert_changes(old: &str, new: &str, expected: &[&str]) {
    let report = between(old, new, "");
    assert_eq!(changes(&report), expected, "{report:#?}");
}

fn allocator(flag: &str) -> String {
    format!("kube-controller-manager-arg: [{flag}]\n")
}

/// A dump of k3s Nodes with these blocks. Without `args`, no Node shows the server's settings.
fn nodes(blocks: &[&str], args: &[&str]) -> String {
    let node = |(index, blocks): (usize, &&str)| {
        let args = if index == 0 && !args.is_empty() { args } else { &["agent"] };
        json!({
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": {"name": format!("n{index}"), "annotations": {"k3s.io/node-args": json!(args).to_string()}},
            "spec": {"podCIDRs": blocks.split(',').collect::<Vec<_>>()},
            "status": {"capacity": {"pods": "110"}},
        })
    };
    format!(
        "{:#}",
        json!({"apiVersion": "v1", "kind": "List", "items": blocks.iter().enumerate().map(node).collect::<Vec<_>>()})
    )
}

fn kubeadm(networking: &str) -> String {
    format!("apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nnetworking: {{{networking}}}\n")
}

#[test]
fn writing_down_a_default_or_respelling_is_no_change() {
    let defaults = "cluster-cidr: [10.42.0.1/16]\nservice-cidr: 10.43.0.0/16\ncluster-dns: 10.43.0.10\n\
        cluster-domain: cluster.local\nflannel-backend: vxlan\nflannel-ipv6-masq: no\nkubelet-arg: [max-pods=110]\n\
        kube-controller-manager-arg: [node-cidr-mask-size-ipv4=24, allocate-node-cidrs=true]";
    for (old, new) in
        [(STOCK, defaults), (defaults, STOCK), (DUAL, &DUAL.replace("fd00:42::", "FD00:0042:0::"))]
    {
        let report = between(old, new, "");
        assert_eq!(
            ["changes", "findings", "not_checked"].map(|list| report.list(list).len()),
            [0; 3],
            "{report:#?}"
        );
    }
}

#[test]
fn a_pod_range_may_only_grow() {
    assert_changes(STOCK, "cluster-cidr: 10.99.0.0/16", &["cluster-cidr: needs-migration, stops"]);
    assert_changes(STOCK, "cluster-cidr: 10.42.0.0/20", &["cluster-cidr: needs-migration"]);
    assert_changes(STOCK, "cluster-cidr: 10.42.128.0/17", &["cluster-cidr: needs-migration, stops"]);
    let widened = between(STOCK, "cluster-cidr: 10.40.0.0/14", "");
    assert_eq!(changes(&widened), ["cluster-cidr: safe"]);
    assert!(
        widened.list("changes")[0]["notes"].to_string().contains("swallows the service range 10.43.0.0/16")
    );
}

#[test]
fn the_blocks_of_the_nodes_settle_whether_a_range_may_shrink() {
    let running = nodes(&["10.42.0.0/24", "10.42.20.0/24"], &["server"]);
    assert_changes(&running, "cluster-cidr: 10.42.0.0/19", &["cluster-cidr: safe"]);
    assert_changes(&running, "cluster-cidr: 10.42.0.0/20", &["cluster-cidr: needs-migration, stops"]);
}

#[test]
fn going_back_to_the_range_of_the_nodes_is_safe() {
    let moved = nodes(&["10.42.0.0/24"], &["server", "--cluster-cidr", "10.99.0.0/16"]);
    assert_changes(&moved, STOCK, &["cluster-cidr: safe"]);
    let dual = nodes(&["10.42.0.0/24"], &["server", "--cluster-cidr", "10.42.0.0/16,fd00:42::/56"]);
    assert_changes(&dual, STOCK, &["cluster-cidr: safe"]);
}

#[test]
fn repairing_what_never_worked_needs_no_migration() {
    assert_changes("cluster-dns: 10.9.0.10", STOCK, &["cluster-dns: safe"]);
    let twice = "cluster-cidr: 10.42.0.0/16,10.70.0.0/16";
    assert_changes(twice, "cluster-cidr: 10.70.0.0/16", &[]);
    assert!(between(twice, twice, "").list("not_checked").is_empty());

    let network = |range: &str| json!({"Network": range, "Backend": {"Type": "vxlan"}}).to_string();
    let cluster = kubeadm("podSubnet: 10.224.0.0/16");
    let project = Project::new(&[
        ("old/kubeadm.yaml", &cluster),
        ("old/net-conf.json", &network("10.244.0.0/16")),
        ("new/kubeadm.yaml", &cluster),
        ("new/net-conf.json", &network("10.224.0.0/16")),
    ]);
    assert_eq!(changes(&diff(&project, "old new")), ["flannel's network: safe"]);
}

#[test]
fn nodes_alone_show_what_the_new_settings_must_hold() {
    let running = nodes(&["10.50.0.0/24", "10.50.1.0/24"], &[]);
    assert_changes(&running, "cluster-cidr: 10.50.0.0/16", &[]);
    assert_changes(&running, STOCK, &["cluster-cidr: needs-migration, stops"]);
    assert_changes(
        &running,
        "cluster-cidr: 10.50.0.0/16,fd00:42::/56",
        &["cluster-cidr: needs-migration, stops"],
    );
    let resized = format!("cluster-cidr: 10.50.0.0/16\n{}", allocator("node-cidr-mask-size=25"));
    assert_changes(&running, &resized, &["node-cidr-mask-size: new-nodes-only"]);
}

#[test]
fn new_must_have_room_for_the_running_nodes() {
    let running = nodes(&["10.42.0.0/24", "10.42.1.0/24", "10.42.2.0/24"], &["server"]);
    assert_eq!(
        between(&running, &allocator("node-cidr-mask-size=17"), "").rules("error"),
        ["nodes-exceed-pod-range"]
    );
}

#[test]
fn families_cannot_be_added_removed_or_reordered() {
    assert_changes(STOCK, DUAL, &["cluster-cidr: needs-migration, stops", "service-cidr: safe"]);
    assert_changes(DUAL, STOCK, &["cluster-cidr: needs-migration, stops", "service-cidr: needs-migration"]);
    let reordered = "cluster-cidr: fd00:42::/56,10.42.0.0/16\nservice-cidr: fd00:43::/112,10.43.0.0/16";
    assert_changes(
        DUAL,
        reordered,
        &["cluster-cidr: needs-new-cluster, stops", "service-cidr: needs-new-cluster, stops"],
    );
    let [old, new] = [STOCK, DUAL].map(|config| format!("cni: calico\n{config}"));
    assert_changes(&old, &new, &["cluster-cidr: new-nodes-only", "service-cidr: safe"]);
}

#[test]
fn the_allocator_and_its_mask_reach_only_new_nodes() {
    let off = allocator("allocate-node-cidrs=false");
    assert_changes(STOCK, &off, &["allocate-node-cidrs: new-nodes-only"]);
    assert_changes(&off, STOCK, &["allocate-node-cidrs: safe"]);
    for (mask, has_hazard) in [(22, true), (25, false)] {
        let report = between(STOCK, &allocator(&format!("node-cidr-mask-size={mask}")), "");
        assert_eq!(report.rules("warning"), ["change-reaches-new-nodes-only"]);
        assert_eq!(report.list("findings")[0]["notes"].to_string().contains("overlaps"), has_hazard);
    }
    let migrated = nodes(&["10.42.0.0/22"], &["server"]);
    assert_changes(&migrated, &allocator("node-cidr-mask-size=22"), &["node-cidr-mask-size: safe"]);
}

#[test]
fn max_pods_is_judged_against_the_blocks_that_nodes_keep() {
    let limit = |pods: u32| format!("kubelet-arg: [max-pods={pods}]\n");
    assert_changes(STOCK, &limit(50), &["max-pods: safe"]);
    assert_changes(STOCK, &limit(253), &["max-pods: safe"]);
    assert_changes(STOCK, &limit(254), &["max-pods: needs-migration"]);
    let larger = allocator("node-cidr-mask-size=22");
    let both = format!("{larger}{}", limit(500));
    assert_changes(STOCK, &both, &["node-cidr-mask-size: new-nodes-only", "max-pods: new-nodes-only"]);
    assert_changes(&larger, &both, &["max-pods: safe"]);
    let left_behind =
        nodes(&["10.42.0.0/24"], &["server", "--kube-controller-manager-arg", "node-cidr-mask-size=22"]);
    assert_changes(&left_behind, &both, &["max-pods: new-nodes-only"]);
}

#[test]
fn a_wider_service_range_takes_effect_only_before_1_33() {
    let (old, wider) = ("service-cidr: 10.96.0.0/20", "service-cidr: 10.96.0.0/16");
    assert_eq!(changes(&between(old, wider, "--kubernetes-version 1.32")), ["service-cidr: safe"]);
    let report = between(old, wider, "--kubernetes-version 1.33");
    assert_eq!(changes(&report), ["service-cidr: needs-migration"]);
    assert!(report.list("findings")[0]["help"].to_string().contains("ServiceCIDR"));
    assert_changes(wider, old, &["service-cidr: needs-migration"]);
    assert_changes(STOCK, wider, &["service-cidr: needs-migration, stops"]);
}

#[test]
fn dns_and_the_plugin_need_a_migration() {
    assert_changes(STOCK, "cluster-dns: 10.43.0.53", &["cluster-dns: needs-migration, stops"]);
    assert_changes(STOCK, "cluster-dns: 10.43.0.53\ndisable: [coredns]", &["cluster-dns: safe"]);
    assert_changes(STOCK, "cluster-domain: prod.local", &["cluster-domain: needs-migration"]);
    assert_changes(STOCK, "flannel-backend: host-gw", &["flannel-backend: needs-migration"]);
    assert_changes(STOCK, "flannel-backend: none", &["flannel-backend: needs-migration, stops"]);
    assert_changes(STOCK, "flannel-external-ip: true", &["flannel-external-ip: safe"]);
}

#[test]
fn a_file_that_either_could_read_compares_with_rke2() {
    let plain = "cluster-cidr: 10.42.0.0/16";
    assert_changes(plain, "cni: canal", &[]);
    assert_changes("cni: canal", plain, &[]);
    assert_changes(plain, "cni: [multus, canal]", &["cni: safe"]);
    assert_changes("cni: cilium", plain, &["cni: needs-migration, stops"]);
    assert_changes("flannel-backend: vxlan", "cni: canal", &["platform: needs-new-cluster"]);
}

#[test]
fn flannels_network_must_go_on_holding_the_blocks() {
    let network = |range: &str| json!({"Network": range, "Backend": {"Type": "vxlan"}}).to_string();
    assert_changes(&network("10.244.0.0/16"), &network("10.244.0.0/15"), &["flannel's network: safe"]);
    assert_changes(
        &network("10.244.0.0/16"),
        &network("10.9.0.0/16"),
        &["flannel's network: needs-migration, stops"],
    );
}

#[test]
fn kubeadm_settings_go_by_their_own_names() {
    let old = kubeadm("podSubnet: 10.244.0.0/16");
    assert_changes(
        &old,
        &kubeadm("podSubnet: 10.244.0.0/16, serviceSubnet: 10.96.0.0/12, dnsDomain: cluster.local"),
        &[],
    );
    assert_changes(&old, &kubeadm("podSubnet: 10.9.0.0/16"), &["podSubnet: needs-migration, stops"]);
    assert_changes(
        &old,
        &kubeadm("podSubnet: 10.244.0.0/16, dnsDomain: prod.local"),
        &["dnsDomain: needs-migration"],
    );
    assert_changes(
        &old,
        "kubeadm init --pod-network-cidr 10.244.0.0/16 --service-dns-domain a.b",
        &["dnsDomain: needs-migration"],
    );
    assert_changes(&old, &kubeadm(""), &["allocate-node-cidrs: new-nodes-only", "podSubnet: safe"]);
}

#[test]
fn aks_engine_fixes_its_network_at_creation() {
    for (from, to, expected) in [
        ("10.100.0.0/16", "10.100.0.0/15", "clusterSubnet: needs-new-cluster"),
        ("10.101.0.0/16", "10.101.0.0/20", "serviceCidr: needs-new-cluster"),
        ("10.101.0.10", "10.101.0.11", "dnsServiceIP: needs-new-cluster"),
        ("kubenet", "azure", "networkPlugin: needs-new-cluster"),
        ("\"count\": 1", "\"count\": 3", "count of the masters: needs-new-cluster"),
        ("\"count\": 2", "\"count\": 9", "count of pool agents: safe"),
        ("\"agents\"", "\"others\"", "agent pools: safe"),
        (
            "\"count\": 2",
            r#""count": 2, "kubernetesConfig": {"kubeletConfig": {"--max-pods": "50"}}"#,
            "max-pods of pool agents: new-nodes-only",
        ),
    ] {
        let project = Project::new(&[("old.json", CLUSTER), ("new.json", &CLUSTER.replace(from, to))]);
        assert_eq!(changes(&diff(&project, "old.json new.json")), [expected]);
    }
}
