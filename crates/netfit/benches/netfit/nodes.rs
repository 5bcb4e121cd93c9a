//! A dump of 5,000 Nodes. The target is under 2 s, and under 10 times the file's size in memory.
//!
//! The floor is serde_json scanning the JSON form of the same Nodes and keeping nothing.

use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use serde::de::IgnoredAny;
use serde_json::{Value, json};

use crate::measure::netfit;

const NODES: u32 = 5_000;
const RUNS: usize = 5;

type Writer = fn(&mut dyn Write, &Value) -> io::Result<()>;

/// The text around the items of a list, and how each is written.
struct Form {
    opening: &'static str,
    separator: &'static str,
    closing: &'static str,
    item: Writer,
}

const JSON: Form = Form {
    opening: r#"{"apiVersion": "v1", "kind": "List", "items": ["#,
    separator: ",",
    closing: "]}",
    item: |out, node| write!(out, "{node:#}"),
};
/// As the API server sends it: one line.
const MINIFIED: Form = Form { item: |out, node| write!(out, "{node}"), ..JSON };
const YAML: Form = Form {
    opening: "apiVersion: v1\nkind: List\nitems:",
    separator: "",
    closing: "\n",
    item: |out, node| write!(out, "\n-").and_then(|()| write_yaml(out, node, 2)),
};

pub fn run() -> io::Result<()> {
    let folder = tempfile::tempdir()?;
    let cases = [
        ("nodes.json", JSON, healthy as fn(u32) -> Value, "text"),
        ("nodes.yaml", YAML, healthy, "text"),
        ("faulty.json", JSON, faulty, "text"),
        ("faulty-minified.json", MINIFIED, faulty, "json"),
    ];
    println!(
        "  {:<28} {:>10} {:>12} {:>9} {:>12} {:>9}",
        "", "size", "median time", "of floor", "peak RSS", "of size"
    );
    for (name, form, node, format) in cases {
        let path = folder.path().join(name);
        write_dump(&path, &form, node, NODES)?;
        let floor = scan(&folder.path().join("nodes.json"))?;
        let cost = netfit(name, &["check", "--format", format, &path.display().to_string()]).cost(RUNS)?;
        let [size, peak] =
            [fs::metadata(&path)?.len(), cost.peak_bytes].map(|bytes| bytes as f64 / f64::from(1 << 20));
        println!(
            "  {:<28} {size:>6.1} MiB {:>9} ms {:>8.1}x {peak:>8.1} MiB {:>8.1}x",
            format!("{name} to {format}"),
            cost.time.as_millis(),
            cost.time.div_duration_f64(floor),
            peak / size
        );
    }
    Ok(())
}

/// It streams, because a child's peak memory starts from that of the process that made it.
fn scan(path: &Path) -> io::Result<Duration> {
    let start = Instant::now();
    serde_json::from_reader::<_, IgnoredAny>(BufReader::new(File::open(path)?))?;
    Ok(start.elapsed())
}

pub fn write_healthy(path: &Path, count: usize) -> io::Result<()> {
    write_dump(path, &JSON, healthy, count as u32)
}

fn write_dump(path: &Path, form: &Form, node: fn(u32) -> Value, count: u32) -> io::Result<()> {
    let mut out = BufWriter::new(File::create(path)?);
    for index in 0..count {
        out.write_all(if index == 0 { form.opening } else { form.separator }.as_bytes())?;
        (form.item)(&mut out, &node(index))?;
    }
    out.write_all(form.closing.as_bytes())?;
    out.flush()
}

fn write_yaml(out: &mut dyn Write, value: &Value, indent: usize) -> io::Result<()> {
    let members: Vec<(String, &Value)> = match value {
        Value::Object(map) => map.iter().map(|(key, value)| (format!("{key}:"), value)).collect(),
        Value::Array(items) => items.iter().map(|item| ("-".to_owned(), item)).collect(),
        scalar => return write!(out, " {scalar}"),
    };
    for (lead, member) in members {
        write!(out, "\n{:indent$}{lead}", "")?;
        write_yaml(out, member, indent + 2)?;
    }
    Ok(())
}

fn block(first_octet: u8, index: u32) -> String {
    format!("{first_octet}.{}.{}.0/24", 64 + index / 256, index % 256)
}

fn healthy(index: u32) -> Value {
    node(index, Some(block(10, index)), 110)
}

/// Every node has one fault or another.
fn faulty(index: u32) -> Value {
    match index % 4 {
        0 => node(index, None, 110),
        1 => node(index, Some(block(100, index)), 110),
        2 => node(index, Some(block(10, 2)), 110),
        _ => node(index, Some(block(10, index)), 300 + index),
    }
}

/// A k3s node. The first three are servers.
fn node(index: u32, block: Option<String>, max_pods: u32) -> Value {
    let (name, address) = (format!("node-{index:04}"), format!("172.16.{}.{}", index / 250, index % 250 + 1));
    let arguments = if index < 3 {
        json!(["server", "--cluster-cidr", "10.64.0.0/11"])
    } else {
        json!(["agent", "--token", "********"])
    };
    let resources = json!({
        "cpu": "16", "ephemeral-storage": "203056560Ki", "hugepages-1Gi": "0", "hugepages-2Mi": "0",
        "memory": "65838212Ki", "pods": max_pods.to_string(),
    });
    let time = "2025-03-01T12:00:00Z";
    let conditions = ["MemoryPressure", "DiskPressure", "PIDPressure", "Ready"].map(|kind| {
        json!({
            "lastHeartbeatTime": time, "lastTransitionTime": time, "type": kind, "status": "False",
            "reason": format!("KubeletHasNo{kind}"), "message": "kubelet has sufficient resources available",
        })
    });
    let image = |number: u32| {
        let name = format!("registry.example/team/service-{number}");
        json!({"names": [format!("{name}@sha256:{:064x}", index * 31 + number), format!("{name}:v1.2.3")], "sizeBytes": 48_213_004})
    };
    json!({
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {
            "name": name, "uid": format!("{index:08x}-6f1c-4c1e-9d55-0a3b7c9e2f10"),
            "creationTimestamp": time, "resourceVersion": "48210377",
            "annotations": {
                "flannel.alpha.coreos.com/backend-data": r#"{"VNI":1,"VtepMAC":"5e:0c:41:aa:19:07"}"#,
                "flannel.alpha.coreos.com/backend-type": "vxlan",
                "flannel.alpha.coreos.com/public-ip": address,
                "k3s.io/hostname": name,
                "k3s.io/node-args": arguments.to_string(),
                "node.alpha.kubernetes.io/ttl": "0",
                "volumes.kubernetes.io/controller-managed-attach-detach": "true",
            },
            "labels": {
                "kubernetes.io/arch": "amd64", "kubernetes.io/hostname": name, "kubernetes.io/os": "linux",
                "node.kubernetes.io/instance-type": "k3s", "topology.kubernetes.io/zone": "zone-a",
            },
        },
        "spec": {"podCIDR": block, "podCIDRs": block.as_slice(), "providerID": format!("k3s://{name}")},
        "status": {
            "addresses": [{"address": address, "type": "InternalIP"}, {"address": name, "type": "Hostname"}],
            "allocatable": resources, "capacity": resources, "conditions": conditions,
            "daemonEndpoints": {"kubeletEndpoint": {"Port": 10250}},
            "images": (0..20).map(image).collect::<Vec<_>>(),
            "nodeInfo": {
                "architecture": "amd64", "containerRuntimeVersion": "containerd://2.1.4-k3s1",
                "kernelVersion": "6.8.0-55-generic", "kubeletVersion": "v1.34.3+k3s1",
                "machineID": format!("{index:032x}"), "operatingSystem": "linux", "osImage": "Ubuntu 24.04.2 LTS",
            },
        },
    })
}
