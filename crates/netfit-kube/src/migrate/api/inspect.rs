//! What is read before a migration begins.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::core::{Selector, SelectorExt};
use netfit_core::migration::{DisruptionBudget, Pod, Snapshot, mentions};
use netfit_core::net::Cidr;
use serde::Deserialize;
use serde_json::{Value, json};

use super::rest::{items, optional, parsed, text, texts};
use super::settings::{FLANNEL_KEY, KUBEADM_KEY, PROXY_KEY, places};
use super::{Api, JOURNAL, POOLS, objects, promised};
use crate::ledger;
use crate::migrate::{Cluster, Failure, Result};
use crate::pod_pool::PodPool;

/// A verb, a resource and a namespace. To find one missing halfway would leave a node out of service.
const PERMISSIONS: [(&str, &str, &str); 9] = [
    ("create", "nodes", ""),
    ("patch", "nodes", ""),
    ("delete", "nodes", ""),
    ("create", "pods/eviction", ""),
    ("delete", "pods", ""),
    ("create", "pods", "kube-system"),
    ("deletecollection", "pods", "kube-system"),
    ("create", "configmaps", "kube-system"),
    ("patch", "configmaps", "kube-system"),
];

/// A place that names a part of the old range.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mention {
    pub place: String,
    pub range: Cidr,
}

type Labelled = (Pod, BTreeMap<String, String>);

impl Api {
    pub fn snapshot(&self) -> Result<Snapshot> {
        let labelled = |object: &Value| (objects::pod(object), texts(&object["metadata"]["labels"]));
        let pods: Vec<Labelled> = self.list(&objects::pods_path(None), labelled)?;
        let pools = optional(self.list(POOLS, |object| Some(PodPool::deserialize(object).ok()?.to_pool())))?;
        let cidrs = |object: &Value| parsed::<Cidr>(items(&object["spec"]["cidrs"]));
        let services =
            optional(self.list("/apis/networking.k8s.io/v1/servicecidrs", cidrs))?.unwrap_or_default();
        let host = self.server().rsplit_once(':').map_or(self.server(), |(host, _)| host);
        Ok(Snapshot {
            nodes: self.nodes()?,
            budgets: self.list("/apis/policy/v1/poddisruptionbudgets", |object| budget(object, &pods))?,
            pods: pods.into_iter().map(|(pod, _)| pod).collect(),
            pools: pools.map(|pools| pools.into_iter().flatten().collect()),
            spoken_for: [promised(&self.ledger()?.ledger), services.concat()].concat(),
            api_address: host.replace("localhost", "127.0.0.1").trim_matches(['[', ']']).parse().ok(),
        })
    }

    /// The NetworkPolicies and ConfigMaps that name a part of `old`, besides those that a migration edits.
    pub fn mentions(&self, old: &[Cidr]) -> Result<Vec<Mention>> {
        let found = |place: &str, text: &str| -> Vec<Mention> {
            mentions(text, old)
                .into_iter()
                .map(|(_, range)| Mention { place: place.to_owned(), range })
                .collect()
        };
        let policies = self.list("/apis/networking.k8s.io/v1/networkpolicies", |policy| {
            found(&format!("NetworkPolicy {}", id(policy)), &policy["spec"].to_string())
        })?;
        let edited = [FLANNEL_KEY, KUBEADM_KEY, PROXY_KEY].into_iter().flat_map(places);
        let ours = [ledger::NAME, JOURNAL].map(|name| (ledger::NAMESPACE, name));
        let known: Vec<String> =
            edited.chain(ours).map(|(namespace, name)| format!("{namespace}/{name}")).collect();
        let config_maps = self.list("/api/v1/configmaps", |config_map| {
            let id = id(config_map);
            let data = texts(&config_map["data"]).into_iter().filter(|_| !known.contains(&id));
            data.flat_map(|(key, text)| found(&format!("ConfigMap {id}, key {key}"), &text)).collect()
        })?;
        let mut all = [policies, config_maps].concat().concat();
        all.dedup();
        Ok(all)
    }

    pub(super) fn check_permissions(&self) -> Result<()> {
        for (verb, resource, namespace) in PERMISSIONS {
            let (kind, part) = resource.split_once('/').unwrap_or((resource, ""));
            let asked = json!({"verb": verb, "resource": kind, "subresource": part, "namespace": namespace});
            let review = json!({"spec": {"resourceAttributes": asked}});
            if self.post("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", &review)?["status"]["allowed"]
                != true
            {
                let message = format!("these credentials may not {verb} {resource}");
                return Err(Failure::with_help(
                    message,
                    "a migration needs those of a cluster administrator",
                ));
            }
        }
        Ok(())
    }
}

fn id(object: &Value) -> String {
    format!("{}/{}", text(&object["metadata"]["namespace"]), text(&object["metadata"]["name"]))
}

fn budget(object: &Value, pods: &[Labelled]) -> DisruptionBudget {
    let written = Some(&object["spec"]["selector"]).filter(|selector| selector.is_object());
    let selector =
        written.and_then(|written| Selector::try_from(LabelSelector::deserialize(written).ok()?).ok());
    let is_selected = |(pod, labels): &&Labelled| {
        object["metadata"]["namespace"] == pod.namespace
            && selector.as_ref().is_some_and(|selector| selector.matches(labels))
    };
    let count = |key: &str| object["status"][key].as_u64().unwrap_or_default() as u32;
    DisruptionBudget {
        id: id(object),
        pods: pods.iter().filter(is_selected).map(|(pod, _)| pod.uid.clone()).collect(),
        expected: count("expectedPods"),
        must_stay: count("desiredHealthy"),
    }
}
