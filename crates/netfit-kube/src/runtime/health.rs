//! Whether this replica does its job, for `/readyz` and the metrics.

use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;
use tokio::sync::watch;
use tracing::{error, info};

const STARTING: &str = "starting";

#[derive(Clone)]
pub struct Health {
    obstacle: watch::Sender<Option<String>>,
    ready: Gauge,
    pub(super) leader: Gauge,
}

impl Health {
    pub(super) fn registered(metrics: &mut Registry) -> Health {
        let (ready, leader) = (Gauge::default(), Gauge::default());
        metrics.register("ready", "1 if this replica works or stands by", ready.clone());
        metrics.register("leader", "1 if this replica holds the Lease", leader.clone());
        Health { obstacle: watch::Sender::new(Some(STARTING.into())), ready, leader }
    }

    /// Says what keeps the replica from working, or that nothing does. Only a change is logged.
    pub fn report(&self, obstacle: Option<String>) {
        self.ready.set(obstacle.is_none().into());
        if self.obstacle.send_replace(obstacle.clone()) != obstacle {
            match obstacle {
                Some(why) => error!(why, "not ready"),
                None => info!("ready"),
            }
        }
    }

    pub(super) fn obstacle(&self) -> Option<String> {
        self.obstacle.borrow().clone()
    }
}
