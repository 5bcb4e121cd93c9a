//! A lab with the stand-in for ARM on its loopback, and `netfit azure sync` with the permissions that it ships with.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use http::Request;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use super::stand_in::{Azure, GROUP, TABLE, TOKEN};
use crate::cli::{Run, installed};
use crate::support::api::{Api, request};
use crate::support::{Lab, Setup, wait_until};

const SDK_SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/lab/azure/sdk.py");
const SERVICES: &str = "/api/v1/namespaces/default/services";

pub struct Site {
    pub api: Api,
    pub endpoint: String,
    azure: Arc<Mutex<Azure>>,
    account: PathBuf,
    pub lab: Lab,
}

/// A run of `--watch`. It is killed when it is dropped.
pub struct Watcher(Child);

impl Drop for Watcher {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).ok();
    }
}

impl Site {
    pub fn start() -> Site {
        let service_ranges = "10.43.0.0/16,fd00:43::/112";
        let lab =
            Lab::with(Setup { service_ranges, controller_manager: "--controllers=serviceaccount", nodes: 0 });
        let (api, azure) = (lab.api(&lab.kubeconfig()), Arc::new(Mutex::new(Azure::new(0))));
        let served = azure.clone();
        let endpoint = api.run(async {
            let listener = TcpListener::bind("127.0.0.1:0").await.expect("a free port");
            let endpoint = format!("http://{}", listener.local_addr().expect("it is bound"));
            tokio::spawn(serve(listener, served));
            endpoint
        });

        let manifests =
            lab.netfit(&format!("azure sync manifests --all-namespaces --nsg {GROUP} --route-table {TABLE}"));
        lab.project.write(".sync.yaml", manifests.stdout);
        lab.kubectl("apply -f .sync.yaml");
        let question = "auth can-i list services --as system:serviceaccount:kube-system:netfit-azure-sync";
        wait_until("the roles to take effect", || lab.try_kubectl(question).status == 0);
        let site = Site {
            api,
            endpoint,
            azure,
            account: lab.kubeconfig_of("kube-system", "netfit-azure-sync"),
            lab,
        };
        site.azure().operation_time = Duration::from_millis(100);
        site
    }

    pub fn azure(&self) -> MutexGuard<'_, Azure> {
        self.azure.lock().expect("no holder panics")
    }

    pub fn command(&self, account: Option<&Path>, flags: &str) -> Command {
        let job =
            format!("--nsg {GROUP} --route-table {TABLE} --cluster-name shop --endpoint {}", self.endpoint);
        let mut command = self.lab.netfit_command(&format!("azure sync {job} --namespace default {flags}"));
        command.arg("--kubeconfig").arg(account.unwrap_or(&self.account)).env("NETFIT_AZURE_TOKEN", TOKEN);
        command
    }

    pub fn sync(&self, flags: &str) -> Run {
        Run::of(&mut self.command(None, flags))
    }

    pub fn watch(&self) -> Watcher {
        let log = File::options().create(true).append(true).open(self.lab.project.path("watch.log"));
        let mut command = self.command(None, "--apply --watch --port 0 --lease-duration 3s");
        Watcher(command.stderr(log.expect("the log opens")).spawn().expect("netfit starts"))
    }

    pub fn watch_log(&self) -> String {
        fs::read_to_string(self.lab.project.path("watch.log")).expect("the log is there")
    }

    /// Creates a LoadBalancer Service, and gives it these front ends as a cloud provider would.
    #[track_caller]
    pub fn expose(&self, name: &str, addresses: &[&str], annotations: Value, mut spec: Value) {
        spec["type"] = "LoadBalancer".into();
        let service = json!({"metadata": {"name": name, "annotations": annotations}, "spec": spec});
        self.api.send(request("POST", SERVICES, &service)).expect("the Service is valid");
        let ingress = Vec::from_iter(addresses.iter().map(|address| json!({"ip": address})));
        let status = json!({"status": {"loadBalancer": {"ingress": ingress}}});
        self.api
            .send(request("PATCH", &format!("{SERVICES}/{name}/status"), &status))
            .expect("it has a status");
    }

    /// What `sdk.py` prints.
    #[track_caller]
    pub fn sdk(&self, action: &str) -> Value {
        let python = installed("azure-sdk").join("bin/python");
        let run = Run::of(self.lab.command(python).args([SDK_SCRIPT, action, &self.endpoint, TOKEN]));
        serde_json::from_str(&run.stdout).unwrap_or_else(|_| panic!("no JSON in {run:#?}"))
    }
}

async fn serve(listener: TcpListener, azure: Arc<Mutex<Azure>>) {
    while let Ok((stream, _)) = listener.accept().await {
        let azure = azure.clone();
        let service = service_fn(move |request: Request<Incoming>| {
            let azure = azure.clone();
            async move {
                let (head, body) = request.into_parts();
                let body = body.collect().await.map_err(io::Error::other)?.to_bytes();
                let request = Request::from_parts(head, String::from_utf8_lossy(&body).into_owned());
                let response = azure.lock().expect("no holder panics").handle(request);
                response.ok_or_else(|| io::Error::other("the reply is dropped"))
            }
        });
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
    }
}
