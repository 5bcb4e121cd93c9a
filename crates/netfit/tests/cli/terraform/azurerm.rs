//! The resources of azurerm and azapi, and the registry modules.

use super::*;

#[test]
fn the_default_service_range_overlaps_a_computed_subnet() {
    let report = check(&[("main.tf", MAIN), ("terraform.tfvars", "space = \"10.0.0.0/16\"")]);
    assert_eq!(report.rules("error"), [OVERLAP]);
    assert_eq!(report.places(OVERLAP), ["main.tf:15", "main.tf:2", "terraform.tfvars:1"]);
    assert!(report.json["findings"][0]["help"].to_string().contains("`network_profile.service_cidr`"));
}

#[test]
fn a_rejected_value_has_its_name_in_terraform() {
    let main = main_with("network_plugin = \"azure\"", "service_cidr = \"10.1.0.0/33\"");
    assert_eq!(
        check(&[("main.tf", &main)]).each("findings", "message"),
        ["`10.1.0.0/33` is not valid for service_cidr"]
    );
}

#[test]
fn peerings_and_security_groups_count() {
    let around = r#"
        resource "azurerm_virtual_network" "hub" {
          name          = "hub"
          address_space = ["10.40.128.0/24"]
        }
        resource "azurerm_virtual_network_peering" "out" {
          name                      = "out"
          virtual_network_name      = azurerm_virtual_network.this.name
          remote_virtual_network_id = azurerm_virtual_network.hub.id
        }
        resource "azurerm_network_security_group" "nodes" {
          name = "nodes"
          dynamic "security_rule" {
            for_each = ["one", "two"]
            content {
              name                       = security_rule.value
              priority                   = 100
              direction                  = "Inbound"
              access                     = "Deny"
              protocol                   = "*"
              source_address_prefix      = "*"
              source_port_range          = "*"
              destination_address_prefix = "*"
              destination_port_range     = "*"
            }
          }
        }
        resource "azurerm_subnet_network_security_group_association" "nodes" {
          subnet_id                 = azurerm_subnet.nodes.id
          network_security_group_id = azurerm_network_security_group.nodes.id
        }"#;
    let report = check(&[("main.tf", MAIN), ("around.tf", around)]);
    for rule in [OVERLAP, "duplicate-priority", "cluster-traffic-blocked"] {
        assert!(report.each("findings", "rule").contains(&rule), "{rule}: {:#}", report.json["findings"]);
    }
    assert_eq!(report.list("clusters").len(), 1);
}

#[test]
fn a_data_source_finds_the_subnet_of_another_root_module() {
    let (network, cluster) =
        MAIN.split_at(MAIN.find("resource \"azurerm_kubernetes").expect("it has a cluster"));
    let cluster = cluster.replace("azurerm_subnet", "data.azurerm_subnet").replace("var.nodes", "3")
        + "data \"azurerm_subnet\" \"nodes\" {\n name = \"nodes\"\n virtual_network_name = \"main\"\n}";
    let other = network.replace("\"main\"", "\"other\"");
    let project =
        Project::new(&[("network/main.tf", network), ("aks/main.tf", &cluster), ("vms/main.tf", &other)]);
    assert_eq!(node_limits(&project.check("")), [("aks/main.tf", Some(131))]);
    assert_eq!(project.check("aks --subnet nodes=10.9.0.0/24").capacity("max_nodes"), Some(8));
}

#[test]
fn registry_modules_are_read_by_their_inputs() {
    let verified = r#"
        module "network" {
          source        = "Azure/avm-res-network-virtualnetwork/azurerm"
          name          = "main"
          address_space = ["10.40.0.0/16"]
          subnets       = { nodes = { name = "nodes", address_prefixes = ["10.40.0.0/24"] } }
        }
        module "aks" {
          source             = "registry.terraform.io/Azure/avm-res-containerservice-managedcluster/azurerm"
          name               = "shop"
          network_profile    = { network_plugin = "azure" }
          default_agent_pool = { vnet_subnet_id = module.network.subnets["nodes"].resource_id }
          agent_pools        = { web = { name = "web", enable_auto_scaling = true, min_count = 1, max_count = 6 } }
        }"#;
    let retired = r#"
        module "network" {
          source          = "Azure/vnet/azurerm"
          address_space   = ["10.40.0.0/16"]
          subnet_names    = ["nodes"]
          subnet_prefixes = ["10.40.0.0/24"]
        }
        module "aks" {
          source         = "git::https://github.com/Azure/terraform-azurerm-aks.git?ref=11.0.0"
          prefix         = "shop"
          network_plugin = "azure"
          vnet_subnet    = { id = module.network.vnet_subnets[0] }
          node_pools     = { web = { name = "web", node_count = 7 } }
        }"#;
    for main in [verified, retired] {
        let report = check(&[("main.tf", main)]);
        assert_eq!((report.rules("error"), report.capacity("max_nodes")), (vec![SUBNET], Some(8)));
        assert_points_at(&report, SUBNET, "main.tf:6");
        assert_points_at(&report, SUBNET, "main.tf:13");
        assert_eq!(report.each("not_checked", "what"), [""; 0]);
    }
}

#[test]
fn azapi_has_the_body_of_a_template() {
    let network = &MAIN[..MAIN.find("resource \"azurerm_kubernetes").expect("it has a cluster")];
    let body = r#"{ properties = {
        networkProfile    = { networkPlugin = "azure" }
        agentPoolProfiles = [{ name = "system", count = 3, vnetSubnetID = "${azurerm_virtual_network.this.id}/subnets/nodes" }]
    } }"#;
    for body in [body.to_owned(), format!("jsonencode({body})")] {
        let kind = "Microsoft.ContainerService/managedClusters@2024-02-01";
        let cluster = format!(
            "resource \"azapi_resource\" \"aks\" {{\ntype = \"{kind}\"\nname = \"shop\"\nbody = {body}\n}}"
        );
        let report = check(&[("network.tf", network), ("aks.tf", &cluster)]);
        assert_clean(&report);
        assert_eq!(report.capacity("max_nodes"), Some(131));
    }
}

#[test]
fn the_only_inline_subnet_is_found_by_its_id() {
    let main = main_with("azurerm_subnet.nodes.id", "tolist(azurerm_virtual_network.this.subnet)[0].id")
        .replace(
            "[var.space]\n",
            "[var.space]\n subnet {\n name = \"inline\"\n address_prefixes = [\"10.40.0.0/24\"]\n }\n",
        );
    assert_eq!(check(&[("main.tf", &main)]).capacity("max_nodes"), Some(8));
}

#[test]
fn a_subnet_with_a_random_name_is_called_by_its_address() {
    let main = main_with("= \"nodes\"", "= \"${random_id.run.hex}-nodes\"");
    let report = check(&[("main.tf", &main), ("terraform.tfvars", "nodes = 200")]);
    assert!(report.each("findings", "message")[0].starts_with("subnet azurerm_subnet.nodes has"));
}

#[test]
fn fixes_are_written_as_terraform_fmt_would() {
    let fixed = |main: &str| {
        let project = Project::new(&[("main.tf", main)]);
        let run = project.run("check --fix=new-cluster");
        assert_eq!(run.status, 0, "{}", run.stdout);
        std::fs::read_to_string(project.path("main.tf")).expect("it is still there")
    };
    let main = main_with("10.40.", "10.0.");
    let added = "\"azure\"\n    service_cidr   = \"10.64.0.0/16\"\n    dns_service_ip = \"10.64.0.10\"";
    assert_eq!(fixed(&main), main.replace("\"azure\"", added));

    let main = main_with("cidrsubnet(var.space, var.bits, 1)", "\"10.40.0.0/26\"")
        .replace("[var.space]", "[\"10.40.0.0/26\"]");
    assert!(fixed(&main).contains("address_space       = [\"10.40.0.0/26\", \""));
}
