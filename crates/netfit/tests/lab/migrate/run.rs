//! `netfit migrate` on the lab's cluster.

use std::fs::{self, File};
use std::process::{Child, Command};
use std::thread;
use std::time::Duration;

use super::cluster::Cluster;
use crate::cli::Run;
use crate::support::IMAGE;

/// A run in the background.
pub struct Running<'a> {
    cluster: &'a Cluster,
    child: Child,
}

impl Cluster {
    /// `args` starts with `plan`, `apply`, `status`, `resume` or `rollback`.
    pub fn migrate(&self, args: &str) -> Run {
        Run::of(&mut self.migrate_command(args))
    }

    /// Runs one that must succeed, and gives its output.
    #[track_caller]
    pub fn carry_out(&self, args: &str) -> String {
        self.spawn(args).finish()
    }

    pub fn spawn(&self, args: &str) -> Running<'_> {
        let log = File::create(self.lab.migration_log()).expect("the log is made");
        let mut command = self.migrate_command(args);
        command.stderr(log.try_clone().expect("the log is open")).stdout(log);
        Running { cluster: self, child: command.spawn().expect("netfit starts") }
    }

    /// What the user must agree to for any change to this cluster.
    pub fn consent(&self) -> Option<&'static str> {
        self.k3s.map(|_| "--allow-untested")
    }

    fn migrate_command(&self, args: &str) -> Command {
        let mut command = self.lab.netfit_command(&format!("migrate {args} --journal journal.json"));
        let action = args.split_whitespace().next().unwrap_or_default();
        if matches!(action, "plan" | "apply") {
            command.args(self.consent());
        }
        if matches!(action, "apply" | "resume" | "rollback") {
            let lab = self.lab.script("on");
            command.arg("--node-command").arg(format!("'{}' on", lab.get_program().display()));
            command.args(["--probe-image", IMAGE]);
        }
        command
    }
}

impl Running<'_> {
    /// Returns when a step of this name or title has begun. netfit's own `--wait` bounds it.
    #[track_caller]
    pub fn until_step(mut self, step: &str) -> Self {
        let is_meant = |line: &str| {
            let title = line.split_once("] ").and_then(|(_, rest)| rest.split(':').next());
            title.is_some_and(|title| title == step || title.split(' ').next() == Some(step))
        };
        loop {
            let has_ended = self.child.try_wait().expect("netfit can be waited for").is_some();
            if self.output().lines().any(is_meant) {
                return self;
            }
            assert!(!has_ended, "netfit ended before `{step}`:\n{}", self.output());
            thread::sleep(Duration::from_millis(10));
        }
    }

    /// With SIGKILL.
    pub fn kill(mut self) {
        self.child.kill().and_then(|()| self.child.wait()).expect("netfit ends");
        self.tell_times();
    }

    #[track_caller]
    pub fn finish(mut self) -> String {
        let status = self.child.wait().expect("netfit ends");
        assert!(status.success(), "{}\n{}", self.output(), self.cluster.overview());
        self.tell_times();
        self.output()
    }

    fn tell_times(&self) {
        self.output()
            .lines()
            .filter(|line| line.contains("back in service"))
            .for_each(|line| println!("{line}"));
    }

    fn output(&self) -> String {
        fs::read_to_string(self.cluster.lab.migration_log()).expect("the log is there")
    }
}
