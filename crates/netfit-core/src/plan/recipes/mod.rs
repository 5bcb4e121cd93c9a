//! What `plan` must know of each platform: which ranges it needs, and how a layout becomes its settings.

mod aks;
pub(super) mod aks_engine;
pub(super) mod eks;
mod gke;
mod self_managed;

use std::net::IpAddr;

use super::Choice;
use super::layout::{Layout, Part, Purpose};
use super::needs::{Mode, Needs, Target, Unplannable, require};
use super::outline::Outline;
use super::space::Space;
use crate::field::proposed;
use crate::net::{Cidr, Family};
use crate::rules::shared::service_range_size::MAX_HOST_BITS;
use crate::{Assessment, Facts, FileId, Span, Value, Version};

pub(super) trait Recipe {
    /// Refuses what the platform, or `plan` for it, has no way to express.
    fn validate(&self, outline: &Outline) -> Result<(), Unplannable>;

    fn wants(&self, outline: &Outline, space: &Space) -> Vec<Want>;

    /// Builds the settings and runs the forward check on them.
    fn assess(&self, layout: &Layout, facts: Facts) -> Assessment;

    fn default_max_pods(&self, needs: &Needs, mode: Option<Mode>) -> u32;

    /// Whether the size of a node's block is a setting.
    fn chooses_masks(&self, outline: &Outline) -> bool;

    fn to_do(&self, layout: &Layout) -> Vec<String>;

    /// The choices besides ranges and masks.
    fn choices(&self, _needs: &Needs, _layout: &Layout) -> Vec<Choice> {
        Vec::new()
    }

    fn modes(&self) -> &'static [Mode] {
        &[]
    }

    fn usual_mode(&self, _needs: &Needs) -> Option<Mode> {
        self.modes().first().copied()
    }

    fn largest_pool(&self, _version: Option<Version>) -> u32 {
        u32::MAX
    }

    fn fewest_pods_in_a_pool(&self) -> u32 {
        1
    }

    /// What the platform keeps for itself.
    fn reserved(&self, _outline: &Outline) -> Vec<Cidr> {
        Vec::new()
    }
}

impl Target {
    pub(super) fn recipe(self) -> &'static dyn Recipe {
        match self {
            Target::SelfManaged(_) => &self_managed::SelfManagedRecipe,
            Target::AksEngine => &aks_engine::AksEngineRecipe,
            Target::Aks => &aks::AksRecipe,
            Target::Eks => &eks::EksRecipe,
            Target::Gke => &gke::GkeRecipe,
        }
    }
}

/// A range that a platform needs.
#[derive(Clone, Copy)]
pub(super) struct Want {
    pub part: Part,
    /// The prefix length of the smallest that it can be, however small the cluster.
    pub smallest: u8,
    /// That of the largest, however large the cluster.
    pub largest: u8,
    /// Where to try out its sizes, if its platform refuses it in empty public space.
    pub trial: Option<IpAddr>,
    /// The prefix length that it gets where addresses are plentiful.
    pub usual: u8,
    /// Whose default, and which.
    pub default: Option<(&'static str, Cidr)>,
    /// Whether to keep the space beside it free.
    pub may_widen: bool,
}

impl Want {
    fn new(purpose: Purpose, family: Family) -> Want {
        let (smallest, usual) = match (purpose, family) {
            // Less has no tenth address for DNS, and is too small for kubeadm and flannel.
            (Purpose::Pods | Purpose::Services, Family::V4) => (28, 16),
            (Purpose::Pods, Family::V6) => (124, 56),
            (Purpose::Services, Family::V6) => (124, 112),
            (Purpose::NodeSubnet | Purpose::PodSubnet, Family::V4) => (29, 24),
            (Purpose::NodeSubnet | Purpose::PodSubnet, Family::V6) => (64, 64),
            (Purpose::Vpc, _) => (24, 16),
        };
        // A range stays inside the slot where it is tried out, and a service range within what Kubernetes accepts.
        let largest = match (purpose, family) {
            (Purpose::Services, _) => family.bits() - MAX_HOST_BITS,
            (_, Family::V4) => 4,
            (_, Family::V6) => 16,
        };
        let may_widen = purpose == Purpose::Pods || purpose.subnet().is_some() && family == Family::V4;
        Want {
            part: Part { purpose, family },
            smallest,
            largest,
            trial: None,
            usual,
            default: None,
            may_widen,
        }
    }

    /// Takes the one among `defaults` that is of its family.
    fn by_default(self, owner: &'static str, defaults: impl IntoIterator<Item = Cidr>) -> Want {
        let default = defaults.into_iter().find(|range| range.family() == self.part.family);
        Want { default: default.map(|range| (owner, range)), ..self }
    }
}

/// Settings want a place. Every label is dropped before anyone looks it up.
const NOWHERE: Span = Span { file: FileId(0), start: 0, end: 0 };

fn proposed_ranges(ranges: Vec<Cidr>) -> Vec<Value<Cidr>> {
    ranges.into_iter().map(proposed).collect()
}

fn validate_azure_pool_names(outline: &Outline) -> Result<(), Unplannable> {
    outline.pools.iter().try_for_each(|pool| {
        let is_valid = pool.name.len() <= 12 && pool.name.bytes().all(|byte| byte.is_ascii_alphanumeric());
        require(
            is_valid,
            format!("Azure refuses the pool name {}: it takes up to 12 letters and digits", pool.name),
        )
    })
}

fn mode_choice(needs: &Needs, mode: Mode) -> Choice {
    let effect = match mode {
        Mode::Overlay => "pods take no addresses of the virtual network, and nodes need no routes",
        Mode::Kubenet => "pods take no addresses of the virtual network, and each node needs a route",
        Mode::NodeSubnet => "each node takes an address of its subnet for itself and for every pod slot",
        Mode::PodSubnet => "pods take addresses of a subnet of their own, 16 at a time",
        Mode::Prefixes => "nodes take addresses of their subnet 16 at a time, and so hold more pods",
    };
    let source = if needs.mode.is_some() { "" } else { "; --network-mode chooses another" };
    Choice::new("network mode", mode, format!("{effect}{source}"))
}
