//! EKS and GKE. A file, a command line and a Terraform resource are all read as an [`Entry`].
//!
//! Each line or document becomes a part of its own. They find each other by name when the parts are grouped.

pub mod aws;
mod entry;
pub mod google;
mod line;

use std::collections::BTreeSet;

use netfit_core::cloud::{Form, Header};
use netfit_core::{NotChecked, Outcome, Settings, Span};

pub use self::entry::Entry;
use self::line::Line;
use super::Reader;
use crate::part::{Part, Rank};
use crate::syntax::shell::Command;
use crate::syntax::{Node, Text};

/// Reads the `eksctl`, `aws` and `gcloud` lines of a script, and those that set up the VPC CNI.
pub fn read_commands(commands: &[Command], reader: &mut Reader) -> bool {
    report_uncounted_pools(commands, reader);
    aws::command::read(commands, reader) | google::command::read(commands, reader)
}

/// Pools are told apart by name, so a loop that computes the name would count as one pool. That goes for AKS too.
fn report_uncounted_pools(commands: &[Command], reader: &mut Reader) {
    let mut seen = BTreeSet::new();
    for command in commands.iter().filter(|command| ["az", "eksctl", "gcloud"].contains(&command.program())) {
        let line = Line::parse(command);
        let adding = ["aks nodepool add", "create nodegroup", "container node-pools create"];
        let Some(words) = adding.iter().find_map(|subcommand| line.after(subcommand)) else { continue };
        let flag = line.settings(None, &[]).get("--name --n --nodepool-name");
        let name = flag.text().or(words.first());
        let is_repeated = !seen.insert((line.at, name.map(Text::to_string))) || command.repeats;
        let has_a_file = line.settings(None, &[]).get("--f --config-file").is_set();
        if is_repeated && !has_a_file && name.is_none_or(|name| name.why_unknown().is_some()) {
            let why = "its rounds or their names are not known, so one pool stands for all";
            let skipped = NotChecked::new("the node pools that this loop adds", why);
            reader.skip(skipped.supply("a loop over the pools' names, written out").at(line.at));
        }
    }
}

/// Reads what `aws` and `gcloud` print. False if none of one file's documents is that.
pub fn read_output(documents: &[Node], reader: &mut Reader) -> bool {
    let aws = documents.iter().flat_map(aws::output::read);
    reader.add(aws.chain(google::output::read(documents)))
}

/// The header of a resource that is made here.
pub fn made(at: Span, form: Form) -> Header {
    Header { at, form, complete: true }
}

/// The header of a resource that is only changed here.
pub fn changed(at: Span, form: Form) -> Header {
    Header { at, form, complete: false }
}

/// A part that makes a cluster is its definition.
pub fn part(at: Span, settings: Settings, outcome: Outcome) -> Part {
    let defines = match &settings {
        Settings::Eks(eks) => eks.is_complete(),
        Settings::Gke(gke) => gke.is_complete(),
        _ => false,
    };
    Part::new(if defines { Rank::Definition } else { Rank::Companion }, at, settings, outcome)
}
