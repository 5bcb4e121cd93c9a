//! GKE: `gcloud` lines and their output, with the figures that Google's documentation gives.

use serde_json::json;

use crate::support::{Project, Report};

const NONE: [&str; 0] = [];
const CREATE: &str = "gcloud container clusters create shop";
const ZONAL: &str = "--zone europe-west1-b --enable-ip-alias";
const ADD_POOL: &str = "gcloud container node-pools create batch --cluster shop";

/// A cluster with these flags in a /22, with a /20 for pods, which is 16 blocks of /24.
fn in_subnet(flags: &str) -> String {
    format!(
        "gcloud compute networks subnets create nodes --network main --region europe-west1 --range 10.8.0.0/22 \\
  --secondary-range pods=10.16.0.0/20,services=10.17.0.0/24 --secondary-range more=10.18.0.0/21
{CREATE} --enable-ip-alias --network main --subnetwork nodes \\
  --cluster-secondary-range-name pods --services-secondary-range-name services {flags}\n"
    )
}

fn check_with(script: &str, flags: &str) -> Report {
    Project::new(&[("create.sh", script)]).check(&format!("create.sh {flags}"))
}

fn check(script: &str) -> Report {
    check_with(script, "")
}

#[test]
fn a_block_has_twice_the_pod_slots() {
    for (flags, nodes) in [
        ("", 1_024),
        ("--cluster-ipv4-cidr /21", 8),
        ("--cluster-ipv4-cidr /21 --default-max-pods-per-node 8", 128),
        ("--cluster-ipv4-cidr /21 --max-pods-per-node 32", 32),
        ("--cluster-ipv4-cidr /21 --max-pods-per-node 33", 16),
        ("--cluster-ipv4-cidr /21 --max-pods-per-node 256", 4),
        ("--cluster-ipv4-cidr /21 --disable-pod-cidr-overprovision", 16),
        ("--create-subnetwork name=nodes,range=/26", 60),
    ] {
        let report = check(&format!("{CREATE} {ZONAL} {flags}"));
        assert_eq!((report.capacity("max_nodes"), report.said().len()), (Some(nodes), 0), "{flags}");
    }
    let routes =
        check(&format!("{CREATE} -z europe-west1-b --no-enable-ip-alias --cluster-ipv4-cidr 10.4.0.0/19"));
    assert_eq!((routes.capacity("max_nodes"), routes.capacity("max_services")), (Some(16), Some(4_094)));
}

#[test]
fn counts_are_for_each_zone() {
    for (flags, needed) in [
        ("--region europe-west1 --num-nodes 6", Some(18)),
        ("--location europe-west1 --num-nodes 6", Some(18)),
        ("--region $REGION --num-nodes 6", Some(18)),
        ("--location europe-west1-b --num-nodes 6", None),
        ("--location $WHERE --num-nodes 6", None),
        ("--region europe-west1 --node-locations europe-west1-b,europe-west1-c --num-nodes 9", Some(18)),
        ("--region europe-west1 --node-locations $ZONES --num-nodes 9", None),
        ("--region europe-west1 --enable-autoscaling --total-max-nodes 15", None),
    ] {
        let expected = needed.map(|nodes| format!("error: only 16 of {nodes} nodes can get a pod range"));
        assert_eq!(check(&in_subnet(flags)).said(), Vec::from_iter(expected), "{flags}");
    }
    let configured = format!("gcloud config set compute/region europe-west1\n{}", in_subnet("--num-nodes 6"));
    assert_eq!(check(&configured).rules("error"), ["nodes-exceed-pod-range"]);
}

#[test]
fn the_autoscalers_maximum_counts_and_surge_warns() {
    let report = check(&in_subnet("--region europe-west1 --enable-autoscaling --max-nodes 6"));
    assert_eq!(
        report.said(),
        ["error: the pod range holds only 16 nodes, and the autoscaler may ask for 18"]
    );
    assert!(report.remedy().starts_with("make secondary range pods a /19"), "{}", report.remedy());
    assert_eq!(
        check(&in_subnet("--region europe-west1 --max-nodes 6")).rules("warning"),
        ["ignored-setting"]
    );
    let full = check(&in_subnet("--zone europe-west1-b --num-nodes 16"));
    assert_eq!(full.said(), ["warning: the pod range holds only 16 nodes, and an upgrade needs 17"]);
    let doubled =
        in_subnet("--zone europe-west1-b") + ADD_POOL + " --num-nodes 7 --enable-blue-green-upgrade";
    assert_eq!(check(&doubled).rules("warning"), ["nodes-exceed-pod-range"]);
}

#[test]
fn pools_add_up_in_the_range_that_they_share() {
    let with = |lines: &str| check(&(in_subnet("--zone europe-west1-b --num-nodes 10") + lines));
    let mixed = with(&format!("{ADD_POOL} --num-nodes 25 --max-pods-per-node 32"));
    assert_eq!(mixed.said(), ["error: the pod range has 4,096 addresses, and the nodes' blocks take 4,160"]);
    assert_eq!(with(&format!("{ADD_POOL} --num-nodes 7 --pod-ipv4-range more")).said(), NONE);
    assert_eq!(with(&format!("{ADD_POOL} --num-nodes 9 --pod-ipv4-range more")).rules("error").len(), 1);
    let more = "gcloud container clusters update shop --additional-pod-ipv4-ranges more";
    assert_eq!(with(&format!("{more}\n{ADD_POOL} --num-nodes 7")).said(), NONE);
    assert_eq!(with("gcloud container clusters resize shop --num-nodes 17").rules("error").len(), 1);
    let replaced =
        format!("gcloud container node-pools delete default-pool --cluster shop\n{ADD_POOL} --num-nodes 15");
    assert_eq!(with(&replaced).said(), NONE);
}

#[test]
fn the_primary_range_loses_four_addresses_and_can_be_widened() {
    let script = in_subnet("--zone europe-west1-b --num-nodes 13").replace("10.8.0.0/22", "10.8.0.0/28");
    assert_eq!(
        check(&script).said(),
        ["error: subnet nodes has 12 usable addresses, and the cluster needs 13"]
    );
    let widened = script + "gcloud compute networks subnets expand-ip-range nodes --prefix-length 27";
    assert_eq!(check(&widened).said(), NONE);
}

#[test]
fn ranges_that_are_only_named_are_admitted_until_they_are_given() {
    let whole = in_subnet("--zone europe-west1-b --num-nodes 20");
    let (network, cluster) = whole.split_at(whole.find(CREATE).expect("it is there"));
    let report = check(cluster);
    assert_eq!(report.each("not_checked", "supply"), ["--subnet nodes=CIDR", "--subnet pods=CIDR"]);
    assert_eq!((report.capacity("max_nodes"), report.capacity("max_services")), (None, None));
    assert_eq!(check_with(cluster, "--subnet pods=10.16.0.0/20").rules("error"), ["nodes-exceed-pod-range"]);

    let roomy = network.replace("10.16.0.0/20", "10.16.0.0/16");
    let files =
        [("dev/net.sh", network), ("dev/up.sh", cluster), ("prod/net.sh", &roomy), ("prod/up.sh", cluster)];
    let report = Project::new(&files).check("");
    assert_eq!(report.each("clusters", "name"), ["dev/up.sh", "prod/up.sh"]);
    assert_eq!(report.rules("error").len(), 1);
}

#[test]
fn autopilot_has_no_figure_for_nodes() {
    let script = "gcloud container clusters create-auto shop --region europe-west1 --cluster-ipv4-cidr /21";
    let report = check(script);
    assert_eq!(
        (report.said().len(), report.capacity("max_nodes"), report.capacity("max_pods_per_node")),
        (0, None, None)
    );
    assert_eq!(check_with(script, "--nodes 40").rules("warning"), ["nodes-exceed-pod-range"]);
    assert_eq!(check_with(script, "--nodes 129").rules("error"), ["nodes-exceed-pod-range"]);
}

#[test]
fn what_gke_or_gcloud_refuses_is_an_error() {
    let zonal = |flags: &str| format!("{CREATE} {ZONAL} {flags}");
    let stock = in_subnet("--zone europe-west1-b");
    let private = |range: &str| in_subnet(&format!("--enable-private-nodes --master-ipv4-cidr {range}"));
    for (script, rule) in [
        (zonal("--cluster-ipv4-cidr /22"), "rejected-cluster"),
        (zonal("--services-ipv4-cidr /14"), "service-range-size"),
        (zonal("--services-ipv4-cidr /28"), "service-range-size"),
        (zonal("--cluster-ipv4-cidr 10.4.0.0/14 --services-ipv4-cidr 10.5.0.0/20"), "range-overlap"),
        (zonal("--cluster-ipv4-cidr 10.4.0.0"), "invalid-value"),
        (zonal("--cluster-ipv4-cidr fd00::/20"), "invalid-value"),
        (zonal("--max-pods-per-node 7"), "max-pods-out-of-bounds"),
        (zonal("--master-ipv4-cidr 172.16.0.0/28"), "rejected-cluster"),
        (format!("{CREATE} --max-pods-per-node 32"), "rejected-cluster"),
        (
            format!("{CREATE} --no-enable-ip-alias --num-nodes 0 --cluster-ipv4-cidr 10.4.0.0/20"),
            "rejected-cluster",
        ),
        (stock.replace("range-name pods", "range-name pod"), "rejected-cluster"),
        (stock.replace("more=10.18.0.0/21", "more=10.8.2.0/24"), "rejected-subnet"),
        (private("172.16.0.0/27"), "invalid-value"),
        (private("10.8.0.0/28"), "range-overlap"),
        (private("10.17.0.0/28"), "range-overlap"),
    ] {
        assert_eq!(check(&script).rules("error"), [rule], "{script}");
    }
    assert_eq!(check(&private("172.16.0.0/28")).said(), NONE);
    assert_eq!(check(&format!("{CREATE} --max-pods-per-node 32 --quiet $MORE")).said(), NONE);
    assert_eq!(check_with(&stock, "--network office=10.16.0.0/24").rules("error"), ["range-overlap"]);
}

fn described(maximum: u32) -> String {
    let pool = json!({
        "name": "default-pool", "initialNodeCount": 1, "podIpv4CidrSize": 24, "locations": ["europe-west1-b", "europe-west1-c"],
        "maxPodsConstraint": { "maxPodsPerNode": "110" }, "autoscaling": { "enabled": true, "maxNodeCount": maximum },
        "networkConfig": { "podRange": "pods", "podIpv4CidrBlock": "10.16.0.0/20" },
    });
    json!({
        "name": "shop", "location": "europe-west1", "network": "main", "subnetwork": "nodes", "nodePools": [pool],
        "clusterIpv4Cidr": "10.16.0.0/20", "servicesIpv4Cidr": "34.118.224.0/20",
        "ipAllocationPolicy": { "useIpAliases": true, "clusterSecondaryRangeName": "pods", "clusterIpv4CidrBlock": "10.16.0.0/20" },
    })
    .to_string()
}

#[test]
fn what_gcloud_describes_is_read() {
    let project = Project::new(&[("cluster.json", &described(7))]);
    let report = project.check("cluster.json");
    assert_eq!(
        (report.said().len(), report.capacity("max_nodes"), report.capacity("max_services")),
        (0, Some(16), Some(4_094))
    );
    project.write("subnet.yaml", "ipCidrRange: 10.8.0.0/28\nkind: compute#subnetwork\nname: nodes\nregion: https://x/regions/europe-west1\n");
    assert_eq!(project.check("").rules("error"), ["subnet-too-small"]);
    project.write("list.json", format!("[{}]", described(9)));
    assert_eq!(project.check("list.json").rules("error"), ["nodes-exceed-pod-range"]);
}

fn between(old: &str, new: &str) -> Report {
    Project::new(&[("old", old), ("new", new)]).run("diff --format json old new").report()
}

#[test]
fn each_change_gets_its_class() {
    let old = in_subnet("--zone europe-west1-b");
    for (new, expected) in [
        (in_subnet("--zone europe-west1-b --default-max-pods-per-node 110"), ""),
        (in_subnet("--zone europe-west1-b --num-nodes 5"), "the size of pool default-pool: safe"),
        (
            in_subnet("--zone europe-west1-b --default-max-pods-per-node 64"),
            "--default-max-pods-per-node: needs-new-cluster",
        ),
        (
            in_subnet("--zone europe-west1-b --max-pods-per-node 64"),
            "--max-pods-per-node of pool default-pool: needs-migration",
        ),
        (old.replace("10.16.0.0/20", "10.16.0.0/19"), "the pod range: needs-new-cluster"),
        (old.replace("10.17.0.0/24", "10.17.1.0/24"), "the service range: needs-new-cluster"),
        (old.replace("10.8.0.0/22", "10.8.0.0/21"), "the range of subnet nodes: safe"),
        (old.replace("10.8.0.0/22", "10.9.0.0/22"), "the range of subnet nodes: needs-new-cluster"),
        (old.replace("nodes ", "others "), "--subnetwork: needs-new-cluster"),
        (
            "gcloud container clusters update shop --additional-pod-ipv4-ranges more".into(),
            "the additional pod ranges: safe",
        ),
    ] {
        assert_eq!(between(&old, &new).classes().join("; "), expected, "{new}");
    }
    let zonal = format!("{CREATE} {ZONAL}");
    let written_down = between(&zonal, &format!("{zonal} --cluster-ipv4-cidr 10.4.0.0/14"));
    assert_eq!(written_down.classes(), NONE);
    assert!(written_down.each("not_checked", "what").contains(&"whether the pod range changed"));
    assert_eq!(
        between(&zonal, &format!("{zonal} --cluster-ipv4-cidr /16")).classes(),
        ["the pod range: needs-new-cluster"]
    );
    assert_eq!(
        between(&described(7), &format!("{ADD_POOL} --num-nodes 2")).rules("error"),
        ["nodes-exceed-pod-range"]
    );
}

#[test]
fn a_fix_widens_the_range_where_it_is_written() {
    let project = Project::new(&[("up.sh", &in_subnet("--region europe-west1 --num-nodes 6"))]);
    assert_eq!(project.run("check up.sh --fix=new-cluster").status, 0);
    assert_eq!(project.check("up.sh").capacity("max_nodes"), Some(32));
}

#[test]
fn pools_in_branches_are_no_ground_for_an_error() {
    let script = |nodes: u32, other: &str| {
        let (cluster, other) =
            (in_subnet(&format!("-z europe-west1-b --num-nodes {nodes}")), ADD_POOL.replace("batch", other));
        format!("{cluster}if [ -f big ]; then\n{ADD_POOL} --num-nodes 9\nelse\n{other} --num-nodes 8\nfi\n")
    };
    assert_eq!(check(&script(3, "batch")).said(), NONE);
    let report = check(&script(3, "spot"));
    assert_eq!(report.verdict(), ["warning nodes-exceed-pod-range"]);
    assert!(report.json["findings"][0]["notes"].to_string().contains("made inside a condition"));
    assert_eq!(check(&script(17, "spot")).said(), ["error: only 16 of 17 nodes can get a pod range"]);
    assert_eq!(check_with(&script(3, "spot"), "--nodes 17").verdict(), ["error nodes-exceed-pod-range"]);
}

#[test]
fn a_pool_may_lie_in_an_additional_subnet() {
    let script = |flags: &str| {
        format!(
            "{}gcloud compute networks subnets create second --network main --region europe-west1 --range 10.9.0.0/26 \\
  --secondary-range pods=10.20.0.0/16,small=10.21.0.0/23
gcloud container clusters update shop --additional-ip-ranges subnetwork=second,pod-ipv4-range=pods \\
  --additional-ip-ranges subnetwork=second,pod-ipv4-range=small
{ADD_POOL} {flags}",
            in_subnet("--zone europe-west1-b")
        )
    };
    for (flags, errors) in [
        ("--num-nodes 50", &[][..]),
        ("--num-nodes 50 --subnetwork second", &[]),
        ("--num-nodes 50 --subnetwork second --pod-ipv4-range pods", &[]),
        ("--num-nodes 70 --subnetwork second", &["subnet-too-small"]),
        ("--num-nodes 50 --subnetwork nodes", &["nodes-exceed-pod-range"]),
        ("--num-nodes 3 --pod-ipv4-range small", &["nodes-exceed-pod-range"]),
    ] {
        let report = check(&script(flags));
        assert_eq!((&report.rules("error")[..], report.list("not_checked")), (errors, &[][..]), "{flags}");
    }
    let elsewhere = check(&script("--subnetwork second --pod-ipv4-range more"));
    assert_eq!(elsewhere.rules("error"), ["rejected-cluster"]);
    let (old, new) = (script("--subnetwork nodes"), script("--subnetwork second"));
    let project = Project::new(&[("old.sh", &old), ("new.sh", &new)]);
    assert_eq!(
        project.run("diff --format json old.sh new.sh").report().rules("error"),
        ["change-needs-migration"]
    );
}

#[test]
fn a_described_pool_takes_nothing_of_another_subnet() {
    let link = |name: &str| format!("projects/p/regions/europe-west1/subnetworks/{name}");
    let cluster = json!({
        "name": "shop", "location": "europe-west1-b", "subnetwork": "nodes", "clusterIpv4Cidr": "10.16.0.0/21",
        "ipAllocationPolicy": {
            "useIpAliases": true, "clusterSecondaryRangeName": "pods",
            "additionalIpRangesConfigs": [{ "subnetwork": link("second"), "podIpv4RangeNames": ["more"] }],
        },
        "nodePools": [{
            "name": "web", "initialNodeCount": 100, "podIpv4CidrSize": 24,
            "networkConfig": { "subnetwork": link("second"), "podRange": "more", "podIpv4CidrBlock": "10.20.0.0/16" },
        }],
    });
    let project = Project::new(&[("gke.json", &cluster.to_string())]);
    let with = |second| {
        project.check(&format!("gke.json --subnet nodes=10.8.0.0/28 --subnet second=10.9.0.0/{second}"))
    };
    assert_eq!(with(24).rules("error"), NONE);
    assert_eq!(with(26).rules("error"), ["subnet-too-small"]);
}

#[test]
fn auto_ipam_makes_room_for_new_pools_but_not_for_the_first() {
    let cluster = |flags: &str| in_subnet(&format!("--zone europe-west1-b {flags}"));
    let pool = format!("{ADD_POOL} --num-nodes 200");
    let update = "gcloud container clusters update shop --enable-auto-ipam\n";
    for script in [cluster("--enable-auto-ipam") + &pool, cluster("") + update + &pool] {
        let report = check(&script);
        assert_eq!((report.said().len(), report.capacity("max_nodes")), (0, None), "{script}");
        assert_eq!(report.each("not_checked", "what"), ["the subnets and pod ranges that auto IPAM adds"]);
    }
    let first = |nodes: u32| check(&cluster(&format!("--enable-auto-ipam --num-nodes {nodes}")));
    assert_eq!((first(30).said().len(), first(30).capacity("max_pods_per_node")), (0, Some(48)));
    assert_eq!(first(65).rules("error"), ["nodes-exceed-pod-range"]);
}
