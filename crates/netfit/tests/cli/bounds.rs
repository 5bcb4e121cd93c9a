//! A run reads nothing outside the repository that the user did not name.

use std::os::unix::fs::symlink;

use crate::support::{Project, Report, Run};

/// It is a valid range, so that it would be printed if it were read.
const OUTSIDE: &str = "10.77.0.0/16";
const SOURCING: &str = ". ../settings\nk3s server --cluster-cidr $RANGE\n";
const CLUSTER: &str = r#"resource "azurerm_kubernetes_cluster" "a" {
  default_node_pool { node_count = 300 }
  network_profile {
    network_plugin = "kubenet"
    pod_cidr       = RANGE
  }
}"#;

/// A repository in `repo`, with files beside it.
fn checkout(files: &[(&str, &str)]) -> Project {
    let project = Project::new(files);
    project.write("repo/.git/range", OUTSIDE);
    project.write("range", OUTSIDE);
    project.write("settings", format!("RANGE={OUTSIDE}\n"));
    project.write("private/config.yaml", format!("cluster-cidr: {OUTSIDE}\n"));
    project.write("module/main.tf", CLUSTER.replace("RANGE", &format!("\"{OUTSIDE}\"")));
    project.write("repo/other/config.yaml", "cluster-cidr: 10.52.0.0/16\n");
    project
}

fn run_in(project: &Project, folder: &str, args: &str) -> Run {
    Run::of(project.command(args).current_dir(project.path(folder)))
}

fn has_read(report: &Report) -> bool {
    report.json.to_string().contains(OUTSIDE)
}

#[track_caller]
fn assert_withheld_until_allowed(project: &Project) {
    // From above the repository, the working folder holds what must not be read.
    for (folder, path, beside) in [("repo", ".", ".."), ("", "repo", ".")] {
        let report = run_in(project, folder, &format!("check --format json {path}")).report();
        assert!(!has_read(&report), "{:#}", report.json);
        assert!(report.json["not_checked"].to_string().contains("--allow-read"), "{:#}", report.json);
        let allowed = format!("check --format json {path} --allow-read {beside}");
        assert!(has_read(&run_in(project, folder, &allowed).report()));
    }
}

#[test]
fn what_a_file_names_outside_is_not_checked() {
    for (name, text) in [
        ("repo/install.sh", SOURCING.to_owned()),
        ("repo/main.tf", CLUSTER.replace("RANGE", r#"file("../range")"#)),
        (
            "repo/main.tf",
            CLUSTER.replace("RANGE", &format!(r#"fileexists("../range") ? "{OUTSIDE}" : "10.9.0.0/24""#)),
        ),
        ("repo/main.tf", r#"module "aks" { source = "../module" }"#.to_owned()),
        ("repo/main.tf", r#"module "base" { source = "../module" }"#.to_owned()),
        ("repo/install.sh", "k3s server --config ../private/config.yaml".to_owned()),
    ] {
        assert_withheld_until_allowed(&checkout(&[(name, &text)]));
    }
}

#[test]
fn links_lead_nowhere_outside() {
    let project = checkout(&[]);
    symlink("../private/config.yaml", project.path("repo/config.yaml")).unwrap();
    assert_withheld_until_allowed(&project);
    assert!(run_in(&project, "repo", "check config.yaml").refusal().contains("outside the repository"));

    let project = checkout(&[("repo/install.sh", &SOURCING.replace("../", "up/"))]);
    symlink("..", project.path("repo/up")).unwrap();
    assert_withheld_until_allowed(&project);
    assert!(run_in(&project, "repo", "check up/private").refusal().contains("outside the repository"));

    for (target, link) in
        [("../module/main.tf", "repo/main.tf"), ("../../private", "repo/other/config.yaml.d")]
    {
        let project = checkout(&[]);
        symlink(target, project.path(link)).unwrap();
        assert_withheld_until_allowed(&project);
    }

    let project = checkout(&[]);
    symlink("../settings", project.path("repo/netfit.toml")).unwrap();
    assert!(run_in(&project, "repo", "check").refusal().contains("outside the repository"));
}

#[test]
fn netfit_toml_opens_nothing_outside() {
    let table = "[[cluster]]\nname = \"a\"\npaths = [\"main.tf\"]\nvar-files = [\"../a.tfvars\"]\n";
    let module = format!("variable \"range\" {{}}\n{}", CLUSTER.replace("RANGE", "var.range"));
    let variables = format!("range = \"{OUTSIDE}\"");
    let project = checkout(&[("repo/main.tf", &module), ("a.tfvars", &variables)]);
    assert!(has_read(&run_in(&project, "repo", "check --format json --var-file ../a.tfvars").report()));
    project.write("repo/netfit.toml", table);
    assert!(run_in(&project, "repo", "check").refusal().contains("outside the repository"));
}

#[test]
fn nothing_in_git_is_read_and_all_else_in_the_repository_is() {
    let project = checkout(&[("repo/infra/main.tf", &CLUSTER.replace("RANGE", r#"file("../.git/range")"#))]);
    assert!(!has_read(&run_in(&project, "repo/infra", "check --format json").report()));

    let project =
        checkout(&[("repo/infra/install.sh", SOURCING), ("repo/settings", &format!("RANGE={OUTSIDE}"))]);
    assert!(has_read(&run_in(&project, "repo/infra", "check --format json").report()));
}

#[test]
fn a_named_file_outside_a_repository_brings_its_drop_ins_and_not_its_neighbours() {
    let drop_in = format!("cluster-cidr: {OUTSIDE}");
    let project = checkout(&[
        ("work/.keep", ""),
        ("etc/config.yaml", "tls-san: a"),
        ("etc/config.yaml.d/net.yaml", &drop_in),
        ("install.sh", &SOURCING.replace("../", "./")),
    ]);
    assert!(has_read(&run_in(&project, "work", "check --format json ../etc/config.yaml").report()));
    assert!(!has_read(&run_in(&project, "work", "check --format json ../install.sh").report()));
}

#[test]
fn terragrunt_units_are_sought_in_the_repository_or_else_among_the_inputs() {
    let module = format!(
        "variable \"range\" {{ default = \"10.9.0.0/16\" }}\n{}",
        CLUSTER.replace("RANGE", "var.range")
    );
    let unit = format!("terraform {{ source = \"../infra\" }}\ninputs = {{ range = \"{OUTSIDE}\" }}\n");
    let project = Project::new(&[("infra/main.tf", &module), ("live/terragrunt.hcl", &unit)]);
    assert!(!has_read(&project.check("infra")));
    assert!(has_read(&project.check("infra live")));
    project.write(".git/HEAD", "");
    assert!(has_read(&project.check("infra")));
}

#[test]
fn bicep_is_not_given_a_template_that_loads_from_outside() {
    let template =
        include_str!("samples/aks/cluster.bicep").to_owned() + "var key = loadTextContent('../range')\n";
    let report = run_in(&checkout(&[("repo/main.bicep", &template)]), "repo", "check --format json").report();
    assert!(report.json["not_checked"].to_string().contains("--allow-read"), "{:#}", report.json);
}
