//! 20,000 ordinary manifests and 500 clusters. The target is three times ripgrep's time on the same files.

use std::{fs, io};

use crate::generate;
use crate::measure::{Program, compare, netfit};

pub fn run() -> io::Result<()> {
    let folder = tempfile::tempdir()?;
    generate::manifests(folder.path(), 20_000)?;
    generate::clusters(folder.path(), 500)?;
    fs::create_dir(folder.path().join(".git"))?;
    let root = folder.path().display().to_string();
    // It finds nothing, so it reads every file to its end.
    let ripgrep = Program::new("ripgrep", "rg", &["--no-config", "--hidden", "no such words", &root]);
    compare(&ripgrep, &netfit("netfit check", &["check", &root]), 11)
}
