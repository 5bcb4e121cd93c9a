//! Amazon's Elastic Kubernetes Service.
//!
//! ```text
//! cluster, node groups and VPC as written -> with the subnets that eksctl makes or picks -> claims and budgets
//! ```
//!
//! There is no pod range. Pods take addresses of subnets, as many as the instance type and the VPC CNI's settings say.

pub(crate) mod change;
mod cni;
mod eksctl;
mod instances;
mod layout;
mod remedies;
mod settings;
mod sizing;
mod subnets;
mod translate;

pub use change::Change;
pub use cni::Cni;
pub use eksctl::EksctlVpc;
pub use instances::InstanceType;
pub use settings::{Cluster, NodeGroup, Provisioner};

/// Whose defaults fill in what the inputs leave out.
pub(crate) const OWNER: &str = "EKS";

pub type Eks = crate::cloud::Managed<Cluster, NodeGroup>;
