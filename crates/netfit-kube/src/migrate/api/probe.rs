//! The pod that proves a node's network. It meets the `restricted` Pod Security Standard.

use std::net::SocketAddr;

use serde_json::{Value, json};

use crate::migrate::proof::PROBE_PORT;

pub const LABEL: &str = "netfit.dev/probe";
const NOBODY: u32 = 65534;

pub fn pod(node: &str, image: &str, targets: &[SocketAddr]) -> Value {
    let reach = |target: &SocketAddr| {
        format!("until nc -w 2 {} {} </dev/null; do sleep 1; done; ", target.ip(), target.port())
    };
    let reached: String = targets.iter().map(reach).collect();
    json!({
        "metadata": {"generateName": "netfit-probe-", "labels": {LABEL: ""}},
        "spec": {
            "nodeName": node,
            "tolerations": [{"operator": "Exists"}],
            "automountServiceAccountToken": false,
            "terminationGracePeriodSeconds": 1,
            "securityContext": {"runAsNonRoot": true, "runAsUser": NOBODY, "seccompProfile": {"type": "RuntimeDefault"}},
            "containers": [{
                "name": "probe",
                "image": image,
                "command": ["sh", "-c", format!("{reached}exec httpd -f -p {PROBE_PORT} -h /tmp")],
                "readinessProbe": {"tcpSocket": {"port": PROBE_PORT}, "periodSeconds": 1},
                "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}},
            }],
        },
    })
}
