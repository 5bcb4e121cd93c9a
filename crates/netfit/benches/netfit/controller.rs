//! Nodes that wait for a pod range, in the lab. The targets, at 1,000 Nodes, are 1.5 times the floor and a third of
//! the controller manager's memory. With five times the Nodes, neither may grow more than five times.
//!
//! The floor is one PATCH for each Node, with the range known beforehand. Each run has a lab of its own, and lasts
//! from the start of the program until a watch has seen every range.

use std::collections::HashSet;
use std::process::Stdio;
use std::time::Instant;
use std::{env, fs, io};

use serde_json::json;

use crate::measure::{Cost, summary};
use crate::support::api::{NODES, NodeChange, Request, request};
use crate::support::{Lab, Setup, node};

const GROWTH: usize = 5;
const POD_RANGE: &str = "10.64.0.0/11";

#[derive(Clone, Copy)]
enum Allocator {
    Floor,
    /// The floor under netfit's service account, which unlike an administrator passes through RBAC and fair queuing.
    FloorWithAccount,
    Netfit,
    /// With these flags added.
    ControllerManager(&'static [&'static str]),
}

const UNLIMITED: Allocator = Allocator::ControllerManager(&["--kube-api-qps=1000", "--kube-api-burst=1000"]);

pub fn run() -> io::Result<()> {
    let (nodes, runs) = (setting("NETFIT_BENCH_NODES", 1000)?, setting("NETFIT_BENCH_RUNS", 3)?);
    println!("  {:<44} {:>12} {:>9} {:>12}", format!("{nodes} Nodes"), "median time", "of floor", "peak RSS");
    let allocators = [Allocator::Floor, Allocator::FloorWithAccount, Allocator::Netfit, UNLIMITED];
    let [floor, with_account, netfit, unlimited] = in_turns(allocators, nodes, runs)?;
    // Its time is that of the rate limit, and does not vary.
    let limited = run_once(Allocator::ControllerManager(&[]), nodes)?;
    print_row("parallel PATCHes", &floor, &floor);
    print_row("the same, under netfit's account", &with_account, &floor);
    print_row("netfit controller", &netfit, &floor);
    print_row("kube-controller-manager, rate limit lifted", &unlimited, &floor);
    print_row("kube-controller-manager, default (1 run)", &limited, &floor);
    let memory_ratio = |one: &Cost, other: &Cost| one.peak_bytes as f64 / other.peak_bytes as f64;
    println!("  netfit takes {:.2}x the controller manager's memory", memory_ratio(&netfit, &limited));

    println!("  {} Nodes", nodes * GROWTH);
    let [floor, grown] = in_turns([Allocator::Floor, Allocator::Netfit], nodes * GROWTH, runs)?;
    print_row("parallel PATCHes", &floor, &floor);
    print_row("netfit controller", &grown, &floor);
    let (time, memory) = (grown.time.div_duration_f64(netfit.time), memory_ratio(&grown, &netfit));
    println!("  with {GROWTH}x the Nodes, netfit takes {time:.2}x the time and {memory:.2}x the memory");
    Ok(())
}

fn setting(variable: &str, default: usize) -> io::Result<usize> {
    let value = env::var(variable).map_or(Some(default), |text| text.parse().ok().filter(|&value| value > 0));
    value.ok_or_else(|| io::Error::other(format!("{variable} must be a number above 0")))
}

/// They take turns, so that load hits all of them.
fn in_turns<const N: usize>(allocators: [Allocator; N], nodes: usize, runs: usize) -> io::Result<[Cost; N]> {
    let mut costs = allocators.map(|_| Vec::new());
    for _ in 0..runs {
        for (allocator, costs) in allocators.into_iter().zip(&mut costs) {
            costs.push(run_once(allocator, nodes)?);
        }
    }
    Ok(costs.map(summary))
}

fn run_once(allocator: Allocator, nodes: usize) -> io::Result<Cost> {
    let lab = Lab::with(Setup { controller_manager: "--controllers=serviceaccount", ..Setup::default() });
    lab.stop_controller_manager();
    let account = lab.install_controller("--no-deployment");
    // It is made beforehand, because the API server delays the first objects of a new resource by two seconds.
    let spec = json!({"ranges": [POD_RANGE], "blockSize": {"ipv4": 24}});
    lab.create(&[
        json!({"apiVersion": "netfit.dev/v1", "kind": "PodPool", "metadata": {"name": "all"}, "spec": spec}),
    ]);
    let creations = (0..nodes).map(|index| request("POST", NODES, &node(&format!("n{index}"), &[])));
    lab.api(&lab.kubeconfig()).send_all(creations.collect());

    // A new client, so that the floor has to open its connections too.
    let identity =
        if let Allocator::FloorWithAccount = allocator { account.clone() } else { lab.kubeconfig() };
    let (patcher, watcher) = (lab.api(&identity), lab.api(&lab.kubeconfig()));
    let changes = watcher.node_changes(&watcher.now());
    let start = Instant::now();
    let finish = |process: Option<u32>| {
        wait_for_distinct_ranges(changes, nodes);
        Ok(Cost { time: start.elapsed(), peak_bytes: process.map(peak_memory).transpose()?.unwrap_or(0) })
    };
    match allocator {
        Allocator::Floor | Allocator::FloorWithAccount => {
            patcher.send_all((0..nodes).map(patch).collect());
            finish(None)
        }
        Allocator::Netfit => finish(Some(lab.start_controller(&account, "").id())),
        Allocator::ControllerManager(flags) => {
            let mut command = lab.command("kube-controller-manager");
            command.args([
                "--controllers=nodeipam",
                "--leader-elect=false",
                "--secure-port=0",
                "--allocate-node-cidrs",
            ]);
            command.args(["--cluster-cidr", POD_RANGE]).args(flags).arg("--kubeconfig").arg(lab.kubeconfig());
            let mut manager = command.stderr(Stdio::null()).spawn()?;
            let cost = finish(Some(manager.id()));
            manager.kill().and_then(|()| manager.wait()).and(cost)
        }
    }
}

fn patch(index: usize) -> Request {
    let block = format!("10.{}.{}.0/24", 64 + index / 256, index % 256);
    request("PATCH", &format!("{NODES}/n{index}"), &json!({"spec": {"podCIDR": block, "podCIDRs": [block]}}))
}

fn wait_for_distinct_ranges(changes: impl Iterator<Item = NodeChange>, count: usize) {
    let mut seen = HashSet::new();
    let ranges = changes.filter_map(|change| match change {
        NodeChange::Stored(node) => node["spec"]["podCIDR"].as_str().map(str::to_owned),
        NodeChange::Deleted(_) => None,
    });
    ranges.filter(|range| seen.insert(range.clone())).take(count).for_each(drop);
}

fn peak_memory(process: u32) -> io::Result<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status"))?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    let kibibytes = line.and_then(|line| line.trim_end_matches("kB").trim().parse::<u64>().ok());
    kibibytes.map(|size| size * 1024).ok_or_else(|| io::Error::other("the program has ended"))
}

fn print_row(name: &str, cost: &Cost, floor: &Cost) {
    let memory = match cost.peak_bytes {
        0 => String::new(),
        bytes => format!("{:.1} MiB", bytes as f64 / f64::from(1 << 20)),
    };
    let (seconds, ratio) = (cost.time.as_secs_f64(), cost.time.div_duration_f64(floor.time));
    println!("  {name:<44} {seconds:>10.2} s {ratio:>8.2}x {memory:>12}");
}
