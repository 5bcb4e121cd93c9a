//! What a run has to say, as data, and one module for each way to print it.
//!
//! Reports end up in CI logs. Secrets are masked as text enters the report, so that no format can forget to.

mod changes;
pub mod fixes;
pub mod json;
mod plan;
mod quote;
#[cfg(test)]
mod tests;
mod text;

use netfit_core::{Assessment, Cluster, FileId, Finding, Model, NotChecked, Severity, Span};
use netfit_formats::SourceMap;
use netfit_formats::redact::mask_secrets;

use crate::args::Format;
pub use plan::PlanReport;

pub struct Report {
    map: SourceMap,
    clusters: Vec<Judged>,
    /// Only `diff` has any.
    fates: Vec<changes::Fate>,
    /// Only `check --fix` and `--diff` have any.
    fixes: Option<fixes::Fixes>,
    findings: Vec<Reported>,
    ignored: Vec<(Reported, Excuse)>,
    not_checked: Vec<Skipped>,
    /// Takes the place of "ok" where finding nothing proves nothing.
    nothing_found: Option<&'static str>,
}

/// A cluster's place in [`Report::clusters`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct ClusterId(usize);

impl ClusterId {
    pub fn index(self) -> usize {
        self.0
    }
}

pub struct Judged {
    pub name: String,
    pub platform: &'static str,
    pub files: Vec<FileId>,
    pub model: Model,
}

pub struct Reported {
    pub cluster: Option<ClusterId>,
    pub finding: Finding,
}

/// Why a finding does not count, and where the user said so.
pub struct Excuse {
    pub reason: Option<String>,
    pub at: Span,
}

pub struct Skipped {
    pub cluster: Option<ClusterId>,
    pub entry: NotChecked,
}

impl Report {
    /// `map` holds every file that the report will point into.
    pub fn new(map: SourceMap) -> Report {
        Report {
            map,
            clusters: Vec::new(),
            fates: Vec::new(),
            fixes: None,
            findings: Vec::new(),
            ignored: Vec::new(),
            not_checked: Vec::new(),
            nothing_found: None,
        }
    }

    pub fn without_errors_say(self, words: &'static str) -> Report {
        Report { nothing_found: Some(words), ..self }
    }

    pub fn add_cluster(&mut self, cluster: &Cluster, Assessment { model, outcome }: Assessment) {
        let (name, files) = (cluster.name.clone(), cluster.files.clone());
        let id = Some(self.add_judged(Judged { name, platform: cluster.platform(), files, model }));
        outcome.findings.into_iter().for_each(|finding| self.add_finding(id, finding));
        outcome.not_checked.into_iter().for_each(|entry| self.skip(id, entry));
    }

    fn add_judged(&mut self, judged: Judged) -> ClusterId {
        self.clusters.push(judged);
        ClusterId(self.clusters.len() - 1)
    }

    pub fn add_finding(&mut self, cluster: Option<ClusterId>, mut finding: Finding) {
        mask([&mut finding.message]);
        mask(finding.labels.iter_mut().map(|label| &mut label.text));
        mask(finding.notes.iter_mut().chain(&mut finding.symptom).chain(&mut finding.help));
        self.findings.push(Reported { cluster, finding });
    }

    pub fn skip(&mut self, cluster: Option<ClusterId>, mut entry: NotChecked) {
        mask([&mut entry.what, &mut entry.why].into_iter().chain(&mut entry.supply));
        self.not_checked.push(Skipped { cluster, entry });
    }

    /// Moves each finding for which there is an excuse to the ignored ones.
    pub fn set_aside(&mut self, excuse_for: impl Fn(&Report, &Reported) -> Option<Excuse>) {
        for reported in std::mem::take(&mut self.findings) {
            match excuse_for(self, &reported) {
                Some(mut excuse) => {
                    mask(&mut excuse.reason);
                    self.ignored.push((reported, excuse));
                }
                None => self.findings.push(reported),
            }
        }
    }

    pub fn map(&self) -> &SourceMap {
        &self.map
    }

    pub fn clusters(&self) -> &[Judged] {
        &self.clusters
    }

    pub fn cluster_name(&self, cluster: Option<ClusterId>) -> Option<&str> {
        cluster.map(|ClusterId(index)| self.clusters[index].name.as_str())
    }

    /// The findings that count.
    pub fn findings(&self) -> &[Reported] {
        &self.findings
    }

    pub fn not_checked(&self) -> &[Skipped] {
        &self.not_checked
    }

    pub fn count(&self, severity: Severity) -> usize {
        self.findings.iter().filter(|reported| reported.finding.severity == severity).count()
    }

    pub fn render(&self, format: Format) -> String {
        match format {
            Format::Text => text::render(self),
            Format::Json => json::render(self),
        }
    }
}

fn mask<'a>(texts: impl IntoIterator<Item = &'a mut String>) {
    for text in texts {
        *text = mask_secrets(text);
    }
}
