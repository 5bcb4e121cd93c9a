//! How many nodes each pool may have, and what they ask of a budget.

use super::{Aks, AllocationMode, Mode, OWNER, Pool, Surge};
use crate::azure::Form;
use crate::budget::{Demand, Phase, PoolDemand};
use crate::net::Count;
use crate::words::{counted, listed};
use crate::{Facts, Label, Severity, Sourced, Value};

/// Pod subnets are handed to nodes in blocks of this many addresses.
const BLOCK: Count = 16;

/// A pool at the largest size that the inputs state.
#[derive(Clone, Debug)]
pub struct Group<'a> {
    pub pool: &'a Pool,
    /// The node count or the autoscaler's maximum, whichever is more. `None` if neither is known.
    pub stated: Option<Sourced<u32>>,
    pub autoscales: bool,
    /// What `--nodes` adds.
    pub added: Count,
    pub max_pods: Value<u32>,
}

/// What one node takes: at least, and with every pod slot filled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cost {
    Between(Count, Count),
    /// The inputs give only a lower bound.
    AtLeast(Count),
}

impl Cost {
    pub const NOTHING: Cost = Cost::exactly(0);

    pub const fn exactly(each: Count) -> Cost {
        Cost::Between(each, each)
    }

    pub fn bounds(self) -> (Count, Count) {
        match self {
            Cost::Between(low, high) => (low, high),
            Cost::AtLeast(low) => (low, low),
        }
    }
}

impl Pool {
    /// The CLI asks for three nodes, and ARM for one.
    pub(crate) fn initial_count(&self) -> Value<u32> {
        match self.header.form {
            _ if !self.header.complete && !self.count.is_set() => Value::Unknown,
            Form::Command => self.count.or_default("az", 3),
            _ if self.autoscaling.is(true) => self.count.or(&self.min_count).or_default(OWNER, 1),
            _ => self.count.or_default(OWNER, 1),
        }
    }
}

impl Aks {
    pub(crate) fn max_pods(&self, pool: &Pool) -> Value<u32> {
        let default = match self.mode().get() {
            _ if !pool.header.complete || self.plugin_is_in_doubt() => None,
            Some(Mode::Kubenet) => Some(110),
            Some(Mode::Overlay | Mode::Own) => Some(250),
            Some(Mode::Flat) if pool.pod_subnet.is_unknown() => None,
            Some(Mode::Flat) => Some(if pool.pod_subnet.is_set() { 110 } else { 30 }),
            None => None,
        };
        match default {
            Some(default) => pool.max_pods.or_default(OWNER, default),
            None => pool.max_pods.known().cloned().map_or(Value::Unknown, Value::Known),
        }
    }

    /// A template that names no plugin gets kubenet or overlay, depending on when it is deployed.
    pub(crate) fn plugin_is_in_doubt(&self) -> bool {
        let by_default =
            self.mode().known().is_some_and(|mode| mode.value == Mode::Overlay && mode.origin.is_default());
        by_default && self.cluster.as_ref().is_some_and(|cluster| cluster.header.form == Form::Template)
    }

    /// The pools, with the nodes that `--nodes` asks for beyond them in the one that costs most.
    pub(crate) fn groups(&self, facts: &Facts) -> Vec<Group<'_>> {
        let mut groups: Vec<Group> = self.pools().map(|pool| Group::new(pool, self.max_pods(pool))).collect();
        let stated: Count = groups.iter().map(Group::nodes).sum();
        let wanted = facts.nodes.as_ref().map_or(0, |nodes| Count::from(nodes.value));
        let cost = |group: &&mut Group| (group.max_pods.get().copied(), !group.pool.system.is(true));
        if let Some(dearest) = groups.iter_mut().max_by_key(cost) {
            dearest.added = wanted.saturating_sub(stated);
        }
        groups
    }
}

impl<'a> Group<'a> {
    fn new(pool: &'a Pool, max_pods: Value<u32>) -> Group<'a> {
        let count = pool.initial_count().into_known();
        let maximum = pool.max_count.known().filter(|maximum| {
            let is_on = pool.autoscaling.is(true) || !pool.header.complete && !pool.autoscaling.is_set();
            is_on && count.as_ref().is_none_or(|count| maximum.value >= count.value)
        });
        Group { pool, stated: maximum.cloned().or(count), autoscales: maximum.is_some(), added: 0, max_pods }
    }

    pub fn nodes(&self) -> Count {
        self.stated.as_ref().map_or(0, |nodes| Count::from(nodes.value)) + self.added
    }

    /// Whether the pool may have more nodes than [`nodes`](Group::nodes) counts.
    pub fn is_open_ended(&self) -> bool {
        let Pool { autoscaling, max_count, .. } = self.pool;
        self.stated.is_none() || autoscaling.is_unknown() || autoscaling.is(true) && max_count.is_unknown()
    }

    /// Spot pools are upgraded in place.
    pub fn surge(&self) -> Count {
        let surge = self.pool.surge.get().unwrap_or(Surge::Nodes(1));
        if self.pool.spot.is(true) { 0 } else { surge.nodes(self.nodes()) }
    }

    /// What a node takes of its own subnet.
    pub fn node_subnet_cost(&self, mode: Option<Mode>) -> Cost {
        match (mode, self.max_pods.get()) {
            _ if self.pool.pod_subnet.known().is_some() => Cost::exactly(1),
            (Some(Mode::Kubenet | Mode::Overlay | Mode::Own), _) => Cost::exactly(1),
            (Some(Mode::Flat), Some(&pods)) if !self.pool.pod_subnet.is_set() => {
                Cost::exactly(Count::from(pods) + 1)
            }
            _ => Cost::AtLeast(1),
        }
    }

    /// A dynamic subnet gives a node another block when fewer than half of one is free.
    pub fn pod_subnet_cost(&self) -> Cost {
        let blocks = |pods: u32, spare: Count| (Count::from(pods) + spare).next_multiple_of(BLOCK);
        match self.max_pods.get() {
            Some(&pods) if self.pool.allocation.is(AllocationMode::StaticBlock) => {
                Cost::exactly(blocks(pods, 1))
            }
            Some(&pods) => Cost::Between(BLOCK, blocks(pods, BLOCK / 2)),
            None => Cost::AtLeast(BLOCK),
        }
    }

    pub fn count_labels(&self) -> Vec<Label> {
        let Some(nodes) = &self.stated else { return Vec::new() };
        let size = counted(nodes.value, "node");
        Label::on(&nodes.origin, if self.autoscales { format!("may grow to {size}") } else { size })
    }

    /// `pool web: 30 nodes`, with where the figure comes from if no label shows that.
    pub fn size(&self) -> String {
        let aside = match &self.stated {
            _ if self.added > 0 => " (with --nodes)".to_owned(),
            Some(nodes) => nodes.origin.aside(),
            None => " (its size is not known)".to_owned(),
        };
        format!("pool {}: {}{aside}", self.pool.name(), counted(self.nodes(), "node"))
    }
}

/// Each pool of a cluster, with what one of its nodes takes of one budget.
pub struct Load<'a> {
    pub groups: Vec<(&'a Group<'a>, Cost)>,
    pub fixed: Count,
}

impl<'a> Load<'a> {
    pub fn new(groups: &'a [Group<'a>], cost: impl Fn(&Group) -> Cost) -> Load<'a> {
        Load { groups: groups.iter().map(|group| (group, cost(group))).collect(), fixed: 0 }
    }

    /// The pools that take something.
    pub fn paying(&self) -> impl Iterator<Item = (&'a Group<'a>, Cost)> {
        self.groups.iter().copied().filter(|(_, cost)| *cost != Cost::NOTHING)
    }

    /// Whether the demands are all that the cluster asks for, and not only a lower bound.
    pub fn is_exact(&self) -> bool {
        self.paying().all(|(group, cost)| !group.is_open_ended() && !matches!(cost, Cost::AtLeast(_)))
    }

    /// The demand at the stated size, with `extra` nodes in each pool.
    pub fn demand(&self, phase: Phase, severity: Severity, extra: impl Fn(&Group) -> Count) -> Demand {
        // No limit on nodes follows from a lower bound.
        let is_priced = self.groups.iter().all(|(_, cost)| !matches!(cost, Cost::AtLeast(_)));
        let pool = |&(group, cost): &(&Group, Cost)| {
            let (low, high) = cost.bounds();
            PoolDemand { nodes: group.nodes() + extra(group), low, high, grows: is_priced && high > 0 }
        };
        Demand { phase, severity, fixed: self.fixed, pools: self.groups.iter().map(pool).collect() }
    }

    pub fn at_full_size(&self, severity: Severity) -> Demand {
        let autoscales = self.paying().any(|(group, _)| group.autoscales && group.added == 0);
        self.demand(if autoscales { Phase::AutoscalerMaximum } else { Phase::Creation }, severity, |_| 0)
    }

    /// An error at the stated size, and a warning with each pool's surge on top.
    pub fn demands(&self) -> Vec<Demand> {
        vec![
            self.at_full_size(Severity::Error),
            self.demand(Phase::Upgrade, Severity::Warning, |group| group.surge()),
        ]
    }

    pub fn count_labels(&self) -> Vec<Label> {
        self.paying().flat_map(|(group, _)| group.count_labels()).collect()
    }

    pub fn surge_labels(&self) -> Vec<Label> {
        let label = |(group, _): (&Group, Cost)| {
            Some(Label::on(
                &group.pool.surge.known()?.origin,
                format!("an upgrade adds {}", counted(group.surge(), "node")),
            ))
        };
        self.paying().filter_map(label).flatten().collect()
    }

    pub fn surge_note(&self) -> String {
        let surging = || self.paying().map(|(group, _)| group).filter(|group| group.surge() > 0);
        let each = surging()
            .map(|group| format!("{} to pool {}", counted(group.surge(), "node"), group.pool.name()));
        let assumed = surging().any(|group| group.pool.surge.known().is_none());
        let aside = if assumed { " (max surge is taken to be 1 where it is not set)" } else { "" };
        format!("an upgrade adds {} before it drains any{aside}", listed(each))
    }
}
