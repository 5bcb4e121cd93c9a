//! The cluster's programs, which `lab/lab install` has installed.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use crate::cli::installed;

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../lab/lab");

pub struct Programs {
    prefix: PathBuf,
}

impl Programs {
    pub fn get() -> &'static Programs {
        static PROGRAMS: OnceLock<Programs> = OnceLock::new();
        PROGRAMS.get_or_init(|| Programs { prefix: installed("lab") })
    }

    /// A file of the installation, such as `bin/kubeadm`.
    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.prefix.join(name)
    }

    /// The script, cut off from the developer's own kubeconfig, proxies and lab settings.
    pub(super) fn script(&self, command: &str) -> Command {
        let inherited = env::var("PATH").unwrap_or_default();
        let path = format!("{}:{inherited}:/usr/sbin:/sbin", self.path("bin").display());
        let mut script = Command::new(SCRIPT);
        script.arg(command).env_clear().env("PATH", path).env("LAB_PREFIX", &self.prefix);
        script
    }
}

/// A program that no registry has, so the user names it in a variable.
#[track_caller]
pub(super) fn supplied(variable: &str) -> PathBuf {
    let path = env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute() && path.is_file());
    path.unwrap_or_else(|| panic!("set {variable} to the program's absolute path, as docs/testing.md says"))
}
