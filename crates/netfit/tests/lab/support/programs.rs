//! The cluster's programs, which are installed on first use.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use crate::cli::report_not_run;

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../lab/lab");

pub struct Programs {
    prefix: PathBuf,
}

impl Programs {
    /// `None` where they cannot run, after saying so. In CI that fails the test.
    pub fn get() -> Option<&'static Programs> {
        static PROGRAMS: OnceLock<Result<Programs, String>> = OnceLock::new();
        PROGRAMS.get_or_init(Programs::install).as_ref().inspect_err(|why| report_not_run(why)).ok()
    }

    fn install() -> Result<Programs, String> {
        if !cfg!(target_os = "linux") {
            return Err("the lab needs Linux".into());
        }
        let install =
            Command::new(SCRIPT).arg("install").output().map_err(|error| format!("{SCRIPT}: {error}"))?;
        if !install.status.success() {
            return Err(String::from_utf8_lossy(&install.stderr).trim().into());
        }
        let printed = String::from_utf8_lossy(&install.stdout);
        Ok(Programs { prefix: printed.lines().last().expect("the script prints the prefix").into() })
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
