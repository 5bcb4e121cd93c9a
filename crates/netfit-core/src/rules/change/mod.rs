//! Rules for a change to a running cluster. There is one for each unsafe [class](crate::diff::Class).

pub mod change_needs_migration;
pub mod change_needs_new_cluster;
pub mod change_reaches_new_nodes_only;

pub(super) static RULES: &[&super::Rule] =
    &[&change_needs_migration::RULE, &change_needs_new_cluster::RULE, &change_reaches_new_nodes_only::RULE];
