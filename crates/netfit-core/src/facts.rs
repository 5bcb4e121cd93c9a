//! What the user tells netfit because no configuration file holds it.

use crate::fleet::Neighbour;
use crate::net::AddrRange;
use crate::value::Sourced;
use crate::version::Version;

#[derive(Clone, Debug, Default)]
pub struct Facts {
    /// The cluster must hold this many nodes.
    pub nodes: Option<Sourced<u64>>,
    /// Networks that the cluster must live beside or reach.
    pub networks: Vec<NamedRange>,
    /// The ranges of cloud subnets that the configuration names only by ID.
    pub subnets: Vec<NamedRange>,
    /// Applies where the files give no version.
    pub kubernetes_version: Option<Version>,
    /// The other clusters that share its network, or are connected with it.
    pub neighbours: Vec<Neighbour>,
}

#[derive(Clone, Debug)]
pub struct NamedRange {
    pub name: String,
    pub range: Sourced<AddrRange>,
}

impl Facts {
    /// The subnet of this name. Cloud resource names ignore letter case.
    pub fn subnet(&self, name: &str) -> Option<&Sourced<AddrRange>> {
        self.subnets.iter().find(|subnet| subnet.name.eq_ignore_ascii_case(name)).map(|subnet| &subnet.range)
    }
}
