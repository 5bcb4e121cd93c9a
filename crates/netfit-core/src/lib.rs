//! netfit's judgement, with no files, parsers, clients or async.
//!
//! ```text
//! settings of a platform -> claims and budgets -> findings
//! ```
//!
//! This crate is internal to the `netfit` binary and has no stable API.

pub mod aks;
pub mod aks_engine;
pub mod allocator;
pub mod azure;
pub mod budget;
pub mod claim;
pub mod cloud;
mod cluster;
pub mod diff;
pub mod edit;
pub mod eks;
mod facts;
mod field;
mod finding;
pub mod fleet;
pub mod gke;
pub mod migration;
pub mod misspelling;
mod model;
pub mod net;
pub mod nsg;
pub mod plan;
pub mod platform;
pub mod redact;
pub mod rules;
pub mod search;
pub mod self_managed;
pub mod symptoms;
pub mod sync;
pub mod terraform;
pub mod value;
mod version;
pub mod words;

pub use cluster::{Cluster, Settings};
pub use facts::{Facts, NamedRange};
pub use field::Field;
pub use finding::{Finding, Ingredients, Kind, Label, NotChecked, Outcome, Severity};
pub use model::{Capacity, Model};
pub use platform::Assessment;
pub use value::{FileId, Origin, Sourced, Span, Value};
pub use version::Version;
