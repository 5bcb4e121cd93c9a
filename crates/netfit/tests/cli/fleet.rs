//! Several clusters at once.

use crate::support::Project;
use crate::verdict::check;

const VNET: &str = "/subscriptions/0/resourceGroups/net/providers/Microsoft.Network/virtualNetworks/main";

fn k3s(pods: u8, services: u8, more: &str) -> String {
    format!("cluster-cidr: 10.{pods}.0.0/16\nservice-cidr: 10.{services}.0.0/16\n{more}")
}

fn project(configs: [&str; 3], toml: &str) -> Project {
    let [a, b, c] = configs;
    Project::new(&[("a/config.yaml", a), ("b/config.yaml", b), ("c/config.yaml", c), ("netfit.toml", toml)])
}

#[test]
fn clusters_may_repeat_ranges_until_they_are_connected() {
    let configs = [&*k3s(10, 11, ""), &k3s(10, 13, ""), &k3s(10, 11, "")];
    project(configs, "").check("").assert_clean();
    let report = project(configs, "connected = ['a', 'b']").check("");
    assert_eq!(
        report.said(),
        ["error: pod range 10.10.0.0/16 overlaps 10.10.0.0/16, the pod range of cluster a/config.yaml"]
    );
    assert_eq!(report.places("range-overlap"), ["b/config.yaml:1", "a/config.yaml:1"]);
    assert_eq!(report.json["clusters"][1]["ranges"].as_array().map(Vec::len), Some(2));
}

#[test]
fn each_kind_of_overlap_is_told_once_with_its_severity() {
    let first = k3s(10, 11, "node-ip: 10.50.0.1");
    for (second, expected) in [
        (k3s(20, 21, "node-ip: 10.50.0.2"), &[][..]),
        (k3s(50, 21, ""), &["error range-overlap"]),
        (k3s(20, 50, ""), &["warning range-overlap"]),
        (k3s(20, 11, ""), &["warning range-overlap"]),
        (k3s(11, 21, ""), &["warning range-overlap"]),
        (k3s(20, 21, "node-ip: 10.10.0.9"), &["error range-overlap"]),
    ] {
        let report = project([&first, &second, &k3s(30, 31, "")], "connected = ['.']").check("");
        assert_eq!(report.verdict(), expected, "{second}");
    }
}

#[test]
fn spokes_are_not_connected_with_each_other() {
    let configs = [&*k3s(10, 11, ""), &k3s(20, 21, ""), &k3s(20, 21, "")];
    for toml in [
        "connected = [['a', 'b'], ['a', 'c']]",
        "[[cluster]]\nname = 'hub'\npaths = ['a']\nconnected = ['b', 'c']",
    ] {
        project(configs, toml).check("").assert_clean();
    }
    assert_eq!(project(configs, "connected = ['a', 'b', 'c']").check("").rules("error"), ["range-overlap"]);
}

#[test]
fn a_fix_keeps_clear_of_every_neighbour() {
    let same = k3s(42, 43, "");
    let project = project([&same; 3], "connected = ['.']");
    project.run("check --fix=new-cluster");
    project.check("").assert_clean();
    assert_eq!(std::fs::read_to_string(project.path("a/config.yaml")).unwrap(), same);
}

#[test]
fn a_connected_cluster_that_is_not_checked_is_admitted() {
    let project = project([&k3s(10, 11, ""); 3], "connected = ['a', 'b']");
    assert_eq!(project.check("a").each("not_checked", "what"), ["overlap with cluster b"]);
    project.check("c").assert_clean();
    project.write("netfit.toml", "connected = [1]");
    assert!(project.run("check").refusal().contains("netfit.toml:1"));
}

fn aks(name: &str, subnet: &str, flags: &str) -> String {
    format!(
        "az aks create -g shop -n {name} --vnet-subnet-id {VNET}/subnets/{subnet} --network-plugin azure {flags}\n"
    )
}

#[test]
fn a_shared_subnet_adds_up_once_wherever_the_clusters_are_listed() {
    let (one, two) = (aks("one", "nodes", "-c 5"), aks("two", "nodes", "-c 5"));
    let tables =
        "[[cluster]]\nname = 'one'\npaths = ['one.sh']\n[[cluster]]\nname = 'two'\npaths = ['two.sh']";
    for toml in ["", tables] {
        let report =
            check(&[("one.sh", &one), ("two.sh", &two), ("netfit.toml", toml)], "--subnet nodes=10.8.0.0/24");
        assert_eq!(
            report.said(),
            ["error: subnet nodes has 251 usable addresses, and the cluster needs 310"; 2]
        );
    }
}

#[test]
fn in_one_network_overlay_ranges_may_repeat_but_not_cover_the_others_subnet() {
    let overlay = "--network-plugin-mode overlay --pod-cidr 10.244.0.0/16";
    let files = [("one.sh", &*aks("one", "left", overlay)), ("two.sh", &aks("two", "right", overlay))];
    check(&files, "--subnet left=10.8.0.0/24 --subnet right=10.8.1.0/24").assert_clean();
    let report = check(&files, "--subnet left=10.8.0.0/24 --subnet right=10.244.1.0/24");
    assert_eq!(report.each("findings", "cluster"), ["one.sh", "two.sh"]);
    assert!(report.said()[0].starts_with(
        "error: pod range 10.244.0.0/16 overlaps 10.244.1.0/24 (--subnet), the subnet right of cluster two"
    ));
}

#[test]
fn a_table_lists_all_clusters() {
    let project =
        project([&k3s(10, 11, ""), &k3s(20, 21, "kubelet-arg: max-pods=500"), "cluster-cidr: $PODS"], "");
    let text = project.run("check").stdout;
    let table = "\
cluster        platform  pods          services      max nodes  errors  warnings  not checked
a/config.yaml  k3s       10.10.0.0/16  10.11.0.0/16        256       0         0            0
b/config.yaml  k3s       10.20.0.0/16  10.21.0.0/16        256       1         0            0
c/config.yaml  k3s       -             10.43.0.0/16          ?       0         0            1
";
    assert!(text.contains(table), "{text}");
    assert!(!project.run("check a").stdout.contains("max nodes"));
}

fn eksctl(name: &str, id: &str) -> String {
    format!(
        "apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\nmetadata: {{name: {name}, region: eu-west-1}}
vpc:
  subnets:
    public:
      eu-west-1a: {{id: subnet-{id}a, cidr: 10.30.0.0/24}}
      eu-west-1b: {{id: subnet-{id}b, cidr: 10.30.1.0/24}}
managedNodeGroups:
  - {{name: web, instanceType: m5.large, desiredCapacity: 30, minSize: 30, maxSize: 30}}
"
    )
}

#[test]
fn eks_clusters_add_up_in_subnets_of_the_same_id() {
    let errors = |name, id| {
        let files = [("a/one.yaml", &*eksctl("one", "0123456")), ("b/two.yaml", &eksctl(name, id))];
        check(&files, "").rules("error").len()
    };
    assert_eq!([errors("two", "0123456"), errors("two", "0765432"), errors("one", "0123456")], [2, 0, 0]);
}

const GOOGLE_NETWORK: &str = r#"
variable "stage" { default = "dev" }
resource "google_compute_network" "main" { name = "main" }
resource "google_compute_subnetwork" "nodes" {
  name          = "nodes"
  region        = "europe-west1"
  network       = google_compute_network.main.id
  ip_cidr_range = "10.8.0.0/22"
  secondary_ip_range {
    range_name    = "left"
    ip_cidr_range = "10.16.0.0/20"
  }
  secondary_ip_range {
    range_name    = "right"
    ip_cidr_range = "10.17.0.0/20"
  }
}
"#;

/// Ten nodes, of the 16 that a /20 holds.
fn gke(name: &str, pods: &str) -> String {
    format!(
        r#"resource "google_container_cluster" "{name}" {{
  name               = "{name}-${{var.stage}}"
  location           = "europe-west1-b"
  network            = google_compute_network.main.id
  subnetwork         = google_compute_subnetwork.nodes.id
  initial_node_count = 10
  ip_allocation_policy {{ {pods} }}
}}
"#
    )
}

#[test]
fn gke_clusters_add_up_in_one_secondary_range_and_may_not_repeat_another_pod_range() {
    let (left, right) =
        (r#"cluster_secondary_range_name = "left""#, r#"cluster_secondary_range_name = "right""#);
    let own = r#"cluster_ipv4_cidr_block = "10.32.0.0/14""#;
    let verdict = |one, other| {
        check(&[("main.tf", &[GOOGLE_NETWORK, &gke("a", one), &gke("b", other)].concat())], "").verdict()
    };
    assert_eq!(verdict(left, right), [""; 0]);
    assert_eq!(verdict(left, left), ["error nodes-exceed-pod-range"; 2]);
    assert_eq!(verdict(own, own), ["error range-overlap"]);

    let module = [GOOGLE_NETWORK, &gke("a", left)].concat();
    let stages = check(
        &[("main.tf", &module), ("dev.tfvars", "stage = \"dev\""), ("prod.tfvars", "stage = \"prod\"")],
        "",
    );
    assert_eq!((stages.list("clusters").len(), stages.verdict()), (2, vec![]));
}

#[test]
fn gcloud_lines_share_the_subnet_that_their_script_makes() {
    let create = |name| {
        format!(
            "gcloud container clusters create {name} --zone europe-west1-b --enable-ip-alias --network main \
             --subnetwork nodes --cluster-secondary-range-name pods --num-nodes 10\n"
        )
    };
    let subnet = "gcloud compute networks subnets create nodes --network main --region europe-west1 \
                  --range 10.8.0.0/22 --secondary-range pods=10.16.0.0/20\n";
    let report = check(&[("make.sh", &[subnet, &create("a"), &create("b")].concat())], "");
    assert_eq!(report.verdict(), ["error nodes-exceed-pod-range"; 2]);
}

#[test]
fn connected_networks_may_not_share_addresses() {
    let script = |name| format!("az aks create -g shop -n {name} --network-plugin azure");
    let files = [("a.sh", &*script("a")), ("b.sh", &script("b")), ("netfit.toml", "connected = ['.']")];
    let report = check(&files, "");
    assert_eq!(report.verdict(), ["error range-overlap", "warning range-overlap"]);
    assert!(report.said()[0].contains("10.224.0.0/12"), "{:?}", report.said());
}
