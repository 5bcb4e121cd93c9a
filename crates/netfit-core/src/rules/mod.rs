//! The rules. Each has one file, named after it, that holds its explanation and its check.

use crate::finding::Kind;

pub mod aks;
pub mod aks_engine;
pub mod azure;
pub mod change;
pub mod cloud;
pub mod logged;
pub mod nsg;
pub mod plugins;
pub mod running;
pub mod self_managed;
pub mod shared;

#[derive(Debug)]
pub struct Rule {
    /// Users write it in ignore lists and scripts, so it never changes.
    pub name: &'static str,
    pub kind: Kind,
    /// One sentence: what the rule finds.
    pub summary: &'static str,
    /// Markdown without headings: why that hurts, an example, and the way out.
    pub explanation: &'static str,
}

/// Every rule, by name.
pub fn all() -> Vec<&'static Rule> {
    let mut rules = [
        aks::RULES,
        aks_engine::RULES,
        azure::RULES,
        change::RULES,
        cloud::RULES,
        logged::RULES,
        nsg::RULES,
        plugins::RULES,
        running::RULES,
        self_managed::RULES,
        shared::RULES,
    ]
    .concat();
    rules.sort_by_key(|rule| rule.name);
    rules
}

pub fn named(name: &str) -> Option<&'static Rule> {
    all().into_iter().find(|rule| rule.name == name)
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    /// A rule that its folder does not list would be missing from `explain` and the reference.
    #[test]
    fn every_rule_file_is_listed() {
        let entries = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
        let rules = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/rules");
        let mut files: Vec<String> = entries(&rules)
            .flat_map(|folder| entries(&folder.path()))
            .filter_map(|file| Some(file.path().file_stem()?.to_str()?.replace('_', "-")))
            .filter(|name| name != "mod")
            .collect();
        files.sort();
        let listed: Vec<&str> = super::all().iter().map(|rule| rule.name).collect();
        assert_eq!(files, listed);
    }
}
