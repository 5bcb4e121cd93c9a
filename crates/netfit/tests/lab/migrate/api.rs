//! What `migrate` does through the API alone. The API server is real, and the Nodes have no machines.

use std::fs;

use netfit_kube::migrate::Journal;
use serde_json::{Value, json};

use crate::cli::Run;
use crate::support::{Lab, Setup, node, wait_until};

const JOURNAL: &str = include_str!("../../../../netfit-kube/samples/journal-v1.json");
const PLAN: &str = "migrate plan --journal journal.json --pod-range 172.20.0.0/16 --allow-untested";

fn lab_with(controller_manager: &str) -> Lab {
    let lab = Lab::with(Setup { controller_manager, ..Setup::default() });
    wait_until("the default account", || lab.try_kubectl("get serviceaccount default").status == 0);
    lab
}

/// The API server's address, or another in its network.
fn address(lab: &Lab, last: u8) -> String {
    let server = lab.get("/api")["serverAddressByClientCIDRs"][0]["serverAddress"].clone();
    let (network, _) = server.as_str().and_then(|server| server.rsplit_once('.')).expect("an IPv4 address");
    format!("{network}.{last}")
}

fn k3s_server(lab: &Lab, index: u8) -> Value {
    let mut node = node(&format!("node{index}"), &[&format!("10.42.{index}.0/24")]);
    let room = json!({"pods": "110", "cpu": "2", "memory": "4Gi"});
    node["metadata"]["annotations"] = json!({"k3s.io/node-args": r#"["server"]"#});
    node["metadata"]["labels"] =
        json!({"node-role.kubernetes.io/etcd": "true", "node-role.kubernetes.io/control-plane": "true"});
    node["status"] = json!({
        "capacity": room, "allocatable": room, "conditions": [{"type": "Ready", "status": "True"}],
        "addresses": [{"type": "InternalIP", "address": address(lab, index + 1)}],
    });
    node
}

fn three_servers(lab: &Lab) {
    lab.create(&[0, 1, 2].map(|index| k3s_server(lab, index)));
    lab.kubectl("taint nodes --all node.kubernetes.io/not-ready-");
}

#[track_caller]
fn assert_says(run: &Run, status: i32, phrase: &str) {
    let has_it = run.stdout.contains(phrase) || run.stderr.contains(phrase);
    assert!(run.status == status && has_it, "{phrase}\n{}{}", run.stdout, run.stderr);
}

fn shell(lab: &Lab, script: &str) {
    let run = Run::of(lab.command("sh").args(["-ec", script]));
    assert_eq!(run.status, 0, "{run:#?}");
}

/// A journal on disk whose next step is this one, and none in the cluster.
fn put_journal(lab: &Lab, step: &str, adjust: impl Fn(&mut Journal)) {
    let mut journal = Journal::decode(JOURNAL, "the sample").expect("it opens");
    journal.cluster = lab.kubectl("get namespace kube-system -o jsonpath={.metadata.uid}");
    journal.holder = None;
    adjust(&mut journal);
    journal.done =
        journal.route().steps.iter().position(|known| known.title() == step).expect("it is a step");
    lab.project.write("journal.json", journal.encode());
    lab.kubectl("delete configmap -n kube-system netfit-migration --ignore-not-found");
}

fn take_step(lab: &Lab, step: &str, flags: &str) {
    let mut command = lab.netfit_command(&format!("migrate resume --journal journal.json --wait 1m {flags}"));
    assert_says(&Run::of(command.args(["--stop-after", step])), 0, "goes on");
}

#[test]
#[ignore = "needs the lab"]
fn another_server_must_be_reached_and_verified() {
    let lab = lab_with("--controllers=serviceaccount");
    three_servers(&lab);
    assert_says(&lab.netfit(PLAN), 1, "node0 is stopped while it moves, and no other server can be reached");
    assert_says(&lab.netfit(&format!("{PLAN} --api-fails-over")), 0, "recreate node0");

    // The one API server stands in for a second, first with a certificate that is not made out to that.
    let (first, second) = (address(&lab, 1), address(&lab, 2));
    shell(&lab, &format!("ip address add {second}/24 dev lab0"));
    lab.restart_api_server("--bind-address=0.0.0.0").expect("it starts");
    assert_says(&lab.netfit(PLAN), 1, &format!("{second}: invalid peer certificate"));
    shell(
        &lab,
        &format!(
            "cd ${{KUBECONFIG%/*}}; openssl req -x509 -key tls.key -subj /CN=lab -CA ca.crt -CAkey ca.key -out tls.crt \
             -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:{first},DNS:kubernetes.default.svc"
        ),
    );
    lab.restart_api_server("--bind-address=0.0.0.0").expect("it starts");
    let every_flag = "--yes --manual --probe-image x --stop-after uncordon --wait 1m --take-over";
    assert_says(&lab.netfit(&format!("{PLAN} {every_flag}")), 0, "recreate node0");

    // A run goes on although nothing listens where the kubeconfig points.
    let kubeconfig = fs::read_to_string(lab.kubeconfig()).expect("it is there");
    lab.project.write("stopped.yaml", kubeconfig.replace(&format!("{first}:6443"), "localhost:6444"));
    put_journal(&lab, "recreate node1", |journal| {
        for (member, last) in journal.intent.nodes.iter_mut().zip([9, 2, 8]) {
            member.from.addresses = vec![address(&lab, last).parse().expect("it is an address")];
        }
        journal.intent.nodes[1].role = journal.intent.nodes[2].role;
    });
    take_step(&lab, "recreate node1", "--kubeconfig stopped.yaml");
    assert_eq!(lab.get("/api/v1/nodes/node1")["spec"]["podCIDR"], "10.44.1.0/24");
}

#[test]
#[ignore = "needs the lab"]
fn the_objects_that_a_node_owns_outlive_it() {
    const KEPT: [&str; 3] = [
        "/apis/example.com/v1/disks/data",
        "/api/v1/namespaces/kube-system/secrets/node1.node-password.k3s",
        "/apis/rbac.authorization.k8s.io/v1/clusterroles/odd%3F%23",
    ];
    let lab = lab_with("--controllers=serviceaccount,garbagecollector");
    three_servers(&lab);
    let version = json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}});
    lab.create(&[json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": "disks.example.com"},
        "spec": {"group": "example.com", "scope": "Cluster", "names": {"kind": "Disk", "plural": "disks"}, "versions": [version]},
    })]);
    lab.kubectl("wait --for condition=Established crd/disks.example.com");
    let owners = || {
        let uid = &lab.get("/api/v1/nodes/node1")["metadata"]["uid"];
        json!([{"apiVersion": "v1", "kind": "Node", "name": "node1", "uid": uid, "controller": true}])
    };
    let old = owners();
    let owned = |version: &str, kind: &str, namespace: &str, name: &str| {
        let metadata = json!({"namespace": namespace, "name": name, "ownerReferences": old});
        json!({"apiVersion": version, "kind": kind, "metadata": metadata})
    };
    lab.create(&[
        owned("example.com/v1", "Disk", "", "data"),
        owned("v1", "Secret", "kube-system", "node1.node-password.k3s"),
        owned("rbac.authorization.k8s.io/v1", "ClusterRole", "", "odd?#"),
        owned("coordination.k8s.io/v1", "Lease", "kube-node-lease", "node1"),
    ]);
    let state = || KEPT.map(|path| lab.get(path)["metadata"].clone());
    let before = state();

    // The dry runs come first, and then the first host, which is not there.
    let nodes = lab.get("/api/v1/nodes")["items"].clone();
    let apply = PLAN.replace("plan", "apply") + " --api-fails-over --node-command false";
    assert_says(&lab.netfit(&apply), 2, "on node0");
    assert_eq!((state(), &lab.get("/api/v1/nodes")["items"]), (before.clone(), &nodes));

    put_journal(&lab, "recreate node1", |_| ());
    take_step(&lab, "recreate node1", "");
    wait_until("the garbage collector", || lab.try_kubectl("get lease -n kube-node-lease node1").status != 0);
    put_journal(&lab, "uncordon node1", |_| ());
    take_step(&lab, "uncordon node1", "");
    assert_ne!(owners(), old);
    for (after, before) in state().iter().zip(before) {
        assert_eq!((&after["uid"], &after["annotations"]), (&before["uid"], &Value::Null));
        assert_eq!(after["ownerReferences"], owners());
    }

    lab.create(&[json!({
        "apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": {"name": "v1.gone.example.com"},
        "spec": {
            "group": "gone.example.com", "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1,
            "service": {"namespace": "default", "name": "gone"},
        },
    })]);
    lab.kubectl("delete configmap -n kube-system netfit-migration");
    lab.kubectl("delete node node1");
    let elsewhere = apply.replace("journal.json", "other.json") + " --accept-downtime";
    assert_says(&lab.netfit(&elsewhere), 2, "serve /apis/gone.example.com/v1");
}

#[test]
#[ignore = "needs the lab"]
fn a_budget_is_a_notice_if_an_operator_lifts_it_and_never_a_reason_for_downtime() {
    let lab = lab_with("--controllers=serviceaccount");
    three_servers(&lab);
    let guard = |name: &str, version: &str, kind: &str, cpu: &str| {
        let owner =
            json!({"apiVersion": version, "kind": kind, "name": name, "uid": "1", "controller": true});
        let container = json!({"name": "main", "image": "x", "resources": {"requests": {"cpu": cpu}}});
        lab.create(&[
            json!({
                "apiVersion": "v1", "kind": "Pod",
                "metadata": {"name": name, "labels": {"app": name}, "ownerReferences": [owner]},
                "spec": {"nodeName": "node1", "containers": [container]},
            }),
            json!({
                "apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": name},
                "spec": {"minAvailable": 1, "selector": {"matchLabels": {"app": name}}},
            }),
        ]);
        let status = json!({"status": {"expectedPods": 1, "desiredHealthy": 1}});
        lab.kubectl(&format!("patch pdb {name} --subresource status -p {status}"));
    };
    let plan = || lab.netfit(&format!("{PLAN} --api-fails-over --accept-downtime"));

    guard("instance-manager", "longhorn.io/v1beta2", "InstanceManager", "3");
    let run = plan();
    assert_says(&run, 0, "PodDisruptionBudget default/instance-manager; each drain waits");
    assert!(!run.stdout.contains("with downtime"), "{}", run.stdout);
    guard("web", "apps/v1", "ReplicaSet", "0");
    assert_says(&plan(), 1, "PodDisruptionBudget default/web lets none");

    lab.restart_api_server("--runtime-config=apps/v1=false").expect("it starts");
    assert_says(&plan(), 1, "does not serve daemonsets in apps/v1");
}
