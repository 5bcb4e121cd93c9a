//! A report in few words, so that a test can state all of it.

use serde_json::Value;

use crate::support::{Project, Report};

/// The report on a folder with these files.
#[track_caller]
pub fn check(files: &[(&str, &str)], flags: &str) -> Report {
    Project::new(files).check(flags)
}

impl Report {
    /// `SEVERITY RULE` of each finding.
    pub fn verdict(&self) -> Vec<String> {
        let (severities, rules) = (self.each("findings", "severity"), self.each("findings", "rule"));
        severities.iter().zip(rules).map(|(severity, rule)| format!("{severity} {rule}")).collect()
    }

    #[track_caller]
    pub fn assert_clean(&self) {
        assert_eq!((self.verdict(), self.each("not_checked", "what")), (vec![], vec![]));
    }

    /// The first help line of the first finding.
    pub fn remedy(&self) -> &str {
        self.json["findings"][0]["help"][0].as_str().unwrap_or_default()
    }

    /// The severity and message of each finding.
    pub fn said(&self) -> Vec<String> {
        let findings = self.each("findings", "severity").into_iter().zip(self.each("findings", "message"));
        findings.map(|(severity, message)| format!("{severity}: {message}")).collect()
    }

    /// The setting and the class of each change.
    pub fn classes(&self) -> Vec<String> {
        let changes = self.each("changes", "setting").into_iter().zip(self.each("changes", "class"));
        changes.map(|(setting, class)| format!("{setting}: {class}")).collect()
    }

    /// The first cluster's nodes, pods per node and Services.
    pub fn limits(&self) -> [Option<u64>; 3] {
        ["max_nodes", "max_pods_per_node", "max_services"].map(|figure| self.capacity(figure))
    }

    /// Each cluster as `PLATFORM: FILE FILE...`, with its files sorted.
    pub fn groups(&self) -> Vec<String> {
        let group = |cluster: &Value| {
            let mut files: Vec<&str> =
                cluster["files"].as_array().into_iter().flatten().filter_map(Value::as_str).collect();
            files.sort_unstable();
            format!("{}: {}", cluster["platform"].as_str().unwrap_or_default(), files.join(" "))
        };
        self.list("clusters").iter().map(group).collect()
    }
}
