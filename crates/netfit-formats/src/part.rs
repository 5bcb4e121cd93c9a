//! What one document says about one cluster.

use netfit_core::self_managed::{Distribution, SelfManaged};
use netfit_core::{FileId, Outcome, Settings, Span};

/// Any installer may have made the cluster. The first of such a list applies where nothing narrows it.
pub const ANY_INSTALLER: &[Distribution] =
    &[Distribution::Kubernetes, Distribution::K3s, Distribution::Rke2, Distribution::Kubeadm];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    /// Creates a cluster: a first server, a `ClusterConfiguration`, an API model.
    Definition,
    /// Read back from a running cluster. It adds to a definition, or stands in for one.
    Dump,
    /// Adds to a cluster: a joining machine, a plugin's settings.
    Companion,
}

pub struct Part {
    pub rank: Rank,
    pub anchor: Span,
    pub files: Vec<FileId>,
    pub settings: Settings,
    /// For self-managed settings, the installers that they can belong to.
    pub installers: Vec<Distribution>,
    /// Definitions that share this are servers of one cluster, such as those on one external datastore.
    pub identity: Option<String>,
    /// Whether it lists all of a cluster's Nodes. Two such lists are two clusters.
    pub lists_all_nodes: bool,
    pub outcome: Outcome,
}

impl Part {
    pub fn new(rank: Rank, anchor: Span, settings: Settings, outcome: Outcome) -> Part {
        let (files, installers) = (vec![anchor.file], Vec::new());
        Part { rank, anchor, files, settings, installers, identity: None, lists_all_nodes: false, outcome }
    }

    pub fn self_managed(
        rank: Rank,
        anchor: Span,
        installers: &[Distribution],
        settings: SelfManaged,
        outcome: Outcome,
    ) -> Part {
        let settings = Box::new(SelfManaged { distribution: installers[0], ..settings });
        Part {
            installers: installers.to_vec(),
            ..Part::new(rank, anchor, Settings::SelfManaged(settings), outcome)
        }
    }

    /// Settings that any self-managed cluster can have.
    pub fn companion(anchor: Span, settings: SelfManaged, outcome: Outcome) -> Part {
        Part::self_managed(Rank::Companion, anchor, ANY_INSTALLER, settings, outcome)
    }

    /// Whether the two can describe one cluster.
    pub fn accepts(&self, other: &Part) -> bool {
        let same_installer = self.installers.iter().any(|installer| other.installers.contains(installer));
        same_installer && !(self.lists_all_nodes && other.lists_all_nodes)
    }

    /// Takes in a part that it [`accepts`](Part::accepts).
    pub fn absorb(&mut self, other: Part) {
        self.installers.retain(|installer| other.installers.contains(installer));
        if let (Settings::SelfManaged(ours), Settings::SelfManaged(theirs)) =
            (&mut self.settings, other.settings)
        {
            ours.merge(*theirs);
            ours.distribution = self.installers[0];
        }
        for file in other.files {
            if !self.files.contains(&file) {
                self.files.push(file);
            }
        }
        self.lists_all_nodes |= other.lists_all_nodes;
        self.outcome.merge(other.outcome);
    }
}
