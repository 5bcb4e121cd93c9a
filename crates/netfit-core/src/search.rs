//! The search for remedies: try candidate settings, run the forward check, keep the first that passes.

use crate::facts::Facts;
use crate::finding::{Finding, Severity};
use crate::model::Capacity;
use crate::platform::{Assessment, Platform, forward_check};
use crate::words::counted;

/// Changes that remove a finding and bring no new one.
#[derive(Clone, Debug)]
pub struct Remedy {
    pub steps: Vec<String>,
    pub capacity: Capacity,
}

/// The forward check, with a remedy as the first help line of each finding that has one.
pub fn check_with_remedies(settings: &impl Platform, facts: &Facts) -> Assessment {
    let mut assessment = forward_check(settings, facts);
    let capacity = assessment.model.capacity();
    let findings = assessment.outcome.findings.iter();
    let remedies: Vec<_> = findings.map(|finding| remedy(settings, facts, &assessment, finding)).collect();
    for (finding, remedy) in assessment.outcome.findings.iter_mut().zip(remedies) {
        finding.help.splice(..0, remedy.map(|remedy| remedy.help_line(capacity)));
    }
    assessment
}

pub fn remedy<P: Platform>(
    settings: &P,
    facts: &Facts,
    before: &Assessment,
    target: &Finding,
) -> Option<Remedy> {
    if target.severity == Severity::Note {
        return None;
    }
    settings.candidates(target, &before.model, facts).into_iter().find_map(|changes| {
        let (mut settings, mut facts) = (settings.clone(), facts.clone());
        let steps = changes.iter().map(|change| settings.apply(change, &mut facts)).collect();
        let after = forward_check(&settings, &facts);
        cures(target, before, &after).then(|| Remedy { steps, capacity: after.model.capacity() })
    })
}

fn cures(target: &Finding, before: &Assessment, after: &Assessment) -> bool {
    let was_there = |finding: &Finding| {
        before
            .outcome
            .findings
            .iter()
            .any(|old| old.is_same_fault(finding) && old.severity >= finding.severity)
    };
    let mut faults = after.outcome.findings.iter().filter(|finding| finding.severity > Severity::Note);
    faults.all(|finding| !finding.is_same_fault(target) && was_there(finding))
}

impl Remedy {
    /// The steps, and each capacity figure that they change.
    fn help_line(&self, before: Capacity) -> String {
        let after = self.capacity;
        let changed = |old, new: Option<_>| new.filter(|_| new != old);
        let figures: Vec<String> = [
            changed(before.max_pods_per_node, after.max_pods_per_node)
                .map(|pods| counted(pods, "pod") + " a node"),
            changed(before.max_nodes, after.max_nodes).map(|nodes| counted(nodes, "node")),
            changed(before.max_services, after.max_services).map(|services| counted(services, "Service")),
        ]
        .into_iter()
        .flatten()
        .collect();
        let steps = self.steps.join(", and ");
        if figures.is_empty() { steps } else { format!("{steps} (room for {})", figures.join(", ")) }
    }
}
