//! The API server rejects invalid pools, and `check` finds fault with the same ones.

use serde_json::{Value, json};

use super::{Cluster, POOLS, pool};
use crate::support::api::request;

const SAMPLE: &str = include_str!("../../../../netfit-kube/samples/pod-pool-v1.json");

fn refusal(cluster: &Cluster, pool: &Value) -> Option<String> {
    cluster.api.send(request("POST", &format!("{POOLS}?dryRun=All&fieldValidation=Strict"), pool)).err()
}

pub fn invalid_pools_are_rejected(cluster: &Cluster) {
    let ranges = |ranges: &[&str]| json!({"ranges": ranges});
    let sized = |sizes: Value| json!({"ranges": ["10.64.0.0/16"], "blockSize": sizes});
    let sample: Value = serde_json::from_str(SAMPLE).expect("it is JSON");
    for (spec, expected) in [
        (sample["spec"].clone(), None),
        (ranges(&["10.64.0.0/30", "10.65.0.0/16", "fd00::/126"]), None),
        (sized(json!({"ipv4": 16})), None),
        (json!({}), Some("Required value")),
        (ranges(&[]), Some("at least 1")),
        (ranges(&["10.64.0.0"]), Some("must be a range such as")),
        (ranges(&["10.64.0.0/33"]), Some("must be a range such as")),
        (ranges(&["10.064.0.0/16"]), Some("must be a range such as")),
        (ranges(&["10.64.0.1/16"]), Some("must start at the first address")),
        (ranges(&["127.0.0.0/16"]), Some("must not be loopback")),
        (ranges(&["fe80::/56"]), Some("must not be loopback")),
        (ranges(&["10.64.0.0/31"]), Some("too small")),
        (ranges(&["10.64.0.0/16", "10.64.8.0/24"]), Some("must not overlap")),
        (ranges(&["10.64.0.0/16", "10.64.0.0/16"]), Some("must not overlap")),
        (sized(json!({"ipv4": 15})), Some("each must hold a block")),
        (sized(json!({"ipv4": 31})), Some("less than or equal to 30")),
        (sized(json!({"ipv6": 64})), Some("needs an IPv6 range")),
    ] {
        let pool = pool("candidate", spec);
        match (refusal(cluster, &pool), expected) {
            (None, None) => {}
            (Some(refusal), Some(expected)) if refusal.contains(expected) => {}
            (refusal, _) => panic!("{pool}: expected {expected:?}, got {refusal:?}"),
        }
        cluster.lab.project.write("candidate.json", format!("{pool:#}"));
        let report = cluster.lab.project.check("candidate.json");
        assert_eq!(
            report.rules("error").is_empty(),
            expected.is_none(),
            "{pool}: {}",
            report.json["findings"]
        );
    }
    for selector in [
        json!({"matchLabels": {"no spaces": "a"}}),
        json!({"matchExpressions": [{"key": "zone", "operator": "In"}]}),
        json!({"matchExpressions": [{"key": "zone", "operator": "Above", "values": ["1"]}]}),
    ] {
        let pool = pool("candidate", json!({"ranges": ["10.64.0.0/16"], "nodeSelector": selector}));
        assert!(refusal(cluster, &pool).is_some_and(|refusal| refusal.contains("nodeSelector")), "{pool}");
    }
}
