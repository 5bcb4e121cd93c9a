//! kubeadm's configuration and commands, and the plugins that are installed beside it.

use crate::support::Report;
use crate::verdict::check;

const FLANNEL: &str = "kind: ConfigMap\napiVersion: v1\nmetadata: {name: kube-flannel-cfg}\ndata:\n  net-conf.json: |\n    {\n      \"Network\": \"10.244.0.0/16\",\n      \"Backend\": {\"Type\": \"vxlan\"}\n    }\n";
const STOCK_FLANNEL: &str =
    "kubectl apply -f https://github.com/flannel-io/flannel/releases/latest/download/kube-flannel.yml";

fn configuration(version: &str, body: &str) -> String {
    format!("apiVersion: kubeadm.k8s.io/{version}\nkind: ClusterConfiguration\n{body}\n")
}

fn alone(body: &str) -> Report {
    check(&[("kubeadm.yaml", &configuration("v1beta4", body))], "")
}

fn kubelet(body: &str) -> String {
    format!("---\napiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n{body}")
}

fn script(text: &str) -> Report {
    check(&[("init.sh", text)], "")
}

#[test]
fn extra_arguments_are_a_map_and_then_a_list() {
    let map =
        "networking: {podSubnet: 10.244.0.0/16}\ncontrollerManager: {extraArgs: {node-cidr-mask-size: '22'}}";
    let list = map.replace("{node-cidr-mask-size: '22'}", "[{name: node-cidr-mask-size, value: '22'}]");
    let read = |version, body: &str| check(&[("kubeadm.yaml", &configuration(version, body))], "");
    for (version, body) in [("v1beta2", map), ("v1beta3", map), ("v1beta4", &list)] {
        let report = read(version, body);
        report.assert_clean();
        assert_eq!(report.limits(), [Some(64), Some(110), Some(1_048_574)]);
    }
    for (version, body) in [("v1beta4", map), ("v1beta3", &list), ("v1beta3", &map.replace('\'', ""))] {
        assert_eq!(read(version, body).verdict(), ["error invalid-value"], "{version}: {body}");
    }
}

#[test]
fn each_fault_is_found_and_nothing_else() {
    let pods = "networking: {podSubnet: 10.244.0.0/16}\n";
    let arg = |name: &str, value: &str| {
        format!("controllerManager: {{extraArgs: [{{name: {name}, value: '{value}'}}]}}\n")
    };
    let cases = [
        ("networking: {podSubnet: '10.244.0.0/16, fd00::/56'}".into(), "error invalid-value"),
        ("networking: {podSubnet: [10.244.0.0/16]}".into(), "error invalid-value"),
        ("networking: {podSubnet: '10.244.0.0/16,10.245.0.0/16'}".into(), "error too-many-ranges"),
        ("networking: {podSubnet: 10.244.0.0/25}".into(), "error node-mask-out-of-bounds"),
        ("networking: {serviceSubnet: 10.0.0.0/11}".into(), "error service-range-size"),
        ("networking: {serviceSubnet: 10.0.0.0/29}".into(), "error service-range-size"),
        ("networking: {podCIDR: 10.244.0.0/16}".into(), "warning ignored-setting"),
        ("podSubnet: 10.244.0.0/16".into(), "warning ignored-setting"),
        (format!("{pods}controlPlaneEndpoint: 10.244.3.1:6443"), "error range-overlap"),
        (arg("allocate-node-cidrs", "true"), "error pod-range-missing"),
        (arg("node-cidr-mask-size", "22"), "warning ignored-setting"),
        (arg("node-cidr-mask-size", "22") + "networking: {podSubnet: 10.244.0.0/23}", "error node-mask-out-of-bounds"),
        (kubelet("clusterDNS: [10.96.0.10]").replacen("---", "networking: {serviceSubnet: 10.32.0.0/16}\n---", 1), "error dns-address-unusable"),
        (
            format!("{pods}---\napiVersion: kubeproxy.config.k8s.io/v1alpha1\nkind: KubeProxyConfiguration\nclusterCIDR: 10.1.0.0/16"),
            "warning proxy-range-mismatch",
        ),
        (
            "---\napiVersion: kubeadm.k8s.io/v1beta4\nkind: InitConfiguration\nlocalAPIEndpoint: {advertiseAddress: '2001:db8::1'}".into(),
            "error ip-families-differ",
        ),
    ];
    for (body, expected) in cases {
        assert_eq!(alone(&body).verdict(), [expected], "{body}");
    }
}

#[test]
fn kubeadms_validation_overlooks_the_plain_mask_flag() {
    let body = format!(
        "networking: {{podSubnet: 10.244.0.0/25}}\ncontrollerManager: {{extraArgs: [{{name: node-cidr-mask-size, value: '27'}}]}}\n{}",
        kubelet("maxPods: 20")
    );
    let report = alone(&body);
    assert_eq!(report.verdict(), ["error node-mask-out-of-bounds"]);
    assert!(
        report
            .remedy()
            .starts_with("remove `node-cidr-mask-size`, and set `node-cidr-mask-size-ipv4` to \"27\"")
    );
    alone(&body.replace("mask-size", "mask-size-ipv4")).assert_clean();
}

#[test]
fn leading_zeros_are_decimal() {
    assert_eq!(
        alone("networking: {podSubnet: 10.044.0.0/16}").json["clusters"][0]["ranges"][0]["range"],
        "10.44.0.0/16"
    );
}

#[test]
fn the_plugin_decides_whether_too_many_pods_are_an_error() {
    let kubeadm =
        configuration("v1beta4", "networking: {podSubnet: 10.244.0.0/16}") + &kubelet("maxPods: 500");
    let calico = "apiVersion: operator.tigera.io/v1\nkind: Installation\nspec: {calicoNetwork: {}}";
    let calico_on_blocks = calico.replace("calicoNetwork: {}", "cni: {ipam: {type: HostLocal}}");
    for (plugin, verdict) in [
        (FLANNEL, vec!["error max-pods-exceeds-node-range"]),
        ("podCidr: 10.244.0.0/16", vec!["error max-pods-exceeds-node-range"]),
        (
            "FLANNEL_NETWORK=10.244.0.0/16\nFLANNEL_SUBNET=10.244.0.1/24",
            vec!["error max-pods-exceeds-node-range"],
        ),
        (&calico_on_blocks, vec!["error max-pods-exceeds-node-range"]),
        ("unrelated: true", vec!["warning max-pods-exceeds-node-range"]),
        (calico, vec![]),
        ("ipam: {mode: multi-pool}", vec![]),
        (
            "helm install cilium cilium/cilium",
            vec!["error max-pods-exceeds-node-range", "note range-overlap"],
        ),
    ] {
        assert_eq!(
            check(&[("kubeadm.yaml", &kubeadm), ("plugin", plugin)], "").verdict(),
            verdict,
            "{plugin}"
        );
    }
}

#[test]
fn pods_on_the_host_network_may_make_up_the_difference() {
    let with = |max_pods: u32| {
        let kubeadm = configuration("v1beta4", "networking: {podSubnet: 10.244.0.0/16}")
            + &kubelet(&format!("maxPods: {max_pods}"));
        check(&[("kubeadm.yaml", &kubeadm), ("flannel.yaml", FLANNEL)], "").verdict()
    };
    assert_eq!(with(255), ["warning max-pods-exceeds-node-range"]);
    assert_eq!(with(256), ["error max-pods-exceeds-node-range"]);
}

#[test]
fn flannels_network_is_found_inside_its_manifest() {
    let init = "kubeadm init \\\n  --pod-network-cidr=10.224.0.0/16\nkubectl apply -f kube-flannel.yml";
    let report = check(&[("init.sh", init), ("kube-flannel.yml", FLANNEL)], "init.sh");
    assert_eq!(report.places("flannel-network-mismatch"), ["kube-flannel.yml:7", "init.sh:2"]);
    assert_eq!(report.remedy(), "set flannel's `Network` to 10.224.0.0/16");
}

#[test]
fn flannels_stock_manifest_needs_its_own_range() {
    let with = |flags: &str| script(&format!("sudo kubeadm init {flags}\n{STOCK_FLANNEL}"));
    with("--upload-certs --pod-network-cidr 10.244.0.0/16").assert_clean();
    assert_eq!(with("--pod-network-cidr=192.168.0.0/16").verdict(), ["error flannel-network-mismatch"]);
    let report = with("");
    assert_eq!(report.verdict(), ["error pod-range-missing"]);
    assert!(report.remedy().starts_with("set `--pod-network-cidr=10.244.0.0/16`"), "{}", report.remedy());
}

#[test]
fn a_pod_range_inside_the_default_service_range_is_an_error() {
    let report = script("kubeadm init --pod-network-cidr=10.100.0.0/16 | tee log");
    assert_eq!(report.rules("error"), ["range-overlap"]);
}

#[test]
fn init_reads_the_config_that_it_names() {
    let file = configuration("v1beta4", "networking: {podSubnet: 10.244.0.0/20}");
    let written = script(&format!("cat >/tmp/k.yaml <<EOF\n{file}EOF\nkubeadm init --config /tmp/k.yaml"));
    let beside = check(&[("init.sh", "kubeadm init --config=/etc/k.yaml"), ("k.yaml", &file)], "init.sh");
    for report in [written, beside] {
        report.assert_clean();
        assert_eq!((report.list("clusters").len(), report.capacity("max_nodes")), (1, Some(16)));
    }
    let missing = script("kubeadm init --config k.yaml");
    assert_eq!(missing.limits(), [None; 3]);
    assert!(missing.each("not_checked", "what").contains(&"kubeadm's configuration"));
}

#[test]
fn init_refuses_flags_that_it_lacks_or_cannot_mix() {
    assert_eq!(script("kubeadm init --cluster-cidr=10.244.0.0/16").verdict(), ["error unknown-flag"]);
    assert_eq!(
        script("kubeadm init --config k.yaml --service-cidr=10.9.0.0/16").verdict(),
        ["error invalid-value"]
    );
}

#[test]
fn kubelet_passes_over_a_dns_address_that_it_cannot_parse() {
    let report = check(&[("kubelet.yaml", &kubelet("clusterDNS: ['[fd00::10]']"))], "");
    assert_eq!(report.verdict(), ["warning ignored-setting"]);
}
