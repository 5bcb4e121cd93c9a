//! After a start: systemd calls it good some seconds before a bad range would end it, so it has to be doubted.

use std::time::Duration;

use netfit_core::words::comma_separated;
use netfit_formats::SourceMap;

use super::record::Unusable;
use super::snapshot::{Blocks, Range};
use super::start::{Past, summary};
use super::{Server, Verdict};
use crate::error::{Error, Result};
use crate::host;
use crate::inputs::ConnectArgs;

/// The unit counts as starting for as long as the API server is waited for.
const API_LIMIT: Duration = Duration::from_secs(3);

pub fn record(server: &Server) -> Result<Verdict> {
    let stored = match server.store.load() {
        Err(Unusable::Damaged(_)) => None,
        loaded => loaded?,
    };
    let past = Past::of(server, stored.clone());
    let from_api = nodes_from_api(server);
    let is_confirmed = from_api.is_some();
    let nodes = from_api.unwrap_or_else(|| past.nodes(server));

    if let Some(blocks) = server.snapshot.contradicted_by(&nodes, &server.layout()) {
        return Err(contradiction(server, format!("a Node has the podCIDR {}", comma_separated(blocks))));
    }
    if let Some(trace) = past.traces.best().filter(|_| !is_confirmed && past.traces.own_blocks.is_none()) {
        // With no podCIDR to go by, the node's block may be anywhere in flannel's ranges.
        let ranges = std::slice::from_ref(&trace.snapshot.pod_ranges);
        if server.snapshot.contradicted_by(ranges, &server.layout()).is_some() {
            return Err(contradiction(
                server,
                format!("{} has {}", trace.file.display(), comma_separated(&ranges[0])),
            ));
        }
    }

    let mut record = past.record.unwrap_or_default();
    record.cluster = server.identity.clone();
    record.node_ranges = nodes;
    record.advance(server.snapshot.clone());
    if stored.as_ref() != Some(&record) {
        server.store.save(&record)?;
    }
    server.store.forget_accepted()?;
    Ok(Verdict::go([format!("recorded {}", summary(&server.snapshot))]))
}

fn nodes_from_api(server: &Server) -> Option<Vec<Blocks>> {
    let connection = ConnectArgs { timeout: Some(API_LIMIT), ..ConnectArgs::default() };
    let distribution = server.service.start.distribution;
    let running =
        host::running_cluster(server.root, distribution, &connection, &mut SourceMap::default()).ok()?;
    let nodes =
        running.iter().flat_map(|found| &found.settings.nodes).filter(|node| !node.pod_ranges.is_empty());
    Some(nodes.map(|node| node.pod_ranges.iter().map(Range::from).collect()).collect())
}

fn contradiction(server: &Server, evidence: String) -> Error {
    Error::new(format!("cluster-cidr is {}, but {evidence}", comma_separated(&server.snapshot.pod_ranges)))
}
