//! `check --live` reads the plugins' custom resources from the real API server.

use serde_json::{Value, json};

use crate::support::{Lab, node, wait_until};

const ROLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../deploy/netfit-reader.yaml");

fn define(lab: &Lab, group: &str, version: &str, kind: &str) {
    let plural = format!("{}s", kind.to_lowercase());
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    lab.create(&[json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}")},
        "spec": {
            "group": group, "scope": "Cluster", "names": {"kind": kind, "plural": plural},
            "versions": [{"name": version, "served": true, "storage": true, "schema": schema}],
        },
    })]);
    wait_until("the resource to be served", || lab.try_kubectl(&format!("get {plural}.{group}")).status == 0);
}

#[test]
#[ignore = "needs the lab"]
fn pools_are_read_as_far_as_the_account_may() {
    let lab = Lab::start();
    define(&lab, "cilium.io", "v2", "CiliumNode");
    define(&lab, "cilium.io", "v2alpha1", "CiliumLoadBalancerIPPool");
    let object = |version: &str, kind: &str, spec: Value| json!({"apiVersion": version, "kind": kind, "metadata": {"name": "a"}, "spec": spec});
    lab.create(&[
        node("a", &[]),
        json!({
            "apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": "kube-system", "name": "cilium-config"},
            "data": {"ipam": "cluster-pool", "cluster-pool-ipv4-cidr": "10.50.0.0/22", "cluster-pool-ipv4-mask-size": "24"},
        }),
        object("cilium.io/v2", "CiliumNode", json!({"ipam": {"podCIDRs": ["10.0.0.0/24"]}})),
        object("cilium.io/v2alpha1", "CiliumLoadBalancerIPPool", json!({"blocks": [{"cidr": "10.50.1.0/28"}]})),
    ]);
    let check = |name: &str, rules: Value| {
        let kubeconfig = lab.account(name, rules);
        lab.netfit(&format!("check --live --format json --kubeconfig {}", kubeconfig.display())).report()
    };

    let role: Value =
        serde_json::from_str(&lab.kubectl(&format!("create --dry-run=client -o json -f {ROLE}")))
            .expect("it is JSON");
    let report = check("shipped", role["rules"].clone());
    assert_eq!(report.each("findings", "rule"), ["range-overlap", "cilium-range-mismatch"]);
    assert_eq!(report.capacity("max_nodes"), Some(4));
    assert!(!report.json["not_checked"].to_string().contains("permission"));

    let report = check("nodes", json!([{"apiGroups": [""], "resources": ["nodes"], "verbs": ["list"]}]));
    let admitted = report.json["not_checked"].to_string();
    assert!(admitted.contains("list ciliumnodes.cilium.io") && !admitted.contains("metallb"), "{admitted}");
}
