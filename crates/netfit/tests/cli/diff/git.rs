//! `netfit diff --git`.

use std::fs;
use std::process::Command;

use super::{MIGRATION, MOVED, STOCK, changes};
use crate::support::{Project, Report, Run};

fn search_path() -> std::ffi::OsString {
    std::env::var_os("PATH").unwrap_or_default()
}

#[track_caller]
fn git(project: &Project, args: &str) -> String {
    let mut git = Command::new("git");
    git.env_clear().env("PATH", search_path()).current_dir(project.path(""));
    let run =
        Run::of(git.args(["-c", "user.name=t", "-c", "user.email=t@example.com"]).args(args.split(' ')));
    assert_eq!(run.status, 0, "{}", run.stderr);
    run.stdout
}

fn commit(project: &Project) {
    git(project, "add --all --force");
    git(project, "commit --quiet --message change");
}

fn repository(files: &[(&str, &str)]) -> Project {
    let project = Project::new(files);
    git(&project, "init --quiet --initial-branch release/1");
    commit(&project);
    project
}

fn run_in(project: &Project, folder: &str, args: &str) -> Run {
    let mut command = project.command(&format!("diff --format json --git {args}"));
    Run::of(command.env("PATH", search_path()).current_dir(project.path(folder)))
}

#[track_caller]
fn diff(project: &Project, args: &str) -> Report {
    run_in(project, "", args).report()
}

#[test]
#[ignore = "needs git"]
fn the_work_tree_is_compared_with_the_commit_from_any_folder() {
    let project = repository(&[("my site/config.yaml", STOCK), ("other/config.yaml", STOCK)]);
    project.write("my site/config.yaml", MOVED);
    let places = |folder, args| run_in(&project, folder, args).report().places(MIGRATION);
    assert_eq!(places("", "release/1"), ["my site/config.yaml:1", "release/1:my site/config.yaml:1"]);
    assert_eq!(places("my site", "HEAD"), ["config.yaml:1", "HEAD:config.yaml:1"]);
    assert_eq!(places("my site", "HEAD config.yaml"), ["config.yaml:1", "HEAD:config.yaml:1"]);
    assert_eq!(places("other", "HEAD .."), ["../my site/config.yaml:1", "HEAD:../my site/config.yaml:1"]);
    assert_eq!(places("other", "HEAD"), [""; 0]);
    assert_eq!(git(&project, "status --porcelain"), " M \"my site/config.yaml\"\n");
}

#[test]
#[ignore = "needs git"]
fn drop_ins_and_referenced_files_come_from_the_commit() {
    let kubelet = |pods: u32| {
        format!("apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\nmaxPods: {pods}\n")
    };
    let project = repository(&[
        ("config.yaml", "kubelet-arg: [config=/etc/kubelet.yaml]\n"),
        ("config.yaml.d/pods.yaml", MOVED),
        ("kubelet.yaml", &kubelet(50)),
    ]);
    fs::remove_dir_all(project.path("config.yaml.d")).unwrap();
    project.write("kubelet.yaml", kubelet(60));
    let report = diff(&project, "HEAD config.yaml");
    assert_eq!(changes(&report), ["cluster-cidr: needs-migration, stops", "max-pods: safe"]);
    assert_eq!(report.places(MIGRATION)[1], "HEAD:config.yaml.d/pods.yaml:1");
}

#[test]
#[ignore = "needs git"]
fn a_new_drop_in_changes_the_cluster_that_was_there() {
    let project = repository(&[("config.yaml", STOCK)]);
    project.write("config.yaml.d/pods.yaml", MOVED);
    assert_eq!(diff(&project, "HEAD config.yaml.d/pods.yaml").rules("error"), [MIGRATION]);
}

#[test]
#[ignore = "needs git"]
fn a_new_cluster_gets_all_its_findings_and_a_removed_one_is_named() {
    let project = repository(&[("a/config.yaml", STOCK)]);
    fs::remove_dir_all(project.path("a")).unwrap();
    for args in ["HEAD", "HEAD a", "HEAD a/config.yaml"] {
        assert_eq!(diff(&project, args).list("removed_clusters"), ["HEAD:a/config.yaml"]);
    }
    project.write("b/config.yaml", "cluster-dns: 10.9.0.10\n");
    for args in ["HEAD b", "HEAD b/config.yaml"] {
        let report = diff(&project, args);
        assert_eq!(report.list("added_clusters"), ["b/config.yaml"]);
        assert_eq!(report.rules("error"), ["dns-address-unusable"]);
    }
}

#[test]
#[ignore = "needs git"]
fn cluster_tables_and_ignore_files_apply_to_the_commit_too() {
    let project = repository(&[
        ("netfit.toml", "[[cluster]]\nname = \"prod\"\npaths = [\"prod\"]\n"),
        (".ignore", "samples/\n"),
        ("prod/config.yaml", STOCK),
        ("samples/config.yaml", STOCK),
    ]);
    project.write("prod/config.yaml", MOVED);
    let report = diff(&project, "HEAD");
    assert_eq!(report.each("changes", "cluster"), ["prod"]);
    assert!(report.list("removed_clusters").is_empty() && report.list("not_checked").is_empty());
}

#[cfg(unix)]
#[test]
#[ignore = "needs git"]
fn a_link_leads_to_the_file_of_the_commit() {
    let project = repository(&[("common.txt", STOCK), ("site/notes", "")]);
    std::os::unix::fs::symlink("../common.txt", project.path("site/config.yaml")).unwrap();
    commit(&project);
    project.write("common.txt", MOVED);
    assert_eq!(diff(&project, "HEAD site").rules("error"), [MIGRATION]);
}

#[test]
#[ignore = "needs git"]
fn a_cluster_in_a_submodule_is_not_taken_for_new() {
    let project = repository(&[("config.yaml", STOCK)]);
    let head = git(&project, "rev-parse HEAD");
    git(&project, &format!("update-index --add --cacheinfo 160000,{},vendor", head.trim()));
    git(&project, "commit --quiet --message vendor");
    project.write("vendor/config.yaml", MOVED);
    let report = diff(&project, "HEAD");
    assert!(report.list("added_clusters").is_empty());
    assert_eq!(report.each("not_checked", "why"), ["it lies in the submodule vendor"]);
}

#[test]
#[ignore = "needs git"]
fn what_git_cannot_give_is_refused() {
    let project = repository(&[("config.yaml", "cluster-cidr: [\n")]);
    project.write("config.yaml", STOCK);
    let refusal = |args| run_in(&project, "", args).refusal();
    assert!(refusal("main").contains("`main` names no commit"));
    assert!(refusal("HEAD missing").contains("missing: No such file"));
    assert!(refusal("HEAD config.yaml").contains("HEAD:config.yaml:"));

    let without_git = Run::of(project.command("diff --git HEAD").env("PATH", project.path("nowhere")));
    assert!(without_git.refusal().contains("needs the `git` program"));
    let outside = Project::new(&[("config.yaml", STOCK)]);
    assert!(run_in(&outside, "", "HEAD").refusal().contains("in a Git work tree"));
}

#[test]
#[ignore = "needs git"]
fn a_variable_file_that_git_ignores_is_named() {
    let project = repository(&[
        ("main.tf", include_str!("../samples/terraform/main.tf")),
        (".gitignore", "*.tfvars\n"),
    ]);
    project.write("terraform.tfvars", "unused = 1\n");
    assert_eq!(diff(&project, "HEAD").each("not_checked", "what"), ["whether terraform.tfvars changed"]);
}

#[test]
#[ignore = "needs git"]
fn what_fills_in_an_unknown_value_comes_from_the_commit() {
    let project =
        repository(&[("up.sh", "k3s server --cluster-cidr $(cat pods.txt)\n"), ("pods.txt", "10.42.0.0/16")]);
    for (range, is_listed) in [("10.42.0.0/16", false), ("10.99.0.0/16", true)] {
        project.write("pods.txt", range);
        for args in ["HEAD", "HEAD .", "HEAD up.sh"] {
            assert_eq!(!diff(&project, args).list("not_checked").is_empty(), is_listed, "{args}");
        }
    }
}

#[test]
#[ignore = "needs git"]
fn a_file_that_the_work_tree_breaks_is_refused() {
    let project = repository(&[("dev/config.yaml", STOCK), ("prod/config.yaml", STOCK)]);
    project.write("prod/config.yaml", format!("{MOVED}\ttls-san: [a]\n"));
    assert!(run_in(&project, "", "HEAD").refusal().contains("error: prod/config.yaml:"));
}
