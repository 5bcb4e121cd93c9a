//! GKE, as resources and as the registry's modules.

use serde_json::json;

use super::*;

const BLOCKS: &str = "nodes-exceed-pod-range";

/// Its pod range has 16 blocks of /24.
const NETWORK: &str = r#"
resource "google_compute_network" "this" { name = "main" }
resource "google_compute_subnetwork" "this" {
  name          = "nodes"
  network       = google_compute_network.this.id
  ip_cidr_range = "10.8.0.0/22"
  secondary_ip_range {
    range_name    = "pods"
    ip_cidr_range = "10.16.0.0/20"
  }
}
"#;

const CLUSTER: &str = r#"
resource "google_container_cluster" "this" {
  name                     = "shop"
  location                 = "europe-west1"
  network                  = google_compute_network.this.self_link
  subnetwork               = google_compute_subnetwork.this.self_link
  remove_default_node_pool = true
  initial_node_count       = 1
  ip_allocation_policy {
    cluster_secondary_range_name = google_compute_subnetwork.this.secondary_ip_range[0].range_name
  }
}
resource "google_container_node_pool" "web" {
  cluster = google_container_cluster.this.id
  autoscaling { max_node_count = 5 }
}
"#;

fn with(old: &str, new: &str) -> Report {
    assert!(CLUSTER.contains(old));
    check(&[("main.tf", &CLUSTER.replace(old, new)), ("network.tf", NETWORK)])
}

#[test]
fn a_pool_has_its_count_in_each_zone() {
    let report = with("", "");
    assert_clean(&report);
    assert_eq!((report.each("clusters", "platform"), report.capacity("max_nodes")), (vec!["gke"], Some(16)));
    let report = with("max_node_count = 5", "max_node_count = 6");
    assert_points_at(&report, BLOCKS, "network.tf:9");
    assert_points_at(&report, BLOCKS, "main.tf:15");
    assert_clean(&with("max_node_count = 5", "total_max_node_count = 15"));
    let besides_its_own =
        "\"europe-west1-a\"\nnode_locations = [\"europe-west1-b\", \"europe-west1-c\", \"europe-west1-d\"]";
    assert_eq!(with("\"europe-west1\"", besides_its_own).rules("error"), [BLOCKS]);
}

#[test]
fn the_default_pool_must_fit_first_but_not_beside_the_others() {
    assert_clean(&with("initial_node_count       = 1", "initial_node_count = 5"));
    let report = with("initial_node_count       = 1", "initial_node_count = 6");
    assert_eq!(report.said(), ["error: only 16 of 18 nodes can get a pod range"]);
    assert_eq!(with("remove_default_node_pool = true", "").rules("error"), [BLOCKS]);
}

#[test]
fn a_cluster_finds_its_subnet_in_another_root_module() {
    let by_name = CLUSTER
        .replace("google_compute_network.this.self_link", "\"main\"")
        .replace(
            "google_compute_subnetwork.this.self_link",
            "\"projects/p/regions/europe-west1/subnetworks/nodes\"",
        )
        .replace("google_compute_subnetwork.this.secondary_ip_range[0].range_name", "\"pods\"");
    let report = check(&[("cluster/main.tf", &by_name), ("network/main.tf", NETWORK)]);
    assert_eq!(node_limits(&report), [("cluster/main.tf", Some(16))]);
    let two_candidates =
        check(&[("cluster/main.tf", &by_name), ("a/main.tf", NETWORK), ("b/main.tf", NETWORK)]);
    assert_eq!(two_candidates.capacity("max_nodes"), None);
}

#[test]
fn the_modules_are_known() {
    let modules = |inputs: &str| {
        let text = format!(
            r#"
variable "region" {{}}
module "network" {{
  source           = "terraform-google-modules/network/google"
  network_name     = "main"
  subnets          = [{{ subnet_name = "nodes", subnet_ip = "10.8.0.0/22", subnet_region = var.region }}]
  secondary_ranges = {{ nodes = [{{ range_name = "pods", ip_cidr_range = "10.16.0.0/16" }}] }}
}}
module "gke" {{
  source        = "terraform-google-modules/kubernetes-engine/google//modules/private-cluster"
  name          = "shop"
  region        = var.region
  network       = module.network.network_name
  subnetwork    = module.network.subnets_names[0]
  ip_range_pods = "pods"
{inputs}
}}"#
        );
        check(&[("main.tf", &text)])
    };
    let too_many = "the pod range holds only 256 nodes, and the autoscaler may ask for 300";
    let by_default = modules("");
    assert_eq!(by_default.said(), [format!("warning: {too_many}")]);
    assert!(by_default.json["findings"][0]["notes"].to_string().contains("the module's default"));
    let written = modules("node_pools = [{ name = \"web\", max_count = 100 }]");
    assert_eq!(written.said(), [format!("error: {too_many}")]);
    assert_eq!(modules("node_pools = [{ name = \"web\", min_count = 90 }]").rules("error"), [BLOCKS]);
    for inputs in [
        "default_max_pods_per_node = 64",
        "zones = [\"a\", \"b\"]",
        "node_pools = [{ name = \"web\", total_max_count = 250 }]",
        "node_pools = [{ name = \"web\", autoscaling = false, node_count = 80 }]",
        "node_pools = [{ name = \"web\", node_locations = \"a,b\" }]",
    ] {
        assert_clean(&modules(inputs));
    }
    assert!(modules("master_ipv4_cidr_block = \"10.8.0.0/28\"").rules("error").contains(&OVERLAP));
    assert!(modules("ip_range_services = \"services\"").rules("error").contains(&"rejected-cluster"));
}

#[test]
fn networks_of_one_name_in_two_projects_are_two() {
    let other = |project: &str| {
        let subnet = format!(
            "project = \"{project}\"\nname = \"other\"\nnetwork = \"main\"\nip_cidr_range = \"10.8.0.0/24\""
        );
        let network = NETWORK.replace("name          = \"nodes\"", "name = \"nodes\"\nproject = \"a\"");
        check(&[(
            "main.tf",
            &format!("{CLUSTER}{network}resource \"google_compute_subnetwork\" \"other\" {{\n{subnet}\n}}"),
        )])
    };
    assert_eq!(other("a").rules("error"), ["rejected-subnet"]);
    assert_clean(&other("b"));
}

#[test]
fn routes_cannot_become_aliases_and_what_is_left_out_is_kept() {
    let cluster = |more: &str| {
        format!(
            "resource \"google_container_cluster\" \"this\" {{\nlocation = \"europe-west1-b\"\ninitial_node_count = 1\n{more}\n}}"
        )
    };
    let classes = |old: &str, new: &str| {
        let project = Project::new(&[("old/main.tf", &cluster(old)), ("new/main.tf", &cluster(new))]);
        project.run("diff --format json old new").report().classes()
    };
    assert_eq!(
        classes("networking_mode = \"ROUTES\"", "ip_allocation_policy {}"),
        ["the networking mode: needs-new-cluster"]
    );
    let written =
        "default_max_pods_per_node = 32\nip_allocation_policy { cluster_ipv4_cidr_block = \"/18\" }";
    assert_eq!(classes(written, "ip_allocation_policy {}"), [""; 0]);
    assert_eq!(classes("ip_allocation_policy {}", written).len(), 2);
    assert_eq!(classes("ip_allocation_policy {}", "networking_mode = \"VPC_NATIVE\""), [""; 0]);
}

#[test]
fn a_state_shows_each_pool_twice_and_each_range_by_name_too() {
    let pool = json!({ "name": "web", "cluster": "projects/p/locations/l/clusters/shop", "node_count": 3, "max_pods_per_node": 16, "autoscaling": [] });
    let policy = json!({ "cluster_secondary_range_name": "pods", "cluster_ipv4_cidr_block": "10.16.0.0/24", "services_ipv4_cidr_block": "34.118.224.0/20" });
    let cluster = json!({
        "name": "shop", "location": "europe-west1-b", "node_locations": [], "networking_mode": "VPC_NATIVE", "initial_node_count": 1,
        "remove_default_node_pool": true, "ip_allocation_policy": [policy], "node_pool": [pool],
    });
    let resource = |kind: &str, values| json!({ "address": format!("{kind}.this"), "mode": "managed", "type": kind, "values": values });
    let resources =
        [resource("google_container_cluster", cluster), resource("google_container_node_pool", pool)];
    let state =
        json!({ "terraform_version": "1.9.0", "values": { "root_module": { "resources": resources } } });
    let report = check(&[("state.json", &state.to_string())]);
    assert_eq!((report.said().len(), report.capacity("max_nodes")), (0, Some(8)));
}
