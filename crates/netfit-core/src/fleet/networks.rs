//! Which clusters lie in one cloud network.

use crate::aks::Aks;
use crate::cloud::{Form, Names, UsedSubnet, is_plain};
use crate::eks::Eks;
use crate::gke::Gke;
use crate::{Cluster, Facts, Settings};

/// Where a cluster stands in its cloud. That of any other cluster is empty.
pub(super) struct Footing<'a> {
    cluster: &'a Cluster,
    /// Its name in the cloud.
    name: Option<String>,
    networks: Vec<NetworkName>,
}

/// A name of a network, or of a subnet of it.
struct NetworkName {
    name: String,
    /// Whether it means the same in every file, as an ID does. `main` may be another network in each environment.
    is_global: bool,
}

impl<'a> Footing<'a> {
    pub fn of(cluster: &'a Cluster, facts: &Facts) -> Footing<'a> {
        let (name, networks) = match &cluster.settings {
            Settings::Aks(aks) => on_azure(aks, facts),
            Settings::Eks(eks) => (name_of(&eks.names), on_aws(&eks.settled(), facts)),
            Settings::Gke(gke) => (name_of(&gke.names), on_google(gke, facts)),
            Settings::SelfManaged(_) | Settings::AksEngine(_) => (None, Vec::new()),
        };
        Footing { cluster, name, networks }
    }

    /// Whether its pod ranges are routed throughout its network.
    pub fn routes_pods(&self) -> bool {
        matches!(self.cluster.settings, Settings::Gke(_))
    }

    /// What another cluster's findings call it.
    pub fn title(&self) -> String {
        let is_named_by_place = self.cluster.name.contains(['.', '/']);
        self.name.clone().filter(|_| is_named_by_place).unwrap_or_else(|| self.cluster.name.clone())
    }

    pub fn shares_network(&self, other: &Footing) -> bool {
        let (ours, theirs) = (self.cluster, other.cluster);
        let together = ours.deployment.is_some() && ours.deployment == theirs.deployment;
        // Two of one name are one cluster that is described twice, or the two branches of a script.
        let are_two = || self.name.as_ref().zip(other.name.as_ref()).is_some_and(|(one, other)| one != other);
        let is_shared = |ours: &NetworkName| {
            (together || ours.is_global) && other.networks.iter().any(|theirs| theirs.name == ours.name)
        };
        self.networks.iter().any(is_shared) && are_two() && ours.platform() == theirs.platform()
    }

    /// AKS clusters that were read together have each other's settings, for their route tables and subnets.
    pub fn already_counts(&self, other: &Footing) -> bool {
        let (Settings::Aks(ours), Settings::Aks(theirs)) = (&self.cluster.settings, &other.cluster.settings)
        else {
            return false;
        };
        ours.neighbours
            .iter()
            .any(|neighbour| neighbour.id().zip(theirs.id()).is_some_and(|(one, it)| one.matches(&it)))
    }
}

fn on_azure(aks: &Aks, facts: &Facts) -> (Option<String>, Vec<NetworkName>) {
    let named = aks.used_subnets(facts).into_iter().filter(|subnet| subnet.named.is_some());
    let networks = named
        .map(|subnet| subnet.id.root())
        .map(|vnet| NetworkName { name: vnet.path().to_ascii_lowercase(), is_global: vnet.is_absolute() });
    (aks.id().and_then(|id| id.own_name().known().map(str::to_ascii_lowercase)), networks.collect())
}

fn name_of(names: &Names) -> Option<String> {
    Some(names.first().to_owned()).filter(|name| !name.is_empty())
}

fn on_aws(eks: &Eks, facts: &Facts) -> Vec<NetworkName> {
    let subnets = eks.used_subnets(facts);
    let of_vpc =
        eks.vpc().into_iter().flat_map(|vpc| vpc.names.iter()).map(str::to_owned).chain(eks.vpc_name());
    let shown = subnets.iter().filter_map(|subnet| subnet.shown).flat_map(|subnet| subnet.names.iter());
    let of_subnets = subnets.iter().map(|subnet| subnet.reference.as_str()).chain(shown);
    let is_id = |name: &str| {
        let number = name.strip_prefix("vpc-").or(name.strip_prefix("subnet-")).unwrap_or_default();
        number.len() >= 8 && number.bytes().all(|byte| byte.is_ascii_hexdigit())
    };
    // Only a VPC's first name is sure to be its own. Its tag may be that of another in the same deployment.
    let ids = of_vpc.chain(of_subnets.map(str::to_owned)).filter(|name| is_id(name));
    let own = eks.vpc().map(|vpc| vpc.names.to_string()).map(|name| NetworkName { name, is_global: false });
    let declared = subnets.iter().filter_map(|subnet| declaration(subnet));
    ids.map(|name| NetworkName { name, is_global: true }).chain(own).chain(declared).collect()
}

fn on_google(gke: &Gke, facts: &Facts) -> Vec<NetworkName> {
    let subnet = gke.subnet(facts);
    // A network that is only named, such as `default`, may be that of another project.
    let vpc = subnet.as_ref().and_then(|subnet| subnet.shown?.vpc.get()).filter(|name| is_plain(name));
    let declared = subnet.and_then(|subnet| declaration(&subnet));
    vpc.map(|name| NetworkName { name, is_global: false }).into_iter().chain(declared).collect()
}

/// A subnet is one and the same for all that find it at one place, unless that place is deployed several times.
fn declaration(subnet: &UsedSubnet) -> Option<NetworkName> {
    let range = subnet
        .shown
        .filter(|shown| shown.form != Form::Terraform)?
        .range
        .known()
        .filter(|_| is_plain(&subnet.reference))?;
    Some(NetworkName {
        name: format!("{} {:?}", subnet.name, range.origin.spans().first()?),
        is_global: true,
    })
}
