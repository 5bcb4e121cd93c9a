//! k3s and RKE2, which share one configuration parser.
//!
//! A machine's settings are its configuration files followed by its command line. The two come in different
//! inputs, so they are collected first and paired at the end:
//!
//! ```text
//! config.yaml + drop-ins  -> Config     \
//!                                         -> Machine -> Part
//! unit, install line      -> Invocation /
//! ```

mod catalog;
mod chart;
mod config;
mod driven;
mod installed;
mod invocation;
mod machine;
mod pairing;
mod provisioned;
mod settings;
mod status;
mod stray;

pub use catalog::{has_distinctive_key, mentions_a_setting};
pub use chart::chart_globals;
pub use config::{read_config, read_written_configs};
pub use driven::Driven;
pub use installed::{Start, read_installed};
pub use invocation::{Role, read_commands, read_unit};
pub use provisioned::{Member, Placed, Provisioned, is_configuration};
pub use settings::{k3s_server, running_server};
pub use status::{is_status, read_status};

use super::Reader;

/// What has been read and waits to be paired.
#[derive(Default)]
pub struct Pending {
    configs: Vec<config::Config>,
    invocations: Vec<invocation::Invocation>,
}

impl Pending {
    pub fn len(&self) -> usize {
        self.configs.len() + self.invocations.len()
    }
}

pub fn finish(reader: &mut Reader) {
    for machine in pairing::machines(reader) {
        let part = settings::part(&machine, reader);
        reader.add([part]);
    }
}
