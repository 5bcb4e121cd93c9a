//! The settings that take one of a few words, in any letter case.

use std::fmt;
use std::str::FromStr;

use crate::net::Count;

macro_rules! choices {
    ($(#[$doc:meta])* $name:ident { $($variant:ident = $word:literal),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name { $($variant),* }

        impl FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                let all = [$($name::$variant),*];
                let found = all.into_iter().find(|choice| choice.to_string().eq_ignore_ascii_case(text));
                found.ok_or_else(|| format!("one of {} is expected", [$($word),*].join(", ")))
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(match self { $($name::$variant => $word),* })
            }
        }
    };
}

choices! { Plugin { Azure = "azure", Kubenet = "kubenet", None = "none" } }
choices! { Policy { Azure = "azure", Calico = "calico", Cilium = "cilium", None = "none" } }
choices! { Dataplane { Azure = "azure", Cilium = "cilium" } }
choices! { Sku { Basic = "basic", Standard = "standard" } }
choices! {
    /// How a pod subnet is handed out.
    AllocationMode { Dynamic = "DynamicIndividual", StaticBlock = "StaticBlock" }
}
choices! {
    Outbound {
        LoadBalancer = "loadBalancer",
        ManagedGateway = "managedNATGateway",
        ManagedGatewayV2 = "managedNATGatewayV2",
        OwnGateway = "userAssignedNATGateway",
        OwnRoutes = "userDefinedRouting",
        None = "none",
        Block = "block",
    }
}

/// How many nodes an upgrade adds to a pool before it drains any.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Surge {
    Nodes(u32),
    Percent(u32),
}

impl Surge {
    /// For a pool of this size. No more nodes are added than there are to replace.
    pub fn nodes(self, pool: Count) -> Count {
        match self {
            Surge::Nodes(nodes) => Count::from(nodes).min(pool),
            Surge::Percent(percent) => (pool * Count::from(percent)).div_ceil(100).min(pool),
        }
    }
}

impl FromStr for Surge {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let surge = match text.strip_suffix('%') {
            Some(percent) => percent.parse().map(Surge::Percent),
            None => text.parse().map(Surge::Nodes),
        };
        surge.map_err(|_| "a number of nodes or a percentage, such as 33%, is expected")
    }
}

impl fmt::Display for Surge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Surge::Nodes(nodes) => write!(f, "{nodes}"),
            Surge::Percent(percent) => write!(f, "{percent}%"),
        }
    }
}
