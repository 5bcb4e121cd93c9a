//! `diff` as a gate: what got worse, or could not be compared, does not pass as `ok`.

use super::{STOCK, diff, versions};
use crate::support::Project;

const NONE: [&str; 0] = [];

fn aks(flags: &str) -> String {
    format!(
        "az network vnet create -g g -n main --address-prefixes 10.8.0.0/16 --subnet-name nodes --subnet-prefixes 10.8.0.0/24
SUBNET=$(az network vnet subnet show -g g --vnet-name main -n nodes --query id -o tsv)
az aks create -g g -n shop --network-plugin azure --vnet-subnet-id $SUBNET {flags}\n"
    )
}

/// The rules of the errors from `old` to `new`, and of those on the way back.
fn both_ways(old: &str, new: &str, flags: &str) -> [Vec<String>; 2] {
    let project = Project::new(&[("old/create.sh", old), ("new/create.sh", new)]);
    ["old new", "new old"].map(|sides| {
        diff(&project, &format!("{sides} {flags}")).rules("error").into_iter().map(String::from).collect()
    })
}

#[test]
fn an_error_that_grows_fails_and_the_way_back_passes() {
    let k3s = |flags: &str| format!("k3s server {flags}\n");
    let overlay = |nodes: u32| format!("az aks create -g g -n shop --pod-cidr 10.64.0.0/12 -c {nodes}\n");
    for (old, new, flags, rule) in [
        (aks("-c 9"), aks("-c 10"), "", "subnet-too-small"),
        (overlay(1001), overlay(1500), "", "too-many-nodes"),
        (
            k3s(""),
            k3s("--cluster-cidr 10.42.0.0/15 --service-cidr 10.50.0.0/16"),
            "--network lan=10.40.0.0/14",
            "range-overlap",
        ),
        (
            k3s("--kubelet-arg max-pods=300"),
            k3s("--kubelet-arg max-pods=400"),
            "",
            "max-pods-exceeds-node-range",
        ),
    ] {
        let [forth, back] = both_ways(&old, &new, flags).map(|rules| rules.contains(&rule.to_owned()));
        assert_eq!((forth, back), (true, false), "{new}");
        assert_eq!(both_ways(&new, &new, flags), [NONE; 2], "{new}");
    }
}

#[test]
fn a_worse_error_says_what_it_was() {
    let project = Project::new(&[("old.sh", &aks("-c 9")), ("new.sh", &aks("-c 90"))]);
    let said = project.run("diff old.sh new.sh").stdout;
    assert!(
        said.contains("before this change: subnet nodes has 251 usable addresses, and the cluster needs 279"),
        "{said}"
    );
}

#[test]
fn a_new_neighbour_is_not_taken_for_one_that_old_had() {
    let tables = |names: &[&str]| {
        let table = |name: &&str| format!("[[cluster]]\nname = \"{name}\"\npaths = [\"{name}\"]\n");
        format!("connected = [{names:?}]\n{}", names.iter().map(table).collect::<String>())
    };
    let ranges = |pods: &str, services: &str| format!("cluster-cidr: {pods}\nservice-cidr: {services}\n");
    // An overlap is reported for one of the two, whichever of them changed.
    for (changed, other) in [("a", "b"), ("b", "a")] {
        let project = Project::new(&[]);
        for (side, pods) in [("old", "10.42.0.0/16"), ("new", "10.42.0.0/15")] {
            project.write(&format!("{side}/netfit.toml"), tables(&["a", "b"]));
            project.write(&format!("{side}/{changed}/config.yaml"), ranges(pods, "10.50.0.0/16"));
            project.write(&format!("{side}/{other}/config.yaml"), ranges("10.43.0.0/16", "10.51.0.0/16"));
        }
        assert!(diff(&project, "old new").rules("error").contains(&"range-overlap"), "{changed}");
        assert_eq!(diff(&project, "new new").rules("error"), NONE);
    }
}

#[test]
fn a_file_of_a_cluster_that_no_longer_parses_is_refused() {
    let main = include_str!("../samples/terraform/main.tf");
    for (files, broken, text) in [
        (&[("config.yaml", STOCK)][..], "config.yaml", "cluster-cidr: 10.99.0.0/16\n\ttls-san: [a]\n"),
        (
            &[("config.yaml", STOCK), ("config.yaml.d/a.yaml", "service-cidr: 10.9.0.0/16\n")],
            "config.yaml.d/a.yaml",
            "a: [\n",
        ),
        (&[("cluster.json", crate::support::CLUSTER)], "cluster.json", "{ \"apiVersion\": "),
        (&[("main.tf", main)], "main.tf", "resource \"a\" \"b\" {\n"),
        (&[("main.tf", main)], "added.tf", "<<<<<<< HEAD\n"),
    ] {
        let project = Project::new(&[("old/dev/config.yaml", STOCK), ("new/dev/config.yaml", STOCK)]);
        for (side, (name, content)) in files.iter().flat_map(|file| [("old", file), ("new", file)]) {
            project.write(&format!("{side}/prod/{name}"), content);
        }
        project.write(&format!("new/prod/{broken}"), text);
        let refusal = project.run("diff old new").refusal();
        assert!(refusal.contains(&format!("new/prod/{broken}:")), "{refusal}");
    }
}

#[test]
fn a_broken_file_that_was_no_clusters_is_only_listed() {
    let project = versions(STOCK, STOCK);
    project.write("new/other/config.yaml", "cluster-cidr: [\n");
    assert_eq!(diff(&project, "old new").each("not_checked", "what"), ["new/other/config.yaml"]);
    assert_eq!(
        ["", "--fail-on unchecked"].map(|flag| project.run(&format!("diff old new {flag}")).status),
        [0, 1]
    );
}

#[test]
fn the_same_unknown_text_is_unchanged_only_while_what_may_fill_it_in_is() {
    for (range, file, definition) in [
        ("$(cat pods.txt)", "pods.txt", "@\n"),
        ("$POD_CIDR", ".github/workflows/deploy.yml", "env:\n  POD_CIDR: @\n"),
        ("$POD_CIDR", "job.yaml", "env:\n  - name: POD_CIDR\n    value: @\n"),
        ("{{ pods }}", "values.yaml", "base: @\npods: '{{ base }}'\n"),
        (
            "$(terraform output -raw pods)",
            "out.tf",
            "locals {\n  cut = \"@\"\n}\noutput \"pods\" {\n  value = local.cut\n}\n",
        ),
    ] {
        let script = format!("k3s server --cluster-cidr \"{range}\"\n");
        let project = Project::new(&[
            ("old/install.sh", &script),
            ("new/install.sh", &script),
            ("new/notes.md", "a: b"),
        ]);
        let write =
            |side: &str, range| project.write(&format!("{side}/{file}"), definition.replace('@', range));
        write("old", "10.42.0.0/16");
        write("new", "10.42.0.0/16");
        assert_eq!(diff(&project, "old new").each("not_checked", "what"), NONE, "{range}");
        write("new", "10.99.0.0/16");
        let report = diff(&project, "old new");
        assert!(report.each("not_checked", "what").iter().any(|what| what.starts_with("whether")), "{range}");
    }
}

#[test]
fn an_unknown_value_that_stays_is_listed_once_the_cluster_grows() {
    let project = Project::new(&[("old.sh", &aks("-m $PODS -c 3")), ("new.sh", &aks("-m $PODS -c 200"))]);
    assert_eq!(diff(&project, "old.sh new.sh").each("not_checked", "what"), ["-m"]);
    assert_eq!(diff(&project, "new.sh old.sh").each("not_checked", "what"), NONE);
}

#[test]
fn the_range_of_kube_proxy_is_compared() {
    let k3s = |range: &str| format!("{STOCK}kube-proxy-arg: [cluster-cidr={range}]\n");
    for (range, effect) in
        [("10.42.0.0/15", "it holds every pod"), ("10.42.0.0/17", "lose their source address")]
    {
        let report = diff(&versions(&k3s("10.42.0.0/16"), &k3s(range)), "old new");
        assert_eq!(report.each("changes", "setting"), ["kube-proxy's clusterCIDR"]);
        assert!(report.each("changes", "effect")[0].contains(effect), "{range}");
    }
}
