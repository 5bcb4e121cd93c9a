//! The cluster's programs, which are installed on first use.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::{env, thread};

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

fn report_not_run(why: &str) {
    let test = thread::current().name().unwrap_or("a test").to_owned();
    assert!(!env::var("CI").is_ok_and(|ci| ci == "true"), "{test} must run in CI, and cannot: {why}");
    // The test runner would swallow `eprintln!`.
    let notice = format!("\n!!! NOT RUN, although counted as passed: {test}\n!!! {why}\n");
    io::stderr().write_all(notice.as_bytes()).expect("standard error is open");
}
