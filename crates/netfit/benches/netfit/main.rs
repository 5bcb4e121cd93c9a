//! Runs the release binary as a user would: `cargo bench -p netfit [-- SCENARIO]`.
//!
//! Times differ from machine to machine, so each scenario is shown beside a floor from the same run.

mod measure;
mod nodes;
mod one_file;

use std::io;

type Scenario = fn() -> io::Result<()>;

const SCENARIOS: &[(&str, Scenario)] = &[("one-file", one_file::run), ("nodes", nodes::run)];

fn main() -> io::Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    // `cargo test --all-targets` starts this too, on a debug build and without the flag.
    if !arguments.iter().any(|argument| argument == "--bench") {
        return Ok(());
    }
    let filter = arguments.iter().find(|argument| !argument.starts_with('-')).map_or("", String::as_str);
    for (name, scenario) in SCENARIOS.iter().filter(|(name, _)| name.contains(filter)) {
        println!("{name}");
        scenario()?;
    }
    Ok(())
}
