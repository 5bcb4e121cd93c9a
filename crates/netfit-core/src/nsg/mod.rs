//! Network security groups, and the LoadBalancer Services that depend on them.
//!
//! ```text
//! Service -> needs -> flows -> evaluated against the groups on the way -> verdict -> opening
//! ```
//!
//! Everything works on sets of addresses and ports, so a /8 costs no more than one address.

pub(crate) mod advice;
mod evaluate;
mod flows;
mod group;
mod need;
mod opening;
pub mod provider;
mod rule;
mod service;
mod set;
pub(crate) mod site;
mod tags;

pub use evaluate::{Decider, Gate, Verdict, evaluate};
pub use flows::Flows;
pub use group::{Change, Draft, Group};
pub use need::{Need, Placement, Purpose, Reach};
pub(crate) use need::{client_ports, peers};
pub use opening::Opening;
pub(crate) use opening::shell_word;
pub use rule::{
    Access, Direction, Forms, PRIORITIES, Peer, PeerError, PortRange, Protocol, SecurityRule, Side, Traffic,
};
pub use service::{NodePort, Service, ServicePort, Sources};
pub use set::{Addresses, Numbers, Point, Set};
pub(crate) use tags::private;
pub use tags::{Bounds, Tags};

use crate::aks::FrontEnd;
use crate::azure::merge_by_id;
use crate::rules::nsg::{
    cluster_traffic_blocked, duplicate_priority, front_end_address_unusable, load_balancer_blocked,
    plural_fields_dropped, provider_rule_edited, rejected_security_rule, security_group_full,
    source_settings_conflict,
};
use crate::{Label, Outcome};
use advice::Proposals;
use site::Site;

/// The security groups and the LoadBalancer Services around one cluster.
#[derive(Clone, Debug, Default)]
pub struct Security {
    pub groups: Vec<Group>,
    pub services: Vec<Service>,
}

impl Security {
    /// Takes in `later`, whose changes come last.
    pub fn merge(&mut self, later: Security) {
        merge_by_id(&mut self.groups, later.groups, |group| &group.id, Group::update);
        self.services.extend(later.services);
    }

    pub(crate) fn check(&self, site: &Site, outcome: &mut Outcome) {
        for filter in &site.groups {
            filter.rules.iter().for_each(|rule| rejected_security_rule::check(rule, outcome));
            duplicate_priority::check(&filter.rules, outcome);
            security_group_full::check(filter.group, &filter.rules, outcome);
            provider_rule_edited::check(filter, &self.services, outcome);
        }
        plural_fields_dropped::check(site, outcome);

        let proposals = &mut Proposals::default();
        for service in &self.services {
            outcome.merge(service.read.clone());
            source_settings_conflict::check(service, outcome);
            front_end_address_unusable::check(service, site, outcome);
            load_balancer_blocked::check(service, site, proposals, outcome);
        }
        cluster_traffic_blocked::check(site, proposals, outcome);
    }

    /// The IPv4 addresses that internal load balancers will take. Services that ask for the same one share it.
    pub(crate) fn front_ends(&self) -> Vec<FrontEnd> {
        let mut asked_for = Vec::new();
        let mut front_ends = Vec::new();
        for service in self.services.iter().filter(|service| service.internal.get() == Some(&true)) {
            let address = service.front_ends(crate::net::Family::V4).first().copied();
            let subnet = service.subnet.as_ref().map(|name| name.get().cloned());
            if subnet == Some(None) || address.is_some_and(|address| asked_for.contains(&address)) {
                continue;
            }
            asked_for.extend(address);
            let label = Label { span: service.at, text: "its load balancer takes an address".into() };
            front_ends.push(FrontEnd { subnet: subnet.flatten(), addresses: 1, label });
        }
        front_ends
    }
}
