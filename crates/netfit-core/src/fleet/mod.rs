//! Several clusters at once. Each is told what its neighbours hold and take, as facts, and is then judged alone.
//! So a remedy keeps clear of the neighbours too.

mod claims;
mod networks;

use crate::budget::{Budget, Phase};
use crate::claim::Claim;
use crate::net::{AddrRange, Count};
use crate::words::number;
use crate::{Cluster, Facts, Label, Model};
pub use claims::Holder;
use networks::Footing;

/// What one other cluster means for this one.
#[derive(Clone, Debug)]
pub struct Neighbour {
    name: String,
    /// Its ranges and addresses. Each has a [`Holder`].
    claims: Vec<Claim>,
    draws: Vec<Draw>,
}

/// What a neighbour is sure to take of some subnets or secondary ranges, any of which may serve it.
#[derive(Clone, Debug)]
struct Draw {
    sources: Vec<AddrRange>,
    addresses: Count,
    labels: Vec<Label>,
}

/// Why two clusters are each other's business.
#[derive(Clone, Copy)]
struct Link {
    /// The user says that their pods and machines reach each other.
    is_connected: bool,
    shares_network: bool,
    /// Whether they share one, and their cloud routes pod ranges throughout it.
    routes_pods: bool,
}

/// The neighbours of each cluster. `are_connected` is asked about two indices.
pub fn neighbours(
    clusters: &[(&Cluster, &Facts)],
    are_connected: impl Fn(usize, usize) -> bool,
) -> Vec<Vec<Neighbour>> {
    let footings: Vec<Footing> =
        clusters.iter().map(|(cluster, facts)| Footing::of(cluster, facts)).collect();
    let models: Vec<std::cell::OnceCell<Model>> = clusters.iter().map(|_| Default::default()).collect();
    let model = |index: usize| models[index].get_or_init(|| clusters[index].0.model(clusters[index].1));
    let neighbour = |own: usize, other: usize| {
        let (ours, theirs) = (&footings[own], &footings[other]);
        let shares_network = ours.shares_network(theirs);
        let link = Link {
            is_connected: are_connected(own, other),
            shares_network,
            routes_pods: shares_network && ours.routes_pods(),
        };
        if own == other || !link.is_connected && !shares_network {
            return None;
        }
        let name = theirs.title();
        let is_counted = !shares_network || ours.already_counts(theirs);
        let draws = model(other).budgets.iter().filter(|_| !is_counted).filter_map(Draw::of).collect();
        let claims = claims::seen_from(model(own), model(other), &name, link, other < own);
        Some(Neighbour { name, claims, draws })
    };
    let all = 0..clusters.len();
    all.clone().map(|own| all.clone().filter_map(|other| neighbour(own, other)).collect()).collect()
}

impl Draw {
    fn of(budget: &Budget) -> Option<Draw> {
        let stated =
            budget.demands.iter().filter(|it| matches!(it.phase, Phase::Creation | Phase::AutoscalerMaximum));
        let addresses = stated.map(|demand| demand.low()).max().filter(|&addresses| addresses > 0)?;
        let (sources, labels) = (budget.sources.clone(), budget.labels.clone());
        (!sources.is_empty()).then_some(Draw { sources, addresses, labels })
    }
}

impl Neighbour {
    /// Gives it the name `new`, if it has the name `old`.
    pub fn rename(&mut self, old: &str, new: &str) {
        if self.name == old {
            new.clone_into(&mut self.name);
            let names = self.claims.iter_mut().filter_map(|claim| claim.name.as_mut());
            names.for_each(|name| *name = name.replace(old, new));
        }
    }

    pub(crate) fn add_to(&self, model: &mut Model) {
        model.claims.extend(self.claims.iter().cloned());
        for budget in &mut model.budgets {
            // What it may just as well take elsewhere is not sure to be taken here.
            let confined =
                self.draws.iter().filter(|draw| draw.sources.iter().all(|it| budget.sources.contains(it)));
            let Some(draw) = confined.max_by_key(|draw| draw.addresses) else { continue };
            budget
                .demands
                .iter_mut()
                .for_each(|demand| demand.fixed = demand.fixed.saturating_add(draw.addresses));
            budget.notes.push(format!(
                "cluster {} takes {} of the same addresses",
                self.name,
                number(draw.addresses)
            ));
            let labelled =
                |label: &Label| Label { text: format!("{}: {}", self.name, label.text), ..label.clone() };
            budget.labels.extend(draw.labels.iter().map(labelled));
        }
    }
}
