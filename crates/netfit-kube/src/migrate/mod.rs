//! Carries a migration out: the doing half of `netfit migrate`.
//!
//! [`Migration`] takes the steps that `netfit_core::migration` decides, and records each in the [`Journal`] before it
//! begins. It touches nothing but the three traits of a [`World`], so the tests can run it against a model.

mod api;
mod cluster_steps;
mod journal;
mod node_steps;
mod proof;
mod restart;
mod run;
mod traffic;
mod world;

pub use api::{Api, Editor, Mention};
pub use journal::Journal;
pub use run::{Ending, Migration, Options};
pub use world::{Cluster, Desk, Failure, Heartbeat, Host, News, Result, Task, World};
