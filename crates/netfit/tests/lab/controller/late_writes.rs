//! Writes that arrive after their sender has been replaced, or whose answer never does.

use serde_json::{Value, json};

use super::proxy::Proxy;
use super::{Cluster, IDLE_MANAGER, LEASE, LEDGER, history, machine};
use crate::support::api::NODES;
use crate::support::{Replica, wait_until};

/// With so long a term, a leader that has been replaced carries on as if it had not.
const FLAGS: &str = "--pool 10.64.0.0/16 --lease-duration 1h";

#[test]
#[ignore = "needs the lab"]
fn a_write_that_is_held_across_a_failover_does_no_harm() {
    let cluster = Cluster::start(IDLE_MANAGER);
    let (start, proxy) = (cluster.api.now(), Proxy::start(&cluster));
    let first = cluster.lab.start_controller(&proxy.kubeconfig, FLAGS);
    cluster.join(machine("early", 250));
    a_lost_answer_is_no_loss(&cluster, &proxy, &first);

    let [kept, replaced] = ["kept", "replaced"].map(|name| {
        let path = format!("{NODES}/{name}");
        proxy.hold(&path);
        cluster.send("POST", NODES, machine(name, 250));
        proxy.held(&path)["spec"]["podCIDR"].as_str().unwrap().to_owned()
    });
    proxy.hold(LEDGER);
    cluster.send("POST", NODES, machine("unreserved", 250));
    proxy.held(LEDGER);
    first.signal("STOP");
    cluster.send("PATCH", LEASE, json!({"spec": {"holderIdentity": null}}));

    // The block that the held write carries is free again, and goes to another Node.
    cluster.send("DELETE", &format!("{NODES}/replaced"), Value::Null);
    cluster.send("POST", NODES, machine("heir", 250));
    let second = cluster.controller(FLAGS);
    assert_eq!(cluster.blocks_once_served("heir"), [replaced]);
    assert_eq!(cluster.blocks_once_served("kept"), [kept]);
    cluster.blocks_once_served("unreserved");
    drop(second);

    // With no range yet, only its UID protects the namesake.
    cluster.send("POST", NODES, machine("replaced", 250));
    let refusal = proxy.release(&format!("{NODES}/replaced")).unwrap_err();
    assert!(refusal.to_lowercase().contains("uid"), "{refusal}");
    assert_eq!(cluster.blocks("replaced"), None);
    proxy.release(&format!("{NODES}/kept")).unwrap();
    assert!(proxy.release(LEDGER).unwrap_err().contains("Conflict"));

    first.signal("CONT");
    cluster.blocks_once_served("replaced");
    a_hold_of_a_migration_is_honoured(&cluster);
    assert_eq!(history::assert_no_overlap(&cluster, &start).len(), 9);
}

fn a_lost_answer_is_no_loss(cluster: &Cluster, proxy: &Proxy, replica: &Replica) {
    cluster.wait_for_an_empty_ledger();
    proxy.lose_answer(LEDGER);
    assert_eq!(cluster.join(machine("reserved-unawares", 250)), ["10.64.1.0/24"]);
    assert!(replica.logged("not ready").iter().any(|line| line["why"].to_string().contains("408")));

    proxy.lose_answer(&format!("{NODES}/served-unawares"));
    assert_eq!(cluster.join(machine("served-unawares", 250)), ["10.64.2.0/24"]);
    wait_until("the failure to be counted", || {
        replica.fetch(&cluster.lab, "/metrics").contains("netfit_failed_writes_total 1\n")
    });
}

fn a_hold_of_a_migration_is_honoured(cluster: &Cluster) {
    cluster.wait_for_an_empty_ledger();
    let hold = json!({"node": "moved", "blocks": ["10.64.7.0/24"], "spare": ["10.64.8.0/24"]});
    let ledger = json!({"version": 1, "reservations": [], "holds": [hold]});
    cluster.send("PATCH", LEDGER, json!({"data": {"ledger.json": ledger.to_string()}}));
    assert_eq!(cluster.join(machine("newcomer", 250)), ["10.64.9.0/24"]);
    assert_eq!(cluster.join(machine("moved", 30)), ["10.64.7.0/24"]);
}
