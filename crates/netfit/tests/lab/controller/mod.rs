//! `netfit controller` against the real API server, always with the permissions that it ships with.

mod built_in;
mod churn;
mod history;
mod late_writes;
mod pools;
mod proxy;
mod real_nodes;
mod validation;

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::api::{Api, NODES, request};
use crate::support::{Lab, Replica, Setup, node, wait_for, wait_until};

const POOLS: &str = "/apis/netfit.dev/v1/podpools";
const LEDGER: &str = "/api/v1/namespaces/kube-system/configmaps/netfit-ledger";
const LEASE: &str = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/netfit-controller";

/// A controller manager that leaves Nodes alone.
const IDLE_MANAGER: &str = "--controllers=serviceaccount";

/// A lab in which the controller is installed, and not yet running.
struct Cluster {
    api: Api,
    account: PathBuf,
    lab: Lab,
}

impl Cluster {
    fn start(controller_manager: &str) -> Cluster {
        let lab = Lab::with(Setup { controller_manager, ..Setup::default() });
        Cluster::install(lab, "--no-deployment")
    }

    fn install(lab: Lab, flags: &str) -> Cluster {
        Cluster { account: lab.install_controller(flags), api: lab.api(&lab.kubeconfig()), lab }
    }

    fn controller(&self, flags: &str) -> Replica {
        self.lab.start_controller(&self.account, flags)
    }

    #[track_caller]
    fn send(&self, method: &str, path: &str, body: Value) {
        self.api.send(request(method, path, &body)).expect("the API server accepts it");
    }

    /// Creates the Node, and gives the blocks that it then gets.
    #[track_caller]
    fn join(&self, node: Value) -> Vec<String> {
        self.send("POST", NODES, node.clone());
        self.blocks_once_served(node["metadata"]["name"].as_str().expect("it has a name"))
    }

    fn blocks(&self, name: &str) -> Option<Vec<String>> {
        serde_json::from_value(self.api.get(&format!("{NODES}/{name}"))["spec"]["podCIDRs"].take()).ok()
    }

    #[track_caller]
    fn blocks_once_served(&self, name: &str) -> Vec<String> {
        wait_for(&format!("{name} to be served"), || self.blocks(name))
    }

    /// The message of an Event about the object of this name, once there is one.
    #[track_caller]
    fn event(&self, name: &str, reason: &str) -> String {
        let path = format!("/api/v1/events?fieldSelector=involvedObject.name={name},reason={reason}");
        let message = || self.api.get(&path)["items"][0]["message"].as_str().map(Into::into);
        wait_for(&format!("{reason} on {name}"), message)
    }

    #[track_caller]
    fn wait_for_an_empty_ledger(&self) {
        let is_empty = |ledger: &str| ledger.contains(r#""reservations":[]"#);
        wait_until("the reservations to go", || {
            self.api.get(LEDGER)["data"]["ledger.json"].as_str().is_some_and(is_empty)
        });
    }

    /// Whether the Lease names this replica.
    fn is_led_by(&self, replica: &Replica) -> bool {
        let lease = self.api.send(request("GET", LEASE, &Value::Null)).unwrap_or_default();
        lease["spec"]["holderIdentity"]
            .as_str()
            .is_some_and(|name| name.contains(&format!("_{}_", replica.id())))
    }
}

/// A Node without a range, whose kubelet admits this many pods.
fn machine(name: &str, pods: u32) -> Value {
    let mut node = node(name, &[]);
    // The API server records who writes a field only for an object that began with one, as a real Node does.
    node["metadata"]["labels"] = json!({"kubernetes.io/hostname": name});
    node["status"] = json!({"capacity": {"pods": pods.to_string()}});
    node
}

fn pool(name: &str, spec: Value) -> Value {
    json!({"apiVersion": "netfit.dev/v1", "kind": "PodPool", "metadata": {"name": name}, "spec": spec})
}
