//! What an editor or a pre-commit hook waits for. The target is under 20 ms and 20 MiB.

use std::io;

use crate::measure::against_floor;

pub fn run() -> io::Result<()> {
    against_floor(&["check", "examples/k3s/config.yaml"], 200)
}
