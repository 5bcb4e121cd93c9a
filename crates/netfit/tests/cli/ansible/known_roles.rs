//! Roles that are installed from Galaxy, and read from their variables.

use crate::support::Project;
use crate::verdict::check;

fn inventory(servers: &str, agents: &str) -> String {
    format!("[{servers}]\ns1\ns2\n[{agents}]\na1\n")
}

#[test]
fn each_role_is_read_with_its_own_groups() {
    for (platform, servers, agents, variables) in [
        ("k3s", "server", "agent", "extra_server_args: --cluster-cidr=10.7.0.0/23"),
        ("k3s", "master", "node", "server_config_yaml: |\n  cluster-cidr: 10.7.0.0/23"),
        (
            "k3s",
            "control",
            "rest",
            "k3s_server: {cluster-cidr: 10.7.0.0/23}\nk3s_control_node: \"{{ 'control' in group_names }}\"",
        ),
        ("rke2", "masters", "workers", "rke2_cluster_cidr: [10.7.0.0/23]"),
        ("rke2", "masters", "workers", "rke2_cni: canal\nrke2_server_options: ['cluster-cidr: 10.7.0.0/23']"),
        (
            "rke2",
            "rke2_servers",
            "rke2_agents",
            "cluster_rke2_config: \"{{ {'cluster-cidr': '10.7.0.0/23'} if 'rke2_servers' in group_names else {} }}\"",
        ),
    ] {
        let report = check(&[("hosts", &inventory(servers, agents)), ("group_vars/all.yml", variables)], "");
        assert_eq!(report.groups(), [format!("{platform}: group_vars/all.yml hosts")], "{variables}");
        assert_eq!(report.verdict(), ["error nodes-exceed-pod-range"], "{variables}");
    }
}

#[test]
fn a_play_may_give_the_variables() {
    let site =
        "- hosts: all\n  vars:\n    k3s_agent: {kubelet-arg: [max-pods=400]}\n  roles: [xanmanning.k3s]";
    let report = check(&[("hosts.ini", "[pis]\na\nb"), ("site.yml", site)], "");
    assert_eq!(report.places("max-pods-exceeds-node-range"), ["site.yml:3"]);
}

#[test]
fn another_role_that_is_missing_is_admitted() {
    let project =
        Project::new(&[("hosts.ini", "[pis]\na"), ("site.yml", "- hosts: all\n  roles: [someone.k3s]")]);
    assert!(project.run("check").refusal().contains("the role someone.k3s"));
}
