//! Which files form a cluster.

use crate::verdict::check;

const FIRST: &str = "cluster-init: true";
const AGENT: &str = "server: https://first.example\ntoken: abc\nnode-label: [a=b]";
const KUBEADM: &str = "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration";

fn nodes(name: &str) -> String {
    format!(
        "kind: List\nitems:\n- {{kind: Node, metadata: {{name: {name}}}, spec: {{podCIDR: 10.42.0.0/24}}}}"
    )
}

#[test]
fn one_definition_takes_every_companion_that_fits_it() {
    let files = [("a/config.yaml", "cni: canal"), ("b/c/config.yaml", AGENT), ("kubeadm.yaml", KUBEADM)];
    assert_eq!(check(&files, "").groups(), ["rke2: a/config.yaml b/c/config.yaml", "kubeadm: kubeadm.yaml"]);
}

#[test]
fn a_companion_goes_to_the_nearest_definition() {
    let files = [("prod/first.yaml", FIRST), ("test/first.yaml", FIRST), ("test/nodes/agent.yaml", AGENT)];
    let report = check(&files, "");
    assert_eq!(report.groups(), ["k3s: prod/first.yaml", "k3s: test/first.yaml test/nodes/agent.yaml"]);
    report.assert_clean();
}

#[test]
fn on_a_tie_it_is_judged_alone() {
    let report =
        check(&[("prod/first.yaml", FIRST), ("shared/agent.yaml", AGENT), ("test/first.yaml", FIRST)], "");
    assert_eq!(report.groups(), ["k3s: prod/first.yaml", "k3s: shared/agent.yaml", "k3s: test/first.yaml"]);
    assert!(report.each("not_checked", "what").contains(&"which cluster this file belongs to"));
}

#[test]
fn servers_on_one_datastore_are_one_cluster() {
    let server = "datastore-endpoint: postgres://db/k3s";
    assert_eq!(check(&[("a.yaml", server), ("b.yaml", server)], "").groups(), ["k3s: a.yaml b.yaml"]);
}

#[test]
fn two_starts_that_read_one_file_are_one_machine() {
    let config = ("config.yaml", "cluster-cidr: 10.50.0.0/24");
    let unit = ("k3s.service", "[Service]\nExecStart=/bin/k3s server");
    let report = check(&[config, ("install.sh", "curl -sfL https://get.k3s.io | sh -"), unit], "--nodes 1");
    assert_eq!(report.groups(), ["k3s: config.yaml install.sh k3s.service"]);
    report.assert_clean();
}

#[test]
fn two_lists_of_nodes_are_two_clusters() {
    let report = check(&[("prod.yaml", &nodes("a")), ("test.yaml", &nodes("b"))], "");
    assert_eq!(report.groups(), ["kubernetes: prod.yaml", "kubernetes: test.yaml"]);
    assert_eq!(report.verdict(), [""; 0]);
}

#[test]
fn an_agents_install_line_does_not_read_the_servers_file() {
    let install = "curl -sfL https://get.k3s.io | sh -";
    let join = "curl -sfL https://get.k3s.io | K3S_URL=https://first:6443 sh -";
    let report = check(
        &[("agent.sh", join), ("config.yaml", "cluster-cidr: 10.50.0.0/16"), ("server.sh", install)],
        "",
    );
    assert_eq!(report.groups(), ["k3s: agent.sh config.yaml server.sh"]);
    report.assert_clean();
}

#[test]
fn other_programs_files_are_passed_over() {
    let report = check(
        &[
            ("README.md", "```\nk3s server --cluster-cidr=10.0.0.0/33\n```"),
            ("app.yaml", "server: https://example.com\ntoken: abc\ndebug: true"),
            ("config.yaml", FIRST),
            ("helper.sh", "k3s kubectl get nodes\nkubeadm token create\nk3s server --help"),
            ("values.yaml", "cni: {enabled: true}\nprofile: demo"),
            ("web.yaml", "broken: [k3s"),
        ],
        "",
    );
    assert_eq!(report.groups(), ["k3s: config.yaml"]);
    report.assert_clean();
}
