//! Which folders are root modules, and which variable files each is judged with.

use super::*;

const STAGES: [(&str, &str); 4] = [
    ("main.tf", MAIN),
    ("envs/dev.tfvars", "bits = 8"),
    ("envs/staging.tfvars", "bits = 7"),
    ("envs/prod.tfvars", "bits = 6\nnodes = 40"),
];

#[test]
fn a_module_is_judged_with_its_defaults_however_it_is_named() {
    let project = Project::new(&[("main.tf", MAIN)]);
    for report in [
        project.check(""),
        project.check("main.tf"),
        project.run_with_input("check --format json -", MAIN).report(),
    ] {
        assert_clean(&report);
        assert_eq!(report.capacity("max_nodes"), Some(131));
    }
}

#[test]
fn each_variable_file_is_a_cluster_even_if_git_ignores_it() {
    let project = Project::new(&STAGES);
    for ignored in ["", "*.tfvars"] {
        project.write(".gitignore", ignored);
        let report = project.check("");
        let limits =
            [("envs/dev.tfvars", Some(8)), ("envs/prod.tfvars", Some(32)), ("envs/staging.tfvars", Some(16))];
        assert_eq!(node_limits(&report), limits);
        assert_eq!(report.rules("error"), [SUBNET]);
        assert_points_at(&report, SUBNET, "envs/prod.tfvars:2");
    }
}

#[test]
fn later_variable_files_win() {
    let project = Project::new(&[("main.tf", MAIN)]);
    for (name, content, nodes) in [
        ("terraform.tfvars", "bits = 8", 8),
        ("terraform.tfvars.json", r#"{"bits": 7}"#, 16),
        ("a.auto.tfvars", "bits = 6", 32),
        ("b.auto.tfvars", "bits = 5", 65),
    ] {
        project.write(name, content);
        assert_eq!(node_limits(&project.check("")), [("main.tf", Some(nodes))], "{name}");
    }
}

#[test]
fn a_variable_file_can_be_chosen() {
    let project = Project::new(&STAGES);
    for args in [
        "--var-file envs/prod.tfvars --var-file envs/staging.tfvars",
        "envs/staging.tfvars",
        "main.tf envs/staging.tfvars",
    ] {
        assert_eq!(node_limits(&project.check(args)), [("main.tf", Some(16))], "{args}");
    }
    assert!(project.run("check --var-file qa.tfvars").refusal().contains("qa.tfvars"));
}

#[test]
fn shared_files_add_to_each_environment_and_samples_to_none() {
    let report = check(&[
        ("stack/main.tf", MAIN),
        ("stack/example.tfvars", "bits = 12"),
        ("stack/backend.tfvars", "container_name = \"state\""),
        ("envs/common.tfvars", "bits = 8"),
        ("envs/east/size.tfvars", "nodes = 5"),
        ("envs/east/network.tfvars", "space = \"10.50.0.0/15\""),
        ("envs/west/terraform.tfvars", "nodes = 4"),
    ]);
    assert_eq!(
        node_limits(&report),
        [("envs/east/size.tfvars", Some(16)), ("envs/west/terraform.tfvars", Some(8))]
    );
}

#[test]
fn a_called_module_has_only_its_callers_values() {
    let call = |bits: u8| {
        format!("module \"aks\" {{\n source = \"../../modules/aks\"\n bits = {bits}\n nodes = 9\n}}")
    };
    let report = check(&[
        ("modules/aks/main.tf", MAIN),
        ("envs/dev/main.tf", &call(8)),
        ("envs/prod/main.tf", &call(6)),
        ("envs/prod/.terraform/modules/other/main.tf", MAIN),
    ]);
    assert_eq!(node_limits(&report), [("envs/dev/main.tf", Some(8)), ("envs/prod/main.tf", Some(32))]);
    assert_points_at(&report, SUBNET, "envs/dev/main.tf:4");
}

#[test]
fn a_cluster_table_has_its_own_variable_files() {
    let project = Project::new(&STAGES);
    let table = |name| {
        format!("[[cluster]]\nname = '{name}'\npaths = ['main.tf']\nvar-files = ['envs/{name}.tfvars']\n")
    };
    project.write("netfit.toml", table("dev") + &table("prod"));
    assert_eq!(node_limits(&project.check("")), [("dev", Some(8)), ("prod", Some(32))]);
}

#[test]
fn diff_pairs_the_environments() {
    let project = Project::new(&[]);
    for (name, content) in STAGES {
        project.write(&format!("old/{name}"), content);
        project.write(&format!("new/{name}"), content.replace("bits = 7", "bits = 5"));
    }
    for flag in ["", "--var-file new/envs/staging.tfvars"] {
        let report = project.run(&format!("diff --format json old new {flag}")).report();
        assert_eq!(report.list("not_checked"), &[][..] as &[serde_json::Value]);
        assert_eq!(report.rules("error").iter().filter(|rule| **rule == "change-needs-migration").count(), 1);
    }
}

#[test]
fn a_broken_file_is_refused_if_named_and_admitted_if_met() {
    let project = Project::new(&[
        ("a/main.tf", MAIN),
        ("b/main.tf", &main_with("[var.space]", "[var.space")),
        ("c/dns.tf", "{"),
    ]);
    assert!(project.run("check b/main.tf").refusal().contains("b/main.tf:"));
    assert_eq!(project.check("").each("not_checked", "what"), ["b/main.tf"]);

    project.write("a/terraform.tfvars", "bits =");
    assert!(project.run("check a").refusal().contains("a/terraform.tfvars:1"));
}

#[test]
#[ignore = "needs git"]
fn a_variable_file_that_git_ignores_is_no_change() {
    let project =
        Project::new(&[("main.tf", MAIN), (".gitignore", "*.tfvars"), ("terraform.tfvars", "bits = 8")]);
    for args in ["init -q", "add .", "-c user.name=A -c user.email=a@example.com commit -qm first"] {
        let status =
            std::process::Command::new("git").args(args.split(' ')).current_dir(project.path("")).status();
        assert!(status.expect("git runs").success());
    }
    let mut diff = project.command("diff --format json --git HEAD");
    let report =
        crate::support::Run::of(diff.env("PATH", std::env::var_os("PATH").unwrap_or_default())).report();
    assert!(report.list("findings").is_empty() && report.list("changes").is_empty(), "{report:#?}");
    assert_eq!(report.each("not_checked", "what"), ["whether terraform.tfvars changed"]);
}

#[test]
fn terragrunt_inputs_replace_defaults_and_yield_to_variable_files() {
    let too_small = main_with("default = 4", "default = 12");
    let project = Project::new(&[("main.tf", &too_small), ("terragrunt.hcl", "inputs = { bits = 7 }")]);
    assert_clean(&project.check(""));
    assert_eq!(project.check("").capacity("max_nodes"), Some(16));
    for unread in [
        "inputs = { bits = local.bits }",
        "inputs = merge(local.all)",
        "inputs = {",
        "include { path = local.root }",
    ] {
        project.write("terragrunt.hcl", unread);
        let report = project.check("");
        assert_eq!(report.said(), [""; 0], "{unread}");
        assert!(report.each("not_checked", "why").iter().any(|why| why.contains("Terragrunt")), "{unread}");
    }
    project.write("terraform.tfvars", "space = \"10.40.0.0/16\"\nbits = 6");
    assert_eq!(project.check("").capacity("max_nodes"), Some(32));
}

#[test]
fn each_terragrunt_unit_of_a_module_is_a_cluster() {
    let unit = |source: &str, inputs: &str| {
        let include = "include \"root\" { path = find_in_parent_folders(\"root.hcl\") }";
        format!("{include}\nterraform {{ source = \"{source}\" }}\ninputs = {{ {inputs} }}")
    };
    let report = check(&[
        ("modules/aks/main.tf", MAIN),
        ("live/root.hcl", "inputs = { bits = 7 }"),
        ("live/dev/terragrunt.hcl", &unit("../../modules//aks", "")),
        ("live/prod/terragrunt.hcl", &unit("${get_repo_root()}/modules/aks", "bits = 6, nodes = 40")),
        ("live/db/terragrunt.hcl", &unit("../../modules/db", "bits = 12")),
    ]);
    assert_eq!(
        node_limits(&report),
        [("live/dev/terragrunt.hcl", Some(16)), ("live/prod/terragrunt.hcl", Some(32))]
    );
    assert_points_at(&report, SUBNET, "live/prod/terragrunt.hcl:3");
}

#[test]
fn units_outside_the_checked_folder_count_unless_they_are_ignored() {
    let unit = "terraform { source = \"../../modules//aks\" }\ninputs = { bits = 7 }";
    let project = Project::new(&[
        (".git/HEAD", ""),
        (".gitignore", "scratch/"),
        ("modules/aks/main.tf", MAIN),
        ("live/dev/terragrunt.hcl", unit),
        ("scratch/copy/terragrunt.hcl", unit),
        (".hidden/copy/terragrunt.hcl", unit),
    ]);
    for path in [".", "modules/aks", "modules/aks/main.tf"] {
        let report = project.check(path);
        assert_eq!(Vec::from_iter(node_limits(&report).iter().map(|it| it.1)), [Some(16)], "{path}");
    }
}
