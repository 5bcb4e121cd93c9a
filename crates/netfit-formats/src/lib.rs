//! Turns configuration files into the settings that `netfit-core` judges.
//!
//! ```text
//! bytes -> syntax tree with spans -> parts of a cluster -> grouped into clusters
//! ```
//!
//! This crate is internal to the `netfit` binary and has no stable API.

pub mod decode;
pub mod edit;
mod flags;
mod glance;
mod group;
mod left_out;
mod library;
pub mod machine;
mod part;
mod paste;
mod read;
mod readers;
mod setting;
mod sniff;
mod source;
pub mod syntax;
pub mod writers;

pub use glance::Glance;
pub use read::{Input, ReadError, Reading, read, read_with};
pub use readers::azure::records;
pub use readers::terraform::RootModule;
pub use sniff::{is_terraform, is_terraform_module};
pub use source::{BicepError, LIVE_PREFIX, Position, SourceFile, SourceMap, Sources};
