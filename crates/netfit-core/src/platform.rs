//! What a platform provides, and the forward check that is the same for all.

use crate::budget::Budget;
use crate::claim::{Claim, Role};
use crate::edit::{Edit, Safety};
use crate::facts::Facts;
use crate::finding::{Finding, Outcome};
use crate::model::Model;
use crate::rules::shared::{public_range, range_overlap, reserved_range};

/// The settings of one cluster on one platform.
pub trait Platform: Clone {
    /// One setting given a new value.
    type Change;

    /// Translates the settings into claims and budgets, and applies the platform's own rules.
    fn translate(&self, facts: &Facts, outcome: &mut Outcome) -> Model;

    /// Sets of changes that might remove `finding`, best first. The search tries them, so they may be wrong.
    fn candidates(&self, finding: &Finding, model: &Model, facts: &Facts) -> Vec<Vec<Self::Change>>;

    /// Makes the change, and says how the user would make it.
    fn apply(&mut self, change: &Self::Change, facts: &mut Facts) -> String;

    /// How to make the change in the inputs, which these settings were read from. `None` where there is no sound
    /// way, or where it would lower what the user asked for: the remedy is then a help line and no fix.
    ///
    /// [`Edit::replace`] serves for a value that is written out, in any format.
    fn edits(&self, _change: &Self::Change, _facts: &Facts) -> Option<Vec<Edit>> {
        None
    }

    /// The same cluster with its running nodes' blocks given up, if `netfit migrate` could give them others.
    fn without_node_blocks(&self) -> Option<Self> {
        None
    }

    /// Whether a running cluster takes the change.
    fn safety(&self, _change: &Self::Change) -> Safety {
        Safety::NewCluster
    }
}

/// A cluster's model, and all that is to be said about it.
#[derive(Clone, Debug)]
pub struct Assessment {
    pub model: Model,
    pub outcome: Outcome,
}

/// Settings to claims and budgets to findings.
pub fn forward_check(settings: &impl Platform, facts: &Facts) -> Assessment {
    let mut outcome = Outcome::default();
    let mut model = settings.translate(facts, &mut outcome);
    let networks = facts.networks.iter();
    model
        .claims
        .extend(networks.map(|network| Claim::new(Role::Network, &network.range).named(&network.name)));
    facts.neighbours.iter().for_each(|neighbour| neighbour.add_to(&mut model));

    range_overlap::check(&model.claims, &mut outcome);
    reserved_range::check(&model.claims, &mut outcome);
    public_range::check(&model.claims, &mut outcome);
    outcome.findings.extend(model.budgets.iter().filter_map(Budget::finding));
    Assessment { model, outcome }
}
