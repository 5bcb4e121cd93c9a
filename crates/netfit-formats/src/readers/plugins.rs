//! Recognises a network plugin, and who hands out its addresses, in manifests, Helm values and install commands.

use netfit_core::net::Cidr;
use netfit_core::self_managed::{Ipam, Plugin, PluginKind, SelfManaged};
use netfit_core::{Outcome, Sourced, Span};

use super::Reader;
use super::flannel;
use super::objects::{Object, anchor};
use crate::flags::Flags;
use crate::part::Part;
use crate::syntax::shell::Command;
use crate::syntax::{Node, Text, yaml};

/// Top-level values that only Cilium's chart has.
const CILIUM_VALUES: [&str; 5] =
    ["kubeProxyReplacement", "k8sServiceHost", "hubble", "ipv4NativeRoutingCIDR", "autoDirectNodeRoutes"];

fn part(plugin: Plugin, at: Span) -> Part {
    let settings = SelfManaged { plugins: vec![Sourced::literal(plugin, at)], ..SelfManaged::default() };
    Part::companion(at, settings, Outcome::default())
}

/// The plugin that a chart, a manifest's address or a DaemonSet is named after.
pub fn named(name: &str) -> Option<PluginKind> {
    let kinds = [
        ("canal", PluginKind::Canal),
        ("flannel", PluginKind::Flannel),
        ("calico", PluginKind::Calico),
        ("tigera", PluginKind::Calico),
        ("cilium", PluginKind::Cilium),
        ("weave-net", PluginKind::Weave),
        ("weave-daemonset", PluginKind::Weave),
    ];
    kinds.into_iter().find(|(word, _)| name.contains(word)).map(|(_, kind)| kind)
}

pub fn object(object: Object) -> Option<Part> {
    let body = object.body;
    let plugin = match (object.group, object.kind, object.name()) {
        ("operator.tigera.io", "Installation", _) => calico(body.get("spec")?),
        ("projectcalico.org" | "crd.projectcalico.org", "IPPool", _) => {
            Plugin { pools: ranges(body.text_at(&["spec", "cidr"])), ..PluginKind::Calico.into() }
        }
        ("", "ConfigMap", "calico-config") => {
            let host_local =
                body.text_at(&["data", "cni_network_config"]).is_some_and(|conf| conf.contains("usePodCidr"));
            Plugin { ipam: host_local.then_some(Ipam::HostLocal), ..PluginKind::Calico.into() }
        }
        ("", "ConfigMap", "cilium-config") => cilium(body.text_at(&["data", "ipam"])),
        ("", "ConfigMap", "canal-config") => PluginKind::Canal.into(),
        ("apps" | "extensions", "DaemonSet", name) => named(name)?.into(),
        ("helm.toolkit.fluxcd.io", "HelmRelease", name) => {
            return Some(chart(named(name)?, body.at(&["spec", "values"]), anchor(body)));
        }
        ("helm.cattle.io", "HelmChart" | "HelmChartConfig", name) => {
            let values = body
                .text_at(&["spec", "valuesContent"])
                .and_then(|text| yaml::parse(text).ok())
                .unwrap_or_default();
            return Some(chart(named(name)?, values.first(), anchor(body)));
        }
        _ => return None,
    };
    Some(part(plugin, anchor(body)))
}

pub fn chart(kind: PluginKind, values: Option<&Node>, at: Span) -> Part {
    let configured = values.and_then(|values| helm_values(values).or_else(|| flannel::helm_values(values)));
    configured.unwrap_or_else(|| part(kind.into(), at))
}

/// The values of Cilium's chart or of Calico's operator chart.
pub fn helm_values(values: &Node) -> Option<Part> {
    let mode = values.text_at(&["ipam", "mode"]);
    let has_cilium_ipam = mode
        .is_some_and(|mode| ["kubernetes", "cluster-pool", "multi-pool"].contains(&mode.as_str()))
        || values.at(&["ipam", "operator"]).is_some();
    let installation =
        values.get("installation").filter(|spec| spec.get("calicoNetwork").or(spec.get("cni")).is_some());
    let plugin = match installation {
        Some(spec) => calico(spec),
        None if has_cilium_ipam || CILIUM_VALUES.iter().any(|key| values.get(key).is_some()) => cilium(mode),
        None => return None,
    };
    Some(part(plugin, anchor(values)))
}

fn calico(spec: &Node) -> Plugin {
    let host_local = spec.text_at(&["cni", "ipam", "type"]).is_some_and(|ipam| *ipam == "HostLocal");
    let pools =
        spec.items_at(&["calicoNetwork", "ipPools"]).iter().filter_map(|pool| pool.text_at(&["cidr"]));
    Plugin { kind: PluginKind::Calico, ipam: host_local.then_some(Ipam::HostLocal), pools: ranges(pools) }
}

fn cilium(mode: Option<&Text>) -> Plugin {
    let ipam = mode.map(|mode| if *mode == "kubernetes" { Ipam::NodeBlocks } else { Ipam::OwnPools });
    Plugin { ipam, ..PluginKind::Cilium.into() }
}

fn ranges<'a>(texts: impl IntoIterator<Item = &'a Text>) -> Vec<Cidr> {
    texts.into_iter().filter_map(|text| text.parse().ok()).collect()
}

/// `kubectl apply -f`, `helm install` or `cilium install` of a plugin. The files that it names are read too.
pub fn install_command(command: &Command, reader: &mut Reader) -> Option<Part> {
    const FILE_FLAGS: [&str; 3] = ["f", "filename", "values"];
    let takes_value = |name: &str, _: &Text| {
        FILE_FLAGS.contains(&name) || ["set", "n", "namespace", "version"].contains(&name)
    };
    let flags = Flags::parse(&command.words[1..], takes_value);
    let has = |verbs: &[&str]| flags.positional.iter().any(|word| verbs.contains(&word.as_str()));
    let files: Vec<&Text> = flags
        .flags
        .iter()
        .filter(|flag| FILE_FLAGS.contains(&flag.name.as_str()))
        .map(|flag| &flag.value)
        .collect();

    let (kind, source) = match command.program() {
        "kubectl" if has(&["apply", "create"]) => {
            files.iter().find_map(|&file| Some((named(file)?, file)))?
        }
        "helm" if has(&["install", "upgrade"]) => {
            flags.positional.iter().find_map(|word| Some((named(word)?, word)))?
        }
        "cilium" if has(&["install"]) => (PluginKind::Cilium, &command.words[0]),
        _ => return None,
    };
    for file in files.iter().filter(|file| !file.contains("://")) {
        reader.referenced(file);
    }
    let assignments: Vec<Text> =
        flags.all("set").flat_map(|flag| flag.value.split_on(|character| character == ',')).collect();
    let set = Flags::from_assignments(&assignments);
    // Only flannel's own manifest, and its chart without a values file, are known to have the stock range.
    let is_stock = files.is_empty()
        || ["/flannel-io/flannel/", "/coreos/flannel/"].iter().any(|project| source.contains(project));
    Some(match kind {
        PluginKind::Flannel if is_stock || set.value("podCidr").is_some() => {
            flannel::installed(source.span(), set.value("podCidr"), set.value("podCidrv6"))
        }
        PluginKind::Cilium => part(cilium(set.value("ipam.mode")), source.span()),
        _ => part(kind.into(), source.span()),
    })
}
