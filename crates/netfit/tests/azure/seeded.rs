//! Services and Nodes come and go, somebody else edits, requests fail in every way, and netfit is killed.

use std::env;
use std::ops::Range;
use std::time::Duration;

use fastrand::Rng;
use netfit_azure::feed;
use tokio::time::{sleep, timeout};

use crate::stand_in::Azure;
use crate::world::{Cluster, World};

const LIVES: usize = 8;
/// A write that arrives late is undone by the next periodic read, and a failed one may be waiting out its back-off.
const CALM: Duration = Duration::from_secs(20 * 60);

/// `tools/test-real --long` runs more.
fn seeds() -> Range<u64> {
    0..if env::var_os("NETFIT_FULL").is_some() { 100 } else { 10 }
}

fn change(cluster: &mut Cluster, random: &mut Rng) {
    let (service, node, block) = (random.u8(1..8), random.u16(..8), random.u16(..12));
    match random.u8(..6) {
        0 => drop(cluster.services.remove(&service)),
        1 => drop(cluster.nodes.remove(&node)),
        2 | 3 => {
            let source = [None, None, Some("203.0.113.0/24")][random.usize(..3)];
            cluster.services.insert(service, ([80, 443, 8443][random.usize(..3)], source));
        }
        _ => {
            cluster.nodes.retain(|_, taken| *taken != block);
            cluster.nodes.insert(node, block);
        }
    }
}

async fn run(seed: u64, ignores_etags: bool) -> (Cluster, World) {
    // netfit's own jitter is a part of the run.
    fastrand::seed(seed);
    let (mut random, mut cluster, world) =
        (Rng::with_seed(seed), Cluster::default(), World::new(Azure::new(seed)));
    world.0.borrow_mut().ignores_etags = ignores_etags;
    world.0.borrow_mut().trouble = 25;
    let (publish, feed) = feed();
    for _ in 0..LIVES {
        let life = Duration::from_millis(random.u64(..90_000));
        let churn = async {
            loop {
                change(&mut cluster, &mut random);
                // Now and then the cluster cannot be read.
                publish((random.u8(..10) > 0).then(|| cluster.snapshot()));
                sleep(Duration::from_millis(random.u64(..15_000))).await;
            }
        };
        timeout(life, async { tokio::join!(world.watch(&feed), churn) }).await.ok();
    }
    publish(Some(cluster.snapshot()));
    let calm_down = async {
        sleep(Duration::from_secs(30)).await;
        world.0.borrow_mut().trouble = 0;
    };
    timeout(CALM, async { tokio::join!(world.watch(&feed), calm_down) }).await.ok();
    (cluster, world)
}

#[tokio::test(start_paused = true)]
async fn every_run_converges_and_harms_nothing_foreign() {
    let mut statuses = Vec::new();
    for seed in seeds() {
        let (cluster, world) = run(seed, false).await;
        assert_eq!((world.openings(), world.routes()), (cluster.openings(), cluster.routes()), "seed {seed}");
        let azure = world.0.borrow();
        assert!(!azure.group.was_harmed && !azure.table.was_harmed, "seed {seed}");
        statuses.extend(azure.log.iter().map(|(_, _, status)| *status));
    }
    for status in [None, Some(412), Some(429), Some(503)] {
        let count = statuses.iter().filter(|&&seen| seen == status).count();
        println!("{count} of {} requests were answered with {status:?}", statuses.len());
        assert!(count > 0, "no run met {status:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn rules_are_safe_even_if_etags_are_ignored() {
    let mut harmed_tables = 0;
    for seed in seeds() {
        let (cluster, world) = run(seed, true).await;
        assert_eq!(world.openings(), cluster.openings(), "seed {seed}");
        assert!(!world.0.borrow().group.was_harmed, "seed {seed}");
        harmed_tables += usize::from(world.0.borrow().table.was_harmed);
    }
    // Routes do rest on the ETag, which shows that these runs would notice a loss.
    assert!(harmed_tables > 0);
}
