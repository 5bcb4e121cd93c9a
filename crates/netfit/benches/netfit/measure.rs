//! Wall time and peak memory of whole runs of the binary.

use std::io;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use wait4::Wait4;

/// Starting the process, and nothing else.
const FLOOR: &[&str] = &["--version"];
const WORKSPACE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

pub struct Cost {
    pub time: Duration,
    pub peak_bytes: u64,
}

/// Prints the cost of `netfit ARGS`, of the floor, and their ratio. The two take turns, so that load hits both.
pub fn against_floor(args: &[&str], runs: usize) -> io::Result<()> {
    let (mut floors, mut costs) = (Vec::new(), Vec::new());
    for _ in 0..runs {
        floors.push(run_once(FLOOR)?);
        costs.push(run_once(args)?);
    }
    let (floor, cost) = (summary(floors), summary(costs));
    println!("  {:<44} {:>12} {:>12}", format!("{runs} runs"), "median time", "peak RSS");
    print_row(FLOOR, &floor);
    print_row(args, &cost);
    let memory_ratio = cost.peak_bytes as f64 / floor.peak_bytes as f64;
    println!("  {:<44} {:>11.2}x {memory_ratio:>11.2}x", "ratio", cost.time.div_duration_f64(floor.time));
    Ok(())
}

/// The cost of `netfit ARGS`, for a scenario that has a floor of its own.
pub fn cost_of(args: &[&str], runs: usize) -> io::Result<Cost> {
    (0..runs).map(|_| run_once(args)).collect::<io::Result<_>>().map(summary)
}

fn run_once(args: &[&str]) -> io::Result<Cost> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_netfit"));
    command.args(args).current_dir(WORKSPACE).stdout(Stdio::null());
    let start = Instant::now();
    let ended = command.spawn()?.wait4()?;
    let time = start.elapsed();
    match ended.status.code() {
        Some(0 | 1) => Ok(Cost { time, peak_bytes: ended.rusage.maxrss }),
        _ => Err(io::Error::other(format!("netfit {} gave no report ({})", args.join(" "), ended.status))),
    }
}

/// The median time and the highest peak.
pub fn summary(mut costs: Vec<Cost>) -> Cost {
    costs.sort_by_key(|cost| cost.time);
    let peak_bytes = costs.iter().map(|cost| cost.peak_bytes).max().unwrap_or(0);
    Cost { time: costs[costs.len() / 2].time, peak_bytes }
}

fn print_row(args: &[&str], cost: &Cost) {
    let (milliseconds, mebibytes) =
        (cost.time.as_secs_f64() * 1e3, cost.peak_bytes as f64 / f64::from(1 << 20));
    println!("  {:<44} {milliseconds:>9.2} ms {mebibytes:>8.1} MiB", format!("netfit {}", args.join(" ")));
}
