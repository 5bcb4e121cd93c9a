//! Kubespray.

use crate::support::{Project, Report};
use crate::verdict::check;

const FILE: &str = "group_vars/k8s_cluster/k8s-cluster.yml";
const HOSTS: &str =
    "[kube_control_plane]\nc1 ip=10.3.0.1\n[etcd:children]\nkube_control_plane\n[kube_node]\nn[01:69]\n";

fn with_variables(variables: &str) -> Report {
    check(&[(FILE, variables)], "")
}

#[test]
fn the_inventory_outgrows_the_stock_range() {
    let report = check(&[("inventory.ini", HOSTS), (FILE, "kube_network_plugin: flannel")], "");
    assert_eq!(report.groups(), [format!("kubespray: {FILE} inventory.ini")]);
    assert_eq!(report.verdict(), ["error nodes-exceed-pod-range"]);
    assert_eq!(report.limits(), [Some(64), Some(110), Some(16_382)]);
}

#[test]
fn calico_takes_no_node_blocks_unless_told_to() {
    let verdict = |variables| check(&[("inventory.ini", HOSTS), (FILE, variables)], "").verdict();
    assert_eq!(verdict("cluster_name: cluster.local"), [""; 0]);
    assert_eq!(verdict("calico_ipam_host_local: true"), ["error nodes-exceed-pod-range"]);
}

#[test]
fn dual_stack_adds_the_ipv6_defaults() {
    for switch in ["ipv6_stack", "enable_dual_stack_networks"] {
        let report = with_variables(&format!(
            "kube_network_plugin: flannel\nkube_pods_subnet: 10.64.0.0/12\n{switch}: yes"
        ));
        report.assert_clean();
        assert_eq!(report.capacity("max_nodes"), Some(256));
    }
}

#[test]
fn a_hosts_own_variables_count() {
    let variables = "kube_network_plugin: flannel\nkube_pods_subnet: 10.0.0.0/12";
    let report =
        check(&[("hosts.ini", HOSTS), (FILE, variables), ("host_vars/n07.yml", "kubelet_max_pods: 254")], "");
    assert_eq!(report.places("range-overlap"), [format!("{FILE}:2"), "hosts.ini:2".into()]);
    assert_eq!(report.places("max-pods-exceeds-node-range"), ["host_vars/n07.yml:1"]);
}

#[test]
fn a_written_dns_address_must_lie_in_the_service_range() {
    let report = with_variables("kube_service_addresses: 10.1.0.0/18\nskydns_server: 10.233.0.3");
    assert_eq!(report.verdict(), ["error dns-address-unusable"]);
}

#[test]
fn a_variable_file_is_read_on_its_own() {
    let variables = "kube_network_plugin: flannel\nnet: 10.8.0.0\nkube_pods_subnet: '{{ net }}/20'";
    let report = Project::new(&[]).run_with_input("check --format json -", variables).report();
    assert_eq!(
        (report.each("clusters", "platform"), report.capacity("max_nodes")),
        (vec!["kubespray"], Some(16))
    );
}

#[test]
fn ciliums_pool_is_the_pod_range_in_node_blocks_unless_it_has_its_own() {
    let cilium =
        |more| with_variables(&format!("kube_network_plugin: cilium\nkube_pods_subnet: 10.8.0.0/17\n{more}"));
    let others =
        ["", "kube_network_node_prefix: 25", "cilium_pool_cidr: 10.8.0.0/20\ncilium_pool_mask_size: 23"];
    assert_eq!(others.map(|more| cilium(more).capacity("max_nodes")), [Some(128), Some(256), Some(8)]);
    let full = check(&[("inventory.ini", HOSTS), (FILE, "kube_network_plugin: cilium")], "");
    assert_eq!(full.verdict(), ["error nodes-exceed-pod-range"]);
    assert!(full.remedy().starts_with("set `kube_pods_subnet: "), "{}", full.remedy());
}

#[test]
fn the_stock_variables_are_clean_and_a_new_pod_range_is_a_new_calico_pool() {
    let stock =
        |pods| format!("kube_network_plugin: calico\nkube_network_node_prefix: 24\nkube_pods_subnet: {pods}");
    let project =
        Project::new(&[("old.yml", &stock("10.233.64.0/18")), ("new.yml", &stock("10.208.0.0/13"))]);
    assert_eq!(project.check("old.yml").verdict(), [""; 0]);
    let change = project.run("diff --format json old.yml new.yml").report();
    assert_eq!(change.verdict(), ["error change-needs-migration"]);
}
