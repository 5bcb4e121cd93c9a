//! What `netfit controller manifests` prints.

use std::collections::BTreeSet;

use k8s_openapi::Resource;
use serde_json::{Value, json};

use super::{NAME, Options, events, flannel};
use crate::ledger;
use crate::pod_pool::{self, PodPool};
use crate::runtime::NAMESPACE;

pub const DEFAULT_IMAGE: &str = concat!("localhost/netfit:", env!("CARGO_PKG_VERSION"));
pub const DEFAULT_PORT: u16 = 9793;

const RBAC: &str = "rbac.authorization.k8s.io";
/// The user of the image.
const USER: u32 = 65532;

pub struct Deployment<'a> {
    pub image: &'a str,
    /// A host and port to use in place of the `kubernetes` Service.
    pub api_server: Option<(&'a str, u16)>,
    pub options: &'a Options,
}

/// The CustomResourceDefinition, the account with its permissions, and the Deployment if one is wanted.
pub fn yaml(deployment: Option<&Deployment>) -> String {
    let account =
        json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata(Some(NAMESPACE))});
    let mut objects = vec![pod_pool::definition(), account];
    objects.extend(permissions());
    objects.extend(deployment.map(Deployment::object));
    serde_saphyr::to_string_multiple(&objects).expect("JSON values can be written as YAML")
}

fn labels() -> Value {
    json!({"app.kubernetes.io/name": NAME})
}

fn metadata(namespace: Option<&str>) -> Value {
    let mut metadata = json!({"name": NAME, "labels": labels()});
    if let Some(namespace) = namespace {
        metadata["namespace"] = json!(namespace);
    }
    metadata
}

fn permissions() -> impl Iterator<Item = Value> {
    let all = |group, resource, verbs: &[&str]| json!({"apiGroups": [group], "resources": [resource], "verbs": verbs});
    let named = |group, resource, names: Value, verbs| {
        let mut rule = all(group, resource, verbs);
        rule["resourceNames"] = names;
        rule
    };
    let flannel: BTreeSet<&str> = flannel::places().map(|(_, name)| name).collect();
    let cluster = json!([
        all("", "nodes", &["list", "watch", "patch"]),
        all("networking.k8s.io", "servicecidrs", &["list", "watch"]),
        all(PodPool::GROUP, "podpools", &["list", "watch", "create", "patch"]),
        all(PodPool::GROUP, "podpools/status", &["patch"]),
        named("", "configmaps", json!(flannel), &["get"]),
    ]);
    let system = json!([
        named("", "configmaps", json!([ledger::NAME]), &["get", "create", "patch"]),
        named("coordination.k8s.io", "leases", json!([NAME]), &["get", "create", "patch"]),
        all("", "pods", &["list", "watch"]),
    ]);
    let events = json!([all("", "events", &["create"])]);
    [role(None, cluster), role(Some(NAMESPACE), system), role(Some(events::NAMESPACE), events)]
        .into_iter()
        .flatten()
}

/// A role and its binding.
fn role(namespace: Option<&str>, rules: Value) -> [Value; 2] {
    let kind = if namespace.is_some() { "Role" } else { "ClusterRole" };
    let (api_version, metadata) = (format!("{RBAC}/v1"), metadata(namespace));
    [
        json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "rules": rules}),
        json!({
            "apiVersion": api_version,
            "kind": format!("{kind}Binding"),
            "metadata": metadata,
            "roleRef": {"apiGroup": RBAC, "kind": kind, "name": NAME},
            "subjects": [{"kind": "ServiceAccount", "namespace": NAMESPACE, "name": NAME}],
        }),
    ]
}

impl Deployment<'_> {
    fn object(&self) -> Value {
        let control_plane = json!({"key": "node-role.kubernetes.io/control-plane", "operator": "Exists"});
        let pod = json!({
            "serviceAccountName": NAME,
            "priorityClassName": "system-cluster-critical",
            // No node has a pod network, or is Ready, before the controller has run.
            "hostNetwork": true,
            "tolerations": [
                {"operator": "Exists", "effect": "NoSchedule"},
                {"operator": "Exists", "key": "node.kubernetes.io/not-ready"},
                {"operator": "Exists", "key": "CriticalAddonsOnly"},
            ],
            "nodeSelector": {"kubernetes.io/os": "linux"},
            "affinity": {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [
                {"weight": 100, "preference": {"matchExpressions": [control_plane]}},
            ]}},
            "securityContext": {
                "runAsNonRoot": true,
                "runAsUser": USER,
                "runAsGroup": USER,
                "seccompProfile": {"type": "RuntimeDefault"},
            },
            "containers": [self.container()],
        });
        json!({
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": metadata(Some(NAMESPACE)),
            "spec": {
                "replicas": 2,
                // The port keeps replicas on different nodes, so there may be no place for a third.
                "strategy": {"rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}},
                "selector": {"matchLabels": labels()},
                "template": {"metadata": {"labels": labels()}, "spec": pod},
            },
        })
    }

    fn container(&self) -> Value {
        let mut args =
            ["controller", "--log-format=json", "--bind-address=$(POD_IP)"].map(String::from).to_vec();
        for (flag, ranges) in
            [("pool", &self.options.first_pool), ("service-range", &self.options.service_ranges)]
        {
            args.extend(ranges.iter().map(|range| format!("--{flag}={range}")));
        }
        let mut env =
            vec![json!({"name": "POD_IP", "valueFrom": {"fieldRef": {"fieldPath": "status.podIP"}}})];
        if let Some((host, port)) = self.api_server {
            env.push(json!({"name": "KUBERNETES_SERVICE_HOST", "value": host}));
            env.push(json!({"name": "KUBERNETES_SERVICE_PORT", "value": port.to_string()}));
        }
        let probe = |path| json!({"httpGet": {"path": path, "port": "http"}, "periodSeconds": 5, "timeoutSeconds": 5, "failureThreshold": 6});
        json!({
            "name": "netfit",
            "image": self.image,
            "args": args,
            "env": env,
            "ports": [{"name": "http", "containerPort": DEFAULT_PORT}],
            "livenessProbe": probe("/healthz"),
            "readinessProbe": probe("/readyz"),
            "resources": {"requests": {"cpu": "10m", "memory": "32Mi"}, "limits": {"memory": "256Mi"}},
            "securityContext": {
                "allowPrivilegeEscalation": false,
                "readOnlyRootFilesystem": true,
                "capabilities": {"drop": ["ALL"]},
            },
        })
    }
}
