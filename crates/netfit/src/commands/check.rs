//! `netfit check`.

use std::path::PathBuf;

use netfit_formats::{SourceMap, Sources};

use super::{Judging, Status};
use crate::config::Config;
use crate::error::Result;
use crate::inputs::{self, ConnectArgs, Disk, Live, Selection, Subject};
use crate::report::Report;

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

    #[command(flatten)]
    judging: Judging,

    #[command(flatten)]
    connection: ConnectArgs,
}

pub fn run(args: &Args) -> Result<Status> {
    let mut map = SourceMap::default();
    let flags = args.judging.facts.facts();
    let mut selection =
        if args.live && args.paths.is_empty() { Selection::default() } else { inputs::walk(&args.paths)? };
    let config = Config::find(args.judging.facts.config.as_deref(), &args.paths, &mut map)?;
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
    for skipped in loaded.not_checked {
        report.skip(None, skipped);
    }
    args.judging.conclude(report, &config)
}
