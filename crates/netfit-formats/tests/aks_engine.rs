//! API models, from their text to findings, remedies and capacity.

use std::io;
use std::path::{Path, PathBuf};

use netfit_core::{Assessment, Facts, Finding, NamedRange, Origin, Sourced};
use netfit_formats::{Input, SourceMap, Sources, read};

struct OneFile(String);

impl Sources for OneFile {
    fn read(&self, _: &Path, _: u64) -> io::Result<Vec<u8>> {
        Ok(self.0.clone().into_bytes())
    }

    fn list(&self, _: &Path) -> Vec<PathBuf> {
        Vec::new()
    }
}

fn check_text(text: &str, facts: &Facts) -> Option<Assessment> {
    let input = Input { path: "kubernetes.json".into(), named: true, cluster: None };
    let reading = read(&[input], &OneFile(text.into()), &mut SourceMap::default()).ok()?;
    Some(reading.clusters.first()?.check(facts))
}

/// The members of each section, with `'` for `"`. `IN(name)` stands for a `vnetSubnetId`.
#[derive(Clone, Copy)]
struct Model<'a> {
    version: &'a str,
    config: &'a str,
    masters: &'a str,
    agents: &'a [&'a str],
    flags: &'a str,
    subnets: &'a [(&'a str, &'a str)],
    nodes: Option<u64>,
}

const AZURE_CNI: Model = Model {
    version: "1.18",
    config: "",
    masters: "'count': 1",
    agents: &["'count': 3"],
    flags: "",
    subnets: &[],
    nodes: None,
};
const KUBENET: Model = Model { config: "'networkPlugin': 'kubenet'", ..AZURE_CNI };
const OWN_SUBNET: Model = Model {
    masters: "'count': 1, IN(nodes), 'firstConsecutiveStaticIP': '10.70.17.239'",
    agents: &["'count': 3, IN(nodes)"],
    subnets: &[("nodes", "10.70.16.0/23")],
    ..AZURE_CNI
};
const VNET: &str = "/subscriptions/s/resourceGroups/g/providers/Microsoft.Network/virtualNetworks/v";

impl Model<'_> {
    fn check(self) -> Assessment {
        let Model { version, config, masters, flags, .. } = self;
        let agents =
            self.agents.iter().enumerate().map(|(index, pool)| format!("{{'name': 'p{index}', {pool}}}"));
        let text = format!(
            "{{'apiVersion': 'vlabs', 'properties': {{'featureFlags': {{{flags}}},
              'orchestratorProfile': {{'orchestratorRelease': '{version}', 'kubernetesConfig': {{{config}}}}},
              'masterProfile': {{{masters}}}, 'agentPoolProfiles': [{}]}}}}",
            agents.collect::<Vec<_>>().join(", ")
        );
        let text = text
            .replace("IN(", &format!("'vnetSubnetId': '{VNET}/subnets/"))
            .replace(')', "'")
            .replace('\'', "\"");
        let subnets = self.subnets.iter().map(|&(name, range)| NamedRange {
            name: name.into(),
            range: Sourced::new(range.parse().expect("a range"), Origin::Flag("--subnet")),
        });
        let nodes = self.nodes.map(|nodes| Sourced::new(nodes, Origin::Flag("--nodes")));
        check_text(&text, &Facts { subnets: subnets.collect(), nodes, ..Facts::default() }).expect("a model")
    }

    fn faults(self) -> Vec<String> {
        let findings = self.check().outcome.findings;
        findings.iter().map(|finding| format!("{}[{}]", finding.severity, finding.rule.name)).collect()
    }

    #[track_caller]
    fn passes(self) {
        assert_eq!(self.faults(), [""; 0]);
    }

    /// Asserts that `fault` is the only one, and that its text holds each of `parts`.
    #[track_caller]
    fn gives(self, fault: &str, parts: &[&str]) {
        assert_eq!(self.faults(), [fault]);
        let Finding { message, notes, help, .. } = self.check().outcome.findings.remove(0);
        let text = [vec![message], notes, help].concat().join("\n").replace('"', "'");
        for part in parts {
            assert!(text.contains(part), "no `{part}` in:\n{text}");
        }
    }

    /// The most nodes, and the most pods on one.
    fn capacity(self) -> (Option<u128>, Option<u128>) {
        let capacity = self.check().model.capacity();
        (capacity.max_nodes, capacity.max_pods_per_node)
    }

    fn skipped(self) -> String {
        self.check()
            .outcome
            .not_checked
            .iter()
            .map(|skipped| format!("{}: {}\n", skipped.what, skipped.why))
            .collect()
    }
}

#[test]
fn generated_networks_pass_and_have_a_capacity() {
    let scale_set =
        Model { masters: "'count': 3, 'availabilityProfile': 'VirtualMachineScaleSets'", ..AZURE_CNI };
    let dual_stack = Model { flags: "'enableIPv6DualStack': true", ..KUBENET };
    for (model, nodes, pods) in
        [(AZURE_CNI, 33_824, 30), (KUBENET, 256, 110), (scale_set, 16_915, 30), (dual_stack, 200, 110)]
    {
        model.passes();
        assert_eq!(model.capacity(), (Some(nodes), Some(pods)));
        assert_eq!(model.skipped(), "");
    }
}

#[test]
fn a_subnet_must_hold_every_pod_slot() {
    let full = Model { agents: &["'count': 15, IN(nodes)"], ..OWN_SUBNET };
    full.passes();
    assert_eq!(full.capacity(), (Some(16), Some(30)));
    let parts = ["has 507 usable addresses", "needs 527", "a /22, such as 10.70.16.0/22"];
    Model { nodes: Some(17), ..OWN_SUBNET }.gives("error[subnet-too-small]", &parts);
    let config = "'addons': [{'name': 'cluster-autoscaler', 'enabled': true,
                              'pools': [{'name': 'p0', 'config': {'max-nodes': '16'}}]}]";
    Model { config, ..OWN_SUBNET }.gives("error[subnet-too-small]", &["autoscaler's maximum", "needs 527"]);
}

#[test]
fn a_shortfall_that_the_last_generators_avoid_only_warns() {
    let model = Model { nodes: Some(17), version: "1.22", ..OWN_SUBNET };
    model.gives("warning[subnet-too-small]", &["as few as 28"]);
}

#[test]
fn a_subnet_of_masters_does_not_bound_the_nodes() {
    let model = Model {
        masters: "'count': 3, IN(masters), 'firstConsecutiveStaticIP': '10.70.0.64'",
        subnets: &[("masters", "10.70.0.0/25"), ("NODES", "10.70.16.0/23")],
        ..OWN_SUBNET
    };
    model.passes();
    assert_eq!(model.capacity().0, Some(3 + 16));
    let masters = "'count': 3, IN(masters), 'firstConsecutiveStaticIP': '10.70.0.63'";
    Model { masters, ..model }
        .gives("error[static-address-race]", &["2 other masters x 30", "is 10.70.0.64", "'10.70.0.116'"]);
}

#[test]
fn a_subnet_of_unknown_size_is_admitted() {
    let model = Model { subnets: &[], ..OWN_SUBNET };
    model.passes();
    assert_eq!(model.capacity(), (None, Some(30)));
    assert!(model.skipped().contains("for 124 addresses it must be a /24 or larger"));
    assert!(model.skipped().contains("at least 97 above"));
}

#[test]
fn the_race_names_the_safe_address() {
    let masters = "'count': 1, IN(nodes), 'firstConsecutiveStaticIP': '10.70.16.96'";
    Model { masters, ..OWN_SUBNET }
        .gives("error[static-address-race]", &["is 10.70.16.97", "'10.70.17.239'"]);
    let generated =
        Model { config: "'clusterSubnet': '10.240.0.0/23'", agents: &["'count': 9"], ..AZURE_CNI };
    generated.gives("error[static-address-race]", &["10.240.1.5", "'clusterSubnet': '10.240.0.0/22'"]);
}

#[test]
fn vnet_cidr_alone_can_prove_a_fault() {
    let masters =
        "'count': 1, IN(nodes), 'firstConsecutiveStaticIP': '10.70.0.96', 'vnetCidr': '10.70.0.0/16'";
    Model { masters, subnets: &[], ..OWN_SUBNET }.gives("error[static-address-race]", &["at least 97 above"]);
    let masters =
        "'count': 1, IN(nodes), 'firstConsecutiveStaticIP': '10.70.0.120', 'vnetCidr': '10.70.0.0/25'";
    Model { masters, subnets: &[], ..OWN_SUBNET }.gives("error[subnet-too-small]", &["has 123", "needs 124"]);
}

#[test]
fn static_addresses_must_be_usable() {
    for (count, first, part) in [
        (3, "10.70.16.246", "10.70.16.256, which is not an address"),
        (3, "10.70.17.245", "load balancer is given 10.70.17.255, which Azure reserves"),
        (1, "10.70.16.3", "which Azure reserves"),
        (1, "10.70.18.5", "which is outside subnet nodes"),
    ] {
        let masters = &format!("'count': {count}, IN(nodes), 'firstConsecutiveStaticIP': '{first}'");
        Model { masters, ..OWN_SUBNET }.gives("error[static-address-unusable]", &[part, "'10.70.17.239'"]);
    }
    Model { masters: "'count': 3, IN(nodes), 'firstConsecutiveStaticIP': '10.70.16.245'", ..OWN_SUBNET }
        .passes();
}

#[test]
fn scale_set_masters_need_the_start_of_the_network() {
    let masters = &format!(
        "'count': 3, IN(masters), 'agentVnetSubnetId': '{VNET}/subnets/nodes', 'vnetCidr': '10.70.0.0/15',
         'availabilityProfile': 'VirtualMachineScaleSets'"
    );
    let model =
        Model { masters, subnets: &[("masters", "10.70.0.0/16"), ("nodes", "10.71.0.0/16")], ..OWN_SUBNET };
    model.passes();
    Model { subnets: &[("masters", "10.71.0.0/16")], ..model }
        .gives("error[scale-set-masters]", &["10.70.0.4"]);
    Model { subnets: &[("masters", "10.70.0.0/24")], ..model }
        .gives("error[scale-set-masters]", &["10.70.255.10"]);
    Model { agents: &["'count': 3, IN(masters)"], ..model }.gives("warning[scale-set-masters]", &["with p0"]);
}

#[test]
fn subnets_must_lie_in_the_network() {
    Model { config: "'clusterSubnet': '192.168.0.0/16'", ..AZURE_CNI }
        .gives("error[subnet-outside-vnet]", &["'10.240.0.0/16'"]);
    let masters = "'count': 1, IN(nodes), 'firstConsecutiveStaticIP': '192.168.4.239'";
    let model = Model { masters, subnets: &[("nodes", "192.168.4.0/24")], ..OWN_SUBNET };
    model.gives("warning[subnet-outside-vnet]", &["'vnetCidr': '192.168.4.0/24'"]);
    Model { config: KUBENET.config, ..model }.passes();
}

#[test]
fn kubenet_runs_out_of_blocks_addresses_and_routes() {
    let config = "'networkPlugin': 'kubenet', 'clusterSubnet': '10.244.4.0/23'";
    Model { config, ..KUBENET }.gives("error[nodes-exceed-pod-range]", &["2 of 4 nodes", "'10.244.0.0/21'"]);
    let config = "'networkPlugin': 'kubenet', 'kubeletConfig': {'--max-pods': '300'}";
    Model { config, ..KUBENET }
        .gives("error[max-pods-exceeds-node-range]", &["253 of 300", "mask-size': '23'"]);
    let large = Model { config: "'networkPlugin': 'kubenet', 'clusterSubnet': '10.244.0.0/14'", ..KUBENET };
    Model { agents: &["'count': 399"], ..large }.passes();
    let parts = ["401 routes", "'networkPlugin': 'azure'", "'--max-pods': '110'"];
    Model { agents: &["'count': 400"], ..large }.gives("error[too-many-routes]", &parts);
}

#[test]
fn an_interface_must_hold_the_pods() {
    let agents =
        &["'count': 3, 'ipAddressCount': 31, 'kubernetesConfig': {'kubeletConfig': {'--max-pods': '60'}}"];
    Model { agents, ..AZURE_CNI }
        .gives("error[max-pods-exceeds-interface]", &["30 of 60", "'ipAddressCount': 61"]);
    let agents = &["'count': 3, 'kubernetesConfig': {'kubeletConfig': {'--max-pods': '256'}}"];
    Model { agents, ..AZURE_CNI }.gives("error[max-pods-exceeds-interface]", &["257 addresses"]);
    let agents = &["'count': 1", "'count': 1, 'kubernetesConfig': {'kubeletConfig': {'--max-pods': '50'}}"];
    assert_eq!(Model { agents, ..AZURE_CNI }.capacity().1, Some(50));
}

#[test]
fn service_range_and_bridge_keep_clear_of_the_nodes() {
    let masters = "'count': 1, IN(nodes), 'firstConsecutiveStaticIP': '10.0.1.239'";
    let parts = ["'serviceCidr': '10.64.0.0/16'", "'dnsServiceIP': '10.64.0.10'"];
    Model { masters, subnets: &[], ..OWN_SUBNET }.gives("error[range-overlap]", &parts);
    let config = "'dockerBridgeSubnet': '10.70.0.1/16'";
    Model { config, ..OWN_SUBNET }.gives("error[range-overlap]", &["'dockerBridgeSubnet': '10.64.0.1/16'"]);
    Model { config: &format!("{config}, 'containerRuntime': 'containerd'"), ..OWN_SUBNET }.passes();
    let config = "'serviceCidr': '10.2.0.0/16', 'dnsServiceIP': '10.0.0.10'";
    Model { config, ..AZURE_CNI }.gives("error[dns-address-unusable]", &["'10.2.0.10'"]);
    let config = "'serviceCidr': '10.32.0.0/11', 'dnsServiceIP': '10.32.0.10'";
    Model { config, ..AZURE_CNI }.gives("error[service-range-size]", &["'10.32.0.0/12'"]);
}

#[test]
fn ignored_settings_warn() {
    Model { config: "'maxPods': 60", ..AZURE_CNI }.gives("warning[ignored-setting]", &["'--max-pods': '60'"]);
    let masters = "'count': 1, 'firstConsecutiveStaticIP': '10.240.0.100'";
    Model { masters, ..AZURE_CNI }.gives("warning[ignored-setting]", &["firstConsecutiveStaticIP"]);
}

#[test]
fn an_error_under_one_generator_only_is_a_warning() {
    let model = Model { config: "'networkPolicy': 'calico', 'clusterSubnet': '10.244.4.0/23'", ..AZURE_CNI };
    Model { version: "1.8", ..model }.gives("error[nodes-exceed-pod-range]", &[]);
    Model { version: "1.13", ..model }.gives("warning[nodes-exceed-pod-range]", &["choose Azure CNI"]);
    Model { version: "1.18", ..model }.passes();
    let config = "'networkPolicy': 'none', 'maxPods': 300";
    Model { version: "1.8", config, ..model }.gives("warning[max-pods-exceeds-node-range]", &["ignores it"]);
}

#[test]
fn without_a_version_only_an_old_style_model_is_in_doubt() {
    let severity = |orchestrator: &str| {
        let text = format!(
            "{{'apiVersion': 'vlabs', 'properties': {{'masterProfile': {{'count': 1}}, 'orchestratorProfile':
              {{{orchestrator} 'kubernetesConfig': {{'clusterSubnet': '192.168.0.0/16'}}}}}}}}"
        );
        let assessment = check_text(&text.replace('\'', "\""), &Facts::default()).expect("a model");
        assessment.outcome.findings[0].severity.to_string()
    };
    assert_eq!(severity(""), "error");
    assert_eq!(severity("'orchestratorType': 'Kubernetes',"), "warning");
}

#[test]
fn a_larger_subnet_comes_with_a_safe_address() {
    let masters = "'count': 1, IN(nodes), 'firstConsecutiveStaticIP': '10.70.16.6'";
    let findings =
        Model { masters, subnets: &[("nodes", "10.70.16.0/26")], ..OWN_SUBNET }.check().outcome.findings;
    assert_eq!(findings.len(), 2);
    for Finding { help, .. } in findings {
        assert!(help[0].contains("10.70.16.0/24") && help[0].contains("10.70.16.239"), "{help:?}");
    }
}

#[test]
fn the_validators_refusals_are_reported() {
    let refused = |model: Model, part| model.gives("error[rejected-model]", &[part]);
    refused(Model { agents: &["'count': 3"], ..OWN_SUBNET }, "only some pools");
    refused(Model { masters: "'count': 1, IN(nodes)", ..OWN_SUBNET }, "needs a firstConsecutiveStaticIP");
    refused(
        Model { agents: &[&format!("'count': 1, 'vnetSubnetId': '{VNET}2/subnets/x'")], ..OWN_SUBNET },
        "different",
    );
    refused(Model { flags: "'enableIPv6DualStack': true", ..AZURE_CNI }, "plugin for IPv6");
    for (config, part) in [
        ("'serviceCidr': '10.2.0.0/16'", "'dnsServiceIP': '10.2.0.10'"),
        ("'dnsServiceIP': '10.0.0.10'", "needs a serviceCidr"),
        ("'networkPlugin': 'kubenet', 'networkPolicy': 'azure'", "does not suit"),
        ("'networkMode': 'bridge'", "needs the plugin azure"),
        ("'clusterSubnet': '10.240.0.0/16,fc00::/48'", "too many ranges"),
        ("'ctrlMgrNodeMonitorGracePeriod': '5m'", "old period fields"),
    ] {
        refused(Model { config, ..AZURE_CNI }, part);
    }
    for masters in ["'count': 2", "'count': 1, 'ipAddressCount': 257", "'count': [1]"] {
        Model { masters, ..AZURE_CNI }.gives("error[invalid-value]", &[]);
    }
}

#[test]
fn the_grace_period_must_span_four_reports() {
    let period = "'kubeletConfig': {'--node-status-update-frequency': '1m30s'}";
    let both =
        |grace| format!("{period}, 'controllerManagerConfig': {{'--node-monitor-grace-period': '{grace}'}}");
    Model { config: &both("6m"), ..AZURE_CNI }.passes();
    Model { config: &both("5m"), ..AZURE_CNI }.gives("error[status-period-too-long]", &["refuses", "'450s'"]);
    Model { config: period, version: "1.11", ..AZURE_CNI }
        .gives("error[status-period-too-long]", &["NotReady"]);
    Model { config: period, ..AZURE_CNI }.passes();
}

#[test]
fn polling_kubelets_are_throttled() {
    let old = Model { version: "1.6", agents: &["'count': 100"], ..AZURE_CNI };
    old.gives("error[arm-request-rate]", &["72,720", "frequency': '1m'", "period': '5m'"]);
    Model { config: "'cloudProviderBackoff': true", ..old }.gives("warning[arm-request-rate]", &[]);
    Model { agents: &["'count': 61"], ..old }.gives("warning[arm-request-rate]", &["44,640"]);
    Model { agents: &["'count': 19"], ..old }.passes();
    assert!(Model { version: "1.8", ..old }.skipped().contains("ARM request rate"));

    let new = Model { version: "1.18", ..old };
    new.passes();
    let parts = ["allows 12,000", "'useInstanceMetadata': true"];
    Model { config: "'useInstanceMetadata': false", ..new }.gives("warning[arm-request-rate]", &parts);
    Model { config: "'cloudProviderBackoff': false", ..new }
        .gives("warning[arm-request-rate]", &["101 nodes"]);
}

#[test]
fn placeholders_are_unknown() {
    let model =
        Model { config: "'networkPlugin': '${PLUGIN}', 'clusterSubnet': '10.244.0.0/23'", ..AZURE_CNI };
    model.passes();
    assert_eq!(model.capacity(), (None, None));
    assert!(model.skipped().contains("networkPlugin"));
    let agents = &["'count': 20, 'vnetSubnetId': '${VNET_ID}/subnets/nodes'"];
    assert!(Model { agents, ..OWN_SUBNET }.faults().contains(&"error[subnet-too-small]".into()));
}

#[test]
fn a_generated_model_passes() {
    let model = Model {
        version: "1.22",
        config: "'NetworkPlugin': 'azure', 'networkPolicy': '', 'networkMode': 'transparent', 'maxPods': 0,
                 'clusterSubnet': '10.240.0.0/12', 'kubeletConfig': {'--max-pods': '30'}",
        masters: "'COUNT': '1', 'firstConsecutiveStaticIP': '10.255.255.5', 'ipAddressCount': 31",
        agents: &["'count': 3, 'ipAddressCount': 29, 'vnetSubnetID': ''"],
        ..AZURE_CNI
    };
    model.passes();
    assert_eq!(model.capacity().1, Some(28));
}

#[test]
fn only_kubernetes_models_are_ours() {
    let is_ours = |version: &str, properties: &str| {
        let text =
            format!("{{'apiVersion': '{version}', 'properties': {{{properties}}}}}").replace('\'', "\"");
        check_text(&text, &Facts::default()).is_some()
    };
    assert!(is_ours("2017-08-31", "'agentPoolProfiles': [{'count': 1}]"));
    assert!(!is_ours("2024-01-01", "'agentPoolProfiles': [{'count': 1}]"));
    assert!(!is_ours(
        "vlabs",
        "'orchestratorProfile': {'orchestratorType': 'DCOS'}, 'masterProfile': {'count': 1}"
    ));
}
