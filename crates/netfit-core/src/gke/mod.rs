//! Google Kubernetes Engine.
//!
//! ```text
//! cluster, pools and subnets as written -> the ranges in use, with GKE's defaults -> claims and budgets
//! ```

mod budgets;
pub(crate) mod change;
mod layout;
mod remedies;
mod settings;
mod sizing;
mod subnets;
mod translate;

pub use change::Change;
pub(crate) use layout::UsedRange;
pub use settings::{AdditionalRange, Cluster, Pool, RangeChoice};
pub(crate) use sizing::USUAL_MAX_PODS;
pub(crate) use subnets::SubnetChoice;

/// Whose defaults fill in what the inputs leave out.
pub(crate) const OWNER: &str = "GKE";

pub type Gke = crate::cloud::Managed<Cluster, Pool>;
