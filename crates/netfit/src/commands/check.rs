//! `netfit check`.

use std::path::PathBuf;

use netfit_core::claim::Role;
use netfit_core::{Facts, NamedRange, NotChecked};
use netfit_formats::{SourceMap, Sources};

use super::Status;
use crate::args::{FactArgs, FailOn, Format};
use crate::config::Config;
use crate::error::Result;
use crate::inputs::{self, ConnectArgs, Disk, Live, Selection, Subject};
use crate::report::Report;
use crate::{ignores, terminal};

/// Check that the clusters in these files fit their network
#[derive(clap::Args)]
#[command(after_help = "Exit status: 0 passed, 1 failed, 2 wrong usage, an unreadable input or no cluster.")]
#[command(mut_group("connection", |group| group.requires("running")))]
pub struct Args {
    /// Files, folders, or `-` for standard input [default: the current folder, or none with --live]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// Also read the running cluster of the current kubeconfig context
    #[arg(long, group = "running")]
    live: bool,

    /// How to print the report
    #[arg(long, value_enum, default_value_t)]
    format: Format,

    /// What makes the exit status 1
    #[arg(long, value_enum, value_name = "LEVEL", default_value_t)]
    fail_on: FailOn,

    #[command(flatten)]
    facts: FactArgs,

    #[command(flatten)]
    connection: ConnectArgs,
}

pub fn run(args: &Args) -> Result<Status> {
    let mut map = SourceMap::default();
    let flags = args.facts.facts();
    let mut selection =
        if args.live && args.paths.is_empty() { Selection::default() } else { inputs::walk(&args.paths)? };
    let config = Config::find(args.facts.config.as_deref(), &args.paths, &mut map)?;
    let live = args.live.then(|| Live::fetch(&args.connection)).transpose()?;
    if let Some(live) = &live {
        live.add_to(&mut selection);
    }
    let sources = live.as_ref().map_or::<&dyn Sources, _>(&Disk, |live| live);
    let loaded = inputs::load(selection, sources, &config, &flags, &mut map)?;

    let mut report = Report::new(map);
    for Subject { cluster, facts } in &loaded.subjects {
        report.add_cluster(cluster, cluster.check(facts));
    }
    for skipped in loaded.not_checked.into_iter().chain(unused_subnets(&flags, &report)) {
        report.skip(None, skipped);
    }
    ignores::apply(&config.ignores, &mut report);

    terminal::print(&report.render(args.format))?;
    Ok(args.fail_on.status(&report))
}

/// A `--subnet` that no cluster took up is most likely misspelt.
fn unused_subnets(flags: &Facts, report: &Report) -> Vec<NotChecked> {
    let claims = || report.clusters().iter().flat_map(|cluster| &cluster.model.claims);
    let is_used = |subnet: &NamedRange| {
        claims().any(|claim| claim.role != Role::Network && claim.range.value == subnet.range.value)
    };
    let unused = flags.subnets.iter().filter(|subnet| !is_used(subnet));
    unused
        .map(|NamedRange { name, range }| {
            NotChecked::new(format!("--subnet {name}"), "no cluster uses a subnet of this name").supply(format!(
                "the last segment of the subnet's ID as the name, or --network {name}={} for a network beside the cluster",
                range.value
            ))
        })
        .collect()
}
