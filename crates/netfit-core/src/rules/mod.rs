//! The rules. Each has one file, named after it, that holds its explanation and its check.

use crate::finding::Kind;

/// Declares the rule modules of a folder and lists them, so that none can be left out of the reference.
macro_rules! rules {
    ($($module:ident),* $(,)?) => {
        $(pub mod $module;)*
        pub(super) static RULES: &[&super::Rule] = &[$(&$module::RULE),*];
    };
}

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
