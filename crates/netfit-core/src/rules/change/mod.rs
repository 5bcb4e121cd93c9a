//! Rules for a change to a running cluster. There is one for each unsafe [class](crate::diff::Class).

rules! {
    change_needs_migration,
    change_needs_new_cluster,
    change_reaches_new_nodes_only,
}
