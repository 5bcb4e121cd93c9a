//! Chooses the replica that works. That only saves effort: a paused leader does not know that it has been replaced.

use std::time::Duration;
use std::{fs, process};

use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use k8s_openapi::jiff::Timestamp;
use kube::api::{Patch, PatchParams};
use kube::{Api, Client};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout, timeout_at};
use tracing::{info, warn};

use super::{Health, NAMESPACE};
use crate::request::{FIELD_MANAGER, RequestError, bounded, patch_params};

const TRIES_PER_DURATION: u32 = 5;
const RESIGN_LIMIT: Duration = Duration::from_secs(5);

pub(super) struct Election<'a> {
    leases: Api<Lease>,
    name: &'a str,
    identity: String,
    duration: Duration,
    /// The Lease's last version and when it was first seen. Clocks differ, so the holder's timestamps are not used.
    seen: (Option<String>, Instant),
}

impl<'a> Election<'a> {
    pub fn new(client: &Client, name: &'a str, duration: Duration) -> Election<'a> {
        let host = fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default();
        // Pods on the host's network share its name, and each is process 1.
        let identity = format!("{}_{}_{:08x}", host.trim(), process::id(), fastrand::u32(..));
        let leases = Api::namespaced(client.clone(), NAMESPACE);
        Election { leases, name, identity, duration, seen: (None, Instant::now()) }
    }

    /// Runs `lead` during each term, and returns only if that does.
    pub async fn run(&mut self, health: &Health, lead: impl AsyncFn()) {
        loop {
            self.win(health).await;
            info!(identity = self.identity, "leading");
            health.leader.set(1);
            tokio::select! {
                () = lead() => return,
                () = self.renew_until_lost() => warn!("lost the Lease"),
            }
            health.leader.set(0);
        }
    }

    /// Lets another replica take over at once. If that fails, the Lease runs out.
    pub async fn resign(&self) {
        let release = async {
            let lease = self.read().await?;
            if holder(&lease) == Some(&self.identity) {
                self.write(&lease, json!({"holderIdentity": null})).await?;
            }
            Ok::<_, RequestError>(())
        };
        timeout(RESIGN_LIMIT, release).await.ok();
    }

    async fn win(&mut self, health: &Health) {
        loop {
            match self.try_to_hold().await {
                Ok(true) => return,
                Ok(false) => health.report(None),
                Err(error) => health.report(Some(format!("Lease {NAMESPACE}/{}: {error}", self.name))),
            }
            sleep(self.duration / TRIES_PER_DURATION).await;
        }
    }

    async fn renew_until_lost(&mut self) {
        let mut deadline = Instant::now() + self.duration;
        loop {
            sleep(self.duration / TRIES_PER_DURATION).await;
            match timeout_at(deadline, self.try_to_hold()).await {
                Ok(Ok(true)) => deadline = Instant::now() + self.duration,
                Ok(Err(_)) if Instant::now() < deadline => {}
                _ => return,
            }
        }
    }

    /// False if another replica has it.
    async fn try_to_hold(&mut self) -> Result<bool, RequestError> {
        let lease = self.read().await?;
        if self.seen.0 != lease.metadata.resource_version {
            self.seen = (lease.metadata.resource_version.clone(), Instant::now());
        }
        let spec = lease.spec.clone().unwrap_or_default();
        let term = Duration::from_secs(spec.lease_duration_seconds.unwrap_or(0).unsigned_abs().into());
        let now = MicroTime(Timestamp::now());
        let mut claim = json!({
            "holderIdentity": self.identity,
            "leaseDurationSeconds": self.duration.as_secs_f64().ceil() as i32,
            "renewTime": now,
        });
        match holder(&lease) {
            Some(holder) if *holder == self.identity => {}
            Some(_) if self.seen.1.elapsed() < term => return Ok(false),
            _ => {
                claim["acquireTime"] = json!(now);
                claim["leaseTransitions"] =
                    json!(spec.lease_transitions.map_or(0, |count| count.saturating_add(1)));
            }
        }
        match self.write(&lease, claim).await {
            Err(error) if error.is_conflict() => Ok(false),
            written => written.map(|_| true),
        }
    }

    async fn read(&self) -> Result<Lease, RequestError> {
        if let Some(lease) = bounded(self.leases.get_opt(self.name)).await? {
            return Ok(lease);
        }
        // RBAC can limit an apply to one name, which it cannot do for a POST.
        let empty = Patch::Apply(
            json!({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"name": self.name}}),
        );
        bounded(self.leases.patch(self.name, &PatchParams::apply(FIELD_MANAGER), &empty)).await
    }

    async fn write(&self, read: &Lease, spec: Value) -> Result<Lease, RequestError> {
        let patch = json!({"metadata": {"resourceVersion": read.metadata.resource_version}, "spec": spec});
        bounded(self.leases.patch(self.name, &patch_params(), &Patch::Merge(patch))).await
    }
}

fn holder(lease: &Lease) -> Option<&String> {
    lease.spec.as_ref()?.holder_identity.as_ref().filter(|holder| !holder.is_empty())
}
