//! A first look at a file: whether it may be ours, and which syntax it has. The name is only a hint.

use std::collections::HashSet;
use std::path::Path;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

use crate::left_out::kustomize;
use crate::readers::{described_nodes, rancher};
use crate::syntax::shell::Dialect;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    Json,
    Yaml,
    Shell,
    /// A script for a shell that is not POSIX.
    OtherShell(Dialect),
    Unit,
    Bicep,
    /// A module's file or a variable file, in either of their syntaxes.
    Terraform,
    /// flannel's `subnet.env`.
    SubnetEnv,
    /// `/etc/default/kubelet` and its kin.
    KubeletEnv,
    /// What `kubectl describe node` prints.
    NodeDescription,
    /// The output of `systemctl status`.
    UnitStatus,
}

/// Prose, source code and build files quote our formats without being them. A folder walk leaves them unread.
const FOREIGN_EXTENSIONS: &str = "md mdx markdown rst adoc html htm css svg xml csv tsv log lock sum patch diff snap \
     jsonnet libsonnet cue dhall pkl ncl cjs mts fs go rs py rb pl js mjs jsx ts tsx java kt cs c h cc cpp php lua nix ipynb hcl pp mk bats toml \
     png jpg jpeg gif ico pdf zip gz tgz xz zst tar jar iso img woff woff2 \
     vue svelte scss less map proto sql swift scala dart ttf eot otf webp mp4 class pyc wasm bak backup orig swp";
const FOREIGN_NAMES: &str = "readme license changelog notice dockerfile containerfile package-lock pnpm-lock npm-shrinkwrap packages.lock";
/// These run commands, among syntax of their own.
const BUILD_FILES: [&str; 6] =
    ["makefile", "gnumakefile", "vagrantfile", "jenkinsfile", "justfile", "tiltfile"];

/// Words of which each of our formats has one, k3s's and RKE2's configuration aside.
const MARKERS: &[&str] = &[
    "k3s",
    "K3S",
    "rke2",
    "RKE2",
    "kubeadm",
    "kubelet",
    "KUBELET_",
    "kubeproxy",
    "kube_pods_subnet",
    "kube_service_addresses",
    "k3d",
    "k0sproject.io",
    "k0s install",
    "x-k8s.io",
    "kind create",
    "talos",
    "machine:",
    "cluster:",
    "/machine/",
    "/cluster/",
    "\"machine\"",
    "podSubnets",
    "clusterName",
    "apiVersion: v1alpha1",
    "flannel",
    "FLANNEL",
    "etwork\"",
    "global.clusterCIDR",
    "podCidr",
    "podCIDR",
    "podIP:",
    "podIP\"",
    "podIPs",
    "clusterIPs",
    "ServiceCIDR",
    "PodPool",
    "Kubelet Version",
    "kube-apiserver",
    "kube-controller-manager",
    "calico",
    "cilium",
    "tigera",
    "metallb",
    "address-pools",
    "postBuild",
    "NativeRoutingCIDR",
    "kubernetesProvider",
    "weave",
    "ipam",
    "kubeProxyReplacement",
    "Profile\"",
    "Profiles",
    "masterProfile",
    "networkProfile",
    "profile\"",
    "az aks",
    "az network",
    "az deployment",
    "az group deployment",
    "az stack",
    "deploymentTemplate.json",
    "deploymentParameters.json",
    "LoadBalancer",
    "Microsoft.ContainerService",
    "Microsoft.Network",
    "\"terraform_version\"",
    "eksctl",
    "resourcesVpcConfig",
    "nodegroupName",
    "vpc-cni",
    "aws-node",
    "ENIConfig",
    "karpenter",
    "CidrBlock",
    "gcloud",
    "Ipv4Cidr",
    "ipCidrRange",
    "/nodePools/",
];

/// Words that make a file which cannot be parsed worth a mention.
const SURE_MARKERS: &[&str] = &[
    "kubeadm.k8s.io",
    "kubelet.config.k8s.io",
    "kubeproxy.config.k8s.io",
    "kubeadm init",
    "apiVersion: kind.x-k8s.io",
    "apiVersion: k3d.io",
    "k0sproject.io/v1beta1",
    "apiVersion: cluster.x-k8s.io",
    "podSubnets:",
    "clusterPodNets:",
    "get.k3s.io",
    "get.rke2.io",
    "k3s server",
    "k3s agent",
    "/k3s ",
    "/rke2 ",
    "net-conf.json:",
    "\"Network\"",
    "\"podCIDR\"",
    "podCIDR:",
    "\"masterProfile\"",
    "\"agentPoolProfiles\"",
    "az aks create",
    "eksctl.io/",
    "eksctl create",
    "resourcesVpcConfig",
    "container clusters create",
    "clusterIpv4Cidr",
    "Microsoft.ContainerService/managedClusters",
    "deploymentParameters.json",
];

pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}

/// Only by its name, which is also how the compiler tells.
pub fn is_bicep(path: &Path) -> bool {
    matches!(extension(path).as_str(), "bicep" | "bicepparam")
}

pub fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

/// Whether the name ends in one of `extensions`, with or without `.json` after it.
fn has_terraform_extension(path: &Path, extensions: &[&str]) -> bool {
    let plain = if extension(path) == "json" { path.with_extension("") } else { path.to_owned() };
    extensions.contains(&extension(&plain).as_str())
}

pub fn is_terraform_module(path: &Path) -> bool {
    has_terraform_extension(path, &["tf", "tofu"]) && !is_hidden(path)
}

pub fn is_terraform_variables(path: &Path) -> bool {
    has_terraform_extension(path, &["tfvars"])
}

pub fn is_terraform(path: &Path) -> bool {
    is_terraform_module(path) || is_terraform_variables(path)
}

/// Whether the line opens one of Terraform's top-level blocks.
fn opens_a_terraform_block(line: &str) -> bool {
    let (word, rest) = line.split_once(' ').unwrap_or_default();
    match word {
        "terraform" | "locals" => rest == "{",
        "resource" | "data" | "module" | "variable" | "provider" => {
            rest.starts_with('"') && rest.contains('{')
        }
        _ => false,
    }
}

pub fn is_foreign(path: &Path) -> bool {
    // What `terraform init` and Terragrunt download comes with examples of its own.
    if path.iter().any(|part| part == ".terraform" || part == ".terragrunt-cache") {
        return true;
    }
    static FOREIGN: LazyLock<[HashSet<&str>; 2]> =
        LazyLock::new(|| [FOREIGN_EXTENSIONS, FOREIGN_NAMES].map(|list| list.split_whitespace().collect()));
    let [extensions, names] = &*FOREIGN;
    extensions.contains(extension(path).as_str())
        || names.contains(stem(path).as_str())
        || is_build_file(path)
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}

pub fn is_build_file(path: &Path) -> bool {
    BUILD_FILES.contains(&stem(path).as_str()) || extension(path) == "mk"
}

/// Source code that the conventions of its language mark as a test.
pub fn is_test_code(path: &Path) -> bool {
    let stem = stem(path);
    is_foreign(path)
        && (stem.starts_with("test_") || ["_test", ".test", ".spec"].iter().any(|end| stem.ends_with(end)))
}

/// Whether the name alone suggests configuration, for a file whose content cannot be seen.
pub fn is_named_like_ours(path: &Path) -> bool {
    matches!(extension(path).as_str(), "yaml" | "yml" | "json" | "sh" | "service")
}

/// False only for text that no reader would recognise.
pub fn may_be_ours(text: &str) -> bool {
    has_a_marker(text) || text.contains("kind: ConfigMap")
}

pub fn has_a_marker(text: &str) -> bool {
    static SEARCH: LazyLock<AhoCorasick> =
        LazyLock::new(|| AhoCorasick::new(MARKERS).expect("a few short words make an automaton"));
    SEARCH.is_match(text) || rancher::mentions_a_setting(text) || kustomize::may_patch(text)
}

pub fn is_known_by_name(path: &Path) -> bool {
    is_bicep(path) || is_terraform(path)
}

pub fn looks_like_ours(text: &str) -> bool {
    SURE_MARKERS.iter().any(|marker| text.contains(marker)) || rancher::has_distinctive_key(text)
}

/// The syntaxes to try, likeliest first.
pub fn syntaxes(path: &Path, text: &str) -> &'static [Syntax] {
    use Syntax::*;

    let is_remark =
        |line: &str| line.is_empty() || ["#", "//", ";"].iter().any(|mark| line.starts_with(mark));
    let mut lines = text.lines().map(str::trim).filter(|line| !is_remark(line));
    let first = lines.next().unwrap_or_default();
    // After a pasted prompt, the output tells more than the command.
    let content = if is_prompt(first) { lines.next().unwrap_or_default() } else { first };
    let extension = extension(path);

    if is_bicep(path) {
        &[Bicep]
    } else if is_terraform(path) || opens_a_terraform_block(content) {
        &[Terraform]
    } else if let Some(dialect) = Dialect::of(path, text) {
        match dialect {
            Dialect::PowerShell => &[OtherShell(Dialect::PowerShell)],
            Dialect::Nushell => &[OtherShell(Dialect::Nushell)],
            Dialect::Cmd => &[OtherShell(Dialect::Cmd)],
        }
    } else if text.starts_with("#!") || matches!(extension.as_str(), "sh" | "bash" | "zsh") {
        &[Shell]
    } else if rancher::is_status(text) {
        &[UnitStatus, Shell]
    } else if ["[Unit]", "[Service]", "[Install]"].contains(&content) || content.starts_with("ExecStart=") {
        &[Unit]
    } else if described_nodes::is_description(text) {
        &[NodeDescription]
    } else if content.starts_with("FLANNEL_") {
        &[SubnetEnv, Shell]
    } else if content.starts_with("KUBELET_") && lines.all(is_assignment) {
        &[KubeletEnv, Shell]
    } else if content.starts_with(['{', '[']) || content.starts_with("/*") {
        if matches!(extension.as_str(), "json" | "jsonc") { &[Json] } else { &[Json, Yaml] }
    } else if matches!(extension.as_str(), "yaml" | "yml") {
        &[Yaml]
    } else if extension == "json" {
        &[Json]
    } else if content == "---" || content.split_whitespace().next().is_some_and(|word| word.ends_with(':')) {
        &[Yaml, Shell]
    } else {
        &[Shell, Yaml]
    }
}

fn is_assignment(line: &str) -> bool {
    line.split_once('=').is_some_and(|(name, _)| !name.contains(' '))
}

fn is_prompt(line: &str) -> bool {
    let first_word = line.split_whitespace().next().unwrap_or_default();
    first_word == "$" || first_word.contains('@') && (line.contains("$ ") || line.contains("# "))
}
