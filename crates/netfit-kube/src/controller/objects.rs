//! The objects that the controller watches, cut down to the fields that it reads.

use std::collections::BTreeMap;

use netfit_core::allocator::{self, parse_pod_capacity};
use netfit_core::net::Cidr;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::flags::{Flags, K3sServer};
use crate::pod_pool::PodPool;
use crate::request::FIELD_MANAGER;
use crate::runtime::{Watched, lenient};

lenient! {
    struct Metadata {
        name: String,
        uid: String,
        resource_version: String,
        creation_timestamp: Option<String>,
        deletion_timestamp: Option<String>,
        labels: BTreeMap<String, String>,
        annotations: Annotations,
        managed_fields: Vec<ManagedFields>,
    }
    struct Annotations { #[serde(rename = "k3s.io/node-args")] k3s_arguments: Option<String> }
    struct ManagedFields { manager: String, fields_v1: ManagedObject }
    struct ManagedObject { #[serde(rename = "f:spec")] spec: ManagedSpec }
    struct ManagedSpec { #[serde(rename = "f:podCIDR")] pod_cidr: Option<IgnoredAny> }

    pub struct Node { metadata: Metadata, spec: NodeSpec, status: NodeStatus }
    struct NodeSpec { #[serde(rename = "podCIDRs", with = "crate::cidrs")] pod_cidrs: Vec<Cidr> }
    struct NodeStatus { addresses: Vec<Address>, capacity: Capacity }
    struct Address { address: String }
    struct Capacity { pods: String }

    pub struct ServiceCidr { metadata: Metadata, spec: ServiceCidrSpec }
    struct ServiceCidrSpec { #[serde(with = "crate::cidrs")] cidrs: Vec<Cidr> }

    pub struct ControllerManager { metadata: Metadata, spec: PodSpec }
    struct PodSpec { node_name: String, containers: Vec<Container> }
    struct Container { name: String, command: Vec<String>, args: Vec<String> }
}

#[derive(PartialEq)]
pub struct KeptNode {
    pub node: allocator::Node,
    /// In RFC 3339 and UTC, so it sorts as text.
    pub created: Option<String>,
    /// `None` if it has no range, or came with one.
    pub served_by: Option<Allocator>,
    pub k3s_server: Option<K3sServer>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Allocator {
    BuiltIn,
    Netfit,
}

impl ManagedFields {
    fn allocator(&self) -> Option<Allocator> {
        self.fields_v1.spec.pod_cidr?;
        match self.manager.as_str() {
            // A manager is named after its program, and k3s has the controller manager inside.
            "kube-controller-manager" | "k3s" | "k3s-server" => Some(Allocator::BuiltIn),
            FIELD_MANAGER => Some(Allocator::Netfit),
            _ => None,
        }
    }
}

impl Watched for Node {
    const PATH: &str = "/api/v1/nodes";
    type Kept = KeptNode;

    fn identity(&self) -> (&str, &str) {
        (&self.metadata.name, &self.metadata.resource_version)
    }

    fn keep(self) -> KeptNode {
        let Node { metadata, spec, status } = self;
        KeptNode {
            created: metadata.creation_timestamp,
            served_by: metadata.managed_fields.iter().find_map(ManagedFields::allocator),
            k3s_server: metadata.annotations.k3s_arguments.as_deref().and_then(K3sServer::of),
            node: allocator::Node {
                name: metadata.name,
                uid: metadata.uid,
                // They only choose the pool.
                labels: if spec.pod_cidrs.is_empty() { metadata.labels } else { BTreeMap::new() },
                pod_capacity: parse_pod_capacity(&status.capacity.pods),
                blocks: spec.pod_cidrs,
                addresses: status.addresses.iter().filter_map(|entry| entry.address.parse().ok()).collect(),
                terminating: metadata.deletion_timestamp.is_some(),
            },
        }
    }
}

impl Watched for ServiceCidr {
    const PATH: &str = "/apis/networking.k8s.io/v1/servicecidrs";
    type Kept = Vec<Cidr>;

    fn identity(&self) -> (&str, &str) {
        (&self.metadata.name, &self.metadata.resource_version)
    }

    fn keep(self) -> Vec<Cidr> {
        self.spec.cidrs
    }
}

/// The static pod that kubeadm and RKE2 make.
impl Watched for ControllerManager {
    const PATH: &str = "/api/v1/namespaces/kube-system/pods";
    const LABEL_SELECTOR: Option<&str> = Some("component=kube-controller-manager");
    /// Its machine, and whether it allocates.
    type Kept = (String, bool);

    fn identity(&self) -> (&str, &str) {
        (&self.metadata.name, &self.metadata.resource_version)
    }

    fn keep(self) -> (String, bool) {
        let own = self.spec.containers.iter().filter(|container| container.name == "kube-controller-manager");
        let flags = Flags::of(own.flat_map(|container| container.command.iter().chain(&container.args)));
        (self.spec.node_name, flags.allocate_node_ranges())
    }
}

impl Watched for PodPool {
    const PATH: &str = "/apis/netfit.dev/v1/podpools";
    type Kept = PodPool;

    fn identity(&self) -> (&str, &str) {
        let metadata = &self.metadata;
        (
            metadata.name.as_deref().unwrap_or_default(),
            metadata.resource_version.as_deref().unwrap_or_default(),
        )
    }

    fn keep(self) -> PodPool {
        self
    }
}
