//! Clusters, subnets and networks that a configuration no longer makes.

use serde_json::json;

use crate::support::{Project, Report};

const CLUSTER: &str = r#"
resource "aws_eks_cluster" "shop" {
  name = "shop"
  vpc_config { subnet_ids = ["subnet-1", "subnet-2"] }
  # more
}
"#;

const REST: &str = "terraform {\n}\n";
const CALL: &str = "module \"app\" { source = \"../lib\" }\n";
const KEEP: &str = "removed {\n from = aws_eks_cluster.shop\n lifecycle { destroy = false }\n}\n";
const DESTROYED: &str = "the next apply destroys aws_eks_cluster.shop";
const NONE: [&str; 0] = [];

type Files<'a> = &'a [(&'a str, &'a str)];

fn versions(old: Files, new: Files) -> Project {
    let project = Project::new(&[("new/README.md", "")]);
    for (side, files) in [("old", old), ("new", new)] {
        for (path, text) in files {
            project.write(&format!("{side}/{path}"), text);
        }
    }
    project
}

fn diff(old: Files, new: Files) -> Report {
    versions(old, new).run("diff old new --format json").report()
}

fn errors(report: &Report) -> Vec<&str> {
    let errors = report.list("findings").iter().filter(|finding| finding["severity"] == "error");
    errors.map(|finding| finding["message"].as_str().expect("a text")).collect()
}

#[test]
fn the_next_apply_destroys_what_a_root_module_no_longer_makes() {
    let with = |more: &str| CLUSTER.replace("# more", more);
    let edit = |old: &str, new: &str| diff(&[("main.tf", old)], &[("main.tf", new)]);
    assert_eq!(errors(&edit(CLUSTER, REST)), [DESTROYED]);
    assert_eq!(errors(&edit(&with("count = 1"), &with("count = 0"))), [format!("{DESTROYED}[0]")]);
    let each = |keys: &str| with(&format!("for_each = toset({keys})")).replace("= \"shop\"", "= each.key");
    assert_eq!(errors(&edit(&each(r#"["a", "b"]"#), &each(r#"["b"]"#))), [format!("{DESTROYED}[\"a\"]")]);

    // The module's folder stays, and now looks like a root module.
    let called = |call| [("prod/main.tf", call), ("lib/main.tf", CLUSTER)];
    let report = diff(&called(CALL), &called(REST));
    assert_eq!(errors(&report), ["the next apply destroys module.app.aws_eks_cluster.shop"]);
}

#[test]
fn each_environment_is_applied_on_its_own() {
    let root = CLUSTER.replace("# more", "count = var.on ? 1 : 0") + "variable \"on\" {}";
    let files = |prod| [("main.tf", root.as_str()), ("dev.tfvars", "on = true"), ("prod.tfvars", prod)];
    let (on, off) = (files("on = true"), files("on = false"));
    assert_eq!(errors(&diff(&on, &off)), [format!("{DESTROYED}[0]")]);
    let retired = diff(&on, &on[..2]);
    assert_eq!((errors(&retired), retired.list("removed_clusters").len()), (vec![], 1));
}

#[test]
fn a_cluster_that_may_live_on_is_no_error_and_no_ok() {
    let remote = "module \"app\" { source = \"git::https://example.com/app\" }\n";
    let called = [("prod/main.tf", CALL), ("lib/main.tf", CLUSTER)];
    let cases: [(Files, Files, &str); 5] = [
        (&[("main.tf", CLUSTER)], &[("main.tf", KEEP)], "1 cluster removed"),
        (&called, &[called[0], ("lib/main.tf", KEEP)], "1 cluster removed"),
        (&called, &[("prod/main.tf", remote)], "1 cluster removed, incomplete (1 not checked)"),
        (&[("main.tf", CLUSTER)], &[], "1 cluster removed, incomplete (1 not checked)"),
        (
            &[("config.yaml", "cluster-cidr: 10.42.0.0/16\n")],
            &[],
            "1 cluster removed, incomplete (1 not checked)",
        ),
    ];
    for (old, new, last_line) in cases {
        let run = versions(old, new).run("diff old new");
        assert_eq!((run.status, run.stdout.lines().last()), (0, Some(last_line)), "{}", run.stdout);
    }
}

#[test]
fn a_destruction_that_is_meant_can_be_ignored() {
    let table =
        |key: &str| format!("[[ignore]]\nrule = \"change-needs-new-cluster\"\nreason = \"retired\"\n{key}\n");
    let status = |old: &str, new: &str, config: &str| {
        versions(&[("main.tf", old)], &[("main.tf", new), ("netfit.toml", config)]).run("diff old new").status
    };
    assert_eq!(status(CLUSTER, REST, &table("cluster = \"aws_eks_cluster.shop\"")), 0);
    assert_eq!(status(CLUSTER, REST, &table("cluster = \"aws_eks_cluster.other\"")), 1);
    assert_eq!(status(CLUSTER, REST, &table("paths = [\"main.tf\"]")), 0);
    let comment = "# netfit: ignore[change-needs-new-cluster]";
    assert_eq!(status(CLUSTER, &format!("{comment}\n{REST}"), ""), 0);
    assert_eq!(status(&format!("{comment}{CLUSTER}"), REST, ""), 1);
}

#[test]
fn the_other_clusters_of_the_root_module_count_once() {
    let other = CLUSTER.replace("shop", "blog");
    let files = |shop| [("blog.tf", other.as_str()), ("shop.tf", shop)];
    let [with, without] = [CLUSTER, REST].map(files);
    let report = diff(&with, &without);
    assert_eq!((errors(&report), report.list("added_clusters").len()), (vec![DESTROYED], 0));
    assert!(diff(&without, &with).list("removed_clusters").is_empty());
}

#[test]
fn a_plan_as_new_is_believed() {
    let plan = |action: &str| {
        let cluster = json!({"name": "shop"});
        let after = (action != "delete").then_some(&cluster);
        let change = json!({"actions": [action], "before": cluster, "after": after});
        let entry = json!({"address": "aws_eks_cluster.shop", "mode": "managed", "type": "aws_eks_cluster", "change": change});
        json!({"terraform_version": "1.11.5", "resource_changes": [entry]}).to_string()
    };
    let report = diff(&[("plan.json", &plan("no-op"))], &[("plan.json", &plan("delete"))]);
    assert_eq!(errors(&report), ["the plan destroys aws_eks_cluster.shop"]);
    assert!(report.list("not_checked").is_empty());
}

#[test]
fn a_cluster_that_is_kept_needs_its_subnets() {
    let old = CLUSTER.replace("\"subnet-1\"", "aws_subnet.a.id") + "resource \"aws_subnet\" \"a\" {}";
    assert_eq!(
        errors(&diff(&[("main.tf", &old)], &[("main.tf", KEEP)])),
        ["the next apply deletes aws_subnet.a, which aws_eks_cluster.shop still uses"]
    );
}

const NETWORK: &str = r#"
resource "azurerm_subnet" "batch" {
  name                 = "batch"
  resource_group_name  = "g"
  virtual_network_name = "main"
  address_prefixes     = ["10.1.0.0/22"]
}
"#;

const AKS: &str = r#"
resource "azurerm_kubernetes_cluster" "shop" {
  name = "shop"
  default_node_pool {
    name       = "system"
    node_count = 3
  }
}
"#;

const POOL: &str = r#"
resource "azurerm_kubernetes_cluster_node_pool" "batch" {
  name                  = "batch"
  kubernetes_cluster_id = azurerm_kubernetes_cluster.shop.id
  vnet_subnet_id        = "/subscriptions/1/resourceGroups/g/providers/Microsoft.Network/virtualNetworks/main/subnets/batch"
}
"#;

#[test]
fn a_subnet_can_go_only_with_its_last_pool() {
    let files = |network| [("aks/main.tf", AKS), ("aks/pool.tf", POOL), ("net/main.tf", network)];
    assert_eq!(diff(&files(NETWORK), &files(REST)).rules("error"), ["change-needs-migration"]);
    let together = format!("{AKS}{POOL}{NETWORK}");
    assert_eq!(errors(&diff(&[("main.tf", &together)], &[("main.tf", AKS)])), NONE);
}
