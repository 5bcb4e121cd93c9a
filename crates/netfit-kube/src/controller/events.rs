//! Events and log lines for what is wrong with a Node or a pool. Each marks a change, not a pass.

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use k8s_openapi::api::core::v1::{Event, EventSource, ObjectReference};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, Time};
use k8s_openapi::jiff::Timestamp;
use kube::api::PostParams;
use kube::{Api, Client, Resource, ResourceExt};
use netfit_core::allocator::Node;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tracing::warn;

use super::NAME;
use crate::pod_pool::PodPool;
use crate::request::{RequestError, bounded};

/// Where the Events of objects without a namespace go.
pub const NAMESPACE: &str = "default";

const PARALLEL: usize = 2;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Warning {
    api_version: String,
    kind: String,
    name: String,
    uid: String,
    reason: &'static str,
    message: String,
}

impl Warning {
    pub fn on_node(node: &Node, reason: &'static str, message: String) -> Warning {
        let (name, uid) = (node.name.clone(), node.uid.clone());
        Warning { api_version: "v1".into(), kind: "Node".into(), name, uid, reason, message }
    }

    pub fn on_pool(pool: &PodPool, reason: &'static str, message: String) -> Warning {
        let (api_version, kind) = (PodPool::api_version(&()).into(), PodPool::kind(&()).into());
        Warning {
            api_version,
            kind,
            name: pool.name_any(),
            uid: pool.uid().unwrap_or_default(),
            reason,
            message,
        }
    }

    fn event(self) -> Event {
        // The next leader arrives at the same name, and so does not say it again.
        let name = format!("netfit.{:016x}", BuildHasherDefault::<DefaultHasher>::new().hash_one(&self));
        let now = Time(Timestamp::now());
        Event {
            metadata: ObjectMeta { name: Some(name), ..ObjectMeta::default() },
            involved_object: ObjectReference {
                api_version: Some(self.api_version),
                kind: Some(self.kind),
                name: Some(self.name),
                uid: Some(self.uid),
                ..ObjectReference::default()
            },
            type_: Some("Warning".into()),
            reason: Some(self.reason.into()),
            message: Some(self.message),
            source: Some(EventSource { component: Some(NAME.into()), host: None }),
            count: Some(1),
            first_timestamp: Some(now.clone()),
            last_timestamp: Some(now),
            ..Event::default()
        }
    }
}

/// Sends in the background, so that a thousand Events do not keep a Node waiting.
pub struct Events {
    events: Api<Event>,
    slots: Arc<Semaphore>,
    standing: HashSet<Warning>,
    /// Each gives its warning back if it should be tried again.
    sending: JoinSet<Option<Warning>>,
}

impl Events {
    pub fn new(client: &Client) -> Events {
        let (events, slots) =
            (Api::namespaced(client.clone(), NAMESPACE), Arc::new(Semaphore::new(PARALLEL)));
        Events { events, slots, standing: HashSet::new(), sending: JoinSet::new() }
    }

    /// Takes all that holds now, and reports what did not hold before.
    pub fn update(&mut self, warnings: HashSet<Warning>) {
        while let Some(sent) = self.sending.try_join_next() {
            if let Ok(Some(unsent)) = sent {
                self.standing.remove(&unsent);
            }
        }
        for warning in warnings.difference(&self.standing).cloned() {
            warn!(kind = warning.kind, name = warning.name, reason = warning.reason, "{}", warning.message);
            let (events, slots) = (self.events.clone(), self.slots.clone());
            self.sending.spawn(async move {
                let _slot = slots.acquire().await;
                // Boxed, so that an Event that waits for a slot takes little memory.
                Box::pin(send(&events, warning)).await
            });
        }
        self.standing = warnings;
    }
}

async fn send(events: &Api<Event>, warning: Warning) -> Option<Warning> {
    let error = bounded(events.create(&PostParams::default(), &warning.clone().event())).await.err()?;
    if !error.is_conflict() {
        warn!(%error, "cannot record an Event");
    }
    (!matches!(error, RequestError::Refused { code: 400..429, .. })).then_some(warning)
}
