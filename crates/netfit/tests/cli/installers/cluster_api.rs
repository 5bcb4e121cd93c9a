//! Cluster API's objects, providers and templates.

use super::alone;
use crate::verdict::check;

fn object(group: &str, kind: &str, spec: &str) -> String {
    format!(
        "---\napiVersion: {group}cluster.x-k8s.io/v1beta1\nkind: {kind}\nmetadata:\n  name: ${{NAME}}\nspec:\n  {spec}\n"
    )
}

fn cluster(control_plane: &str, spec: &str) -> String {
    let own = format!(
        "clusterNetwork:\n    pods:\n      cidrBlocks: ${{PODS:=[\"10.20.0.0/20\"]}}\n  controlPlaneRef: {{kind: {control_plane}, name: '${{NAME}}'}}\n  infrastructureRef: {{kind: OpenStackCluster, name: '${{NAME}}'}}"
    );
    object("", "Cluster", &own) + &object("controlplane.", control_plane, spec)
}

fn workers(replicas: &str) -> String {
    let template =
        "template: {spec: {bootstrap: {configRef: {kind: KubeadmConfigTemplate, name: '${NAME}'}}}}";
    object("", "MachineDeployment", &format!("clusterName: ${{NAME}}\n  replicas: {replicas}\n  {template}"))
        + &object("bootstrap.", "KubeadmConfigTemplate", "template: {spec: {}}")
}

#[test]
fn replicas_add_up_within_each_template() {
    let base = cluster("KubeadmControlPlane", "replicas: 3");
    let [fits, too_many] = ["12", "${COUNT:=14}"].map(|replicas| base.clone() + &workers(replicas));
    let report = check(&[("fits.yaml", &fits), ("many.yaml", &too_many)], "");
    assert_eq!(report.groups(), ["cluster-api: fits.yaml", "cluster-api: many.yaml"]);
    assert_eq!(
        (report.verdict(), report.limits()[0]),
        (vec!["warning nodes-exceed-pod-range".into()], Some(16))
    );
    assert!(report.places("nodes-exceed-pod-range").iter().all(|place| place.starts_with("many.yaml")));
    assert!(report.remedy().contains("spec.clusterNetwork.pods.cidrBlocks"), "{}", report.remedy());
    let apart = check(&[("cluster.yaml", &base), ("pools/workers.yaml", &workers("14"))], "");
    assert_eq!(
        (apart.groups(), apart.verdict().len()),
        (vec!["cluster-api: cluster.yaml pools/workers.yaml".into()], 1)
    );
}

#[test]
fn each_provider_has_its_own_place_for_the_mask() {
    for (kind, spec, services) in [
        (
            "KubeadmControlPlane",
            "kubeadmConfigSpec: {clusterConfiguration: {controllerManager: {extraArgs: [{name: node-cidr-mask-size-ipv4, value: '23'}]}}}",
            1_048_574,
        ),
        (
            "KThreesControlPlane",
            "kthreesConfigSpec: {serverConfig: {clusterCidr: 10.20.0.0/20, kubeControllerManagerArgs: [node-cidr-mask-size=23]}}",
            65_534,
        ),
        (
            "RKE2ControlPlane",
            "serverConfig: {kubeControllerManager: {extraArgs: [--node-cidr-mask-size=23]}}",
            65_534,
        ),
        (
            "TalosControlPlane",
            "controlPlaneConfig: {controlplane: {configPatches: [{op: add, path: /cluster/controllerManager/extraArgs, value: {node-cidr-mask-size: '23'}}]}}",
            1_048_574,
        ),
    ] {
        let report = alone(&cluster(kind, spec), "");
        report.assert_clean();
        assert_eq!(report.limits(), [Some(8), Some(110), Some(services)], "{kind}");
    }
}

#[test]
fn the_k3s_provider_ignores_the_clusters_ranges() {
    let report = alone(&cluster("KThreesControlPlane", "replicas: 1"), "");
    assert_eq!((report.verdict(), report.limits()[0]), (vec!["warning ignored-setting".into()], Some(256)));
}

#[test]
fn the_infrastructures_subnets_are_claims() {
    let with = |range| {
        cluster("KubeadmControlPlane", "replicas: 1")
            + &object("infrastructure.", "OpenStackCluster", &format!("managedSubnets: [{{cidr: {range}}}]"))
    };
    alone(&with("10.6.0.0/24"), "").assert_clean();
    assert_eq!(alone(&with("10.20.4.0/24"), "").verdict(), ["error range-overlap"]);
}

#[test]
fn a_managed_control_plane_is_not_judged() {
    let report = alone(&(cluster("AzureManagedControlPlane", "version: v1.33.0") + &workers("900")), "");
    assert_eq!((report.verdict(), report.limits()), (vec![], [None; 3]));
    assert_eq!(report.each("not_checked", "what")[0], "the cluster's network");
}

#[test]
fn a_topology_needs_its_class() {
    let topology = object(
        "",
        "Cluster",
        "clusterNetwork: {pods: {cidrBlocks: [10.20.0.0/22]}, services: {cidrBlocks: [10.30.0.0/16]}}\n  topology: {class: '${NAME}', controlPlane: {replicas: 5}}",
    );
    let report = alone(&topology, "");
    assert_eq!((report.verdict(), report.limits()), (vec![], [None, None, Some(65_534)]));
    let class = object(
        "",
        "ClusterClass",
        "controlPlane: {ref: {kind: KubeadmControlPlaneTemplate, name: '${NAME}'}}",
    ) + &object(
        "controlplane.",
        "KubeadmControlPlaneTemplate",
        "template: {spec: {kubeadmConfigSpec: {}}}",
    );
    let report = check(&[("cluster.yaml", &topology), ("class.yaml", &class)], "");
    assert_eq!(
        (report.verdict(), report.limits()[0]),
        (vec!["warning nodes-exceed-pod-range".into()], Some(4))
    );
}

#[test]
fn services_may_start_where_azures_control_plane_subnet_does() {
    let with = |range: &str, role: &str| {
        let own = "clusterNetwork: {services: {cidrBlocks: [10.0.0.0/16]}}\n  infrastructureRef: {kind: AzureCluster, name: '${NAME}'}";
        let subnets = format!("networkSpec: {{subnets: [{{role: {role}, cidrBlocks: [{range}]}}]}}");
        alone(&(object("", "Cluster", own) + &object("infrastructure.", "AzureCluster", &subnets)), "")
            .verdict()
    };
    assert_eq!(with("10.0.0.0/16", "control-plane"), ["warning range-overlap"]);
    assert_eq!(with("10.0.8.0/24", "control-plane"), ["error range-overlap"]);
    assert_eq!(with("10.0.0.0/16", "node"), ["error range-overlap"]);
}
