//! The objects that are watched, cut down to the fields that bear on rules and routes.

use std::collections::BTreeMap;

use netfit_core::net::Cidr;
use netfit_core::sync::{self, Object};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::runtime::{Watched, lenient};

const CLOUD_ANNOTATIONS: &str = "service.beta.kubernetes.io/";

lenient! {
    struct Metadata {
        name: String,
        namespace: Option<String>,
        uid: String,
        resource_version: String,
        annotations: BTreeMap<String, String>,
    }

    pub struct Service { metadata: Metadata, spec: Value, status: ServiceStatus }
    struct ServiceStatus { load_balancer: Value }

    pub struct Node { metadata: Metadata, spec: NodeSpec, status: NodeStatus }
    struct NodeSpec { #[serde(rename = "podCIDRs", with = "crate::cidrs")] pod_cidrs: Vec<Cidr> }
    struct NodeStatus { addresses: Vec<Address> }
    struct Address { r#type: String, address: String }
}

impl Metadata {
    fn object(self) -> Object {
        Object { namespace: self.namespace, name: self.name, uid: self.uid }
    }
}

impl Watched for Service {
    const PATH: &str = "/api/v1/services";
    /// A LoadBalancer Service, with its JSON.
    type Kept = Option<(Object, String)>;

    /// Its name is unique only within its namespace.
    fn identity(&self) -> (&str, &str) {
        (&self.metadata.uid, &self.metadata.resource_version)
    }

    fn keep(self) -> Self::Kept {
        let Service { mut metadata, spec, status } = self;
        (spec["type"] == "LoadBalancer").then(|| {
            metadata.annotations.retain(|key, _| key.starts_with(CLOUD_ANNOTATIONS));
            let json = json!({
                "metadata": {"name": metadata.name, "namespace": metadata.namespace, "annotations": metadata.annotations},
                "spec": spec,
                "status": {"loadBalancer": status.load_balancer},
            });
            (metadata.object(), json.to_string())
        })
    }
}

impl Watched for Node {
    const PATH: &str = "/api/v1/nodes";
    type Kept = sync::Node;

    fn identity(&self) -> (&str, &str) {
        (&self.metadata.name, &self.metadata.resource_version)
    }

    fn keep(self) -> sync::Node {
        let internal = self.status.addresses.iter().filter(|entry| entry.r#type == "InternalIP");
        let addresses = internal.filter_map(|entry| entry.address.parse().ok()).collect();
        sync::Node { object: self.metadata.object(), addresses, pod_ranges: self.spec.pod_cidrs }
    }
}
