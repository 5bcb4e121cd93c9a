//! Which of NEW's findings OLD did not have.

use crate::{Cluster, Finding, Settings};

/// The findings of `new` that `old` lacks, or has only with a lower severity.
pub(super) fn introduced(
    old: &Cluster,
    mut had: Vec<Finding>,
    new: &Cluster,
    mut has: Vec<Finding>,
) -> Vec<Finding> {
    has.retain(|finding| !take(&mut had, finding, |earlier| earlier.is_same_fault(finding)));
    has.retain(|finding| {
        let subject = nameless(&finding.subject, new);
        !take(&mut had, finding, |earlier| {
            earlier.is(finding.rule) && nameless(&earlier.subject, old) == subject
        })
    });
    has
}

/// Removes the mildest earlier finding that accounts for `finding`, so that it cannot account for a second.
fn take(had: &mut Vec<Finding>, finding: &Finding, is_same: impl Fn(&Finding) -> bool) -> bool {
    let found = had.iter().rposition(|earlier| earlier.severity >= finding.severity && is_same(earlier));
    found.map(|index| had.remove(index)).is_some()
}

/// A subject without the name of its machine, which is often a file's and so differs between OLD and NEW.
fn nameless<'a>(subject: &'a str, cluster: &Cluster) -> &'a str {
    let Settings::SelfManaged(settings) = &cluster.settings else { return subject };
    let rests = settings.hosts.iter().filter_map(|host| subject.strip_suffix(&host.name));
    rests.min_by_key(|rest| rest.len()).unwrap_or(subject)
}
