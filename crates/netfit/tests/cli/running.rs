//! What a running cluster shows besides its Nodes: Pods, Services, ServiceCIDRs, static pods, `kubectl describe node`.

use serde_json::{Value, json};

use crate::support::{Project, Report};

const DESCRIPTION: &str = include_str!("samples/describe-node.txt");
const NONE: [&str; 0] = [];

fn node(name: &str, block: &str, max_pods: u32) -> Value {
    json!({
        "kind": "Node", "metadata": {"name": name}, "spec": {"podCIDR": block},
        "status": {"capacity": {"pods": max_pods.to_string()}},
    })
}

fn with_annotation(mut node: Value, key: &str, value: &str) -> Value {
    node["metadata"]["annotations"][key] = value.into();
    node
}

fn k3s_server(block: &str, max_pods: u32) -> Value {
    with_annotation(node("a", block, max_pods), "k3s.io/node-args", r#"["server"]"#)
}

fn pod(node: &str, address: &str) -> Value {
    json!({
        "kind": "Pod", "metadata": {"name": address, "namespace": "web"}, "spec": {"nodeName": node},
        "status": {"phase": "Running", "podIP": address},
    })
}

fn pods(node: &str, network: &str, count: u8) -> Vec<Value> {
    (0..count).map(|host| pod(node, &format!("{network}.{}", host + 2))).collect()
}

fn service(address: &str) -> Value {
    json!({"kind": "Service", "metadata": {"name": address}, "spec": {"clusterIP": address, "clusterIPs": [address]}})
}

fn service_cidr(name: &str, range: &str) -> Value {
    json!({"apiVersion": "networking.k8s.io/v1", "kind": "ServiceCIDR", "metadata": {"name": name}, "spec": {"cidrs": [range]}})
}

fn static_pod(program: &str, flags: &str) -> Value {
    let command: Vec<&str> = std::iter::once(program).chain(flags.split_whitespace()).collect();
    json!({
        "apiVersion": "v1", "kind": "Pod", "metadata": {"name": program, "namespace": "kube-system"},
        "spec": {"hostNetwork": true, "containers": [{"name": program, "command": command}]},
    })
}

fn list(objects: &[Value]) -> String {
    format!("{:#}", json!({"apiVersion": "v1", "kind": "List", "items": objects}))
}

fn check(objects: &[Value]) -> Report {
    Project::new(&[("dump.json", &list(objects))]).check("dump.json")
}

fn used(report: &Report, title: &str) -> Option<u64> {
    let mut budgets = report.json["clusters"][0]["budgets"].as_array().into_iter().flatten();
    let budget = budgets.find(|budget| budget["title"].as_str().is_some_and(|own| own.starts_with(title)));
    budget.expect("the cluster has that budget")["used"].as_u64()
}

#[test]
fn use_is_shown_against_each_budget() {
    let cluster = vec![
        k3s_server("10.42.0.0/24", 110),
        node("b", "10.42.1.0/24", 110),
        service("10.43.0.1"),
        service("None"),
    ];
    let report = check(&[cluster, pods("a", "10.42.0", 3), pods("b", "10.42.1", 7)].concat());
    assert_eq!(report.each("findings", "rule"), NONE);
    assert_eq!(["pods", "nodes", "services"].map(|title| used(&report, title)), [Some(7), Some(2), Some(1)]);
}

#[test]
fn only_a_running_pod_on_the_pod_network_is_outside_its_block() {
    let (mut finished, mut on_host) = (pod("a", "10.42.8.2"), pod("a", "192.168.1.10"));
    finished["status"]["phase"] = "Succeeded".into();
    on_host["spec"]["hostNetwork"] = true.into();
    let harmless = vec![k3s_server("10.42.0.0/24", 110), finished, on_host, pod("gone", "10.42.7.2")];
    assert_eq!(check(&harmless).each("findings", "rule"), NONE);

    let report = check(&[harmless, vec![pod("a", "10.42.9.2")]].concat());
    assert_eq!(report.rules("error"), ["pod-outside-node-range"]);
    assert_eq!(report.places("pod-outside-node-range").len(), 2);
}

#[test]
fn pods_tell_whether_an_unseen_plugin_uses_node_blocks() {
    let nodes = vec![node("a", "10.42.0.0/24", 110), node("b", "10.42.1.0/24", 110)];
    let with = |pods: &[(&str, &str)]| {
        check(&[nodes.clone(), pods.iter().map(|(node, ip)| pod(node, ip)).collect()].concat())
    };

    let blocks = with(&[("a", "10.42.0.2"), ("b", "10.42.1.2"), ("b", "10.9.0.2")]);
    assert_eq!(blocks.rules("error"), ["pod-outside-node-range"]);
    let perhaps_one_pool = with(&[("a", "10.42.0.2"), ("a", "10.42.0.3"), ("b", "10.42.0.4")]);
    assert_eq!(perhaps_one_pool.rules("warning"), ["pod-outside-node-range"]);
    let own_pools = with(&[("a", "10.9.0.2"), ("b", "10.9.0.3")]);
    assert_eq!((own_pools.list("findings").len(), own_pools.capacity("max_pods_per_node")), (0, None));
}

#[test]
fn calico_may_put_a_pod_anywhere() {
    let calico =
        with_annotation(node("a", "10.42.0.0/24", 110), "projectcalico.org/IPv4Address", "192.168.1.10/24");
    assert_eq!(
        check(&[calico, pod("a", "10.42.0.2"), pod("a", "10.42.77.2")]).each("findings", "rule"),
        NONE
    );
}

#[test]
fn a_node_is_nearly_full_at_nine_tenths_of_either_limit() {
    let warnings = |block, max_pods, count| {
        let report = check(&[vec![k3s_server(block, max_pods)], pods("a", "10.42.0", count)].concat());
        let findings = report.list("findings").iter().filter(|finding| finding["rule"] == "node-nearly-full");
        findings.map(|finding| finding["message"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(warnings("10.42.0.0/24", 110, 98), NONE);
    assert_eq!(warnings("10.42.0.0/24", 110, 99), ["a (99 of 110 used) is running out of pod slots"]);
    assert_eq!(warnings("10.42.0.0/28", 110, 11), NONE);
    assert_eq!(warnings("10.42.0.0/28", 110, 12), ["a (12 of 13 used) is running out of pod addresses"]);
}

#[test]
fn nodes_with_many_different_limits_are_judged_by_the_highest() {
    let mut nodes = vec![k3s_server("10.42.0.0/24", 110)];
    nodes.extend(
        (1..100).map(|index| node(&format!("n{index}"), &format!("10.42.{index}.0/24"), 300 + index)),
    );
    assert_eq!(
        check(&nodes).each("findings", "message"),
        ["only 253 of 399 pods per node can get an address"]
    );
}

#[test]
fn service_cidrs_add_to_the_supply_once() {
    let mut objects: Vec<Value> = (1..=13).map(|host| service(&format!("10.43.0.{host}"))).collect();
    objects.push(service_cidr("kubernetes", "10.43.0.0/28"));
    assert_eq!(check(&objects).rules("warning"), ["service-range-nearly-full"]);

    let mut leaving = service_cidr("leaving", "10.45.0.0/24");
    leaving["metadata"]["deletionTimestamp"] = "2025-03-01T12:00:00Z".into();
    objects.extend([service_cidr("more", "10.44.0.0/24"), service_cidr("inside", "10.44.0.0/26"), leaving]);
    let report = check(&objects);
    assert_eq!((report.list("findings").len(), report.capacity("max_services")), (0, Some(14 + 254)));
}

#[test]
fn a_service_outside_every_known_range_leaves_the_use_unknown() {
    let report = check(&[k3s_server("10.42.0.0/24", 110), service("10.43.0.1"), service("10.44.0.1")]);
    assert_eq!(used(&report, "services"), None);
    assert_eq!(report.each("not_checked", "what"), ["how full the IPv4 service range is"]);
}

#[test]
fn a_service_cidr_inside_the_pod_range_is_an_error() {
    let added = service_cidr("more", "10.42.200.0/24").to_string();
    let project =
        Project::new(&[("config.yaml", "cluster-cidr: 10.42.0.0/16\n"), ("apps/more.json", &added)]);
    assert_eq!(project.check(".").rules("error"), ["range-overlap"]);
}

#[test]
fn pods_and_services_alone_make_no_cluster() {
    let manifests = "apiVersion: v1\nkind: Pod\nmetadata: {name: kubelet-probe}\nspec: {nodeName: a}\n---\n\
                     apiVersion: v1\nkind: Service\nmetadata: {name: dns}\nspec: {clusterIP: 10.9.0.10}\n";
    let project =
        Project::new(&[("app.yaml", manifests), ("tests/pods.json", &list(&[pod("a", "10.42.0.2")]))]);
    assert!(project.run("check .").refusal().contains("no cluster"));

    project.write("config.yaml", "cluster-cidr: 10.42.0.0/16\n");
    let report = project.check(".");
    assert_eq!(report.json["clusters"][0]["files"], json!(["./config.yaml", "./tests/pods.json"]));
    assert_eq!(report.each("not_checked", "why"), ["the inputs show Pods but no Nodes"]);
}

#[test]
fn each_dump_keeps_its_own_pods() {
    let one = list(&[node("a", "10.42.0.0/24", 110), pod("a", "10.42.0.2")]);
    let other = list(&[k3s_server("10.42.5.0/24", 110), pod("a", "10.42.5.2")]);
    let report = Project::new(&[("one.json", &one), ("other.json", &other)]).check(".");
    assert_eq!((report.list("clusters").len(), report.list("findings").len()), (2, 0));
}

#[test]
fn the_manifests_of_one_machine_are_one_server() {
    let manager = static_pod(
        "kube-controller-manager",
        "--allocate-node-cidrs --cluster-cidr 10.96.0.0/16 --node-cidr-mask-size=25",
    );
    let api = static_pod(
        "kube-apiserver",
        "--service-node-port-range=30000-32767 --service-cluster-ip-range=10.96.0.0/12",
    );
    let project = Project::new(&[("m/manager.json", &manager.to_string()), ("m/api.json", &api.to_string())]);
    let report = project.check("m");
    assert_eq!(report.each("clusters", "platform"), ["kubernetes"]);
    assert!(report.rules("error").contains(&"range-overlap"));

    assert_eq!(project.check("m/manager.json").capacity("max_nodes"), Some(512));
    let api_alone = project.check("m/api.json");
    assert_eq!(
        (api_alone.list("findings").len(), api_alone.each("not_checked", "what")),
        (0, vec!["the pod range"])
    );
}

#[test]
fn a_hosted_control_plane_is_not_this_clusters() {
    let mut guest =
        static_pod("kube-controller-manager", "--allocate-node-cidrs --cluster-cidr=10.99.0.0/16");
    guest["metadata"]["namespace"] = "tenant".into();
    assert_eq!(check(&[node("a", "10.42.0.0/24", 110), guest.clone()]).each("findings", "rule"), NONE);
    guest["metadata"]["namespace"] = "kube-system".into();
    assert_eq!(check(&[node("a", "10.42.0.0/24", 110), guest]).rules("error"), ["node-outside-pod-range"]);
}

fn check_description(text: &str) -> Report {
    Project::new(&[]).run_with_input("check --format json -", text).report()
}

#[test]
fn described_nodes_are_judged_however_they_were_pasted() {
    let unindented: String = DESCRIPTION.lines().map(|line| format!("{}\r\n", line.trim_start())).collect();
    let wrapped = DESCRIPTION.replace("10.50.0.0/16", "10.50.\n0.0/16");
    for text in [DESCRIPTION, &unindented, &wrapped] {
        let report = check_description(text);
        assert_eq!(report.rules("error"), ["node-without-pod-range", "max-pods-exceeds-node-range"]);
        assert_eq!(report.rules("warning"), ["node-nearly-full"]);
        assert_eq!((report.capacity("max_nodes"), used(&report, "pods")), (Some(4096), Some(13)));
    }
}

#[test]
fn what_a_description_cuts_off_is_unknown() {
    let report = check_description(&DESCRIPTION.replace(r#"","traefik"]"#, "..."));
    assert_eq!(report.capacity("max_nodes"), None);
    assert!(report.each("not_checked", "what").contains(&"the settings of pi-1"));

    let report =
        check_description(DESCRIPTION.split("ProviderID:                   k3s://pi-2").next().unwrap());
    assert_eq!(report.rules("error"), ["max-pods-exceeds-node-range"]);
    assert!(report.each("not_checked", "what").contains(&"the podCIDR of pi-2"));
}
