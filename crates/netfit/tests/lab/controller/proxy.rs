//! Stands between one replica and the lab's API server, and holds back the writes that a test names.

use std::collections::HashMap;
use std::convert::Infallible;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};

use http::header::HOST;
use http::{Response, StatusCode};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use kube::Client;
use kube::client::Body;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::watch;

use super::Cluster;
use crate::support::api::{Api, Request};
use crate::support::wait_for;

pub struct Proxy {
    /// For the replica.
    pub kubeconfig: PathBuf,
    /// With the controller's account.
    api: Api,
    traps: Traps,
}

/// By path.
#[derive(Clone, Default)]
struct Traps(Arc<Mutex<HashMap<String, Trap>>>);

/// What happens to the next PATCH of an object.
enum Trap {
    Hold,
    /// The first request. It and any that repeat it are told that they timed out when the channel is dropped.
    Held(Box<Request>, watch::Sender<()>),
    LoseAnswer,
}

enum Fate {
    PassedOn,
    AnswerLost,
    HeldUntil(watch::Receiver<()>),
}

impl Traps {
    fn spring(&self, request: &Request) -> Fate {
        let (mut traps, path) = (self.lock(), request.uri().path());
        match traps.get(path).filter(|_| request.method() == "PATCH") {
            None => Fate::PassedOn,
            Some(Trap::Held(_, release)) => Fate::HeldUntil(release.subscribe()),
            Some(Trap::Hold) => {
                let (release, released) = watch::channel(());
                traps.insert(path.into(), Trap::Held(Box::new(request.clone()), release));
                Fate::HeldUntil(released)
            }
            Some(Trap::LoseAnswer) => {
                traps.remove(path);
                Fate::AnswerLost
            }
        }
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<String, Trap>> {
        self.0.lock().expect("no holder panics")
    }
}

impl Proxy {
    pub fn start(cluster: &Cluster) -> Proxy {
        let (api, traps) = (cluster.lab.api(&cluster.account), Traps::default());
        let (client, shared) = (api.client.clone(), traps.clone());
        let address = api.run(async {
            let listener = TcpListener::bind("127.0.0.1:0").await.expect("a free port");
            let address = listener.local_addr().expect("it is bound");
            tokio::spawn(serve(listener, client, shared));
            address
        });
        let config = json!({
            "current-context": "proxy",
            "contexts": [{"name": "proxy", "context": {"cluster": "proxy", "user": "nobody"}}],
            "clusters": [{"name": "proxy", "cluster": {"server": format!("http://{address}")}}],
            "users": [{"name": "nobody", "user": {}}],
        });
        cluster.lab.project.write("proxy.kubeconfig", config.to_string());
        Proxy { kubeconfig: cluster.lab.project.path("proxy.kubeconfig"), api, traps }
    }

    /// PATCHes of this path are neither passed on nor answered.
    pub fn hold(&self, path: &str) {
        self.traps.lock().insert(path.into(), Trap::Hold);
    }

    /// The next PATCH of this path is applied, and its sender is told that it timed out.
    pub fn lose_answer(&self, path: &str) {
        self.traps.lock().insert(path.into(), Trap::LoseAnswer);
    }

    /// The body of the PATCH that is held, once there is one.
    pub fn held(&self, path: &str) -> Value {
        wait_for("the write", || match self.traps.lock().get(path)? {
            Trap::Held(request, _) => serde_json::from_slice(request.body()).ok(),
            _ => None,
        })
    }

    /// Lets the PATCH that is held reach the API server, and gives the answer. Its sender is told that it timed out.
    pub fn release(&self, path: &str) -> Result<Value, String> {
        let Some(Trap::Held(request, _waiting)) = self.traps.lock().remove(path) else {
            panic!("{path} is not held")
        };
        self.api.send(*request)
    }
}

async fn serve(listener: TcpListener, client: Client, traps: Traps) {
    while let Ok((stream, _)) = listener.accept().await {
        let (client, traps) = (client.clone(), traps.clone());
        let service = service_fn(move |request| relay(request, client.clone(), traps.clone()));
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
    }
}

async fn relay(
    request: http::Request<Incoming>,
    client: Client,
    traps: Traps,
) -> Result<Response<Body>, Infallible> {
    let (mut head, body) = request.into_parts();
    head.headers.remove(HOST);
    let body = body.collect().await.map(|body| body.to_bytes().to_vec()).unwrap_or_default();
    let request = Request::from_parts(head, body);
    let answer = match traps.spring(&request) {
        Fate::PassedOn => client.send(request.map(Body::from)).await.ok(),
        Fate::AnswerLost => {
            client.send(request.map(Body::from)).await.ok();
            None
        }
        Fate::HeldUntil(mut released) => {
            released.changed().await.ok();
            None
        }
    };
    // Not 504, which the client would retry by itself.
    let timed_out = || Response::builder().status(StatusCode::REQUEST_TIMEOUT).body(Body::empty());
    Ok(answer.unwrap_or_else(|| timed_out().expect("the response is well formed")))
}
