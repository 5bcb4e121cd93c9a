//! A change as Terraform applies it. Which attributes replace is tested against the providers themselves.

use serde_json::{Value, json};

use crate::support::{Project, Report};

const AKS: &str = r#"
resource "azurerm_kubernetes_cluster" "shop" {
  name                = "shop"
  location            = "westeurope"
  resource_group_name = "g"
  dns_prefix          = "shop"
  default_node_pool {
    name    = "system"
    vm_size = "Standard_D4s_v5"
  }
  network_profile {
    network_plugin      = "azure"
    network_plugin_mode = "overlay"
    pod_cidr            = "10.244.0.0/18"
  }
  # more
}
resource "azurerm_kubernetes_cluster_node_pool" "pools" {
  count                 = length(local.pools)
  name                  = local.pools[count.index]
  kubernetes_cluster_id = azurerm_kubernetes_cluster.shop.id
  vm_size               = "Standard_D2s_v5"
}
locals { pools = ["web", "batch"] }
"#;

const EKS: &str = r#"
resource "aws_iam_role" "eks" {
  name = "eks"
  tags = { team = "a" }
}
resource "aws_eks_cluster" "shop" {
  name     = "shop"
  role_arn = aws_iam_role.eks.arn
  vpc_config { subnet_ids = ["subnet-1", "subnet-2"] }
}
"#;

const EKS_MODULE: &str = r#"
module "eks" {
  source     = "terraform-aws-modules/eks/aws"
  version    = "20.31.0"
  name       = "shop"
  subnet_ids = ["subnet-1", "subnet-2"]
  tags       = { team = "a" }
  eks_managed_node_groups = {
    web = { instance_types = ["m5.large"], max_size = 3 }
  }
}
"#;

const GKE_MODULE: &str = r#"
module "gke" {
  source             = "terraform-google-modules/kubernetes-engine/google"
  name               = "shop"
  region             = "europe-west1"
  initial_node_count = 1
  node_pools         = [{ name = "web", spot = false, max_count = 3 }]
}
"#;

const WIDER: (&str, &str) = ("0.0/18", "0.0/16");
const RENAMED: (&str, &str) = ("cluster\" \"shop\"", "cluster\" \"store\"");
const RELINKED: (&str, &str) = ("cluster.shop.id", "cluster.store.id");

/// The settings of the changes for which Terraform replaces something.
pub fn replacements(report: &Report) -> Vec<&str> {
    let replaces =
        |change: &&Value| format!("{} {}", change["effect"], change["notes"]).contains(", so Terraform ");
    report
        .list("changes")
        .iter()
        .filter(replaces)
        .map(|change| change["setting"].as_str().expect("a text"))
        .collect()
}

#[track_caller]
fn edited(text: &str, edits: &[(&str, &str)]) -> String {
    edits.iter().fold(text.to_owned(), |text, (old, new)| {
        assert!(text.contains(old), "{old}");
        text.replace(old, new)
    })
}

/// The report on going from `old` to the same with `edits`, and with `more` in another file.
#[track_caller]
fn diff(old: &str, edits: &[(&str, &str)], more: &str) -> Report {
    let files: [(&str, &str); 3] =
        [("old/main.tf", old), ("new/main.tf", &edited(old, edits)), ("new/more.tf", more)];
    Project::new(&files).run("diff old new --format json").report()
}

fn doubts(report: &Report) -> Vec<&str> {
    report
        .each("not_checked", "what")
        .into_iter()
        .filter(|what| what.contains("Terraform replaces"))
        .collect()
}

#[track_caller]
fn assert_replaces(report: &Report, settings: &[&str]) {
    assert_eq!(
        (replacements(report), doubts(report)),
        (settings.to_vec(), vec![]),
        "{:#}",
        report.json["changes"]
    );
}

#[test]
fn the_way_round_is_the_command_and_then_the_file() {
    let report = diff(AKS, &[WIDER], "");
    let change = &report.list("changes")[0];
    assert_eq!((&change["class"], &change["stops_cluster"]), (&json!("needs-new-cluster"), &json!(true)));
    assert_eq!(change["help"][0], "run `az aks update -g g -n shop --pod-cidr 10.244.0.0/16`");
    assert!(change["help"][1].as_str().unwrap().starts_with("then change the file"));
}

#[test]
fn lifecycle_is_honoured() {
    let with = |lifecycle: &str| diff(AKS, &[WIDER, ("# more", &format!("lifecycle {{ {lifecycle} }}"))], "");
    for ignored in
        ["all", "[network_profile]", "[tags, network_profile[0].pod_cidr]", "[network_profile.0.pod_cidr]"]
    {
        let report = with(&format!("ignore_changes = {ignored}"));
        assert_eq!(
            (report.rules("error"), report.each("changes", "class")),
            (vec![], vec!["safe"]),
            "{ignored}"
        );
    }
    assert_replaces(&with("ignore_changes = [network_profile[0].pod_cidrs]"), &["network_profile.pod_cidr"]);

    let guarded = with("prevent_destroy = true");
    assert_replaces(&guarded, &["network_profile.pod_cidr"]);
    assert_eq!(guarded.list("changes")[0]["stops_cluster"], false);

    let triggered = edited(AKS, &[("# more", "lifecycle { replace_triggered_by = [terraform_data.age] }")])
        + "resource \"terraform_data\" \"age\" { input = 1 }";
    assert_replaces(&diff(&triggered, &[], ""), &[]);
    assert_eq!(replacements(&diff(&triggered, &[("input = 1", "input = 2")], "")).len(), 1);
}

#[test]
fn another_address_is_another_resource_unless_it_is_moved() {
    let (from, to) = ("azurerm_kubernetes_cluster.shop", "azurerm_kubernetes_cluster.store");
    let renamed = |more: &str| diff(AKS, &[RENAMED, RELINKED], more);
    assert_replaces(&renamed(""), &["the address of cluster shop"]);
    assert_replaces(&renamed(&format!("moved {{\n from = {from}\n to = {to}\n}}")), &[]);
    let by_way_of = format!("moved {{\n from = x.y\n to = {to}\n}}\nmoved {{\n from = {from}\n to = x.y\n}}");
    assert_replaces(&renamed(&by_way_of), &[]);
    assert_replaces(
        &renamed(&format!("removed {{\n from = {from}\n lifecycle {{ destroy = false }}\n}}")),
        &[],
    );
    assert_replaces(&diff(AKS, &[("# more", "count = 1"), ("shop.id", "shop[0].id")], ""), &[]);

    let module = ("module \"eks\"", "module \"shop\"");
    assert_replaces(&diff(EKS_MODULE, &[module], ""), &["the address of cluster shop"]);
    assert_replaces(&diff(EKS_MODULE, &[module], "moved {\n from = module.eks\n to = module.shop\n}"), &[]);
}

#[test]
fn a_key_that_shifts_replaces() {
    let pools = |new| diff(AKS, &[("\"web\", \"batch\"", new)], "");
    assert_replaces(&pools("\"web\", \"batch\", \"gpu\""), &[]);
    assert_replaces(&pools("\"web\""), &[]);
    assert_replaces(
        &pools("\"gpu\", \"web\", \"batch\""),
        &["the address of pool web", "the address of pool batch"],
    );
}

#[test]
fn the_version_of_the_provider_decides() {
    let larger = [("D2s_v5\"", "D8s_v5\"\n temporary_name_for_rotation = \"tmp\"")];
    let limit = |version| {
        format!("terraform {{\n required_providers {{\n azurerm = {{ version = \"{version}\" }}\n }}\n}}")
    };
    assert_eq!(diff(AKS, &larger, &limit("~> 3.100")).each("changes", "class"), ["needs-migration"; 2]);
    assert_eq!(diff(AKS, &larger, &limit("~> 4.0")).each("changes", "class"), ["new-nodes-only"; 2]);

    let lock = "provider \"registry.terraform.io/hashicorp/azurerm\" {\n version = \"4.15.0\"\n}";
    let files: [(&str, &str); 3] =
        [("old/main.tf", AKS), ("new/main.tf", &edited(AKS, &larger)), ("new/.terraform.lock.hcl", lock)];
    assert_eq!(replacements(&Project::new(&files).run("diff old new --format json").report()).len(), 2);
}

#[test]
fn what_the_table_lacks_is_not_checked() {
    let report = diff(AKS, &[("# more", "flux_capacitor = true")], "");
    assert_eq!(doubts(&report), ["whether Terraform replaces azurerm_kubernetes_cluster.shop"]);
    assert_replaces(&diff(AKS, &[("# more", "tags = { a = 1 }")], ""), &[]);
}

#[test]
fn a_value_changes_with_the_resource_that_it_comes_from() {
    assert_replaces(&diff(EKS, &[("team = \"a\"", "team = \"b\"")], ""), &[]);
    assert_replaces(
        &diff(EKS, &[("name = \"eks\"", "name = \"other\"")], ""),
        &["role_arn of aws_eks_cluster.shop"],
    );
    let renamed = [("role\" \"eks\"", "role\" \"main\""), ("role.eks", "role.main")];
    assert_replaces(&diff(EKS, &renamed, ""), &["role_arn of aws_eks_cluster.shop"]);
    assert_replaces(
        &diff(EKS, &renamed, "moved {\n from = aws_iam_role.eks\n to = aws_iam_role.main\n}"),
        &[],
    );
}

#[test]
fn known_modules_have_their_own_lifecycle() {
    assert_replaces(&diff(GKE_MODULE, &[("count = 1", "count = 2"), ("count = 3", "count = 5")], ""), &[]);
    assert_replaces(&diff(GKE_MODULE, &[("3 }]", "3 }, { name = \"gpu\", odd = 1 }]")], ""), &[]);
    assert_eq!(diff(GKE_MODULE, &[("false", "true")], "").rules("error"), ["change-needs-migration"]);

    assert_eq!(
        diff(EKS_MODULE, &[("m5.large", "m6i.large")], "").each("changes", "class"),
        ["new-nodes-only"]
    );
    assert_replaces(&diff(EKS_MODULE, &[("team = \"a\"", "team = \"b\"")], ""), &[]);
    for unknown in [("20.31", "21.0"), ("max_size = 3", "odd = 1"), ("tags ", "odd ")] {
        assert_eq!(
            doubts(&diff(EKS_MODULE, &[unknown], "")),
            ["whether Terraform replaces anything in module.eks"]
        );
    }
}

#[test]
fn a_running_cluster_is_compared_as_terraform_would() {
    let script = "az aks create -g g -n shop --network-plugin azure --network-plugin-mode overlay --pod-cidr 10.244.0.0/20";
    let project = Project::new(&[("old.sh", script), ("new/main.tf", AKS)]);
    assert_eq!(
        replacements(&project.run("diff old.sh new --format json").report()),
        ["network_profile.pod_cidr"]
    );
}

#[test]
fn a_plan_is_believed() {
    let cluster = |odd: u8| json!({"name": "shop", "odd": [{"thing": odd}], "vpc_config": [{"subnet_ids": ["subnet-1", "subnet-2"]}]});
    let entry = |name: &str, actions: &[&str], paths: Value| {
        let side = |gone: &str, odd| if actions == [gone] { Value::Null } else { cluster(odd) };
        let change = json!({"actions": actions, "before": side("create", 1), "after": side("delete", 2), "replace_paths": paths});
        json!({"address": format!("aws_eks_cluster.{name}"), "mode": "managed", "type": "aws_eks_cluster", "change": change})
    };
    let check = |entries: &[Value]| {
        let plan = json!({"terraform_version": "1.11.5", "resource_changes": entries});
        Project::new(&[]).run_with_input("check --format json -", &plan.to_string()).report()
    };
    assert_replaces(&check(&[entry("a", &["update"], json!([]))]), &[]);
    let forced = check(&[entry("a", &["delete", "create"], json!([["odd", 0, "thing"]]))]);
    assert_replaces(&forced, &["odd.thing of aws_eks_cluster.a"]);
    assert_replaces(&check(&[entry("a", &["create", "delete"], json!([]))]), &["aws_eks_cluster.a"]);

    let (deleted, created) = (entry("a", &["delete"], json!([])), entry("b", &["create"], json!([])));
    for entries in [vec![deleted.clone()], vec![deleted, created]] {
        assert_eq!(check(&entries).each("findings", "message"), ["the plan destroys aws_eks_cluster.a"]);
    }
}

#[test]
fn a_subnet_that_is_moved_is_the_same_subnet() {
    let old = r#"
resource "aws_subnet" "old" { cidr_block = "10.0.0.0/20" }
resource "aws_eks_node_group" "web" {
  cluster_name    = aws_eks_cluster.shop.name
  node_group_name = "web"
  subnet_ids      = [aws_subnet.old.id]
}"#;
    let renamed = |more| diff(&format!("{EKS}{old}"), &[("old", "new")], more);
    assert!(renamed("").rules("error").contains(&"change-needs-migration"));
    assert!(renamed("moved {\n from = aws_subnet.old\n to = aws_subnet.new\n}").list("changes").is_empty());
}

#[test]
fn an_automatic_cluster_is_replaced_too() {
    let old = "resource \"azurerm_kubernetes_automatic_cluster\" \"shop\" {
  name     = \"shop\"
  location = \"westeurope\"
  tags     = { team = \"a\" }
  identity { type = \"SystemAssigned\" }
}";
    let of = |path| format!("{path} of azurerm_kubernetes_automatic_cluster.shop");
    assert_replaces(&diff(old, &[("westeurope", "uksouth")], ""), &[&of("location")]);
    assert_replaces(&diff(old, &[("SystemAssigned", "UserAssigned")], ""), &[&of("identity.type")]);
    // What `check` cannot tell of it, such as the number of nodes, is no news.
    let tagged = diff(old, &[("team", "owner")], "");
    assert!(tagged.list("changes").is_empty() && tagged.list("not_checked").is_empty());
}

#[test]
fn a_default_pool_counts_without_a_name() {
    let old = edited(AKS, &[("name    = \"system\"", "name = null\n node_count = 3")]);
    assert_eq!(diff(&old, &[("node_count = 3", "node_count = 100")], "").rules("error").len(), 1);
}

#[test]
fn a_module_may_change_its_version_within_a_major_one() {
    assert_replaces(&diff(EKS_MODULE, &[("20.31.0", "~> 20.33")], ""), &[]);
    assert_eq!(doubts(&diff(EKS_MODULE, &[("20.31.0", ">= 20.33")], "")).len(), 1);
}
