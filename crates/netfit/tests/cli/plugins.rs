//! Calico's and Cilium's pools, those of load balancers, and the releases that install them.

use crate::support::{Project, Report};
use crate::verdict::check;

const KUBEADM: &str = "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\n\
                       networking: {podSubnet: 10.244.0.0/16, serviceSubnet: 172.20.0.0/16}\n";
const K3S: &str = "flannel-backend: none\ncluster-cidr: 10.42.0.0/16\nnode-ip: 192.168.1.10\n";
const CLEAN: [&str; 0] = [];

fn on_kubeadm(plugin: &str, flags: &str) -> Report {
    check(&[("kubeadm.yaml", KUBEADM), ("plugin", plugin)], flags)
}

fn object(api_version: &str, kind: &str, name: &str, spec: &str) -> String {
    format!("---\napiVersion: {api_version}\nkind: {kind}\nmetadata: {{name: {name}}}\nspec: {spec}\n")
}

fn installation(pools: &str) -> String {
    object(
        "operator.tigera.io/v1",
        "Installation",
        "default",
        &format!("{{calicoNetwork: {{ipPools: [{pools}]}}}}"),
    )
}

fn cluster_pool(ranges: &str, mask: u8) -> String {
    format!("ipam: {{operator: {{clusterPoolIPv4PodCIDRList: [{ranges}], clusterPoolIPv4MaskSize: {mask}}}}}")
}

fn metallb(name: &str, addresses: &str) -> String {
    object("metallb.io/v1beta1", "IPAddressPool", name, &format!("{{addresses: [{addresses}]}}"))
}

#[test]
fn calico_rejects_some_pools() {
    for (pools, verdict) in [
        ("{cidr: 10.244.0.0/16}", vec![]),
        ("{cidr: 192.168.0.0/16}", vec!["error calico-pool-mismatch"]),
        ("{cidr: 10.244.0.0/16, blockSize: 19}", vec!["error pool-block-size-out-of-bounds"]),
        ("{cidr: 10.244.0.0/27}", vec!["error pool-block-size-out-of-bounds"]),
        ("{cidr: 169.254.0.0/20}", vec!["error invalid-value"]),
        ("{cidr: 10.244.0.0/17}, {cidr: 10.244.0.0/18}", vec!["error range-overlap"]),
    ] {
        assert_eq!(on_kubeadm(&installation(pools), "").verdict(), verdict, "{pools}");
    }
    let stock =
        "kubectl create -f https://example.test/projectcalico/calico/v3/manifests/custom-resources.yaml";
    assert!(on_kubeadm(stock, "").remedy().contains("`cidr: 10.244.0.0/16`"));
}

#[test]
fn calico_borrows_unless_it_may_not() {
    let small = installation("{cidr: 10.244.0.0/22}");
    let report = on_kubeadm(&small, "--nodes 8");
    report.assert_clean();
    assert_eq!(report.limits()[..2], [Some(8), Some(110)]);
    assert_eq!(on_kubeadm(&small, "--nodes 17").verdict(), ["warning nodes-exceed-pod-range"]);
    let strict =
        small + &object("projectcalico.org/v3", "IPAMConfiguration", "default", "{strictAffinity: true}");
    assert_eq!(on_kubeadm(&strict, "--nodes 17").verdict(), ["error nodes-exceed-pod-range"]);
}

#[test]
fn calicos_default_pool_depends_on_the_installer() {
    let spec = "{template: {spec: {containers: [{name: calico-node, image: node, env: []}]}}}";
    let manifest = object("apps/v1", "DaemonSet", "calico-node", spec);
    assert_eq!(on_kubeadm(&manifest, "").capacity("max_nodes"), Some(512));
    let on_k3s = check(&[("config.yaml", K3S), ("calico.yaml", &manifest)], "");
    assert_eq!(on_k3s.verdict(), ["warning calico-pool-mismatch", "warning range-overlap"]);
    assert!(on_k3s.remedy().starts_with("set calico-node's `CALICO_IPV4POOL_CIDR` to 10.42.0.0/16"));
}

#[test]
fn ciliums_default_pool_is_judged_as_far_as_it_reaches() {
    let values = "ipam: {mode: cluster-pool}";
    let report = on_kubeadm(values, "--network lan=10.0.0.0/22");
    assert_eq!(report.verdict(), ["error range-overlap"]);
    assert!(
        report.remedy().contains("clusterPoolIPv4PodCIDRList` to [10.244.0.0/16]"),
        "{}",
        report.remedy()
    );
    assert_eq!(on_kubeadm(values, "--network lan=10.200.0.0/22").verdict(), ["warning range-overlap"]);
    assert_eq!(check(&[("config.yaml", K3S), ("values.yaml", values)], "").verdict(), ["note range-overlap"]);
}

#[test]
fn ciliums_blocks_bound_nodes_and_pods() {
    let report = on_kubeadm(&cluster_pool("10.50.0.0/23, 10.60.0.0/24", 24), "--nodes 4");
    assert_eq!(report.verdict(), ["error nodes-exceed-pod-range"]);
    assert_eq!(report.limits()[..2], [Some(3), Some(110)]);
    assert!(report.remedy().starts_with("add 10.64.0.0/16 to"), "{}", report.remedy());

    let report = on_kubeadm(&cluster_pool("10.244.0.0/16", 26), "");
    assert_eq!(report.verdict(), ["error max-pods-exceeds-node-range"]);
    assert_eq!(report.limits()[..2], [Some(1024), Some(60)]);
    assert!(report.remedy().contains("MaskSize` to 25"));
}

#[test]
fn cilium_does_not_start_with_some_values() {
    let native = "ipam: {mode: kubernetes}\nroutingMode: native\n";
    for (values, verdict) in [
        (native.to_owned(), vec!["error native-routing-mismatch"]),
        (format!("{native}enableIPv4Masquerade: false"), vec![]),
        (format!("{native}enableIPv4Masquerade: True"), vec!["error native-routing-mismatch"]),
        (format!("{native}ipv4NativeRoutingCIDR: 10.0.0.0/8"), vec![]),
        (format!("{native}ipv4NativeRoutingCIDR: 10.42.0.0/16"), vec!["warning native-routing-mismatch"]),
        ("ipam: {mode: kubernetes}\nipv6: {enabled: true}".into(), vec!["error cilium-range-mismatch"]),
        (
            "ipv6: {enabled: true}\nipam: {operator: {clusterPoolIPv6PodCIDRList: ['fd00:1::/64']}}".into(),
            vec!["error pool-block-size-out-of-bounds"],
        ),
        (cluster_pool("'fd00:1::/104'", 24), vec!["error invalid-value"]),
    ] {
        assert_eq!(on_kubeadm(&values, "").verdict(), verdict, "{values}");
    }
}

#[test]
fn settings_without_their_cluster_give_no_error() {
    for plugin in [
        "eni: {enabled: true}\nroutingMode: native\nkubeProxyReplacement: true",
        "cni: {chainingMode: aws-cni}\nhubble: {enabled: true}",
        "cilium install",
        "installation: {kubernetesProvider: EKS}",
        &cluster_pool("10.50.0.0/28", 29),
    ] {
        let report = check(&[("plugin", plugin)], "--network vpc=10.0.0.0/16 --network lan=192.168.0.0/24");
        assert_eq!((report.list("clusters").len(), report.rules("error")), (1, vec![]), "{plugin}");
    }
}

#[test]
fn every_kind_of_release_gives_the_same_pool() {
    let values = cluster_pool("10.50.0.0/20", 25);
    let flux = |spec: &str| object("helm.toolkit.fluxcd.io/v2", "HelmRelease", "network", spec);
    let argo = |helm: &str| {
        object(
            "argoproj.io/v1alpha1",
            "Application",
            "network",
            &format!("{{source: {{chart: cilium, helm: {helm}}}}}"),
        )
    };
    let generator = "configMapGenerator: [{name: settings, files: [values.yaml=./values.yaml]}]";
    let set = "--set ipam.operator.clusterPoolIPv4PodCIDRList";
    for release in [
        flux(&format!("{{chart: {{spec: {{chart: cilium}}}}, values: {{{values}}}}}")),
        flux(
            "{chartRef: {name: cilium}, valuesFrom: [{kind: ConfigMap, name: settings}], values: {ipam: {operator: {clusterPoolIPv4MaskSize: 25}}}}",
        ),
        argo(&format!("{{valuesObject: {{{values}}}}}")),
        argo(
            "{valueFiles: [$repo/app/values.yaml], parameters: [{name: ipam.operator.clusterPoolIPv4MaskSize, value: '25'}]}",
        ),
        object(
            "helm.cattle.io/v1",
            "HelmChart",
            "network",
            &format!("{{chart: cilium, valuesContent: '{values}'}}"),
        ),
        format!("releases: [{{chart: cilium/cilium, values: [values.yaml, {{{values}}}]}}]"),
        format!("helmCharts: [{{name: cilium, valuesInline: {{{values}}}}}]"),
        "helm upgrade -i net cilium/cilium --set ipam.operator.clusterPoolIPv4MaskSize=25 -f values.yaml"
            .into(),
        format!(
            "cilium install {set}='{{10.50.0.0/21,10.50.8.0/21}}',ipam.operator.clusterPoolIPv4MaskSize=25"
        ),
        format!("cilium install {set}[0]=10.50.0.0/20 --set ipam.operator.clusterPoolIPv4MaskSize=25"),
    ] {
        let project = Project::new(&[
            ("kubeadm.yaml", KUBEADM),
            ("app/kustomization.yaml", generator),
            ("app/release", &release),
        ]);
        if release.contains("values.yaml") || release.contains("valuesFrom") {
            project.write("app/values.yaml", cluster_pool("10.50.0.0/20", 28));
        }
        let report = project.check(".");
        assert_eq!((report.verdict(), report.capacity("max_nodes")), (vec![], Some(32)), "{release}");
    }
}

#[test]
fn values_that_cannot_be_seen_get_no_default() {
    let hidden = "{chartRef: {name: cilium}, valuesFrom: [{kind: Secret, name: values}]}";
    for release in [
        &object("helm.toolkit.fluxcd.io/v2", "HelmRelease", "cilium", hidden),
        "helm upgrade cilium cilium/cilium --reuse-values",
        "helm install cilium cilium/cilium -f elsewhere.yaml",
        "helm install cilium cilium/cilium $FLAGS",
    ] {
        let report = on_kubeadm(release, "--network lan=10.0.0.0/22");
        assert_eq!((report.verdict(), report.capacity("max_nodes")), (vec![], None), "{release}");
        assert!(report.each("not_checked", "what").contains(&"node capacity"));
    }
}

#[test]
fn flux_variables_come_from_the_config_map_that_a_kustomization_names() {
    let pool = metallb("lan", "'${LB_RANGE}'");
    let settings = "kind: ConfigMap\nmetadata: {name: settings}\ndata:\n  LB_RANGE: 192.168.1.0/28";
    let apps = "{postBuild: {substituteFrom: [{kind: ConfigMap, name: settings}]}}";
    let apps = object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "apps", apps);
    let files = [
        ("config.yaml", K3S),
        ("apps/pool.yaml", &pool),
        ("vars/settings.yaml", settings),
        ("flux/apps.yaml", &apps),
    ];
    assert_eq!(check(&files, "").places("range-overlap"), ["vars/settings.yaml:4", "config.yaml:3"]);
    let unnamed = check(&files[..3], "");
    assert_eq!(unnamed.verdict(), CLEAN);
    assert!(unnamed.each("not_checked", "what").contains(&"addresses"));
}

#[test]
fn a_load_balancer_pool_belongs_in_the_lan_and_nowhere_else() {
    let old = "kind: ConfigMap\nmetadata: {name: config}\ndata:\n  config: |\n    address-pools:\n    - {name: a, addresses: [10.43.1.0/24]}";
    let cilium = object(
        "cilium.io/v2",
        "CiliumLoadBalancerIPPool",
        "a",
        "{blocks: [{start: 192.168.1.2, stop: 192.168.1.20}]}",
    );
    let on_k3s =
        |pools: &str| check(&[("config.yaml", K3S), ("pools.yaml", pools)], "--network lan=192.168.1.0/24");
    for (pools, verdict) in [
        (metallb("a", "192.168.1.200-192.168.1.220"), vec![]),
        (metallb("a", "10.43.1.0/24"), vec!["error range-overlap"]),
        (old.into(), vec!["error range-overlap"]),
        (metallb("a", "192.168.1.64/28") + &metallb("b", "192.168.1.70/32"), vec!["error range-overlap"]),
        (metallb("a", "192.168.1.70"), vec!["error invalid-value"]),
        (cilium, vec!["warning range-overlap"]),
    ] {
        assert_eq!(on_k3s(&pools).verdict(), verdict, "{pools}");
    }
    let over_a_node = on_k3s(&metallb("a", "192.168.1.5-192.168.1.30"));
    assert_eq!(over_a_node.verdict(), ["error range-overlap"]);
    assert!(over_a_node.remedy().ends_with("to 192.168.1.11-192.168.1.30"), "{}", over_a_node.remedy());
}

#[test]
fn only_adding_a_pool_is_safe() {
    let (cilium, calico) = (cluster_pool("10.244.0.0/17", 24), installation("{cidr: 10.244.0.0/17}"));
    for (old, new, way) in [
        (&cilium, cluster_pool("10.244.0.0/17, 10.244.128.0/17", 24), None),
        (&cilium, cluster_pool("10.244.0.0/16", 24), Some("keep 10.244.0.0/17 in the list")),
        (&cilium, cluster_pool("10.244.0.0/17", 23), Some("delete its CiliumNode")),
        (&cilium, "ipam: {mode: kubernetes}".into(), Some("drain")),
        (&calico, installation("{cidr: 10.244.0.0/17, blockSize: 26}, {cidr: 10.244.128.0/17}"), None),
        (&calico, installation("{cidr: 10.244.128.0/17}"), Some("disable 10.244.0.0/17")),
        (&calico, installation("{cidr: 10.244.0.0/17, blockSize: 24}"), Some("temporary pool")),
    ] {
        let files = [
            ("old/kubeadm.yaml", KUBEADM),
            ("new/kubeadm.yaml", KUBEADM),
            ("old/cni.yaml", old),
            ("new/cni.yaml", &new),
        ];
        let report = Project::new(&files).run("diff old new --format json").report();
        assert_eq!(report.verdict(), Vec::from_iter(way.map(|_| "error change-needs-migration")), "{new}");
        assert!(report.remedy().contains(way.unwrap_or_default()), "{}", report.remedy());
    }
}

#[test]
fn flannel_has_its_stock_range_only_if_nothing_may_change_it() {
    const CHART: &str = "helm install flannel flannel/flannel";
    const MANIFEST: &str = "kubectl apply -f https://example.test/flannel-io/flannel/kube-flannel.yml";
    let with = |install: &str, other: &str| {
        let script = format!("kubeadm init --pod-network-cidr=10.50.0.0/16\n{install}\n");
        check(&[("up.sh", &script), ("other", other)], "").verdict()
    };
    for stock in [CHART, MANIFEST] {
        assert_eq!(with(stock, ""), ["error flannel-network-mismatch"], "{stock}");
        let patch = "kubectl -n kube-flannel patch cm kube-flannel-cfg -p \"$P\"";
        assert_eq!(with(&format!("{stock}\n{patch}"), ""), CLEAN, "{stock}");
        for other in [patch, r#"{"Network": "10.50.0.0/16"}"#] {
            assert_eq!(with(stock, other), CLEAN, "{stock} beside {other}");
        }
    }
    for flags in
        ["--set-string podCidr=10.50.0.0/16", "$HELM_ARGS", "--set $VALUES", "-f gone.yaml", "--reuse-values"]
    {
        assert_eq!(with(&format!("{CHART} {flags}"), ""), CLEAN, "{flags}");
    }
}

#[test]
fn a_packaged_calico_makes_the_pod_range_its_pool() {
    let report = check(&[("rke2/config.yaml", "cni: calico\ncluster-cidr: 10.48.0.0/20")], "");
    report.assert_clean();
    assert_eq!(report.limits()[..2], [Some(32), Some(110)]);
}

#[test]
fn a_load_balancer_may_serve_the_control_planes_endpoint() {
    let talos = "cluster: {controlPlane: {endpoint: 'https://192.168.1.200:6443'}}";
    check(&[("talos.yaml", talos), ("pool.yaml", &metallb("a", "192.168.1.200/29"))], "").assert_clean();
}

#[test]
fn clusters_share_a_base_and_keep_the_folders_of_their_own_name() {
    let talos = |name: &str| format!("cluster: {{clusterName: {name}, network: {{cni: {{name: none}}}}}}");
    let files = [
        ("talos/main/config.yaml", &*talos("main")),
        ("talos/test/config.yaml", &talos("test")),
        ("apps/base/cilium.yaml", "ipam: {mode: kubernetes}"),
        ("apps/test/pool.yaml", &metallb("a", "192.168.1.64/28")),
    ];
    let report = check(&files, "");
    report.assert_clean();
    let mut groups = report.groups();
    groups.sort();
    assert_eq!(
        groups,
        [
            "talos: apps/base/cilium.yaml apps/test/pool.yaml talos/test/config.yaml",
            "talos: apps/base/cilium.yaml talos/main/config.yaml"
        ]
    );
}
