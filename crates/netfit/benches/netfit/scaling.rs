//! Ten times the input. The target is at most twelve times the time and the memory.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use serde_json::json;

use crate::measure::{compare, netfit};
use crate::{generate, nodes};

/// Writes that many into a folder.
type Generator = fn(&Path, usize) -> io::Result<()>;

pub fn run() -> io::Result<()> {
    let check = ["check", "FOLDER"].as_slice();
    let inputs: [(&str, usize, Generator, &[&str]); 4] = [
        ("clusters", 200, generate::clusters, check),
        (
            "Nodes",
            500,
            |folder, count| nodes::write_healthy(&folder.join("nodes.json"), count),
            &["check", "FOLDER/nodes.json"],
        ),
        ("security rules", 100, security_rules, check),
        ("log lines", 100_000, log, &["explain", "--log", "FOLDER/log"]),
    ];
    for (noun, fewer, generate, args) in inputs {
        let scratch = tempfile::tempdir()?;
        let program = |count: usize| {
            let folder = scratch.path().join(count.to_string());
            fs::create_dir(&folder).and_then(|()| generate(&folder, count))?;
            let args: Vec<String> =
                args.iter().map(|arg| arg.replace("FOLDER", &folder.to_string_lossy())).collect();
            io::Result::Ok(netfit(
                &format!("{count} {noun}"),
                &Vec::from_iter(args.iter().map(String::as_str)),
            ))
        };
        compare(&program(fewer)?, &program(fewer * 10)?, 7)?;
    }
    Ok(())
}

/// A cluster whose subnet has this many rules, and twenty Services that must get past them.
fn security_rules(folder: &Path, count: usize) -> io::Result<()> {
    const GROUP: &str =
        "/subscriptions/s/resourceGroups/shop/providers/Microsoft.Network/networkSecurityGroups/nodes";
    let script = format!(
        "az network vnet create -g shop -n main --address-prefixes 10.90.0.0/16\n\
         SUBNET=$(az network vnet subnet create -g shop --vnet-name main -n nodes --address-prefixes 10.90.4.0/22 \
         --nsg {GROUP} --query id -o tsv)\n\
         az aks create -g shop -n shop --network-plugin azure --vnet-subnet-id \"$SUBNET\"\n"
    );
    let rule = |index: usize| {
        json!({
            "name": format!("rule{index}"), "priority": 100 + index, "direction": "Inbound", "protocol": "Tcp",
            "access": if index.is_multiple_of(3) { "Deny" } else { "Allow" }, "sourcePortRange": "*",
            "sourceAddressPrefix": format!("20.{}.{}.0/24", index / 100, index % 100 * 2),
            "destinationAddressPrefix": "*", "destinationPortRange": format!("{}-{}", 8000 + index % 20, 8020 + index),
        })
    };
    let service = |index: usize| {
        let spec = json!({"type": "LoadBalancer", "ports": [{"port": 8000 + index}]});
        json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": format!("web{index}")}, "spec": spec})
    };
    let group = json!({
        "id": GROUP, "name": "nodes", "type": "Microsoft.Network/networkSecurityGroups",
        "securityRules": Vec::from_iter((0..count).map(rule)),
    });
    fs::write(folder.join("create.sh"), script)?;
    fs::write(folder.join("nsg.json"), format!("{group:#}"))?;
    fs::write(
        folder.join("services.json"),
        json!({"kind": "List", "items": Vec::from_iter((0..20).map(service))}).to_string(),
    )
}

/// A journal in which one line in a hundred is a failure that netfit knows.
fn log(folder: &Path, count: usize) -> io::Result<()> {
    let mut out = BufWriter::new(File::create(folder.join("log"))?);
    for line in 0..count {
        write!(
            out,
            "Mar 01 12:00:00 node-7 k3s[812]: I0301 12:00:00.{:06} 812 kubelet.go:2461] ",
            line % 1_000_000
        )?;
        match line % 100 {
            0 => writeln!(
                out,
                "failed to allocate for range 0: no IP addresses available in range set: 10.42.7.1-10.42.7.254"
            ),
            _ => writeln!(
                out,
                "\"SyncLoop (PLEG): event for pod\" pod=\"shop/web-{line}\" event=\"ContainerStarted\""
            ),
        }?;
    }
    out.flush()
}
