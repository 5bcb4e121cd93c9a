//! Network security groups and LoadBalancer Services on Azure.

use serde_json::{Value, json};

use crate::support::Report;
use crate::verdict::check;

/// An overlay cluster whose nodes' subnet has the group `nodes`, which has no rules yet.
const CLUSTER: &str = "\
az network nsg create -g shop -n nodes
az network vnet create -g shop -n main --address-prefixes 10.90.0.0/16
SUBNET=$(az network vnet subnet create -g shop --vnet-name main -n nodes --address-prefixes 10.90.4.0/24 --nsg nodes --query id -o tsv)
az network vnet subnet create -g shop --vnet-name main -n ingress --address-prefixes 10.90.5.0/29
az aks create -g shop -n shop --network-plugin azure --network-plugin-mode overlay --vnet-subnet-id \"$SUBNET\"
";
const INTERNAL: &str = "azure-load-balancer-internal: \"true\"";
const BLOCKED: &str = "error load-balancer-blocked";
const WEB: &str = "-n web --priority 200 --source-address-prefixes Internet --destination-port-ranges 443";
const DENY_ALL: &str = "-n rest --priority 4000 --access Deny --destination-port-ranges '*'";

/// The cluster, and an `az network nsg rule create` line for each of `rules`.
fn script(rules: &[&str]) -> String {
    let lines =
        rules.iter().map(|flags| format!("az network nsg rule create -g shop --nsg-name nodes {flags}\n"));
    CLUSTER.to_owned() + &lines.collect::<String>()
}

/// A Service on port 443, with these annotations and further lines of its spec.
fn service(annotations: &[&str], spec: &[&str]) -> String {
    let annotations: String =
        annotations.iter().map(|line| format!("    service.beta.kubernetes.io/{line}\n")).collect();
    let spec: String = spec.iter().map(|line| format!("  {line}\n")).collect();
    format!(
        "apiVersion: v1\nkind: Service\nmetadata:\n  name: web\n  annotations:\n{annotations}\
         spec:\n  type: LoadBalancer\n  ports:\n  - port: 443\n{spec}"
    )
}

fn judge(script: &str, service: &str) -> Report {
    check(&[("create.sh", script), ("web.yaml", service)], ".")
}

/// What `az network nsg show` prints of a group whose rules differ from a plain allow as given.
fn shown(name: &str, rules: &[Value]) -> String {
    let rule = |(index, differences): (usize, &Value)| {
        let mut rule = json!({
            "name": format!("rule{index}"), "priority": 200 + index, "direction": "Inbound", "access": "Allow",
            "protocol": "Tcp", "sourceAddressPrefix": "*", "sourceAddressPrefixes": [], "sourcePortRange": "*",
            "destinationAddressPrefix": "*", "destinationPortRange": "443", "destinationPortRanges": [],
        });
        for (key, value) in differences.as_object().into_iter().flatten() {
            rule[key] = value.clone();
        }
        rule
    };
    let id = format!(
        "/subscriptions/0/resourceGroups/shop/providers/Microsoft.Network/networkSecurityGroups/{name}"
    );
    format!(
        "{:#}",
        json!({ "id": id, "name": name, "securityRules": rules.iter().enumerate().map(rule).collect::<Vec<_>>() })
    )
}

fn commands(report: &Report) -> Vec<&str> {
    let help = report.list("findings").iter().filter_map(|finding| finding["help"].as_array()).flatten();
    help.filter_map(Value::as_str).filter(|line| line.starts_with("az ")).collect()
}

/// Runs the check again with the printed commands added to the script.
#[track_caller]
fn assert_commands_cure(script: &str, service: &str) {
    let report = judge(script, service);
    assert!(!commands(&report).is_empty(), "{report:#?}");
    judge(&format!("{script}{}\n", commands(&report).join("\n")), service).assert_clean();
}

#[test]
fn the_provider_does_not_open_the_users_group() {
    let report = judge(CLUSTER, &service(&[], &[]));
    assert_eq!(report.verdict(), [BLOCKED]);
    assert_eq!(report.places("load-balancer-blocked"), ["./create.sh:1", "./web.yaml:7", "./web.yaml:9"]);
    assert_eq!(
        report.remedy(),
        "az network nsg rule create --resource-group shop --nsg-name nodes --name allow-web-tcp-443 --priority 4096 \
         --direction Inbound --access Allow --protocol Tcp --source-address-prefixes Internet \
         --destination-address-prefixes '*' --destination-port-ranges 443"
    );
    judge(CLUSTER, &service(&[INTERNAL], &[])).assert_clean();
    judge(&CLUSTER.replace("--nsg nodes", ""), &service(&[], &[])).assert_clean();
}

#[test]
fn the_printed_commands_open_clients_probes_and_the_cluster() {
    let closed = script(&[
        DENY_ALL,
        "-n out --priority 300 --direction Outbound --access Deny --destination-port-ranges '*'",
    ]);
    assert_eq!(
        judge(&closed, &service(&[], &[])).verdict(),
        [BLOCKED, BLOCKED, "error cluster-traffic-blocked", "error cluster-traffic-blocked"]
    );
    for service in [
        service(&[], &[]),
        service(&[], &["- port: 53", "  protocol: UDP", "- port: 80"]),
        service(&[INTERNAL], &["externalTrafficPolicy: Local"]),
        service(&["azure-disable-load-balancer-floating-ip: \"true\""], &[]),
        service(
            &[
                "azure-allowed-service-tags: AzureFrontDoor.Backend",
                "azure-allowed-ip-ranges: 20.1.0.0/16,20.1.2.0/24",
            ],
            &[],
        ),
        service(&[], &["ipFamilies: [IPv4, IPv6]"]),
    ] {
        assert_commands_cure(&closed, &service);
    }
}

#[test]
fn with_floating_ip_a_rule_for_the_nodes_does_not_help() {
    let to_nodes = script(&[
        "-n web --priority 200 --destination-address-prefixes 10.90.4.0/24 --destination-port-ranges 443 30000-32767",
    ]);
    assert_eq!(judge(&to_nodes, &service(&[], &[])).verdict(), [BLOCKED]);
    judge(&to_nodes, &service(&["azure-disable-load-balancer-floating-ip: \"true\""], &[])).assert_clean();
}

#[test]
fn probes_go_to_the_node_port_or_the_health_check_port() {
    let rules = script(&[
        WEB,
        "-n no --priority 300 --access Deny --source-address-prefixes AzureLoadBalancer --destination-port-ranges 31000",
    ]);
    assert_eq!(judge(&rules, &service(&[], &["  nodePort: 31000"])).verdict(), [BLOCKED]);
    let local = |port| {
        service(
            &[],
            &["  nodePort: 31000", "externalTrafficPolicy: Local", &format!("healthCheckNodePort: {port}")],
        )
    };
    judge(&rules, &local(32000)).assert_clean();
    let unknown = judge(&rules, &service(&[], &[]));
    assert_eq!(
        (unknown.verdict().len(), unknown.each("not_checked", "what")),
        (0, vec!["whether health probes reach Service web"])
    );
}

#[test]
fn narrowing_is_a_note_unless_it_shuts_out_a_named_range() {
    let office = script(&[
        "-n web --priority 200 --source-address-prefixes 203.0.113.0/28 --destination-port-ranges 443",
    ]);
    assert_eq!(judge(&office, &service(&[], &[])).verdict(), ["note load-balancer-blocked"]);
    judge(&office, &service(&[], &["loadBalancerSourceRanges: [203.0.113.0/28]"])).assert_clean();
    let report =
        judge(&office, &service(&[], &["loadBalancerSourceRanges: [203.0.113.0/28, 198.51.100.0/24]"]));
    assert_eq!(report.verdict(), [BLOCKED]);
    assert!(report.remedy().contains("--source-address-prefixes 198.51.100.0/24 --"), "{}", report.remedy());
}

#[test]
fn what_is_unknown_is_admitted_only_where_it_decides() {
    for source in
        ["--source-address-prefixes AzureFrontDoor.Backend", "--source-address-prefixes \"$OFFICE\""]
    {
        let rule = format!("-n some --priority 150 {source} --destination-port-ranges 443");
        let report = judge(&script(&[&rule]), &service(&[], &[]));
        assert_eq!(
            (report.verdict().len(), report.each("not_checked", "what")),
            (0, vec!["whether clients reach Service web"])
        );
        judge(&script(&[&rule, WEB]), &service(&[], &[])).assert_clean();
    }
    let asg =
        script(&["-n no --priority 150 --access Deny --source-asgs batch --destination-port-ranges 443"]);
    assert!(
        judge(&asg, &service(&[INTERNAL], &[])).each("not_checked", "why")[0]
            .contains("application security group")
    );
}

#[test]
fn updates_and_deletions_are_followed() {
    let then = |line: &str| {
        judge(&format!("{}{line} -g shop --nsg-name nodes -n web\n", script(&[WEB])), &service(&[], &[]))
            .verdict()
    };
    assert_eq!(then("az network nsg rule delete"), [BLOCKED]);
    assert_eq!(then("az network nsg rule update --destination-port-ranges 80"), [BLOCKED]);
    assert!(then("az network nsg rule update --priority 300").is_empty());
}

#[test]
fn an_allow_for_the_subnet_leaves_overlay_pods_out() {
    let subnet = "-n own --priority 100 --source-address-prefixes 10.90.4.0/24 --destination-address-prefixes 10.90.4.0/24 --destination-port-ranges '*'";
    let overlay = script(&[subnet, DENY_ALL]);
    let report = check(&[("create.sh", &overlay)], ".");
    assert_eq!(
        (report.verdict(), commands(&report).len()),
        (vec!["error cluster-traffic-blocked".to_owned()], 2)
    );
    check(&[("create.sh", &overlay.replace("--network-plugin-mode overlay", ""))], ".").assert_clean();
    check(
        &[("create.sh", &script(&["-n ssh --priority 100 --access Deny --destination-port-ranges 22"]))],
        ".",
    )
    .assert_clean();
}

#[test]
fn each_rule_that_azure_refuses_is_found_with_its_code() {
    let list = |items: Value| json!({ "sourceAddressPrefix": null, "sourceAddressPrefixes": items });
    for (rule, code) in [
        (json!({ "sourceAddressPrefix": "" }), "SecurityRuleParametersMissing"),
        (json!({ "destinationPortRanges": ["80"] }), "SecurityRuleParametersUnsupportedForPortRanges"),
        (json!({ "destinationPortRange": null }), "SecurityRuleParametersUnsupportedForPortRanges"),
        (list(json!(["10.0.0.0/8", "Internet"])), "SecurityRuleParameterContainsUnsupportedValue"),
        (json!({ "sourceAddressPrefix": "10.0.0.0/33" }), "SecurityRuleInvalidAddressPrefix"),
        (json!({ "sourceAddressPrefix": "10.0.0.1,10.0.0.2" }), "SecurityRuleInvalidAddressPrefix"),
        (json!({ "sourceAddressPrefix": "VirtualNetworks" }), "SecurityRuleInvalidAddressPrefix"),
        (
            list(json!(["10.9.0.0/16", "20.0.0.1", "10.0.0.0/8"])),
            "OverlappingSubnetsNotPermittedInSecurityRule",
        ),
        (
            list(json!(["10.0.0.0/8", "fd00::/8"])),
            "ResourceCannotContainAddressPrefixesFromDifferentAddressFamilies",
        ),
        (json!({ "destinationPortRange": "80,443" }), "SecurityRuleInvalidPortRange"),
        (json!({ "destinationAddressPrefix": "AzurePlatformDNS" }), "SecurityRuleInvalidAccessType"),
        (json!({ "priority": 99 }), "SecurityRuleInvalidPriority"),
        (json!({ "protocol": null }), "it has no protocol"),
        (json!({ "description": "x".repeat(141) }), "141 characters"),
    ] {
        let report = check(&[("nsg.json", &shown("nodes", &[rule]))], "nsg.json");
        assert_eq!(report.verdict(), ["error rejected-security-rule"], "{code}");
        assert!(report.json["findings"].to_string().contains(code), "{code}: {report:#?}");
    }
}

#[test]
fn a_priority_is_unique_in_its_direction() {
    let with = |second: Value| check(&[("nsg.json", &shown("nodes", &[json!({}), second]))], ".");
    assert_eq!(with(json!({ "priority": 200 })).verdict(), ["error duplicate-priority"]);
    with(json!({ "priority": 200, "direction": "Outbound" })).assert_clean();
    let line = "az network nsg rule create -g shop --nsg-name nodes --priority 200 -n";
    check(&[("rules.sh", &format!("if [ -n \"$TLS\" ]; then {line} https; else {line} http; fi"))], ".")
        .assert_clean();
}

#[test]
fn a_group_has_limits() {
    let verdict = |rules: &[Value]| check(&[("nsg.json", &shown("nodes", rules))], ".").verdict();
    let sources = |count: u32| {
        let addresses: Vec<String> =
            (0..count).map(|number| format!("20.0.{}.{}", number / 256, number % 256)).collect();
        json!({ "sourceAddressPrefix": null, "sourceAddressPrefixes": addresses })
    };
    assert!(verdict(&[sources(2000), sources(2000)]).is_empty());
    assert_eq!(verdict(&[sources(2000), sources(2001)]), ["error security-group-full"]);
    assert_eq!(verdict(&vec![json!({}); 1001]), ["error security-group-full"]);
}

#[test]
fn old_kubernetes_drops_lists_only_in_the_providers_group() {
    let rule = [json!({ "destinationPortRange": null, "destinationPortRanges": ["80", "443"] })];
    let cluster = CLUSTER.replace("az network nsg create -g shop -n nodes", "");
    let verdict =
        |name, flags| check(&[("create.sh", &cluster), ("nsg.json", &shown(name, &rule))], flags).verdict();
    assert_eq!(verdict("aks-agentpool-1-nsg", ". --kubernetes-version 1.8"), ["error plural-fields-dropped"]);
    assert!(verdict("aks-agentpool-1-nsg", ". --kubernetes-version 1.9").is_empty());
    assert!(verdict("nodes", ". --kubernetes-version 1.8").is_empty());
}

#[test]
fn the_providers_group_opens_itself_but_not_past_an_earlier_deny() {
    let with = |rules: &[Value]| {
        check(&[("nsg.json", &shown("aks-agentpool-1-nsg", rules)), ("web.yaml", &service(&[], &[]))], ".")
    };
    with(&[]).assert_clean();
    with(&[json!({ "access": "Deny", "priority": 600 })]).assert_clean();
    assert_eq!(with(&[json!({ "access": "Deny", "priority": 400 })]).verdict(), [BLOCKED]);
}

#[test]
fn a_hand_edit_to_the_providers_rule_is_seen() {
    let web = service(&[], &["loadBalancerIP: 20.1.2.3"]);
    let verdict = |name: &str, source: &str| {
        let rule = json!({ "name": name, "priority": 500, "sourceAddressPrefix": source, "destinationAddressPrefix": "20.1.2.3" });
        check(&[("nsg.json", &shown("aks-agentpool-1-nsg", &[rule])), ("web.yaml", &web)], ".").verdict()
    };
    for name in ["k8s-azure-lb_allow_IPv4_5f3a", "a0123456789abcdef0123456789abcde-TCP-443-Internet"] {
        assert_eq!(verdict(name, "203.0.113.0/28"), ["warning provider-rule-edited"]);
        assert!(verdict(name, "Internet").is_empty());
    }
    let narrowed = json!({ "name": "k8s-azure-lb_allow_IPv4_5f3a", "sourceAddressPrefix": "203.0.113.0/28" });
    let files = [("nsg.json", &*shown("aks-agentpool-1-nsg", &[narrowed])), ("web.yaml", &service(&[], &[]))];
    assert_eq!(check(&files, ".").verdict(), ["note provider-rule-edited"]);

    let line = "az network nsg rule update -g MC_shop --nsg-name \"$NSG\" -n k8s-azure-lb_allow_IPv4_5f3a --source-address-prefixes 20.0.0.1";
    assert!(check(&[("narrow.sh", line)], ".").remedy().contains("loadBalancerSourceRanges"));
}

#[test]
fn source_settings_that_do_not_combine() {
    let verdict = |annotation, spec| judge(&script(&[WEB]), &service(&[annotation], &[spec])).verdict();
    let ranges = "loadBalancerSourceRanges: [20.0.0.0/8]";
    assert_eq!(verdict("azure-allowed-ip-ranges: 21.0.0.0/8", ranges), ["error source-settings-conflict"]);
    assert_eq!(
        verdict("load-balancer-source-ranges: 21.0.0.0/8", ranges),
        ["error source-settings-conflict"]
    );
    assert_eq!(verdict("azure-allowed-ip-ranges: \"\"", ""), ["error invalid-value"]);
    assert_eq!(verdict("azure-allowed-ip-ranges: 21.0.0.7/8", ""), ["error invalid-value"]);
    assert_eq!(
        verdict("azure-allowed-service-tags: AzureCloud", ranges),
        ["warning source-settings-conflict"]
    );
    assert_eq!(
        verdict("azure-deny-all-except-load-balancer-source-ranges: \"true\"", ""),
        ["warning ignored-setting"]
    );
}

#[test]
fn an_internal_address_must_be_usable_in_its_subnet() {
    let at = |annotations: &[&str], address| {
        judge(&script(&[WEB]), &service(annotations, &[&format!("loadBalancerIP: {address}")]))
    };
    at(&[INTERNAL], "10.90.4.4").assert_clean();
    at(&[INTERNAL, "azure-load-balancer-internal-subnet: ingress"], "10.90.5.6").assert_clean();
    for (annotations, address) in [
        (&[INTERNAL][..], "10.90.4.3"),
        (&[INTERNAL], "10.90.4.255"),
        (&[INTERNAL], "10.90.5.6"),
        (&[], "10.90.4.9"),
    ] {
        assert_eq!(at(annotations, address).verdict(), ["error front-end-address-unusable"], "{address}");
    }
    assert!(at(&[INTERNAL], "10.90.5.6").remedy().contains("internal-subnet: ingress"));
}

#[test]
fn internal_load_balancers_take_addresses_of_their_subnet() {
    let services = |count| {
        let named = |number| service(&[INTERNAL], &[]).replace("web", &format!("web{number}"));
        (0..count).map(named).collect::<Vec<_>>().join("---\n")
    };
    let small = CLUSTER.replace("10.90.4.0/24", "10.90.4.0/28");
    assert!(judge(&small, &services(2)).rules("error").is_empty());
    assert_eq!(judge(&small, &services(9)).rules("error"), ["subnet-too-small"]);
}

#[test]
fn a_group_is_judged_alone_and_beside_an_api_model() {
    let (web, group) = (service(&[], &[]), shown("nodes", &[json!({ "destinationPortRange": "80" })]));
    assert_eq!(check(&[("nsg.json", &group), ("web.yaml", &web)], ".").verdict(), [BLOCKED]);

    let group = shown("k8s-master-1-nsg", &[json!({ "access": "Deny" })]);
    let report =
        check(&[("model.json", crate::support::CLUSTER), ("nsg.json", &group), ("web.yaml", &web)], ".");
    assert_eq!(report.groups(), ["aks-engine: ./model.json ./nsg.json ./web.yaml"]);
    assert_eq!(report.verdict(), [BLOCKED]);
}

#[test]
fn only_a_whole_list_of_rules_shows_that_one_is_missing() {
    let group: Value =
        serde_json::from_str(&shown("nodes", &[json!({ "destinationPortRange": "80" })])).unwrap();
    let mut rule = group["securityRules"][0].clone();
    rule["id"] = format!("{}/securityRules/rule0", group["id"].as_str().unwrap()).into();
    let with =
        |output: Value| check(&[("rules.json", &output.to_string()), ("web.yaml", &service(&[], &[]))], ".");
    assert_eq!(with(json!([rule])).verdict(), [BLOCKED]);
    assert_eq!(with(rule).each("not_checked", "what"), ["whether clients reach Service web"]);
}

#[test]
fn services_elsewhere_are_left_alone() {
    let web = service(&[], &["loadBalancerIP: 192.168.1.240"]);
    let report = check(
        &[
            ("home/config.yaml", "cluster-cidr: 10.42.0.0/16\n"),
            ("home/web.yaml", &web),
            ("azure/create.sh", CLUSTER),
        ],
        ".",
    );
    assert!(report.verdict().is_empty(), "{report:#?}");
    assert_eq!(report.groups(), ["aks: ./azure/create.sh", "k3s: ./home/config.yaml"]);
}

#[test]
fn a_template_adds_child_rules_to_its_group() {
    const GROUP: &str = "Microsoft.Network/networkSecurityGroups";
    let with_child = |condition: Value, port| {
        let properties = json!({
            "priority": 200, "direction": "inbound", "access": "allow", "protocol": "TCP", "sourceAddressPrefix": "INTERNET",
            "sourcePortRange": "*", "destinationAddressPrefix": "*", "destinationPortRange": port,
        });
        let template = json!({
            "$schema": "https://schema.management.azure.com/schemas/2019-04-01/deploymentTemplate.json#",
            "parameters": { "open": { "type": "bool" } },
            "resources": [
                { "type": format!("{GROUP}/securityRules"), "name": "nodes/web", "condition": condition, "properties": properties },
                { "type": GROUP, "name": "nodes" },
            ],
        });
        check(&[("main.json", &template.to_string()), ("web.yaml", &service(&[], &[]))], ".")
    };
    with_child(json!(true), 443).assert_clean();
    assert_eq!(with_child(json!(true), 80).verdict(), [BLOCKED]);
    assert_eq!(with_child(json!(false), 443).verdict(), [BLOCKED]);
    let unknown = with_child(json!("[parameters('open')]"), 443);
    assert!(unknown.verdict().is_empty(), "{unknown:#?}");
    assert!(unknown.each("not_checked", "what").contains(&"whether clients reach Service web"));
}
