//! Flags that a machine is given and does not have.

use netfit_core::misspelling::{is_network_setting, nearest};
use netfit_core::rules::self_managed::{server_flag_on_agent, unknown_flag};
use netfit_core::rules::shared::ignored_setting;
use netfit_core::self_managed::Distribution;
use netfit_core::{Finding, Origin, Outcome};

use super::catalog;
use super::invocation::Role;
use super::machine::Machine;
use crate::syntax::Text;

pub fn report(machine: &Machine, outcome: &mut Outcome) {
    let mut reported = Vec::new();
    for (index, flag) in machine.flags.flags.iter().enumerate() {
        if flag.name.why_unknown().is_none() && !reported.contains(&flag.name.span()) {
            reported.push(flag.name.span());
            outcome.findings.extend(finding(machine, &flag.name, index < machine.configured));
        }
    }
}

fn finding(machine: &Machine, name: &Text, in_config: bool) -> Option<Finding> {
    let distribution = machine.distribution();
    let is_agent = machine.role == Role::Agent;
    // A command line is never filtered. A configuration is, except on a k3s agent.
    let is_fatal = !in_config || is_agent && distribution == Distribution::K3s;
    let ignored = |why: String| ignored_setting::finding(name, &Origin::Literal(name.span()), why);

    match catalog::spec(name).filter(|spec| spec.only_in.is_none_or(|only| only == distribution)) {
        Some(spec) if !(spec.server_only && is_agent) => None,
        Some(_) if is_fatal => {
            Some(server_flag_on_agent::finding(distribution, name, name.span(), machine.role_is_stated))
        }
        Some(_) => is_network_setting(name).then(|| ignored("an agent takes this from its server".into())),
        None if !is_network_setting(name) => None,
        None => {
            let finding = if is_fatal && (machine.role_is_stated || !in_config) {
                unknown_flag::finding(
                    distribution.id(),
                    name,
                    name.span(),
                    &format!("flag provided but not defined: -{name}"),
                )
            } else {
                ignored(format!("{} has no such setting", distribution.name()))
                    .symptom(format!("Unknown flag --{name} found in config.yaml, skipping"))
            };
            Some(Finding { help: advice(distribution, name).into_iter().collect(), ..finding })
        }
    }
}

/// What was probably meant.
fn advice(distribution: Distribution, name: &str) -> Option<String> {
    let lowercase = name.to_ascii_lowercase();
    let has = |words: &[&str]| words.iter().any(|word| lowercase.contains(word));
    let is_own = |name: &&str| {
        catalog::spec(name).is_some_and(|spec| spec.only_in.is_none_or(|only| only == distribution))
    };
    let range = if has(&["service"]) { "service-cidr" } else { "cluster-cidr" };
    Some(if has(&["mask"]) {
        "the controller manager takes it: `kube-controller-manager-arg` with `node-cidr-mask-size=N`".into()
    } else if has(&["max"]) {
        "kubelet takes it: `kubelet-arg` with `max-pods=N`".into()
    } else if has(&["v4", "v6", "dual"]) && !has(&["flannel"]) {
        format!("both families go into `{range}`, separated by a comma")
    } else if let Some(meant) = nearest(name, catalog::names().filter(is_own)) {
        format!("write `{meant}`")
    } else if has(&["flannel", "cni"]) {
        match distribution {
            Distribution::Rke2 => {
                "RKE2 chooses its plugin with `cni`, and configures it with a HelmChartConfig".into()
            }
            _ => "k3s has flannel built in; `flannel-backend: none` makes room for another plugin".into(),
        }
    } else if has(&["cidr", "subnet", "range"]) {
        format!("write `{range}`")
    } else {
        return None;
    })
}
