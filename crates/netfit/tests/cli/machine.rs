//! A temporary folder that stands for a machine's `/`, and an API server on loopback for it.

use std::fmt::Write as _;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::{Ipv4Addr, TcpListener};

use serde_json::json;

use crate::support::Project;

pub const K3S_UNIT: &str = "etc/systemd/system/k3s.service";
pub const CONFIG: &str = "etc/rancher/k3s/config.yaml";

/// A unit as the install scripts write it.
pub fn unit(command: &str) -> String {
    format!(
        "[Unit]\nDescription=Kubernetes\n\n[Service]\nType=notify\nEnvironmentFile=-/etc/default/%N\n\
         EnvironmentFile=-/etc/systemd/system/%N.service.env\nExecStart=/usr/local/bin/{command}\n"
    )
}

/// k3s as installed, and never started.
pub fn stock_k3s() -> Project {
    Project::new(&[(K3S_UNIT, &unit("k3s \\\n    server \\\n"))])
}

/// Both of RKE2's units, neither of them enabled.
pub fn stock_rke2() -> Project {
    Project::new(&[
        ("usr/local/lib/systemd/system/rke2-server.service", &unit("rke2 server")),
        ("usr/local/lib/systemd/system/rke2-agent.service", &unit("rke2 agent")),
    ])
}

pub fn link(machine: &Project, name: &str, target: impl AsRef<std::path::Path>) {
    machine.write(name, "");
    fs::remove_file(machine.path(name)).expect("it was just written");
    std::os::unix::fs::symlink(target, machine.path(name)).expect("the link is made");
}

/// Writes the kernel's IPv4 tables. A route is `INTERFACE CIDR` or `INTERFACE CIDR GATEWAY`.
pub fn network(machine: &Project, addresses: &[&str], routes: &[&str]) {
    let hex = |address: Ipv4Addr| format!("{:08X}", u32::from_ne_bytes(address.octets()));
    let parsed = |address: &str| address.parse::<Ipv4Addr>().expect("an address");
    let mut table =
        "Iface\tDestination\tGateway \tFlags\tRefCnt\tUse\tMetric\tMask\t\tMTU\tWindow\tIRTT\n".to_owned();
    for route in routes {
        let words: Vec<&str> = route.split([' ', '/']).collect();
        let host_bits = 32 - words[2].parse::<u32>().expect("a prefix length");
        let mask = hex(u32::MAX.checked_shl(host_bits).unwrap_or(0).into());
        let (gateway, flags) = words.get(3).map_or(("0.0.0.0", 1), |gateway| (gateway, 3));
        let (to, gateway) = (hex(parsed(words[1])), hex(parsed(gateway)));
        _ = writeln!(table, "{}\t{to}\t{gateway}\t{flags:04}\t0\t0\t0\t{mask}\t0\t0\t0", words[0]);
    }
    machine.write("proc/net/route", table);

    let mut trie = "Main:\n  +-- 0.0.0.0/0 3 0 5\n     |-- 127.0.0.1\n        /32 host LOCAL\n".to_owned();
    addresses.iter().for_each(|address| _ = writeln!(trie, "     |-- {address}\n        /32 host LOCAL"));
    machine.write("proc/net/fib_trie", trie + "     |-- 10.42.255.255\n        /32 link BROADCAST\n");
}

/// Gives k3s a kubeconfig for a port of this test's own, at which nothing answers yet.
pub fn silent_api(machine: &Project) -> TcpListener {
    let listener = TcpListener::bind("127.0.0.1:0").expect("a free port");
    let kubeconfig = json!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "default",
        "clusters": [{"name": "default", "cluster": {"server": format!("http://{}", listener.local_addr().expect("bound"))}}],
        "contexts": [{"name": "default", "context": {"cluster": "default", "user": "default"}}],
        "users": [{"name": "default", "user": {}}],
    });
    machine.write("etc/rancher/k3s/k3s.yaml", kubeconfig.to_string());
    listener
}

/// Serves one Node for each of `blocks`, and nothing else.
pub fn api(machine: &Project, blocks: &[&str]) {
    let node = |(index, block)| json!({"metadata": {"name": format!("node-{index}")}, "spec": {"podCIDRs": [block]}});
    let nodes: Vec<_> = blocks.iter().enumerate().map(node).collect();
    let listener = silent_api(machine);
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head =
                BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
            let request = head.collect::<Vec<_>>().join("\n");
            let body = match request.split([' ', '?']).nth(1) {
                Some("/version") => json!({"gitVersion": "v1.34.3+k3s1"}),
                Some("/api/v1/nodes") => json!({"metadata": {}, "items": nodes}),
                _ => json!({"metadata": {}, "items": []}),
            };
            _ = write!(
                stream,
                "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nConnection: close\r\n\r\n{body}"
            );
        }
    });
}
