//! `terraform show -json`, and state files.

use serde_json::{Value, json};

use super::*;

const SUBNET_ID: &str =
    "/subscriptions/1/resourceGroups/shop/providers/Microsoft.Network/virtualNetworks/main/subnets/nodes";

fn subnet() -> Value {
    json!({"name": "nodes", "resource_group_name": "shop", "virtual_network_name": "main", "address_prefixes": ["10.40.0.0/24"]})
}

/// As a state has it, with zeros and empty values for what is left out.
fn running_cluster(services: &str) -> Value {
    json!({
        "name": "shop", "resource_group_name": "shop",
        "kube_admin_config": [{"password": "hunter2hunter2", "client_key": "c2VjcmV0a2V5"}],
        "default_node_pool": [{
            "name": "system", "node_count": 3, "auto_scaling_enabled": false, "max_count": 0, "min_count": 0,
            "max_pods": 30, "vnet_subnet_id": SUBNET_ID, "pod_subnet_id": "", "upgrade_settings": [],
        }],
        "network_profile": [{
            "network_plugin": "azure", "network_plugin_mode": "", "network_policy": "", "pod_cidr": "", "pod_cidrs": [],
            "service_cidr": format!("{services}.0/24"), "dns_service_ip": format!("{services}.10"),
            "load_balancer_profile": [{"managed_outbound_ip_count": 0, "outbound_ip_address_ids": ["/ip"], "outbound_ports_allocated": 0}],
        }],
    })
}

fn change(address: &str, before: Value, after: Value, after_unknown: Value) -> Value {
    let change = json!({"before": before, "after": after, "after_unknown": after_unknown});
    json!({"address": address, "mode": "managed", "type": address.rsplit('.').nth(1), "change": change})
}

#[track_caller]
fn check_document(document: &Value) -> Report {
    Project::new(&[]).run_with_input("check --format json -", &document.to_string()).report()
}

#[test]
fn a_state_is_read_as_shown_and_as_stored() {
    let resources = [("azurerm_subnet", subnet()), ("azurerm_kubernetes_cluster", running_cluster("10.0.0"))];
    let shown = resources.clone().map(
        |(kind, values)| json!({"address": format!("module.a.{kind}.this"), "type": kind, "values": values}),
    );
    let stored = resources
        .map(|(kind, values)| json!({"type": kind, "name": "this", "instances": [{"attributes": values}]}));
    let stored = json!({"terraform_version": "1.11.5", "resources": stored});
    let shown = json!({"terraform_version": "1.11.5", "values": {"root_module": {"child_modules": [{"resources": shown}]}}});
    for state in [&shown, &stored] {
        let report = check_document(state);
        assert_clean(&report);
        assert_eq!(report.capacity("max_nodes"), Some(8));
    }
    let beside = check(&[("main.tf", MAIN), ("terraform.tfstate", &stored.to_string())]);
    assert_eq!(node_limits(&beside), [("main.tf", Some(131))]);
}

#[test]
fn a_plan_is_also_judged_as_a_change() {
    let plan = |services| {
        json!({"terraform_version": "1.11.5", "resource_changes": [
            change("azurerm_subnet.nodes", subnet(), subnet(), json!({})),
            change("azurerm_kubernetes_cluster.this", running_cluster("10.0.0"), running_cluster(services), json!({"id": true})),
        ]})
    };
    assert_clean(&check_document(&plan("10.0.0")));
    let report = check_document(&plan("10.1.0"));
    assert_eq!(report.rules("error"), ["change-needs-new-cluster"; 2]);

    let text = Project::new(&[("plan.json", &plan("10.1.0").to_string())]).run("check plan.json").stdout;
    assert!(
        text.contains("service_cidr") && !text.contains("hunter2") && !text.contains("c2VjcmV0"),
        "{text}"
    );
}

#[test]
fn a_first_plan_follows_references_through_modules() {
    let plan = |argument: &[&str]| {
        let cluster = json!({
            "name": "shop",
            "default_node_pool": [{"name": "system", "node_count": 9}],
            "network_profile": [{"network_plugin": "azure"}],
        });
        let unknown = json!({
            "id": true,
            "default_node_pool": [{"vnet_subnet_id": true, "max_pods": true}],
            "network_profile": [{"service_cidr": true, "pod_cidr": true, "load_balancer_profile": true}],
        });
        let expressions = json!({
            "default_node_pool": [{"vnet_subnet_id": {"references": ["var.subnet"]}}],
            "network_profile": [{"service_cidr": {"references": ["var.left_null"]}}],
        });
        let module = json!({"resources": [{"address": "azurerm_kubernetes_cluster.this", "expressions": expressions}]});
        let call = json!({"expressions": {"subnet": {"references": argument}}, "module": module});
        json!({
            "terraform_version": "1.11.5",
            "resource_changes": [
                change("azurerm_subnet.all[0]", Value::Null, subnet(), json!({"id": true})),
                change("module.aks.azurerm_kubernetes_cluster.this", Value::Null, cluster, unknown),
            ],
            "configuration": {"root_module": {"module_calls": {"aks": call}}},
        })
    };
    let report =
        check_document(&plan(&["azurerm_subnet.all[0].id", "azurerm_subnet.all[0]", "azurerm_subnet.all"]));
    assert_eq!((report.rules("error"), report.capacity("max_services")), (vec![SUBNET], Some(65_534)));

    let report = check_document(&plan(&["local.subnet"]));
    assert_eq!((report.rules("error").len(), report.list("not_checked").len()), (0, 1));
}

#[test]
fn the_copy_of_a_subnet_in_its_network_is_out_of_date() {
    let named = |name: &str, range: &str| json!({"name": name, "resource_group_name": "shop", "virtual_network_name": "main", "address_prefixes": [range]});
    let network = json!({
        "name": "main", "resource_group_name": "shop", "address_space": ["10.40.0.0/16"],
        "subnet": [subnet(), named("spare", "10.40.1.0/24")],
    });
    let cluster = running_cluster("10.0.0");
    let report = check_document(&json!({"terraform_version": "1.11.5", "resource_changes": [
        change("azurerm_kubernetes_cluster.this", cluster.clone(), cluster, json!({})),
        change("azurerm_subnet.nodes", subnet(), named("nodes", "10.40.0.0/23"), json!({})),
        change("azurerm_subnet.spare", named("spare", "10.40.1.0/24"), Value::Null, json!({})),
        change("azurerm_virtual_network.this", network.clone(), network, json!({})),
    ]}));
    assert_clean(&report);
    assert_eq!(report.capacity("max_nodes"), Some(16));
}
