//! What one session sees of the cluster.

use std::future::pending;

use kube::Client;
use netfit_core::allocator::Node;
use netfit_core::allocator::built_in::Evidence;
use netfit_core::net::Cidr;
use tokio::sync::Notify;

use super::Failure;
use super::objects::{self, Allocator, ControllerManager, KeptNode, ServiceCidr};
use crate::ledger::Stored;
use crate::pod_pool::PodPool;
use crate::runtime::Mirror;

pub struct Cluster {
    nodes: Mirror<objects::Node>,
    pools: Mirror<PodPool>,
    managers: Mirror<ControllerManager>,
    /// `None` on a server that has none, as before 1.33.
    service_cidrs: Option<Mirror<ServiceCidr>>,
    /// Any number of changes leave one notice.
    pub changed: Notify,
}

impl Cluster {
    /// Reads the ledger, and only then the Nodes.
    pub async fn read(client: &Client) -> Result<(Stored, Cluster), Failure> {
        let stored = Stored::read(client).await?;
        let (nodes, pools, managers, service_cidrs) = tokio::join!(
            Mirror::list(client),
            Mirror::list(client),
            Mirror::list(client),
            Mirror::list(client)
        );
        let cluster = Cluster {
            nodes: nodes.map_err(Failure::to("list Nodes"))?,
            pools: match pools {
                Err(error) if error.is_not_found() => return Err(Failure::NoDefinition),
                pools => pools.map_err(Failure::to("list PodPools"))?,
            },
            managers: managers.map_err(Failure::to("list the controller manager's pods"))?,
            service_cidrs: match service_cidrs {
                Err(error) if error.is_not_found() => None,
                found => Some(found.map_err(Failure::to("list ServiceCIDRs"))?),
            },
            changed: Notify::new(),
        };
        Ok((stored, cluster))
    }

    pub async fn follow(&self, client: &Client) -> Failure {
        let changed = &self.changed;
        let service_cidrs = async {
            match &self.service_cidrs {
                Some(mirror) => mirror.follow(client, changed).await,
                None => pending().await,
            }
        };
        tokio::select! {
            error = self.nodes.follow(client, changed) => Failure::Request("watch Nodes", error),
            error = self.pools.follow(client, changed) => Failure::Request("watch PodPools", error),
            error = self.managers.follow(client, changed) => Failure::Request("watch pods", error),
            error = service_cidrs => Failure::Request("watch ServiceCIDRs", error),
        }
    }

    pub fn nodes(&self) -> Vec<Node> {
        self.nodes.objects().values().map(|kept| kept.node.clone()).collect()
    }

    pub fn pools(&self) -> Vec<PodPool> {
        self.pools.objects().values().cloned().collect()
    }

    pub fn service_ranges(&self) -> Vec<Cidr> {
        let ranges = |mirror: &Mirror<ServiceCidr>| mirror.objects().values().flatten().copied().collect();
        self.service_cidrs.as_ref().map(ranges).unwrap_or_default()
    }

    pub fn k3s_flannel_networks(&self) -> Vec<Cidr> {
        let nodes = self.nodes.objects();
        let servers = nodes.values().filter_map(|kept| kept.k3s_server.as_ref());
        servers.flat_map(|server| &server.flannel_networks).copied().collect()
    }

    /// Shows `judge` the traces of the built-in allocator.
    pub fn with_evidence<T>(&self, judge: impl FnOnce(&Evidence) -> T) -> T {
        let (nodes, managers) = (self.nodes.objects(), self.managers.objects());
        let pods = managers.values().map(|(machine, allocates)| (machine.as_str(), *allocates));
        let k3s = nodes
            .iter()
            .filter_map(|(name, kept)| Some((name.as_str(), kept.k3s_server.as_ref()?.allocates)));
        let by_built_in = |kept: &&KeptNode| kept.served_by == Some(Allocator::BuiltIn);
        let served = nodes.values().filter(|kept| kept.served_by.is_some());
        let newest = served.max_by_key(|kept| (&kept.created, by_built_in(kept)));
        judge(&Evidence {
            told: pods.chain(k3s).collect(),
            served: nodes.values().filter(by_built_in).map(|kept| &kept.node).collect(),
            served_last: newest.as_ref().is_some_and(by_built_in),
            nodes_wait: nodes.values().any(|kept| kept.node.is_waiting()),
        })
    }
}
