//! Changes to the pod network of a cluster that kubeadm made, while clients call a Service in it.
//!
//! Each test takes minutes, so most run only with `NETFIT_MIGRATIONS=full`.

mod changes;
mod cluster;
mod interruptions;
mod naive;
mod plans;
mod run;
mod verdict;

use std::io::{self, Write};
use std::thread;

use cluster::Cluster;

use crate::support::is_full;

/// Starts the cluster of a test outside the quick subset, or says that it does not.
fn in_full_run(start: impl FnOnce() -> Option<Cluster>) -> Option<Cluster> {
    let full = is_full("NETFIT_MIGRATIONS");
    if !full {
        let test = thread::current().name().unwrap_or("a test").to_owned();
        // The test runner would swallow `eprintln!`.
        writeln!(io::stderr(), "not run without NETFIT_MIGRATIONS=full: {test}")
            .expect("standard error is open");
    }
    full.then(start)?
}
