//! Migrations and the guard on the k3s that `NETFIT_K3S` names, under systemd.

use super::changes::{DISJOINT, move_one_node, three_changes_in_turn};
use super::cluster::{Cluster, POD_RANGE};
use crate::support::{K3S_CONFIG, K3s, wait_until};

const SERVER_AND_AGENTS: K3s = K3s { agents: 2, ..K3s::ONE_NODE };

#[test]
#[ignore = "needs the lab and k3s, and takes minutes"]
fn long_a_server_and_two_agents_take_three_changes() {
    three_changes_in_turn(&Cluster::k3s(SERVER_AND_AGENTS).serving());
}

#[test]
#[ignore = "needs the lab and k3s, and takes minutes"]
fn long_three_servers_take_three_changes_through_the_address_of_one() {
    three_changes_in_turn(&Cluster::k3s(K3s { servers: 3, ..K3s::ONE_NODE }).serving());
}

#[test]
#[ignore = "needs the lab and k3s, and takes minutes"]
fn long_one_node_keeps_everything_with_its_data_on_a_mount() {
    move_one_node_with_a_mount_at("/var/lib/rancher/k3s");
}

#[test]
#[ignore = "needs the lab and k3s, and takes minutes"]
fn long_one_node_keeps_everything_with_its_data_elsewhere() {
    move_one_node_with_a_mount_at("/var/lib/disk/cluster");
}

fn move_one_node_with_a_mount_at(data: &'static str) {
    let cluster = Cluster::k3s(K3s { data_mount: Some(data), ..K3s::ONE_NODE });
    move_one_node(&cluster, "/etc/rancher/k3s/k3s.yaml");
    cluster.lab.on("node1", &format!("mountpoint {data}; test -s {data}/server/db/state.db"));
}

/// The second kill comes as the only server is being started again.
#[test]
#[ignore = "needs the lab and k3s, and takes minutes"]
fn long_a_killed_run_is_resumed_and_then_rolled_back() {
    let cluster = Cluster::k3s(SERVER_AND_AGENTS).serving();
    let before = cluster.before();
    cluster.spawn(&format!("apply --pod-range {DISJOINT}")).until_step("recreate node2").kill();
    cluster.spawn("resume").until_step("start node1").kill();
    cluster.carry_out("resume");
    cluster.assert_arrived(&before, DISJOINT, &[24]);
    cluster.carry_out("rollback");
    cluster.assert_restored(&before, POD_RANGE, 24);
    cluster.assert_no_request_failed();
}

#[test]
#[ignore = "needs the lab and k3s"]
fn the_guard_refuses_a_moved_range_and_allows_the_way_back() {
    let cluster = Cluster::k3s(K3s::ONE_NODE);
    let (lab, before) = (&cluster.lab, cluster.before());
    let netfit = env!("CARGO_BIN_EXE_netfit");
    let change = |from, to| lab.on("node1", &format!("sed -i 's|{from}|{to}|' {K3S_CONFIG}"));
    lab.on("node1", &format!("{netfit} guard install; {netfit} guard --record"));

    change(POD_RANGE, DISJOINT);
    let log =
        lab.on("node1", "if systemctl restart k3s; then exit 1; fi; journalctl --sync; journalctl -u k3s");
    assert!(log.contains("refusing to start k3s.service"), "{log}");
    assert!(log.contains(&format!("the way back: set cluster-cidr to {POD_RANGE} again")), "{log}");
    assert!(!log.contains(&format!("--cluster-cidr={DISJOINT}")), "k3s has run with the new range: {log}");

    // The unit keeps trying by itself.
    change(DISJOINT, POD_RANGE);
    wait_until("k3s to start", || lab.on("node1", "systemctl show -P ActiveState k3s") == "active\n");
    cluster.assert_restored(&before, POD_RANGE, 24);
}
