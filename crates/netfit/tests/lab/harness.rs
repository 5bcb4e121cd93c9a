//! The lab itself does what the other tests rely on.

use std::process::Stdio;

use serde_json::json;

use crate::support::{IMAGE, Lab, Setup, node, wait_for, wait_until};

#[test]
#[ignore = "needs the lab"]
fn a_control_plane_enforces_roles_survives_a_restart_and_takes_its_commands_with_it() {
    let lab = Lab::start();
    lab.create(&[node("a", &["10.42.7.0/24"])]);
    assert_eq!(lab.netfit("--version").status, 0);

    let reader =
        lab.account("reader", json!([{"apiGroups": [""], "resources": ["nodes"], "verbs": ["list"]}]));
    let get = |kind| lab.try_kubectl(&format!("--kubeconfig {} get {kind} -o name", reader.display()));
    assert_eq!(get("nodes").stdout, "node/a\n");
    assert!(get("pods").stderr.contains("Forbidden"));

    lab.stop_controller_manager();
    lab.stop_api_server();
    assert!(get("nodes").stderr.contains("refused"));
    lab.restart_api_server("").unwrap();
    assert_eq!(lab.get("/api/v1/nodes/a")["spec"]["podCIDR"], "10.42.7.0/24");

    let refusal =
        lab.restart_controller_manager("--allocate-node-cidrs --cluster-cidr=10.50.0.0/16").unwrap_err();
    assert!(refusal.contains("is out the range of cluster cidr"), "{refusal}");
    assert!(lab.log("controller-manager").contains("10.50.0.0/16"));

    let kubeconfig = lab.kubeconfig();
    let mut sleeper =
        lab.command("sh").args(["-c", "touch asleep; exec sleep 600"]).stdin(Stdio::null()).spawn().unwrap();
    wait_until("the command to start", || lab.project.path("asleep").exists());
    drop(lab);
    assert!(!sleeper.wait().unwrap().success());
    assert!(!kubeconfig.exists());
}

#[test]
#[ignore = "needs the lab"]
fn a_pod_gets_an_address_of_its_node_and_another_node_reaches_it() {
    let lab = Lab::with(Setup { nodes: 2, ..Setup::default() });
    wait_until("the default account", || lab.try_kubectl("get serviceaccount default").status == 0);
    lab.kubectl(&format!(r#"run web --image {IMAGE} --overrides {{"spec":{{"nodeName":"node1"}}}}"#));
    let address = wait_for("the pod's address", || {
        lab.get("/api/v1/namespaces/default/pods/web")["status"]["podIP"].as_str().map(str::to_owned)
    });

    let block = lab.get("/api/v1/nodes/node1")["spec"]["podCIDR"].take();
    assert_eq!(block, format!("{}.0/24", address.rsplit_once('.').unwrap().0));
    wait_until("a route to the pod", || lab.on("node2", "ip route").contains(block.as_str().unwrap()));
    lab.on("node2", &format!("busybox ping -c 1 -W 60 {address}"));
}
