//! Identities with fewer rights than the administrator.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::{Lab, wait_until};

impl Lab {
    /// The kubeconfig of a new ServiceAccount in `default`, bound to a ClusterRole with these `rules`.
    pub fn account(&self, name: &str, rules: Value) -> PathBuf {
        let api = "rbac.authorization.k8s.io";
        let metadata = json!({"name": name});
        self.create(&[
            json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}),
            json!({"apiVersion": format!("{api}/v1"), "kind": "ClusterRole", "metadata": metadata, "rules": rules}),
            json!({
                "apiVersion": format!("{api}/v1"), "kind": "ClusterRoleBinding", "metadata": metadata,
                "roleRef": {"apiGroup": api, "kind": "ClusterRole", "name": name},
                "subjects": [{"kind": "ServiceAccount", "namespace": "default", "name": name}],
            }),
        ]);
        // The authorizer hears of a binding a moment after it is made.
        if let (Some(verb), Some(resource)) =
            (rules[0]["verbs"][0].as_str(), rules[0]["resources"][0].as_str())
        {
            let object =
                rules[0]["resourceNames"][0].as_str().map(|name| format!("/{name}")).unwrap_or_default();
            let question =
                format!("auth can-i {verb} {resource}{object} --as system:serviceaccount:default:{name}");
            wait_until("the role to take effect", || self.try_kubectl(&question).status == 0);
        }
        self.kubeconfig_of("default", name)
    }

    /// The kubeconfig of a ServiceAccount that exists.
    pub fn kubeconfig_of(&self, namespace: &str, account: &str) -> PathBuf {
        let token = self.kubectl(&format!("create token --namespace {namespace} {account}"));
        let mut config: Value =
            serde_json::from_str(&self.kubectl("config view -o json")).expect("it is JSON");
        config["users"][0]["user"] = json!({"token": token.trim()});
        let path = self.state.join(format!("{namespace}-{account}.kubeconfig"));
        std::fs::write(&path, config.to_string()).expect("the kubeconfig is written");
        path
    }
}
