//! `netfit.toml`.

use crate::support::{CLUSTER, Project, Run};

const LAN_ON_PODS: &str = "[network]\nlan = \"10.100.7.0/24\"\n";

#[test]
fn version_1_is_read() {
    let config = include_str!("samples/netfit-v1.toml");
    let project = Project::new(&[("netfit.toml", config), ("prod/a.json", CLUSTER), ("lab/a.json", CLUSTER)]);
    let report = project.check("");
    let mut names = report.each("clusters", "name");
    names.sort_unstable();
    assert_eq!(names, ["lab", "prod"]);
    assert_eq!(
        report.places("range-overlap"),
        ["prod/a.json:8", "netfit.toml:7", "prod/a.json:8", "netfit.toml:18"]
    );
    assert!(report.rules("error").contains(&"nodes-exceed-pod-range"));
    assert_eq!(report.each("ignored", "cluster"), ["lab"]);
}

#[test]
fn flags_beat_the_file_name_by_name() {
    let project =
        Project::new(&[("netfit.toml", &format!("nodes = 300\n{LAN_ON_PODS}")), ("a.json", CLUSTER)]);
    assert_eq!(project.check("--nodes 5 --network vpn=192.168.0.0/24").rules("error"), ["range-overlap"]);
    assert!(project.check("--nodes 5 --network lan=192.168.0.0/24").rules("error").is_empty());
}

#[test]
fn the_file_is_found_upwards_as_far_as_the_repository_root() {
    let project =
        Project::new(&[("repo/.git/HEAD", ""), ("repo/deep/a.json", CLUSTER), ("netfit.toml", LAN_ON_PODS)]);
    let status_in_deep =
        || Run::of(project.command("check a.json").current_dir(project.path("repo/deep"))).status;
    assert_eq!(status_in_deep(), 0);
    assert_eq!(
        project.check("repo/deep").places("range-overlap")[1],
        "netfit.toml:2",
        "the current folder's"
    );
    project.write("repo/netfit.toml", LAN_ON_PODS);
    assert_eq!(status_in_deep(), 1);
    assert_eq!(project.check("repo/deep").places("range-overlap")[1], "repo/netfit.toml:2");
}

#[test]
fn a_named_file_replaces_the_search() {
    let project = Project::new(&[("netfit.toml", "wrong"), ("other.toml", LAN_ON_PODS), ("a.json", CLUSTER)]);
    assert_eq!(
        project.check("a.json --config other.toml").places("range-overlap"),
        ["a.json:8", "other.toml:2"]
    );
    assert!(project.run("check --config gone.toml").refusal().contains("gone.toml: No such file"));
}

#[test]
fn a_file_that_does_not_apply_is_not_dropped_in_silence() {
    let project =
        Project::new(&[("a/netfit.toml", LAN_ON_PODS), ("a/a.json", CLUSTER), ("b/netfit.toml", "")]);
    assert_eq!(
        project.check("").each("not_checked", "what"),
        ["the facts in a/netfit.toml", "the facts in b/netfit.toml"]
    );
    assert!(project.run("check a b").refusal().contains("both a/netfit.toml and b/netfit.toml"));
}

#[test]
fn each_fault_is_refused_with_its_line() {
    let refusals = [
        "\nndoes = 3",
        "colour = true",
        "version = 2\nfuture = true",
        "version = \"1.33\"",
        "nodes = -1",
        "nodes = ",
        "kubernetes-version = \"latest\"",
        "[network]\nlan = \"10.0.0.0/33\"",
        "[network]\nlan = 7",
        "networks = [\"10.0.0.0/8\"]",
        "cluster = \"prod\"",
        "[[cluster]]\nname = \"a\"",
        "[[cluster]]\nname = \"a\"\npaths = [\"prdo\"]",
        "[[cluster]]\nname = \"a\"\npaths = [\"[\"]",
        "[[cluster]]\nname = \"a\"\npaths = \".\"\n[[cluster]]\nname = \"a\"",
        "[[ignore]]\nrule = \"range-overlaps\"",
        "\n[[ignore]]\nrule = \"range-overlap\"",
        "[[ignore]]\nrule = \"range-overlap\"\nreason = \" \"",
        "[[ignore]]\nrule = \"range-overlap\"\npath = \"a\"",
    ]
    .map(|config| format!("{config:?}\n{}", Project::new(&[("netfit.toml", config)]).run("check").refusal()));
    insta::assert_snapshot!(refusals.join("\n"));
}

#[test]
fn a_default_that_clashes_with_the_file_still_points_at_its_cluster() {
    let on_defaults = CLUSTER.replace("\"clusterSubnet\": \"10.100.0.0/16\",", "");
    let project =
        Project::new(&[("netfit.toml", "network.lan = \"10.244.7.0/24\""), ("a.json", &on_defaults)]);
    let places = project.check("").places("range-overlap");
    assert!(places[0].starts_with("a.json:") && places[1] == "netfit.toml:1", "{places:?}");
}

#[test]
fn clusters_can_share_a_file_and_findings_say_which_is_meant() {
    let table = |name: &str| format!("[[cluster]]\nname = \"{name}\"\npaths = \"a.json\"\n");
    let config = format!("{}{}nodes = 300", table("small"), table("large"));
    let project = Project::new(&[("netfit.toml", &config), ("a.json", CLUSTER)]);
    assert_eq!(project.check("").each("findings", "cluster"), ["large"]);
    assert!(project.run("check").stdout.contains("note: in cluster large"));
}
