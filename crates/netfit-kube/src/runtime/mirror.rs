//! A copy of all objects of one kind that starts from a consistent list and never goes back in time.
//!
//! It does not list again by itself: whoever relies on the order of reads has to know when that happens.

use std::cell::{Ref, RefCell};
use std::collections::BTreeMap;
use std::pin::pin;
use std::time::Duration;

use futures::TryStreamExt;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ListMeta;
use kube::Client;
use kube::core::params::{ListParams, WatchParams};
use kube::core::{Request, WatchEvent};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use crate::request::{RequestError, bounded};

/// One page is held untrimmed, and a real Node is about 10 kB.
const PAGE_SIZE: u32 = 250;

/// The server ends a watch after this time. One that lasts much longer has lost its connection.
const WATCH_SECONDS: u32 = 60;
const WATCH_LIMIT: Duration = Duration::from_secs(WATCH_SECONDS as u64 + 15);
const PAUSE_BETWEEN_WATCHES: Duration = Duration::from_millis(200);

/// Declares objects whose fields are all optional.
macro_rules! lenient {
    ($($visibility:vis struct $name:ident { $($(#[$attribute:meta])* $field:ident: $type:ty),* $(,)? })*) => {$(
        #[derive(Clone, Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        $visibility struct $name { $($(#[$attribute])* $field: $type),* }
    )*};
}
pub(crate) use lenient;

/// An object as it is parsed.
pub trait Watched: Clone + DeserializeOwned {
    const PATH: &str;
    const LABEL_SELECTOR: Option<&str> = None;

    /// What is remembered of it. A change to anything else, such as a heartbeat, wakes nobody.
    type Kept: PartialEq;

    /// Its name and its resource version.
    fn identity(&self) -> (&str, &str);

    fn keep(self) -> Self::Kept;
}

pub struct Mirror<T: Watched> {
    objects: RefCell<BTreeMap<String, T::Kept>>,
    listed_at: String,
}

#[derive(Deserialize)]
struct Page<T> {
    items: Option<Vec<T>>,
    metadata: ListMeta,
}

impl<T: Watched> Mirror<T> {
    pub async fn list(client: &Client) -> Result<Mirror<T>, RequestError> {
        // With no resource version, the answer is as new as anything that was written before the request.
        let mut params = ListParams::default().limit(PAGE_SIZE);
        params.label_selector = T::LABEL_SELECTOR.map(Into::into);
        let mut objects = BTreeMap::new();
        loop {
            let request = Request::new(T::PATH).list(&params).map_err(kube::Error::BuildRequest)?;
            let Page::<T> { items, metadata } = bounded(client.request(request)).await?;
            objects.extend(
                items.into_iter().flatten().map(|object| (object.identity().0.to_owned(), object.keep())),
            );
            params.continue_token = metadata.continue_.filter(|token| !token.is_empty());
            if params.continue_token.is_none() {
                let listed_at = metadata.resource_version.unwrap_or_default();
                return Ok(Mirror { objects: objects.into(), listed_at });
            }
        }
    }

    /// By name. It must not be held across an `await`.
    pub fn objects(&self) -> Ref<'_, BTreeMap<String, T::Kept>> {
        self.objects.borrow()
    }

    /// Keeps the copy up to date for as long as that can be done without a gap. It is called once.
    pub async fn follow(&self, client: &Client, changed: &Notify) -> RequestError {
        let mut version = self.listed_at.clone();
        loop {
            if let Ok(Err(error)) = timeout(WATCH_LIMIT, self.watch(client, &mut version, changed)).await {
                return error;
            }
            sleep(PAUSE_BETWEEN_WATCHES).await;
        }
    }

    async fn watch(
        &self,
        client: &Client,
        version: &mut String,
        changed: &Notify,
    ) -> Result<(), RequestError> {
        let mut params = WatchParams::default().timeout(WATCH_SECONDS);
        params.label_selector = T::LABEL_SELECTOR.map(Into::into);
        let request = Request::new(T::PATH).watch(&params, version).map_err(kube::Error::BuildRequest)?;
        let mut events = pin!(bounded(client.request_events::<T>(request)).await?);
        while let Some(event) = events.try_next().await? {
            let is_news = match event {
                WatchEvent::Added(object) | WatchEvent::Modified(object) => {
                    object.identity().1.clone_into(version);
                    self.update(object)
                }
                WatchEvent::Deleted(object) => {
                    object.identity().1.clone_into(version);
                    self.objects.borrow_mut().remove(object.identity().0).is_some()
                }
                WatchEvent::Bookmark(bookmark) => {
                    *version = bookmark.metadata.resource_version;
                    false
                }
                WatchEvent::Error(status) => return Err(kube::Error::Api(status).into()),
            };
            if is_news {
                changed.notify_one();
            }
        }
        Ok(())
    }

    fn update(&self, object: T) -> bool {
        let (name, kept) = (object.identity().0.to_owned(), object.keep());
        let mut objects = self.objects.borrow_mut();
        let is_news = objects.get(&name) != Some(&kept);
        objects.insert(name, kept);
        is_news
    }
}
