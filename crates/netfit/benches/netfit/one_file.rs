//! What an editor or a pre-commit hook waits for. The target is under 20 ms and 20 MiB.

use std::io;

use crate::measure::{compare, netfit};

pub fn run() -> io::Result<()> {
    let floor = netfit("netfit --version", &["--version"]);
    compare(&floor, &netfit("netfit check", &["check", "examples/k3s/config.yaml"]), 200)
}
