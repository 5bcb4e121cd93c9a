//! `netfit diff --live` foretells what the real controller manager does with the new settings.

use crate::support::{Lab, node};

#[test]
#[ignore = "needs the lab"]
fn a_change_stops_the_cluster_exactly_when_the_controller_manager_exits() {
    let lab = Lab::start();
    lab.stop_controller_manager();
    lab.create(&[node("a", &["10.42.0.0/24"]), node("b", &["10.42.20.0/24"])]);

    let mut refused = 0;
    for ranges in [
        "10.42.0.0/16",
        "10.40.0.0/14",
        "10.42.0.0/19",
        "10.42.0.0/20",
        "10.99.0.0/16",
        "fd00:42::/56,10.42.0.0/16",
    ] {
        lab.project.write("config.yaml", format!("cluster-cidr: {ranges}\n"));
        let report = lab.netfit("diff --format json --live config.yaml").report();
        let foretold = report
            .list("changes")
            .iter()
            .any(|change| change["setting"] == "cluster-cidr" && change["stops_cluster"] == true);
        let started =
            lab.restart_controller_manager(&format!("--allocate-node-cidrs --cluster-cidr={ranges}"));
        assert_eq!(foretold, started.is_err(), "{ranges}: {started:?}\n{report:#?}");
        refused += usize::from(foretold);
    }
    assert_eq!(refused, 3);
}
