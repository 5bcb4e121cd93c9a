//! What becomes of a cluster that a plan deletes, or that its root module no longer makes.

use super::Side;
use super::values::Stacks;
use crate::rules::change::change_needs_new_cluster;
use crate::terraform::{Action, Resource, Stack};
use crate::{Cluster, Finding, Severity, Span};

/// What the next apply of its root module does with a cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outlook<'a> {
    /// At this address.
    Kept(&'a str),
    /// A `removed` block takes it out of the state, and leaves it running.
    Forgotten,
    Destroyed,
    Unknown,
}

/// `root` is what the root module that makes `old` has become.
pub fn outlook<'a>(old: &'a Cluster, root: &'a Stack) -> Outlook<'a> {
    let Some((stack, cluster)) = resource_of(old) else { return Outlook::Unknown };
    let address = &cluster.address;
    match (Stacks { old: stack, new: root }).successor(cluster) {
        Some(kept) => Outlook::Kept(&kept.address),
        None if root.refactoring.forgets(address) => Outlook::Forgotten,
        // A `moved` block may lead to a part of a module that its stand-in has at another address.
        None if root.hides(address) || root.refactoring.destination(address) != *address => Outlook::Unknown,
        None => Outlook::Destroyed,
    }
}

/// The error for a cluster that a plan starts from and destroys.
pub fn destruction(before: &Cluster) -> Option<Finding> {
    let (_, cluster) = resource_of(before)?;
    (cluster.lifecycle.planned == Some(Action::Delete)).then(|| destroyed(cluster, "the plan"))
}

/// The same for one whose outlook is to be destroyed. `root` is a place in NEW's root module.
pub fn destruction_by_apply(old: &Cluster, root: Span) -> Option<Finding> {
    let (_, cluster) = resource_of(old)?;
    Some(destroyed(cluster, "the next apply").at(root, "this configuration no longer makes it"))
}

fn destroyed(cluster: &Resource, by: &str) -> Finding {
    let address = &cluster.address;
    Finding::new(&change_needs_new_cluster::RULE, Severity::Error, format!("{by} destroys {address}"))
        .about(address)
        .at(cluster.at, "deleted with all that runs on it")
        .help("if it has only been renamed, add a `moved` block")
        .help("to keep it running without Terraform, add a `removed` block with `destroy = false`")
        .help("if it is meant, add an [[ignore]] table to netfit.toml, with this rule and this address as `cluster`")
}

fn resource_of(cluster: &Cluster) -> Option<(&Stack, &Resource)> {
    let side = Side::of(&cluster.read.terraform);
    let stack = *side.stacks.first()?;
    Some((stack, stack.resource(side.cluster?)?))
}
