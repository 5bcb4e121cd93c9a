//! Kubernetes objects, cut down to the fields that netfit reads.
//!
//! A field that is not named here is dropped while the answer is parsed, so a container's environment is never
//! held. They serialise to what the API server sent, less those fields.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::pod_pool::PodPoolSpec;

/// A kind of object that is listed across all namespaces.
pub(super) trait Listed: DeserializeOwned {
    const GROUP: &str = "";
    const PLURAL: &str;
    /// What goes unchecked without it.
    const NEEDED_FOR: &str;
    const FIELD_SELECTOR: Option<&str> = None;

    /// Drops what the types alone cannot.
    fn trim(&mut self) {}
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Declares objects whose fields are all optional, and are left out when empty.
macro_rules! sparse {
    ($($visibility:vis struct $name:ident { $($(#[$attribute:meta])* $field:ident: $type:ty),* $(,)? })*) => {$(
        #[derive(Debug, Default, PartialEq, Deserialize, Serialize)]
        #[serde(default, rename_all = "camelCase")]
        $visibility struct $name {
            $(#[serde(skip_serializing_if = "is_default")] $(#[$attribute])* $field: $type),*
        }
    )*};
}

sparse! {
    struct Name { name: String, namespace: String }

    pub struct Node { metadata: NodeMetadata, spec: NodeSpec, status: NodeStatus }
    struct NodeMetadata { name: String, annotations: BTreeMap<String, String> }
    struct NodeSpec {
        #[serde(rename = "podCIDR")] pod_cidr: String,
        #[serde(rename = "podCIDRs")] pod_cidrs: Vec<String>,
    }
    struct NodeStatus { addresses: Vec<Address>, capacity: Capacity, conditions: Vec<Condition>, node_info: NodeInfo }
    struct Address { r#type: String, address: String }
    struct Capacity { pods: String }
    struct Condition { r#type: String, reason: String }
    struct NodeInfo { kubelet_version: String }

    pub struct Pod { metadata: Name, spec: PodSpec, status: PodStatus }
    struct PodSpec { node_name: String, host_network: bool, containers: Option<Vec<Container>> }
    struct Container { name: String, command: Vec<String>, args: Vec<String> }
    struct PodStatus {
        phase: String,
        #[serde(rename = "podIP")] pod_ip: String,
        #[serde(rename = "podIPs")] pod_ips: Vec<PodAddress>,
    }
    struct PodAddress { ip: String }

    pub struct Service { metadata: Name, spec: ServiceSpec }
    struct ServiceSpec {
        #[serde(rename = "clusterIP")] cluster_ip: String,
        #[serde(rename = "clusterIPs")] cluster_ips: Vec<String>,
    }

    pub struct ServiceCidr { metadata: DeletableMetadata, spec: ServiceCidrSpec }
    struct DeletableMetadata { name: String, deletion_timestamp: Option<String> }
    struct ServiceCidrSpec { cidrs: Vec<String> }

    pub struct PodPool { metadata: DeletableMetadata, spec: Option<PodPoolSpec> }
}

#[derive(Debug, Deserialize)]
pub struct ConfigMap {
    #[serde(skip)]
    pub name: &'static str,
    #[serde(default)]
    pub data: BTreeMap<String, String>,
}

/// The annotations that tell the installer and the network plugin, by how they start.
const NODE_ANNOTATIONS: [&str; 7] = [
    "k3s.io/node-args",
    "rke2.io/node-args",
    "kubeadm.alpha.kubernetes.io/",
    "flannel.alpha.coreos.com/backend-type",
    "projectcalico.org/IPv",
    "network.cilium.io/ipv",
    "io.cilium.network.ipv",
];

impl Listed for Node {
    const PLURAL: &str = "nodes";
    const NEEDED_FOR: &str = "the Nodes and their pod ranges";

    fn trim(&mut self) {
        self.metadata
            .annotations
            .retain(|key, _| NODE_ANNOTATIONS.iter().any(|start| key.starts_with(start)));
        self.status.conditions.retain(|condition| condition.r#type == "NetworkUnavailable");
        if !self.spec.pod_cidrs.is_empty() {
            self.spec.pod_cidr = String::new();
        }
    }
}

const CONTROL_PLANE: [&str; 2] = ["kube-apiserver", "kube-controller-manager"];

/// The control plane's flags that bear on the network have one of these in their name. Others can hold secrets.
const NETWORK_FLAGS: [&str; 3] = ["advertise-address", "cidr", "ip-range"];

impl Listed for Pod {
    const PLURAL: &str = "pods";
    const NEEDED_FOR: &str = "pod addresses, how full the nodes are, and the control plane's static pods";
    // A finished pod holds neither an address nor a place on its node.
    const FIELD_SELECTOR: Option<&str> = Some("status.phase!=Succeeded,status.phase!=Failed");

    fn trim(&mut self) {
        let is_system = self.metadata.namespace == "kube-system" && self.spec.host_network;
        let containers = self.spec.containers.take().into_iter().flatten();
        let kept: Vec<Container> = containers
            .filter(|container| is_system && CONTROL_PLANE.contains(&container.name.as_str()))
            .map(Container::with_network_flags_only)
            .collect();
        self.spec.containers = (!kept.is_empty()).then_some(kept);
        if self.status.pod_ips.len() < 2 {
            self.status.pod_ips = Vec::new();
        }
    }
}

impl Container {
    fn with_network_flags_only(self) -> Container {
        // Some installers hand the whole command to a shell, as one argument.
        let mut words =
            self.command.iter().chain(&self.args).flat_map(|word| word.split_whitespace()).peekable();
        let mut command = vec![self.name.clone()];
        while let Some(word) = words.next() {
            let name = word.strip_prefix("--").and_then(|flag| flag.split('=').next()).unwrap_or_default();
            if NETWORK_FLAGS.iter().any(|mark| name.replace('_', "-").contains(mark)) {
                command.push(word.to_owned());
                command.extend(
                    words.next_if(|next| !word.contains('=') && !next.starts_with('-')).map(Into::into),
                );
            }
        }
        Container { name: self.name, command, args: Vec::new() }
    }
}

impl Listed for Service {
    const PLURAL: &str = "services";
    const NEEDED_FOR: &str = "how full the service range is";

    fn trim(&mut self) {
        if self.spec.cluster_ips.len() < 2 {
            self.spec.cluster_ips = Vec::new();
        }
    }
}

impl Listed for ServiceCidr {
    const GROUP: &str = "networking.k8s.io";
    const PLURAL: &str = "servicecidrs";
    const NEEDED_FOR: &str = "service ranges that ServiceCIDRs add";
}

impl Listed for PodPool {
    const GROUP: &str = "netfit.dev";
    const PLURAL: &str = "podpools";
    const NEEDED_FOR: &str = "the ranges that netfit controller hands out";
}

/// A ConfigMap in which an installer or a network plugin keeps its settings.
pub(crate) struct Wanted {
    pub namespace: &'static str,
    pub name: &'static str,
    pub keys: &'static [&'static str],
}

const CILIUM_KEYS: &[&str] = &[
    "ipam",
    "cni-chaining-mode",
    "enable-ipv4",
    "enable-ipv6",
    "cluster-pool-ipv4-cidr",
    "cluster-pool-ipv6-cidr",
    "cluster-pool-ipv4-mask-size",
    "cluster-pool-ipv6-mask-size",
    "routing-mode",
    "tunnel",
    "native-routing-cidr",
    "ipv4-native-routing-cidr",
    "ipv6-native-routing-cidr",
    "masquerade",
    "enable-ipv4-masquerade",
    "enable-ipv6-masquerade",
    "enable-ip-masq-agent",
];

pub(crate) const CONFIG_MAPS: [Wanted; 10] = [
    Wanted { namespace: "kube-system", name: "kubeadm-config", keys: &["ClusterConfiguration"] },
    Wanted { namespace: "kube-system", name: "kubelet-config", keys: &["kubelet"] },
    Wanted { namespace: "kube-system", name: "kube-proxy", keys: &["config.conf"] },
    Wanted { namespace: "kube-system", name: "kube-flannel-cfg", keys: &["net-conf.json"] },
    Wanted { namespace: "kube-flannel", name: "kube-flannel-cfg", keys: &["net-conf.json"] },
    Wanted { namespace: "kube-system", name: "canal-config", keys: &["net-conf.json"] },
    Wanted { namespace: "kube-system", name: "rke2-canal-config", keys: &["net-conf.json"] },
    Wanted { namespace: "kube-system", name: "calico-config", keys: &["cni_network_config"] },
    Wanted { namespace: "kube-system", name: "cilium-config", keys: CILIUM_KEYS },
    Wanted { namespace: "cilium", name: "cilium-config", keys: CILIUM_KEYS },
];

impl Wanted {
    pub fn trim(&self, mut config_map: ConfigMap) -> ConfigMap {
        config_map.data.retain(|key, _| self.keys.contains(&key.as_str()));
        ConfigMap { name: self.name, ..config_map }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn trimmed<T: Listed + Serialize>(object: Value) -> Value {
        let mut object: T = serde_json::from_value(object).unwrap();
        object.trim();
        serde_json::to_value(object).unwrap()
    }

    #[test]
    fn a_pod_keeps_only_its_place_and_its_address() {
        let pod = json!({
            "metadata": {"name": "web", "namespace": "shop", "annotations": {"note": "secret"}},
            "spec": {"nodeName": "a", "containers": [{"name": "web", "args": ["secret"], "env": [{"value": "secret"}]}]},
            "status": {"phase": "Running", "podIP": "10.42.0.2", "podIPs": [{"ip": "10.42.0.2"}]},
        });
        let expected = json!({
            "metadata": {"name": "web", "namespace": "shop"},
            "spec": {"nodeName": "a"},
            "status": {"phase": "Running", "podIP": "10.42.0.2"},
        });
        assert_eq!(trimmed::<Pod>(pod), expected);
    }

    #[test]
    fn the_control_plane_keeps_only_its_network_flags() {
        let script =
            "exec kube-apiserver --password secret --service_cluster_ip_range 10.96.0.0/12 --key=cidr";
        let container = json!({"name": "kube-apiserver", "command": ["sh", "-c", script]});
        let pod = json!({"metadata": {"namespace": "kube-system"}, "spec": {"hostNetwork": true, "containers": [container]}});
        assert_eq!(
            trimmed::<Pod>(pod)["spec"]["containers"][0]["command"],
            json!(["kube-apiserver", "--service_cluster_ip_range", "10.96.0.0/12"])
        );
    }

    #[test]
    fn a_node_loses_the_annotation_with_its_environment() {
        let node =
            json!({"metadata": {"annotations": {"k3s.io/node-args": "[]", "k3s.io/node-env": "secret"}}});
        assert_eq!(trimmed::<Node>(node), json!({"metadata": {"annotations": {"k3s.io/node-args": "[]"}}}));
    }
}
