//! `netfit azure sync` between the real API server and the stand-in for ARM.

mod site;
#[path = "../../azure/stand_in/mod.rs"]
#[expect(dead_code, reason = "some of it serves only the simulation")]
mod stand_in;

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};
use site::Site;
use stand_in::{GROUP, TOKEN};

use crate::cli::{Report, Run};
use crate::support::api::{NODES, request};
use crate::support::{node, wait_until};

fn machine(index: usize) -> Value {
    let mut node = node(&format!("node{index}"), &[&format!("10.{}.{}.0/24", 64 + index / 256, index % 256)]);
    let address = format!("10.90.{}.{}", 4 + index / 200, 4 + index % 200);
    node["status"] = json!({"addresses": [{"type": "InternalIP", "address": address}]});
    node
}

fn on_port(port: u16) -> Value {
    json!({"ports": [{"port": port}]})
}

/// `netfit check` on the Services as they run, and the group as it is.
fn check(site: &Site) -> Report {
    let script = format!(
        "az network vnet create -g shop -n main --address-prefixes 10.90.0.0/16\n\
         SUBNET=$(az network vnet subnet create -g shop --vnet-name main -n nodes --address-prefixes 10.90.4.0/22 \
         --nsg {GROUP} --query id -o tsv)\n\
         az aks create -g shop -n shop --network-plugin azure --vnet-subnet-id \"$SUBNET\"\n"
    );
    let project = &site.lab.project;
    project.write("azure/create.sh", script);
    project.write("azure/nsg.json", site.azure().group.shown(None).expect("the group exists").to_string());
    project.write(
        "azure/services.json",
        site.lab.kubectl("get services --field-selector spec.type=LoadBalancer -o json"),
    );
    project.check("azure")
}

#[test]
#[ignore = "needs the lab"]
fn services_are_opened_and_closed_and_microsofts_client_reads_it_back() {
    let site = Site::start();
    site.lab.create(&[machine(0), machine(1)]);
    let dual = json!({"ports": [{"port": 443}], "ipFamilyPolicy": "RequireDualStack"});
    let limited =
        json!({"ports": [{"port": 53, "protocol": "UDP"}], "loadBalancerSourceRanges": ["203.0.113.0/24"]});
    let unfloated = json!({"service.beta.kubernetes.io/azure-disable-load-balancer-floating-ip": "true"});
    site.expose("web", &["20.0.0.1", "2603:1030::1"], json!({}), dual);
    site.expose("dns", &["20.0.0.2"], json!({}), limited);
    site.expose("old", &["20.0.0.3"], unfloated, json!({"ports": [{"port": 80, "nodePort": 30080}]}));
    assert_eq!(check(&site).rules("error"), ["load-balancer-blocked"; 3]);

    let preview = site.sync("");
    assert!(preview.stdout.contains("6 changes to make"), "{preview:#?}");
    assert_eq!(site.sync("--format az").stdout.matches("az network").count(), 6);
    assert_eq!(site.azure().writes(), 0);

    let applied = site.sync("--apply");
    assert!(applied.status == 0 && applied.stdout.contains("6 changes made"), "{applied:#?}");
    assert!(site.sync("--apply").stdout.contains("0 changes made"));
    let report = check(&site);
    // A node port is opened on the nodes alone, and these files do not say which addresses the nodes have.
    assert_eq!(
        (report.rules("error"), report.rules("warning"), report.each("not_checked", "what")),
        (vec![], vec![], vec!["whether clients reach Service old"])
    );
    let office = json!(["Tcp", "198.51.100.0/28 198.51.100.64/28", "*", "22"]);
    let expected = json!({
        "rules": [
            office,
            ["Tcp", "Internet", "10.90.4.4/31", "30080"],
            ["Tcp", "Internet", "20.0.0.1", "443"],
            ["Tcp", "Internet", "2603:1030::1", "443"],
            ["Udp", "203.0.113.0/24", "20.0.0.2", "53"],
        ],
        "routes": [["0.0.0.0/0", "10.0.0.4"], ["10.64.0.0/24", "10.90.4.4"], ["10.64.1.0/24", "10.90.4.5"]],
    });
    assert_eq!(site.sdk("read"), expected);

    a_partial_read_deletes_nothing(&site);
    the_azure_cli_signs_in(&site);

    site.lab.kubectl("delete service/web service/dns service/old node/node0 node/node1");
    assert_eq!(site.sync("--apply").status, 0);
    let azure = site.azure();
    assert_eq!((azure.group.entries().len(), azure.table.entries().len()), (1, 1));
    assert!(!azure.group.was_harmed && !azure.table.was_harmed);
    drop(azure);
    let outcomes = json!(["Succeeded", "SecurityRuleConflict", "PreconditionFailed"]);
    assert_eq!(site.sdk("write"), outcomes);
}

fn a_partial_read_deletes_nothing(site: &Site) {
    let account = site
        .lab
        .account("nodes-only", json!([{"apiGroups": [""], "resources": ["nodes"], "verbs": ["list"]}]));
    let requests = site.azure().log.len();
    let refusal = Run::of(&mut site.command(Some(&account), "--apply")).refusal();
    assert!(refusal.contains("cannot list Services") && refusal.contains("nothing was changed"), "{refusal}");
    assert_eq!(site.azure().log.len(), requests);
}

fn the_azure_cli_signs_in(site: &Site) {
    let project = &site.lab.project;
    let token = json!({"accessToken": TOKEN, "expires_on": 4_000_000_000_u64, "tokenType": "Bearer"});
    project.write(
        "bin/az",
        format!("#!/bin/sh\necho \"$@\" >{}\necho '{token}'\n", project.path("asked").display()),
    );
    fs::set_permissions(project.path("bin/az"), Permissions::from_mode(0o755)).expect("the file is ours");
    let mut command = site.command(None, "");
    let path = format!("{}:/usr/bin:/bin:/usr/sbin", project.path("bin").display());
    let run = Run::of(command.env_remove("NETFIT_AZURE_TOKEN").env("PATH", path));
    assert!(run.stdout.contains("no changes to make"), "{run:#?}");
    assert!(fs::read_to_string(project.path("asked")).expect("az was asked").contains(&site.endpoint));
}

#[test]
#[ignore = "needs the lab"]
fn a_watch_follows_the_cluster_through_faults_and_kills() {
    let site = Site::start();
    let own = || {
        let azure = site.azure();
        (azure.group.own().count(), azure.table.own().count())
    };
    site.azure().table.edit("firewall", None);
    let mut watcher = site.watch();
    wait_until("the first reads", || site.azure().log.len() >= 2);
    site.api.send_all((0..400).map(|index| request("POST", NODES, &machine(index))).collect());
    wait_until("400 routes", || own() == (0, 400));
    let writes = site.azure().writes();
    println!("400 Nodes took {writes} writes");
    assert!(writes <= 10);

    site.api.send_all(
        (10..400).map(|index| request("DELETE", &format!("{NODES}/node{index}"), &Value::Null)).collect(),
    );
    site.azure().trouble = 25;
    for round in 0..4 {
        site.expose(
            &format!("web{round}"),
            &[&format!("20.0.0.{}", round + 1)],
            json!({}),
            on_port(8000 + round),
        );
        site.lab.kubectl(&format!("delete node node{round}"));
        let seen = site.azure().log.len();
        wait_until("a few requests", || site.azure().log.len() > seen + 2);
        drop(watcher);
        watcher = site.watch();
    }
    site.lab.kubectl("delete service web0");
    site.azure().trouble = 0;
    // On the way there are three rules too: those of the first three Services.
    let opens =
        |port: u16| site.azure().group.own().any(|rule| rule.to_string().contains(&format!("\"{port}\"")));
    wait_until("three rules and six routes", || (8001..=8003).all(opens) && !opens(8000) && own() == (3, 6));

    let complaints = || site.watch_log().matches("not ready").count();
    let before = complaints();
    site.lab.stop_api_server();
    wait_until("the outage to show", || complaints() > before);
    assert_eq!(own(), (3, 6));
    site.lab.restart_api_server("").unwrap();

    let deny = json!({
        "priority": 100, "direction": "Inbound", "access": "Deny", "protocol": "*", "sourcePortRange": "*",
        "sourceAddressPrefix": "*", "destinationAddressPrefix": "*", "destinationPortRange": "25",
    });
    site.azure().group.edit("no-mail", Some(deny));
    site.expose("mail", &["20.0.0.9"], json!({}), on_port(25));
    let events = "/api/v1/events?fieldSelector=involvedObject.name=mail,reason=Blocked";
    wait_until("an Event that names the rule", || site.lab.get(events).to_string().contains("no-mail"));

    let azure = site.azure();
    assert!(!azure.group.was_harmed && !azure.table.was_harmed && !site.watch_log().contains(TOKEN));
}
