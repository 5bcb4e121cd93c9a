//! How many pods the host-local plugin gives an address from a node's blocks.

use std::fs::File;
use std::process::Command;

use serde_json::json;

use super::quick_or_full;
use crate::cli::{Project, Run};
use crate::support::Programs;

#[test]
#[ignore = "needs the lab"]
fn it_serves_as_many_pods_as_netfit_says() {
    let programs = Programs::get();
    let ipv4 = |host_bits: u8| format!("10.42.0.0/{}", 32 - host_bits);
    let ipv6 = |host_bits: u8| format!("fd00:42::/{}", 128 - host_bits);
    let single = (0..=quick_or_full(5, 9)).flat_map(|bits| [vec![ipv4(bits)], vec![ipv6(bits)]]);
    let dual = [(3, 3), (4, 3), (3, 4), (4, 1)].map(|(v4, v6)| vec![ipv4(v4), ipv6(v6)]);
    let cases: Vec<_> = single.chain(dual).collect();
    for blocks in &cases {
        assert_eq!(predict(blocks), Some(observe(programs, blocks)), "{blocks:?}");
    }
    println!("host-local: {} cases, 0 disagree", cases.len());
}

/// Each pod range is one block, and kubelet's limit is out of the way.
fn predict(blocks: &[String]) -> Option<u64> {
    let flag = |block: &String| {
        let (address, mask) = block.split_once('/').expect("it is a CIDR");
        format!("node-cidr-mask-size-{}={mask}", if address.contains(':') { "ipv6" } else { "ipv4" })
    };
    let (pods, masks) = (blocks.join(","), Vec::from_iter(blocks.iter().map(flag)));
    let config = format!(
        "cluster-cidr: {pods}\nkubelet-arg: [max-pods=5000]\nkube-controller-manager-arg: {masks:?}\n"
    );
    Project::new(&[("k3s/config.yaml", &config)]).check("k3s").capacity("max_pods_per_node")
}

/// The plugin only keeps files, so it needs no cluster.
fn observe(programs: &Programs, blocks: &[String]) -> u64 {
    let folder = Project::new(&[]);
    let ranges = Vec::from_iter(blocks.iter().map(|block| json!([{"subnet": block}])));
    let ipam = json!({"type": "host-local", "ranges": ranges, "dataDir": folder.path("leases")});
    folder.write("network.json", json!({"cniVersion": "1.0.0", "name": "test", "ipam": ipam}).to_string());

    let mut pods = 0;
    loop {
        let run = Run::of(
            Command::new(programs.path("lib/cni/host-local"))
                .envs([
                    ("CNI_COMMAND", "ADD"),
                    ("CNI_IFNAME", "eth0"),
                    ("CNI_NETNS", "unused"),
                    ("CNI_PATH", "unused"),
                ])
                .env("CNI_CONTAINERID", format!("pod-{pods}"))
                .stdin(File::open(folder.path("network.json")).expect("it was just written")),
        );
        if run.status != 0 {
            let full = ["no IP addresses available in range set", "too small to allocate from"];
            assert!(full.iter().any(|words| run.stdout.contains(words)), "{blocks:?}: {run:?}");
            return pods;
        }
        pods += 1;
    }
}
