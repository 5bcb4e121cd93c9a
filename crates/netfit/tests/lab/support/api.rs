//! A client inside the test program, for what needs many requests or a watch.

use std::path::Path;
use std::pin::pin;
use std::sync::mpsc::{self, Receiver};
use std::{fs, thread};

use futures::{StreamExt, TryStreamExt, stream};
use http::header::CONTENT_TYPE;
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::core::WatchEvent;
use kube::{Client, Config};
use serde_json::Value;
use tokio::runtime::{Builder, Handle};
use tokio::sync::oneshot;

use super::{Lab, PATIENCE};

pub const NODES: &str = "/api/v1/nodes";

const CONNECTIONS: usize = 32;

pub type Request = http::Request<Vec<u8>>;

/// A PATCH is a merge patch.
pub fn request(method: &str, path: &str, body: &Value) -> Request {
    let form = if method == "PATCH" { "application/merge-patch+json" } else { "application/json" };
    let body = if body.is_null() { Vec::new() } else { body.to_string().into() };
    let request = http::Request::builder().method(method).uri(path).header(CONTENT_TYPE, form);
    request.body(body).expect("the request is well formed")
}

/// Its work is done on a thread of its own, which is in the lab's network.
pub struct Api {
    pub client: Client,
    runtime: Handle,
    _keeps_the_thread: oneshot::Sender<()>,
}

pub enum NodeChange {
    Stored(Value),
    Deleted(Value),
}

impl Lab {
    pub fn api(&self, kubeconfig: &Path) -> Api {
        let hub = fs::read_to_string(self.state.join("pid/hub")).expect("the lab is up");
        let kubeconfig = Kubeconfig::read_from(kubeconfig).expect("it is a kubeconfig");
        let (hand_over, api) = mpsc::channel();
        thread::spawn(move || {
            enter_network_of(hub.split(' ').next().unwrap_or_default());
            Builder::new_current_thread().enable_all().build().expect("a runtime").block_on(async {
                let config = Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await;
                let mut config = config.expect("the kubeconfig is complete");
                (config.proxy_url, config.default_retry) = (None, false);
                let client = Client::try_from(config).expect("a client");
                let (_keeps_the_thread, dropped) = oneshot::channel();
                hand_over.send(Api { client, runtime: Handle::current(), _keeps_the_thread }).ok();
                dropped.await.ok();
            });
        });
        api.recv().expect("the client starts")
    }
}

impl Api {
    pub fn run<T: Send + 'static>(&self, work: impl Future<Output = T> + Send + 'static) -> T {
        self.runtime.block_on(self.runtime.spawn(work)).expect("the work does not panic")
    }

    pub fn send(&self, request: Request) -> Result<Value, String> {
        self.run(answer(self.client.clone(), request))
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.send(request("GET", path, &Value::Null)).expect("the object is there")
    }

    /// Many at a time. All must succeed.
    #[track_caller]
    pub fn send_all(&self, requests: Vec<Request>) {
        let client = self.client.clone();
        let answers = stream::iter(requests).map(move |request| answer(client.clone(), request));
        let all = answers.buffer_unordered(CONNECTIONS).try_for_each(|_| std::future::ready(Ok(())));
        self.run(all).expect("the API server accepts them");
    }

    /// The moment from which [`Api::node_changes`] can tell.
    pub fn now(&self) -> String {
        let list = self.get(&format!("{NODES}?limit=1"));
        list["metadata"]["resourceVersion"].as_str().expect("a list has a version").into()
    }

    /// Every change to a Node after `since`, in order. It panics rather than leave one out or come to an end.
    pub fn node_changes(&self, since: &str) -> impl Iterator<Item = NodeChange> + use<> {
        let watch = request("GET", &format!("{NODES}?watch=true&resourceVersion={since}"), &Value::Null);
        let (client, (sender, changes)): (_, (_, Receiver<NodeChange>)) =
            (self.client.clone(), mpsc::channel());
        self.runtime.spawn(async move {
            let mut events = pin!(client.request_events::<Value>(watch).await.expect("the watch starts"));
            while let Ok(Some(event)) = events.try_next().await {
                match event {
                    WatchEvent::Added(node) | WatchEvent::Modified(node) => {
                        sender.send(NodeChange::Stored(node)).ok()
                    }
                    WatchEvent::Deleted(node) => sender.send(NodeChange::Deleted(node)).ok(),
                    WatchEvent::Bookmark(_) => None,
                    WatchEvent::Error(status) => panic!("the watch failed: {}", status.message),
                };
            }
        });
        std::iter::repeat_with(move || changes.recv_timeout(PATIENCE).expect("another change to a Node"))
    }
}

async fn answer(client: Client, request: Request) -> Result<Value, String> {
    client.request(request).await.map_err(|error| error.to_string())
}

#[cfg(target_os = "linux")]
fn enter_network_of(process: &str) {
    use std::os::fd::AsFd;

    let network = fs::File::open(format!("/proc/{process}/ns/net")).expect("the process runs");
    rustix::thread::move_into_link_name_space(network.as_fd(), None).expect("root may enter it");
}

#[cfg(not(target_os = "linux"))]
fn enter_network_of(_process: &str) {
    unreachable!("the lab needs Linux");
}
