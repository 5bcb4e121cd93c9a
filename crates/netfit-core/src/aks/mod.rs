//! Azure Kubernetes Service.
//!
//! ```text
//! cluster, pools and networks as written -> with AKS's defaults -> claims and budgets
//! ```

mod budgets;
pub(crate) mod change;
mod choices;
mod claims;
mod edits;
mod layout;
mod remedies;
mod settings;
mod sizing;
mod subnets;
mod translate;

pub use change::Change;
pub use choices::{AllocationMode, Dataplane, Outbound, Plugin, Policy, Sku};
pub use layout::{FrontEnd, Mode, UsedSubnet};
pub use settings::{Header, ManagedCluster, Pool};
pub(crate) use sizing::USUAL_SURGE;

use crate::azure::{Network, merge_by_id};
use crate::nsg::Security;
use crate::nsg::site::Site;
use crate::{Facts, Outcome};

/// Whose defaults fill in what the inputs leave out.
pub(crate) const OWNER: &str = "AKS";

/// One cluster and the Azure resources around it.
#[derive(Clone, Debug, Default)]
pub struct Aks {
    /// `None` where the inputs hold only pools or networking.
    pub cluster: Option<ManagedCluster>,
    /// In the order written, deleted ones too.
    pub pools: Vec<Pool>,
    pub network: Network,
    pub security: Security,
    /// The other clusters that have nodes or pods in one of this cluster's subnets.
    pub neighbours: Vec<Aks>,
}

impl Aks {
    /// Takes in `later`, whose values win.
    pub fn merge(&mut self, later: Aks) {
        match (&mut self.cluster, later.cluster) {
            (Some(ours), Some(later)) => ours.update(later),
            (ours, later) => *ours = ours.take().or(later),
        }
        merge_by_id(&mut self.pools, later.pools, |pool| &pool.header.id, Pool::update);
        self.network.merge(later.network);
        self.security.merge(later.security);
    }

    /// Judges the traffic into and within the cluster, and returns what its load balancers take of its subnets.
    fn check_traffic(&self, facts: &Facts, outcome: &mut Outcome) -> Vec<FrontEnd> {
        self.security.check(&Site::of_aks(self, facts), outcome);
        self.security.front_ends()
    }
}
