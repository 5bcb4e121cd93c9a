//! Whether the k3s that `NETFIT_K3S` names starts as a new cluster, and gets as far as a pod network.

use super::layout::{Layout, Twist};
use super::{Observed, Tally, controller_manager, quick_or_full, refusal};
use crate::support::{K3S_CONFIG, K3s, Lab, wait_for};

const TWISTS: [Twist; 10] = [
    Layout::only_the_plain_mask,
    Layout::plain_mask_beside_the_family_flag,
    Layout::mask_flag_of_the_other_family,
    Layout::range_smaller_than_a_block,
    Layout::more_blocks_than_the_bitmap_holds,
    Layout::second_pod_range_of_a_family,
    Layout::second_service_range_of_a_family,
    Layout::service_range_near_its_smallest,
    Layout::service_range_near_its_largest,
    Layout::host_bits_written,
];

/// Those that every version words alike.
const REASONS: [&str; 3] = [
    "usage of --node-cidr-mask-size-ipv",
    "mask size of cluster CIDR must be less than or equal to",
    "are not configured as dual stack",
];

/// The certificates stay, since they take long to make.
const FORGET_THE_CLUSTER: &str = "systemctl stop k3s
    rm -rf /var/lib/rancher/k3s/server/db /run/flannel /var/log/k3s.log
    ip link del flannel.1 || true";

#[test]
#[ignore = "needs the lab and k3s, and takes minutes"]
fn long_it_starts_with_the_settings_that_netfit_accepts() {
    let lab = Lab::k3s(K3s::ONE_NODE, "10.42.0.0/16");
    lab.on(
        "node1",
        "printf '[Service]\nRestart=no\nStandardOutput=append:/var/log/k3s.log\n' >>/etc/systemd/system/k3s.service
        systemctl daemon-reload",
    );
    let version = lab.get("/version")["gitVersion"].take();
    let version = version.as_str().and_then(|version| version[1..].split('+').next()).unwrap();
    let own_settings = lab.on("node1", &format!("sed '/-cidr:/d; /node-cidr-mask-size/d' {K3S_CONFIG}"));

    let rules = [&controller_manager::RULES[..], &["service-range-size"]].concat();
    let mut tally = Tally::default();
    for seed in 0..quick_or_full(1, 3) * TWISTS.len() as u64 {
        let layout = Layout::ipv4_only(seed, &TWISTS);
        // Before v0.20 flannel refused a range of under 16 addresses, which netfit calls too small for its pods.
        if layout.pods[0].prefix() > 28 {
            continue;
        }
        lab.project.write("k3s/config.yaml", configuration(&layout, &own_settings));
        let netfit = refusal(&lab.project.check(&format!("k3s --kubernetes-version {version}")), &rules);
        tally.compare(&layout, netfit, start(&lab));
    }
    tally.conclude("k3s", &REASONS);
}

fn configuration(layout: &Layout, own_settings: &str) -> String {
    const ARGS: &str = "kube-controller-manager-arg:\n";
    let masks: String = layout.masks.iter().map(|(flag, mask)| format!("  - {flag}={mask}\n")).collect();
    let rest = own_settings.replace(ARGS, &format!("{ARGS}{masks}"));
    let (pods, services) = (layout.pod_list(), layout.service_list());
    // kube-proxy refuses two ranges of a family too, and which of the two ends k3s is a race.
    format!("cluster-cidr: {pods}\nservice-cidr: {services}\ndisable-kube-proxy: true\n{rest}")
}

/// systemd calls k3s started before its controller manager and flannel have read their settings.
fn start(lab: &Lab) -> Observed<()> {
    let config = lab.project.path("k3s/config.yaml");
    let begin = format!("cp '{}' {K3S_CONFIG}; systemctl start --no-block k3s", config.display());
    lab.on("node1", &format!("{FORGET_THE_CLUSTER}\nsystemctl reset-failed k3s\n{begin}"));
    let outcome = "until test -e /run/flannel/subnet.env || systemctl is-failed -q k3s || [ $((i += 1)) = 20 ]
        do sleep .5; done
        if systemctl is-failed -q k3s; then echo failed; elif test -e /run/flannel/subnet.env; then echo up; fi";
    wait_for("k3s to start or fail", || {
        match lab.on("node1", outcome).trim() {
        "up" => Some(Ok(())),
        "failed" => Some(Err(lab.on("node1", r"grep -E '^(F[0-9]{4}|Error|panic)|level=(fatal|panic)' /var/log/k3s.log || tail /var/log/k3s.log"))),
        _ => None,
    }
    })
}
