//! What `netfit azure sync manifests` prints.

use serde_json::json;

use crate::runtime::NAMESPACE;
use crate::runtime::manifests::{Installation, Program, all, lease, named, to_yaml};

/// The one after the controller's, as both use the host's network.
pub const DEFAULT_PORT: u16 = 9794;

pub struct Deployment<'a> {
    pub name: &'a str,
    pub image: &'a str,
    /// The flags of `netfit azure sync`.
    pub flags: Vec<String>,
    pub port: u16,
    pub lease: &'a str,
    /// Routes alone need none.
    pub reads_services: bool,
    /// Of a workload identity.
    pub client_id: Option<&'a str>,
}

impl Deployment<'_> {
    /// The account with its permissions, and the Deployment.
    pub fn yaml(self) -> String {
        let installation = Installation(self.name);
        let mut cluster = vec![
            named("", "namespaces", json!([NAMESPACE]), &["get"]),
            all("", "nodes", &["list", "watch"]),
            all("", "events", &["create"]),
        ];
        cluster.extend(self.reads_services.then(|| all("", "services", &["list", "watch"])));

        let command = ["azure", "sync", "--apply", "--watch"].map(String::from);
        let args = command.into_iter().chain(self.flags).chain([format!("--port={}", self.port)]).collect();
        let mut account = installation.account();
        let mut deployment =
            installation.deployment(Program { image: self.image, args, port: self.port, api_server: None });
        let pod = &mut deployment["spec"]["template"];
        // The variables of a service principal go into a Secret of the same name.
        pod["spec"]["containers"][0]["envFrom"] =
            json!([{"secretRef": {"name": self.name, "optional": true}}]);
        if let Some(client_id) = self.client_id {
            account["metadata"]["annotations"] = json!({"azure.workload.identity/client-id": client_id});
            pod["metadata"]["labels"]["azure.workload.identity/use"] = "true".into();
        }

        let mut objects = vec![account];
        objects.extend(installation.role(Some(NAMESPACE), json!([lease(self.lease)])));
        objects.extend(installation.role(None, cluster.into()));
        objects.push(deployment);
        to_yaml(&objects)
    }
}
