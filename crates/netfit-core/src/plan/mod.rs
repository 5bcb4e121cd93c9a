//! From needs to a layout that fits.
//!
//! ```text
//! needs -> outline of the cluster -> the least size of each range -> placement -> wishes, one by one -> plan
//! ```
//!
//! Nothing here knows what a node or a pod costs. A platform's recipe names its ranges and builds its settings, and
//! the forward check says whether a size is enough and whether a layout is sound.

mod layout;
mod needs;
mod outline;
pub mod placement;
mod reasons;
mod recipes;
mod refusal;
mod sizing;
mod space;
mod wishes;

pub use layout::{Layout, Part, Placed, Purpose};
pub use needs::{Growth, Mode, Needs, PoolNeed, Target, Unplannable};
pub use outline::{Outline, Pool};
pub use recipes::aks_engine::ApiModel;
pub use recipes::eks::EksVpc;
pub use refusal::{Alternative, Refusal};

use crate::Assessment;

/// A layout that the forward check passes, and what there is to say about it.
#[derive(Clone, Debug)]
pub struct Plan {
    pub layout: Layout,
    pub assessment: Assessment,
    pub choices: Vec<Choice>,
    /// Each wish that had to give way.
    pub concessions: Vec<String>,
    /// What the user must still fill in or do.
    pub to_do: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Choice {
    pub setting: String,
    pub value: String,
    pub reason: String,
}

impl Choice {
    fn new(setting: impl ToString, value: impl ToString, reason: impl Into<String>) -> Choice {
        Choice { setting: setting.to_string(), value: value.to_string(), reason: reason.into() }
    }
}

/// `needs` must have passed [`Needs::validate`]. The same needs always give the same answer.
pub fn plan(needs: &Needs) -> Result<Plan, Refusal> {
    match wishes::Search::start(needs) {
        Ok(search) => Ok(reasons::explain(needs, search.grant_wishes())),
        Err(hindrance) => Err(Refusal::new(needs, hindrance)),
    }
}
