//! From the settings to claims and budgets.

use super::Aks;
use crate::platform::Platform;
use crate::rules::shared::services_exceed_range;
use crate::{Facts, Finding, Model, Outcome};

impl Platform for Aks {
    type Change = std::convert::Infallible;

    fn translate(&self, facts: &Facts, outcome: &mut Outcome) -> Model {
        self.check_traffic(facts, outcome);
        let ranges = self.service_ranges();
        let budgets = ranges.iter().map(|range| services_exceed_range::budget(range, self.version(facts)));
        Model { budgets: budgets.collect(), ..Model::default() }
    }

    fn candidates(&self, _: &Finding, _: &Model, _: &Facts) -> Vec<Vec<Self::Change>> {
        Vec::new()
    }

    fn apply(&mut self, change: &Self::Change, _: &mut Facts) -> String {
        match *change {}
    }
}
