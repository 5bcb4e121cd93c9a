//! A kill in each kind of step, a proof that fails, and a control plane that is down.

use std::thread;
use std::time::Duration;

use super::changes::{DISJOINT, DUAL_STACK, IPV6_FACTS};
use super::cluster::{Cluster, POD_RANGE};
use crate::support::wait_until;

const TO_DISJOINT: &str = "apply --pod-range 172.20.0.0/16";
const API_SERVER: &str = "/etc/kubernetes/manifests/kube-apiserver.yaml";

/// Kills `command` some way into `step`. Should the step be over by then, the run has paused after it.
fn kill_in(cluster: &Cluster, command: &str, step: &str) {
    let is_brief = matches!(
        step,
        "reserve" | "publish" | "recreate" | "uncordon" | "verify" | "await-flannel" | "release"
    );
    let run = cluster.spawn(&format!("{command} --stop-after {step}")).until_step(step);
    thread::sleep(Duration::from_millis(if is_brief { 10 } else { 700 }));
    run.kill();
    let status = cluster.migrate("status").stdout;
    println!(
        "killed in {step}:{}",
        status.lines().find_map(|line| line.strip_prefix("  state")).expect("status shows a state")
    );
}

/// Kills `command` in the first of `steps`, and a `resume` in each of the others.
fn kill_in_each(cluster: &Cluster, command: &str, steps: &str) {
    for (index, step) in steps.split(' ').enumerate() {
        kill_in(cluster, if index == 0 { command } else { "resume" }, step);
    }
    cluster.carry_out("resume");
}

/// Each time from the start: a kill in the step, and a rollback from there.
fn roll_back_from_each(wish: &str, steps: &str) {
    let cluster = Cluster::with_agents(2);
    let before = cluster.before();
    for step in steps.split(' ') {
        kill_in(&cluster, wish, step);
        cluster.carry_out("rollback");
        cluster.assert_restored(&before, POD_RANGE, 24);
        println!("rolled back from {step}");
    }
}

fn to_dual_stack() -> String {
    format!("apply --pod-range {DUAL_STACK} {IPV6_FACTS}")
}

#[test]
#[ignore = "needs the lab, and takes minutes"]
fn long_a_move_and_its_rollback_are_resumed_after_a_kill_in_each_kind_of_step() {
    const STEPS: &str = "configure reserve split-flannel publish drain stop recreate start prove uncordon join-flannel verify release";
    let cluster = Cluster::with_agents(2);
    let before = cluster.before();
    kill_in_each(&cluster, TO_DISJOINT, &format!("snapshot backup {STEPS}"));
    cluster.assert_arrived(&before, DISJOINT, &[24]);
    kill_in_each(&cluster, "rollback", STEPS);
    cluster.assert_restored(&before, POD_RANGE, 24);
}

#[test]
#[ignore = "needs the lab, and takes minutes"]
fn long_adding_ipv6_is_resumed_after_a_kill_in_each_of_its_own_steps_and_then_rolled_back() {
    let cluster = Cluster::with_agents(2);
    let before = cluster.before();
    kill_in_each(&cluster, &to_dual_stack(), "restart-daemons await-flannel renew-pods");
    cluster.assert_arrived(&before, DUAL_STACK, &[24, 64]);
    cluster.carry_out("rollback");
    cluster.assert_restored(&before, POD_RANGE, 24);
}

#[test]
#[ignore = "needs the lab, and takes minutes"]
fn long_a_rollback_restores_after_a_kill_in_the_preparation() {
    roll_back_from_each(TO_DISJOINT, "prove snapshot backup configure reserve split-flannel publish");
}

#[test]
#[ignore = "needs the lab, and takes minutes"]
fn long_a_rollback_restores_after_a_kill_in_a_nodes_move() {
    roll_back_from_each(TO_DISJOINT, "drain stop recreate start uncordon");
}

#[test]
#[ignore = "needs the lab, and takes minutes"]
fn long_a_rollback_restores_after_a_kill_in_the_settlement() {
    roll_back_from_each(TO_DISJOINT, "join-flannel verify");
}

#[test]
#[ignore = "needs the lab, and takes minutes"]
fn long_a_rollback_restores_after_a_kill_in_the_steps_that_add_ipv6() {
    roll_back_from_each(&to_dual_stack(), "restart-daemons await-flannel renew-pods");
}

#[test]
#[ignore = "needs the lab, and takes minutes"]
fn long_a_failed_proof_stops_the_run_and_a_rollback_revives_the_control_plane() {
    let cluster = Cluster::with_agents(2);
    let (lab, before) = (&cluster.lab, cluster.before());

    cluster.carry_out(&format!("{TO_DISJOINT} --stop-after start"));
    lab.on("node2", "iptables -t raw -A PREROUTING -p udp --dport 8472 -j DROP");
    let stopped = cluster.migrate("resume --wait 60s");
    assert_eq!(stopped.status, 2, "{stopped:#?}");
    assert!(stopped.stderr.contains("a pod on node2 to reach"), "{stopped:#?}");
    assert_eq!(lab.get("/api/v1/nodes/node2")["spec"]["unschedulable"], true);
    lab.on("node2", "iptables -t raw -F PREROUTING");

    lab.on("node1", &format!("sed -i 's|ip-range=.*|ip-range=wrong|' {API_SERVER}"));
    wait_until("the API to go down", || lab.try_kubectl("get nodes --request-timeout 10s").status != 0);
    cluster.wait_for_log("node1", "kube-apiserver", "is not a valid cidr");
    assert!(cluster.migrate("status").stdout.contains("going by the journal on disk"));
    cluster.carry_out("rollback");
    cluster.assert_restored(&before, POD_RANGE, 24);
}
