//! From the settings to claims and budgets.

use super::change::PLUGIN;
use super::sizing::Group;
use super::{Aks, Change, Mode, OWNER, budgets, claims, remedies, subnets};
use crate::edit::{Edit, Safety};
use crate::net::{Cidr, Count, Family, host_local_addresses};
use crate::platform::Platform;
use crate::rules::aks::aks_reserved_range;
use crate::rules::cloud::{max_pods_out_of_bounds, rejected_cluster, rejected_subnet, too_many_nodes};
use crate::rules::shared::{dns_address_unusable, service_range_size, services_exceed_range};
use crate::value::{all_known, known};
use crate::{Facts, Finding, Model, NotChecked, Outcome, Severity};

impl Platform for Aks {
    type Change = Change;

    fn translate(&self, facts: &Facts, outcome: &mut Outcome) -> Model {
        let groups = self.groups(facts);
        let front_ends = self.check_traffic(facts, outcome);
        let mut model = Model { claims: claims::claims(self, facts, outcome), ..Model::default() };
        model.max_pods_per_node = roomiest(self, &groups);
        model.budgets = subnets::budgets(self, &groups, &front_ends, facts, outcome);
        if !groups.is_empty() {
            model.budgets.extend(budgets::node_blocks(self, &groups));
            model.budgets.extend(budgets::routes(self, &groups, facts));
            model.budgets.extend(budgets::outbound_ports(self, &groups));
            model.budgets.extend(budgets::node_limit(&groups, &model.budgets));
        }
        services(self, facts, &mut model, outcome);

        aks_reserved_range::check(self, &model.claims, facts, outcome);
        max_pods_out_of_bounds::check(self, outcome);
        too_many_nodes::check_pools(self, outcome);
        rejected_cluster::aks::check(self, facts, outcome);
        rejected_subnet::check(&rejected_subnet::on_azure(&self.network), outcome);
        admissions(self, facts, outcome);
        model
    }

    fn candidates(&self, finding: &Finding, model: &Model, facts: &Facts) -> Vec<Vec<Change>> {
        remedies::candidates(self, finding, model, facts)
    }

    fn apply(&mut self, change: &Change, facts: &mut Facts) -> String {
        change.apply(self, facts)
    }

    fn edits(&self, change: &Change, _: &Facts) -> Option<Vec<Edit>> {
        change.edits(self)
    }

    fn safety(&self, change: &Change) -> Safety {
        change.safety()
    }
}

fn roomiest(aks: &Aks, groups: &[Group]) -> Option<Count> {
    let pods: Option<Vec<u32>> = groups.iter().map(|group| group.max_pods.get().copied()).collect();
    let most = Count::from(pods?.into_iter().max()?);
    let has_blocks = matches!(aks.mode().get(), Some(Mode::Kubenet | Mode::Overlay));
    Some(if has_blocks { most.min(host_local_addresses(Family::V4, budgets::NODE_MASK)) } else { most })
}

fn services(aks: &Aks, facts: &Facts, model: &mut Model, outcome: &mut Outcome) {
    let (ranges, version) = (aks.service_ranges(), aks.version(facts));
    model.budgets.extend(ranges.iter().map(|range| services_exceed_range::budget(range, version)));
    let api_server = service_range_size::Bounds::api_server(version);
    let bounds = service_range_size::Bounds { program: OWNER, too_large: Some(""), ..api_server };
    let mut refusals = Outcome::default();
    for range in known(&ranges) {
        service_range_size::check(range, &[bounds], &mut refusals);
    }
    // AKS refuses the range before an API server sees it, in words that are not documented.
    outcome
        .findings
        .extend(refusals.findings.into_iter().map(|finding| Finding { symptom: None, ..finding }));

    let (Some(cluster), Some(ranges)) = (&aks.cluster, all_known(&ranges)) else { return };
    let address = cluster.dns_address.or_default(OWNER, Cidr::constant("10.0.0.10/32").first());
    let Some(address) = address.known().filter(|_| aks.is_complete() || cluster.dns_address.is_set()) else {
        return;
    };
    outcome.findings.extend(dns_address_unusable::finding(address, &ranges).map(|finding| {
        if !address.origin.is_default() {
            return finding;
        }
        let doubt = "AKS documents that default, and no address that follows the range";
        Finding { severity: Severity::Warning, ..finding.note(doubt) }
    }));
}

/// What the inputs leave open, beyond single values.
fn admissions(aks: &Aks, facts: &Facts, outcome: &mut Outcome) {
    let header =
        aks.cluster.as_ref().map(|cluster| &cluster.header).or(aks.pools.first().map(|pool| &pool.header));
    let Some(header) = header else { return };
    if let Some(provisioner) = aks.provisioner().filter(|_| aks.is_complete() && facts.nodes.is_none()) {
        let skipped = NotChecked::new("the number of nodes", format!("{provisioner} chooses it"));
        outcome.skip(skipped.supply("--nodes N").at(header.at));
    }
    let skipped = if !aks.is_complete() {
        NotChecked::new(
            format!("the network settings of cluster {}", aks.name()),
            "the inputs do not show how it is created",
        )
        .supply("the output of `az aks show`, in a file among the inputs")
    } else if aks.plugin_is_in_doubt() {
        NotChecked::new(
            "network plugin",
            "it is taken to be Azure CNI overlay, but the default was kubenet before Kubernetes 1.30",
        )
        .supply(format!(
            "set `{}`",
            aks.cluster.as_ref().map_or(PLUGIN.key, |cluster| PLUGIN.name(cluster.header.form))
        ))
    } else {
        return;
    };
    outcome.skip(skipped.at(header.at));
}
