//! `netfit plan` as a user meets it. The seeded tests in the modules below call it in process, for speed.

mod brute_force;
mod round_trip;
#[cfg(unix)]
mod tools;

use crate::support::{Project, Report};

fn plan(args: &str) -> Report {
    Project::new(&[]).run(&format!("plan {args} --format json")).report()
}

#[track_caller]
fn chosen<'a>(report: &'a Report, setting: &str) -> &'a str {
    let choice = report.list("choices").iter().find(|choice| choice["setting"] == setting);
    choice.and_then(|choice| choice["value"].as_str()).expect("the plan has that choice")
}

fn concessions(report: &Report) -> String {
    report.json["concessions"].to_string()
}

#[test]
fn the_text_shows_choices_capacity_configuration_and_what_is_left() {
    let run = Project::new(&[]).run("plan k3s --nodes 60 --max-pods 500 --network office=10.42.0.0/16");
    assert_eq!((run.status, run.stderr.as_str()), (0, ""));
    insta::assert_snapshot!(run.stdout);
}

#[test]
fn a_refusal_says_what_is_short_and_what_would_work() {
    let run = Project::new(&[]).run("plan k3s --nodes 200 --max-pods 250 --within 10.50.0.0/16");
    assert_eq!(run.status, 1);
    insta::assert_snapshot!(run.stdout);
}

#[test]
fn what_is_emitted_can_be_piped_into_check() {
    let project = Project::new(&[]);
    let office = "--network office=10.42.0.0/15";
    for (platform, emit, networks) in [
        ("k3s", "", office),
        ("rke2", "rke2", office),
        ("kubeadm", "kubeadm", office),
        ("aks-engine", "", ""),
        ("aks", "az", office),
        ("eks", "eksctl", office),
        ("gke", "gcloud", office),
    ] {
        let run =
            project.run(&format!("plan {platform} --nodes 300 --max-pods 200 {networks} --emit {emit}"));
        assert_eq!(run.status, 0, "{}", run.stderr);
        assert_eq!(run.stderr.contains("Still to do"), platform == "aks-engine", "JSON has no comments");

        let check = format!("check - --format json --fail-on warning --nodes 300 {networks}");
        let checked = project.run_with_input(&check, &run.stdout);
        assert_eq!(checked.status, 0, "{}", checked.stdout);
        let report = checked.report();
        assert_eq!(report.each("clusters", "platform"), [platform]);
        assert!(report.capacity("max_nodes") >= Some(600), "{platform}");
        assert_eq!(report.capacity("max_pods_per_node"), Some(200), "{platform}");
    }
}

#[test]
fn the_json_is_the_document_of_check_with_the_plan_beside_it() {
    let args = "kubeadm --nodes 10 --services 100 --growth 1.5";
    let report = plan(args);
    assert_eq!((report.capacity("max_nodes"), report.list("findings").len()), (Some(256), 0));
    assert_eq!(report.json["growth"], 1.5);
    assert_eq!(report.json["emitted"]["text"], Project::new(&[]).run(&format!("plan {args} --emit")).stdout);
}

#[test]
fn defaults_stay_where_they_fit() {
    let report = plan("k3s --nodes 100");
    let choices = ["node block", "pod range", "service range"].map(|setting| chosen(&report, setting));
    assert_eq!(choices, ["/24", "10.42.0.0/16", "10.43.0.0/16"]);
    assert_eq!(chosen(&plan("k3s --nodes 200"), "pod range"), "10.64.0.0/15");
    assert_eq!(chosen(&plan("k3s --nodes 200 --growth 1"), "pod range"), "10.42.0.0/16");
}

#[test]
fn a_pod_range_goes_where_it_can_be_widened() {
    let report = plan("k3s --nodes 10 --network a=10.42.0.0/16 --network b=10.65.0.0/24");
    assert_eq!(chosen(&report, "pod range"), "10.66.0.0/16");
}

#[test]
fn home_and_docker_networks_are_avoided_unless_they_are_all_there_is() {
    assert_eq!(chosen(&plan("k3s --nodes 10 --network site=10.0.0.0/8"), "pod range"), "172.20.0.0/16");
    let report = plan("k3s --nodes 10 --within 172.17.0.0/16");
    assert_eq!(chosen(&report, "pod range"), "172.17.0.0/19");
    assert!(concessions(&report).contains("touches 172.17.0.0/16"));
}

#[test]
fn wishes_give_way_and_say_so() {
    let report = plan("rke2 --nodes 100 --within 10.50.0.0/17");
    assert_eq!(chosen(&report, "node block"), "/25");
    for given_up in ["room for 128 nodes, not 200", "default IPv4 block", "widen the pod range"] {
        assert!(concessions(&report).contains(given_up), "{}", concessions(&report));
    }
}

#[test]
fn a_range_may_lie_across_two_spaces_that_touch() {
    let spaces = "--within 10.50.1.0/24 --within 10.50.0.0/24 --within 10.60.0.0/28";
    assert_eq!(chosen(&plan(&format!("k3s --nodes 2 --max-pods 250 {spaces}")), "pod range"), "10.50.0.0/23");
}

#[test]
fn other_clusters_and_the_networks_of_netfit_toml_are_avoided() {
    let project = Project::new(&[("old/k3s/config.yaml", "cluster-cidr: 10.64.0.0/16\n")]);
    project.write("netfit.toml", "networks = [\"office=10.42.0.0/16\"]\n");
    let report = project.run("plan k3s --nodes 5 --avoid old --format json").report();
    assert_eq!(
        (chosen(&report, "pod range"), chosen(&report, "service range")),
        ("10.66.0.0/16", "10.65.0.0/16")
    );
    assert!(project.run("plan k3s --nodes 5 --avoid missing").refusal().contains("missing"));
}

#[test]
fn a_large_aks_engine_cluster_backs_off_and_polls_less() {
    let run = Project::new(&[]).run("plan aks-engine --nodes 300 --kubernetes-version 1.6.6 --emit");
    for setting in [r#""cloudProviderBackoff": true"#, r#"frequency": "5m""#, r#"grace-period": "25m""#] {
        assert!(run.stdout.contains(setting), "{}", run.stdout);
    }
}

#[test]
fn a_limit_of_the_platform_is_a_refusal_too() {
    let report = plan("aks --nodes 500 --network-mode kubenet");
    assert_eq!(report.rules("error"), ["too-many-routes"]);
    assert_eq!(report.each("nearest", "flags")[..2], ["--nodes 399", "--network-mode overlay"]);
    assert_eq!(plan("aks --nodes 2 --max-pods 10").each("nearest", "flags"), ["--max-pods 15"]);

    let run = Project::new(&[]).run("plan aks --nodes 3 --max-pods 500 --emit");
    assert_eq!((run.status, run.stdout.as_str()), (1, ""));
    assert!(run.stderr.contains("--max-pods 250"), "{}", run.stderr);
}

#[test]
fn eks_gets_prefixes_where_the_instance_type_has_too_few_addresses() {
    let mode = |needs| chosen(&plan(&format!("eks --nodes 20 {needs}")), "network mode").to_owned();
    assert_eq!([mode(""), mode("--max-pods 30")], ["node-subnet", "prefixes"]);
    assert_eq!(mode("--max-pods 58 --instance-type m5.xlarge"), "node-subnet");
    assert_eq!(
        plan("eks --nodes 3 --max-pods 60 --instance-type m4.large").rules("error"),
        ["max-pods-exceeds-interface"]
    );
}

#[test]
fn a_vpc_beyond_what_eksctl_makes_has_several_ranges() {
    let report = plan("eks --nodes 400 --max-pods 110");
    assert_eq!(chosen(&report, "VPC"), "10.64.0.0/15");
    assert_eq!(chosen(&report, "private subnets"), "10.64.0.0/17, 10.64.128.0/17 and 10.65.0.0/17");
    assert!(report.json["to_do"].to_string().contains("first make the VPC"));
}

#[test]
fn a_networks_name_cannot_end_a_comment() {
    let project = Project::new(&[]);
    let mut command = project.command("plan aks --nodes 3 --emit az --network");
    let run = crate::support::Run::of(command.arg("a\necho b=10.244.0.0/16"));
    assert!(run.stdout.contains("overlaps network a?echo b"), "{}", run.stdout);
}

#[test]
fn needs_that_make_no_sense_are_wrong_usage() {
    for (args, cause) in [
        ("k3s", "--nodes"),
        ("k3s --nodes 0", "from 1 to"),
        ("k3s --nodes 2 --control-planes 3", "counts all nodes"),
        ("k3s --nodes 5 --pool a=5", "take 6 nodes"),
        ("k3s --pool a=1 --pool a=2", "two pools"),
        ("k3s --pool A=1", "small letter"),
        ("k3s --nodes 5 --growth 0.5", "from 1 to 100"),
        ("k3s --nodes 5 --emit bicep", "--emit takes k3s"),
        ("k3s --nodes 5 --network-mode overlay", "no network mode"),
        ("k3s --nodes 5 --within fd00::/48", "--dual-stack"),
        ("aks --pool a-b=5", "letters and digits"),
        ("aks --nodes 5 --network-mode node-subnet --dual-stack", "overlay or kubenet"),
        ("eks --nodes 5 --dual-stack", "no dual-stack"),
        ("eks --nodes 5 --instance-type m4.large --network-mode prefixes", "no Nitro type"),
        ("eks --nodes 5 --instance-type m5.huge", "EC2 instance type"),
        ("gke --nodes 5 --instance-type m5.large", "is for eks"),
        ("aks-engine --nodes 5 --control-planes 2", "1, 3 or 5"),
        ("aks-engine --nodes 5 --kubernetes-version 1.30", "1.6 to 1.24"),
    ] {
        let refusal = Project::new(&[]).run(&format!("plan {args}")).refusal();
        assert!(refusal.contains(cause), "{args}: {refusal}");
    }
}
