//! `check --live` against the real API server.

use std::net::TcpListener;
use std::path::Path;

use serde_json::{Value, json};

use crate::cli::{Project, Report, Run};
use crate::support::{Lab, node, wait_until};

const ROLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../deploy/netfit-reader.yaml");
const SECRET: &str = "correct-horse-battery";
/// More than one page holds.
const FILLERS: u32 = 520;

fn pod(namespace: &str, name: &str, node: &str, container: Value) -> Value {
    json!({
        "apiVersion": "v1", "kind": "Pod", "metadata": {"namespace": namespace, "name": name},
        "spec": {"nodeName": node, "hostNetwork": namespace == "kube-system", "containers": [container]},
    })
}

/// A kubeadm cluster with flannel. Its faulty Nodes sort last, so they are on the second page.
fn populate(lab: &Lab) {
    for namespace in ["default", "kube-system"] {
        let account = format!("get serviceaccount default --namespace {namespace}");
        wait_until("the default account", || lab.try_kubectl(&account).status == 0);
    }
    // It would serve the Node without a podCIDR, and evict the pods.
    lab.stop_controller_manager();

    let filler =
        |index| node(&format!("n{index:03}"), &[&format!("10.{}.{}.0/24", 64 + index / 256, index % 256)]);
    let mut objects: Vec<Value> = (0..FILLERS).map(filler).collect();
    objects.extend([
        node("x-bare", &[]),
        node("y-twin", &["10.64.1.0/24"]),
        node("z-outside", &["10.99.0.0/24"]),
    ]);
    let flags =
        ["kube-controller-manager", "--allocate-node-cidrs", "--cluster-cidr", "10.64.0.0/14", SECRET];
    let manager = json!({"name": "kube-controller-manager", "image": "x", "command": flags});
    let web = json!({"name": "web", "image": "x", "env": [{"name": "GREETING", "value": SECRET}]});
    let flags = ["kube-apiserver", "--service-cluster-ip-range=10.43.0.0/16"];
    let config_map = |name: &str, data: Value| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": "kube-system", "name": name}, "data": data});
    let kubeadm = "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nnetworking:\n  \
                   podSubnet: 10.64.0.0/13\n  serviceSubnet: 10.43.0.0/16\n";
    objects.extend([
        pod("kube-system", "manager", "n000", manager),
        pod("kube-system", "api", "n000", json!({"name": "kube-apiserver", "image": "x", "command": flags})),
        pod("default", "stray", "n002", web),
        config_map("kubeadm-config", json!({"ClusterConfiguration": kubeadm})),
        config_map("kube-flannel-cfg", json!({"net-conf.json": "{\n  \"Network\": \"10.64.0.0/14\"\n}\n"})),
        json!({"apiVersion": "networking.k8s.io/v1", "kind": "ServiceCIDR", "metadata": {"name": "more"}, "spec": {"cidrs": ["10.44.0.0/24"]}}),
    ]);
    lab.create(&objects);
    lab.kubectl(
        r#"patch pod stray --subresource status -p {"status":{"phase":"Running","podIP":"10.42.0.9"}}"#,
    );
}

fn as_user(lab: &Lab, kubeconfig: &Path) -> Report {
    lab.netfit(&format!("check --live --format json --kubeconfig {}", kubeconfig.display())).report()
}

/// The findings, without what names a file.
fn verdict(report: &Report) -> Vec<(&str, &str, usize)> {
    let labels =
        report.list("findings").iter().map(|finding| finding["labels"].as_array().map_or(0, Vec::len));
    let kinds = report.each("findings", "rule").into_iter().zip(report.each("findings", "severity"));
    kinds.zip(labels).map(|((rule, severity), labels)| (rule, severity, labels)).collect()
}

/// The cluster takes a while to fill, so one serves all of these steps.
#[test]
#[ignore = "needs the lab"]
fn a_cluster_is_read_as_far_as_the_account_may() {
    let lab = Lab::start();
    populate(&lab);
    let admin = as_user(&lab, &lab.kubeconfig());
    every_page_is_judged(&lab, &admin);
    a_dump_gives_the_same(&lab, &admin);
    the_shipped_role_is_enough(&lab, &admin);
    what_is_forbidden_is_admitted(&lab);

    lab.stop_api_server();
    let refusal = lab.netfit("check --live").refusal();
    assert!(refusal.contains("Connection refused"), "{refusal}");
}

fn every_page_is_judged(lab: &Lab, admin: &Report) {
    assert!(lab.get("/api/v1/nodes?limit=500")["metadata"]["continue"].is_string());
    assert_eq!(admin.each("clusters", "platform"), ["kubeadm"]);
    assert_eq!(
        admin.rules("error"),
        [
            "flannel-network-mismatch",
            "node-outside-pod-range",
            "node-ranges-overlap",
            "node-without-pod-range",
            "pod-outside-node-range"
        ]
    );
    assert_eq!(admin.rules("warning"), ["servers-disagree"]);
    assert_eq!(admin.capacity("max_services"), Some(65_534 + 254));

    let text = lab.netfit("check --live");
    assert_eq!(text.status, 1);
    assert!(
        text.stdout.contains("/nodes.json:") && text.stdout.contains("|       podSubnet: 10.64.0.0/13\n"),
        "{}",
        text.stdout
    );
    assert!(!text.stdout.contains(SECRET) && !admin.json.to_string().contains(SECRET));
}

fn a_dump_gives_the_same(lab: &Lab, admin: &Report) {
    for form in ["json", "yaml"] {
        let file = format!("dump.{form}");
        lab.project.write(&file, lab.kubectl(&format!("get nodes,pods,svc,servicecidr,cm -A -o {form}")));
        let dump = lab.project.check(&file);
        assert_eq!(verdict(&dump), verdict(admin));
        assert_eq!(dump.json["clusters"][0]["budgets"], admin.json["clusters"][0]["budgets"]);
    }
}

fn the_shipped_role_is_enough(lab: &Lab, admin: &Report) {
    let role: Value =
        serde_json::from_str(&lab.kubectl(&format!("create --dry-run=client -o json -f {ROLE}")))
            .expect("it is JSON");
    assert_eq!(as_user(lab, &lab.account("shipped", role["rules"].clone())).json, admin.json);
}

fn what_is_forbidden_is_admitted(lab: &Lab) {
    let nodes_only =
        lab.account("nodes", json!([{"apiGroups": [""], "resources": ["nodes"], "verbs": ["list"]}]));
    let report = as_user(lab, &nodes_only);
    assert_eq!(report.each("findings", "rule"), ["node-ranges-overlap", "node-without-pod-range"]);
    let admitted = report.json["not_checked"].to_string();
    for permission in
        ["list pods", "list services", "list servicecidrs.networking.k8s.io", "get configmaps kubeadm-config"]
    {
        assert!(admitted.contains(permission), "{admitted}");
    }

    let nothing = lab.kubeconfig_of("default", "default");
    let refusal = lab.netfit(&format!("check --live --kubeconfig {}", nothing.display())).refusal();
    assert!(refusal.contains("forbids") && refusal.contains("nodes"), "{refusal}");

    let mut config: Value =
        serde_json::from_slice(&std::fs::read(nothing).expect("it is there")).expect("it is JSON");
    config["users"][0]["user"]["token"] = SECRET.into();
    lab.project.write("expired", config.to_string());
    let refusal = lab.netfit("check --live --kubeconfig expired").refusal();
    assert!(refusal.contains("does not accept the credentials") && !refusal.contains(SECRET), "{refusal}");
}

/// A project whose `~/.kube/config` names a server that accepts connections and never answers.
fn silent_server(user: Value) -> (Project, TcpListener) {
    let listener = TcpListener::bind("127.0.0.1:0").expect("a free port");
    let server = format!("https://{}", listener.local_addr().expect("it is bound"));
    let config = json!({
        "current-context": "quiet",
        "contexts": [{"name": "quiet", "context": {"cluster": "it", "user": "me"}}],
        "clusters": [{"name": "it", "cluster": {"server": server, "insecure-skip-tls-verify": true}}],
        "users": [{"name": "me", "user": user}],
    });
    (Project::new(&[(".kube/config", &config.to_string())]), listener)
}

fn plugin(script: &str) -> Value {
    json!({"exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": "/bin/sh", "args": ["-c", script], "interactiveMode": "Never"}})
}

#[test]
#[ignore = "needs the lab"]
fn a_server_that_never_answers_is_given_up_on() {
    let (project, _listener) = silent_server(json!({"token": SECRET}));
    let mut by_home = project.command("check --live --timeout 1s");
    let mut by_list = project.command("check --live --timeout 1s");
    for command in [by_home.env("HOME", project.path("")), by_list.env("KUBECONFIG", "absent:.kube/config")] {
        let refusal = Run::of(command).refusal();
        assert!(refusal.contains("timed out after 1s") && !refusal.contains(SECRET), "{refusal}");
    }
}

#[test]
#[ignore = "needs the lab"]
fn faults_in_the_credentials_are_told_without_quoting_them() {
    let refusal = |user: Value| silent_server(user).0.run("check --live --kubeconfig .kube/config").refusal();
    for (user, expected) in [
        (plugin(&format!("echo {SECRET}; exit 3")), "its credential plugin failed"),
        (plugin(&format!("echo {SECRET}")), "printed no credential"),
        (json!({"token": [SECRET]}), ".kube/config:1: this is not a valid kubeconfig"),
    ] {
        let refusal = refusal(user);
        assert!(refusal.contains(expected) && !refusal.contains(SECRET), "{refusal}");
    }
}

#[test]
#[ignore = "needs the lab"]
fn an_unknown_context_is_answered_with_the_known_ones() {
    let (project, _listener) = silent_server(json!({}));
    let refusal = project.run("check --live --kubeconfig .kube/config --context loud").refusal();
    assert!(refusal.contains("no context `loud`") && refusal.contains("it has quiet"), "{refusal}");
    assert!(project.run("check --context quiet").refusal().contains("--live"));
}

#[test]
#[ignore = "needs the lab"]
fn a_proxy_in_the_environment_is_not_used_for_this_machine() {
    let (project, _listener) = silent_server(json!({}));
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    proxy.set_nonblocking(true).unwrap();
    let url = format!("http://{}", proxy.local_addr().unwrap());
    let mut command = project.command("check --live --kubeconfig .kube/config --timeout 2s");
    assert!(Run::of(command.env("HTTPS_PROXY", &url)).refusal().contains("timed out"));
    assert!(proxy.accept().is_err());

    let config = std::fs::read_to_string(project.path(".kube/config")).unwrap();
    project.write(".kube/config", config.replace(r#""server""#, &format!(r#""proxy-url":"{url}","server""#)));
    assert!(Run::of(&mut command).refusal().contains("timed out"));
    assert!(proxy.accept().is_ok());
}
