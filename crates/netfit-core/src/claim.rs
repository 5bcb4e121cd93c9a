//! Claims: who uses which addresses, and what it means when two use the same.

use std::fmt;

use crate::finding::Severity;
use crate::net::AddrRange;
use crate::value::Sourced;

/// What a range is used for. In a pair of claims, the earlier role is the one that should move.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// A bridge that exists on each node, such as Docker's.
    Bridge,
    /// A pod range that the controller manager cuts into node blocks. It skips blocks that touch a service range.
    PodBlocks,
    /// A pod range that something else hands out.
    PodPool,
    /// A range of a PodPool object. `netfit controller` skips service ranges and node addresses.
    ControllerPool,
    Services,
    /// A service range that a ServiceCIDR object adds. The controller manager does not know of it.
    ServiceCidr,
    NodeAddress,
    /// A network that nodes have their addresses in. Unlike a cloud subnet, it may hold other networks' hosts.
    NodeNetwork,
    /// A cloud subnet.
    Subnet,
    /// A cloud network. It is its subnets' parent, not their rival.
    VirtualNetwork,
    /// A cloud network that the cluster's own is peered with.
    Peer,
    /// A network that the cluster must live beside or reach.
    Network,
}

impl Role {
    pub fn is_pods(self) -> bool {
        matches!(self, Role::PodBlocks | Role::PodPool | Role::ControllerPool)
    }

    pub fn is_services(self) -> bool {
        matches!(self, Role::Services | Role::ServiceCidr)
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Role::Bridge => "bridge",
            Role::PodBlocks | Role::PodPool => "pod range",
            Role::ControllerPool => "PodPool",
            Role::Services => "service range",
            Role::ServiceCidr => "ServiceCIDR",
            Role::NodeAddress => "node address",
            Role::NodeNetwork => "node network",
            Role::Subnet => "subnet",
            Role::VirtualNetwork => "virtual network",
            Role::Peer => "peered network",
            Role::Network => "network",
        })
    }
}

#[derive(Clone, Debug)]
pub struct Claim {
    pub role: Role,
    /// Tells claims of one role apart: a subnet's or a network's name.
    pub name: Option<String>,
    pub range: Sourced<AddrRange>,
    /// Why the range may not be in use after all. An overlap with a doubted claim is never an error.
    pub doubt: Option<String>,
}

impl Claim {
    pub fn new<T: Into<AddrRange> + Copy>(role: Role, range: &Sourced<T>) -> Claim {
        Claim { role, name: None, range: range.with(range.value.into()), doubt: None }
    }

    pub fn named(mut self, name: impl Into<String>) -> Claim {
        self.name = Some(name.into());
        self
    }

    /// `pod range` or `network lan`.
    pub fn title(&self) -> String {
        match &self.name {
            Some(name) => format!("{} {name}", self.role),
            None => self.role.to_string(),
        }
    }

    /// Names the claim without its value, for a finding's subject: `IPv4 pod range`.
    pub fn key(&self) -> String {
        format!("{} {}", self.range.value.family(), self.title())
    }

    /// How bad it is that this claim overlaps `other`, which has a later role, and why.
    pub fn conflict(&self, other: &Claim) -> Option<Conflict> {
        use Role::*;
        use Severity::*;

        let (mine, theirs) = (self.range.value, other.range.value);
        if !mine.overlaps(theirs) {
            return None;
        }
        let (severity, effect) = match (self.role, other.role) {
            (PodBlocks | PodPool | ControllerPool, Services) if theirs.contains(mine) => {
                (Error, "every pod address is also a Service address")
            }
            (ControllerPool, Services | ServiceCidr) => {
                (Note, "netfit controller skips the blocks that Services use")
            }
            (ControllerPool, NodeAddress) => {
                (Warning, "netfit controller skips a node's address, but not those of the machines beside it")
            }
            (PodBlocks, Services) => (Note, "the controller manager skips the node blocks that Services use"),
            (PodPool, Services) | (PodBlocks | PodPool, ServiceCidr) => {
                (Error, "a pod and a Service can be given the same address")
            }
            (PodBlocks | PodPool | ControllerPool, NodeAddress | NodeNetwork | Subnet) => {
                (Error, "routes to pods hide the machines that have those addresses")
            }
            (PodBlocks | PodPool | ControllerPool, Peer | Network) => {
                (Error, "pods and nodes cannot reach hosts in the shared part")
            }
            (Services | ServiceCidr, NodeAddress | NodeNetwork | Subnet) => {
                (Error, "a Service can be given a machine's address and take its traffic")
            }
            (Services | ServiceCidr, Peer | Network) => {
                (Warning, "each Service hides the host that has its address")
            }
            (Services, VirtualNetwork) => (Note, "that is allowed, but no subnet can ever be made there"),
            (Subnet | VirtualNetwork, Peer) => (Error, "Azure does not peer networks that share addresses"),
            // That is how a subnet looks inside its own network.
            (Subnet, Network) if theirs.contains(mine) => return None,
            (Subnet, Network) => {
                (Error, "nodes look for the shared part in the subnet, and never reach its hosts")
            }
            (VirtualNetwork, Network) => {
                (Warning, "if these are two networks, neither can reach the other's hosts in the shared part")
            }
            (Bridge, PodBlocks | PodPool | NodeAddress | Subnet) => {
                (Error, "each node routes the shared part to its own bridge")
            }
            (Bridge, Services | Network) => (Warning, "each node routes the shared part to its own bridge"),
            _ => return None,
        };
        let doubted = self.doubt.is_some() || other.doubt.is_some();
        Some(Conflict { severity: if doubted { severity.min(Warning) } else { severity }, effect })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Conflict {
    pub severity: Severity,
    pub effect: &'static str,
}
