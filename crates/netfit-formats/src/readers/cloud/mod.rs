//! EKS and GKE. A file, a command line and a Terraform resource are all read as an [`Entry`].
//!
//! Each line or document becomes a part of its own. They find each other by name when the parts are grouped.

pub mod aws;
mod entry;
pub mod google;
mod line;

use netfit_core::cloud::{Form, Header};
use netfit_core::{Outcome, Settings, Span};

pub use self::entry::Entry;
use super::Reader;
use crate::part::{Part, Rank};
use crate::syntax::Node;
use crate::syntax::shell::Command;

/// Reads the `eksctl`, `aws` and `gcloud` lines of a script, and those that set up the VPC CNI.
pub fn read_commands(commands: &[Command], reader: &mut Reader) -> bool {
    aws::command::read(commands, reader) | google::command::read(commands, reader)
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
