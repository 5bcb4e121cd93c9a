//! A faulty input never becomes `ok` because a value in it is hidden behind something that netfit cannot evaluate.

use std::ops::Range;

use fastrand::Rng;

use crate::check::failing_inputs;
use crate::support::{Project, is_full};

const EKS: &str = r#"resource "aws_vpc" "v" { cidr_block = "10.0.0.0/16" }
resource "aws_subnet" "s" {
  vpc_id     = aws_vpc.v.id
  cidr_block = "10.0.0.0/24"
}
resource "aws_eks_cluster" "c" {
  name = "c"
  vpc_config { subnet_ids = [aws_subnet.s.id] }
}
resource "aws_eks_node_group" "n" {
  cluster_name   = aws_eks_cluster.c.name
  subnet_ids     = [aws_subnet.s.id]
  instance_types = ["m5.large"]
  scaling_config { max_size = 300 }
}
"#;
const AKS: &str = r#"resource "azurerm_kubernetes_cluster" "c" {
  name = "c"
  default_node_pool {
    name       = "a"
    node_count = 9
  }
  network_profile {
    network_plugin = "kubenet"
    pod_cidr       = "10.244.0.0/22"
  }
}
"#;
const GKE: &str = r#"resource "google_container_cluster" "c" {
  name                      = "c"
  location                  = "europe-west1-b"
  initial_node_count        = 9
  default_max_pods_per_node = 110
  ip_allocation_policy { cluster_ipv4_cidr_block = "10.4.0.0/21" }
}
"#;
const ARM: &str = r#"{"contentVersion": "v", "resources": [{"type": "Microsoft.ContainerService/managedClusters", "name": "c",
  "properties": {"agentPoolProfiles": [{"name": "a", "mode": "System", "count": 9}],
    "networkProfile": {"networkPlugin": "kubenet", "podCidr": "10.244.0.0/22"}}}]}"#;
const EKSCTL: &str =
    "apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\nmetadata: {name: c}\nvpc:\n  cidr: 10.0.0.0/22
managedNodeGroups:\n  - name: a\n    instanceType: m5.large\n    maxSize: 900\n";
const PLAYBOOK: &str = "- hosts: all\n  vars:\n    pods: \"10.43.0.0/16\"\n  tasks:
    - shell: curl -sfL https://get.k3s.io | sh -s - --cluster-cidr={{ pods }}\n";
const AZ: &str = "az aks create -g g -n c --network-plugin kubenet --pod-cidr 10.244.0.0/22 --node-count 9\n";

/// The syntaxes and platforms that the inputs of the fixes' tests lack.
const MORE: [(&str, &str); 12] = [
    ("eks.tf", EKS),
    ("aks.tf", AKS),
    ("gke.tf", GKE),
    ("azuredeploy.json", ARM),
    ("eksctl.yaml", EKSCTL),
    ("site.yml", PLAYBOOK),
    ("k8s-cluster.yml", "kube_pods_subnet: \"10.233.0.0/18\"\nkube_service_addresses: \"10.233.0.0/18\"\n"),
    ("up.ps1", AZ),
    ("up.nu", AZ),
    ("up.cmd", AZ),
    (
        "gke.sh",
        "gcloud container clusters create c --zone a-b --cluster-ipv4-cidr 10.4.0.0/21 --num-nodes 9\n",
    ),
    ("k3d.sh", "k3d cluster create c --k3s-arg --cluster-cidr=10.43.0.0/16@server:*\n"),
];

/// What can stand for a value in a file of this name, and whether it takes the place of the value's quotes too.
fn disguises(name: &str) -> (&'static [&'static str], bool) {
    match name.rsplit('.').next() {
        _ if name == "azuredeploy.json" => (&["\"[reference('a').b]\"", "\"[uniqueString('a')]\""], true),
        Some("tf") => (&["data.external.a.result.b", "file(\"missing\")", "module.remote.value"], true),
        Some("yml") => (&["{{ lookup('env', 'A') }}", "{{ ansible_facts.a }}", "{{ unset }}"], false),
        Some("sh") => (&["${HIDDEN}", "$(cat hidden)", "`hidden`"], false),
        Some("ps1") => (&["$hidden", "$env:HIDDEN", "(Get-Hidden)", "$($all[0])"], false),
        Some("nu") => (&["$hidden", "$env.HIDDEN", "(open hidden)"], false),
        Some("cmd") => (&["%HIDDEN%", "%1", "!HIDDEN!"], false),
        _ => (&["${HIDDEN}", "{{ hidden }}", "__HIDDEN__"], false),
    }
}

/// Each number, address and range. In a script, also each flag together with such a value.
fn values(name: &str, text: &str, with_quotes: bool) -> Vec<Range<usize>> {
    let is_inside = |letter: char| letter.is_ascii_alphanumeric() || "./".contains(letter);
    let mut found = Vec::new();
    for word in text.split(|letter| !is_inside(letter)).filter(|word| word.starts_with(char::is_numeric)) {
        let start = word.as_ptr().addr() - text.as_ptr().addr();
        let end = start + word.len();
        let quote = usize::from(with_quotes && text[..start].ends_with('"'));
        found.push(start - quote..end + quote);
        let flag = text[..start].trim_end().rfind(' ').map(|space| space + 1);
        let is_whole = text[end..].starts_with([' ', '\n']) && name.ends_with(".sh");
        found.extend(flag.filter(|&flag| is_whole && text[flag..].starts_with("--")).map(|flag| flag..end));
    }
    found
}

/// Each list and map of a document, in brackets or indented.
fn collections(name: &str, text: &str) -> Vec<Range<usize>> {
    let (mut found, mut open) = (Vec::new(), Vec::new());
    let brackets: &[char] = match name.rsplit('.').next() {
        Some("yaml" | "json") => &['[', ']', '{', '}'],
        Some("tf") => &['[', ']'],
        _ => return found,
    };
    for (at, bracket) in text.match_indices(brackets) {
        match bracket {
            "[" | "{" => open.push(at),
            _ => found.extend(open.pop().filter(|&start| start > 0).map(|start| start..at + 1)),
        }
    }
    let indent = |line: &str| line.len() - line.trim_start_matches([' ', '-']).len();
    for (at, _) in text.match_indices(":\n") {
        let own = indent(text[..at].rsplit('\n').next().unwrap_or_default());
        let below =
            text[at + 2..].split_inclusive('\n').take_while(|line| indent(line) > own && *line != "---\n");
        found.push(at + 2 + own + 2..at + 1 + below.map(str::len).sum::<usize>());
    }
    found.retain(|range| !range.is_empty());
    found
}

#[test]
fn a_hidden_value_never_makes_a_faulty_input_ok() {
    let mut random = Rng::with_seed(14);
    let more = MORE.map(|(name, text)| (name, text.to_owned(), ""));
    let (mut passed, mut tried, mut incomplete) = (Vec::new(), 0, 0);
    for (name, text, facts) in failing_inputs().chain(more) {
        let project = Project::new(&[]);
        let verdict = |text: &str| {
            project.write(name, text);
            let run = project.run(&format!("check {name} {facts}"));
            assert!(run.status <= 2, "{run:#?}");
            run.stdout.lines().last().unwrap_or("refused").to_owned()
        };
        let before = verdict(&text);
        // A few of the fixes are for notes.
        if before.starts_with("ok") && before.contains("note") {
            continue;
        }
        assert!(
            before.contains("error") || before.contains("warning"),
            "{name} has no fault: {before}\n{text}"
        );
        let (disguises, with_quotes) = disguises(name);
        let places = [values(name, &text, with_quotes), collections(name, &text)].concat();
        let mut all: Vec<_> = places.iter().flat_map(|at| disguises.iter().map(move |it| (at, it))).collect();
        random.shuffle(&mut all);
        for (at, disguise) in all.into_iter().take(if is_full() { usize::MAX } else { 2 }) {
            let hidden = format!("{}{disguise}{}", &text[..at.start], &text[at.end..]);
            let after = verdict(&hidden);
            tried += 1;
            incomplete += usize::from(after.starts_with("incomplete"));
            passed.extend(after.starts_with("ok").then(|| format!("{name} {facts}\n{hidden}")));
        }
    }
    assert!(passed.is_empty(), "{} of {tried} are ok:\n{}", passed.len(), passed.join("\n"));
    println!("{tried} inputs, of which {incomplete} lost their finding");
    assert!(4 * incomplete > tried, "only {incomplete} of {tried} disguises hid the fault");
}
