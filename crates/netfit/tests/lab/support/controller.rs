//! `netfit controller` in the lab, with the permissions that it ships with.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::sync::atomic::{AtomicU32, Ordering};
use std::thread;

use serde_json::Value;

use super::{Lab, output, wait_for, wait_until};

const ACCOUNT: &str = "system:serviceaccount:kube-system:netfit-controller";

/// One running controller. It is killed when it is dropped.
pub struct Replica {
    process: Child,
    log: PathBuf,
}

impl Lab {
    /// Applies `netfit controller manifests FLAGS`, and gives the kubeconfig of the account in them.
    pub fn install_controller(&self, flags: &str) -> PathBuf {
        let manifests = output(&mut self.netfit_command(&format!("controller manifests {flags}")));
        self.project.write(".controller.yaml", manifests);
        self.kubectl("apply -f .controller.yaml");
        wait_until("the PodPool resource", || self.try_kubectl("get podpools").status == 0);
        // This binding is the last of them.
        let question = format!("auth can-i create events --as {ACCOUNT}");
        wait_until("the roles to take effect", || self.try_kubectl(&question).status == 0);
        self.kubeconfig_of("kube-system", "netfit-controller")
    }

    pub fn start_controller(&self, kubeconfig: &Path, flags: &str) -> Replica {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let log = self.state.join(format!("log/controller-{}.log", COUNT.fetch_add(1, Ordering::Relaxed)));
        let mut command = self.netfit_command(&format!("controller --log-format json {flags}"));
        command.arg("--kubeconfig").arg(kubeconfig).stderr(File::create(&log).expect("the log is made"));
        Replica { process: command.spawn().expect("the controller starts"), log }
    }
}

impl Replica {
    pub fn id(&self) -> u32 {
        self.process.id()
    }

    /// `STOP`, `CONT` or `TERM`.
    pub fn signal(&self, name: &str) {
        output(Command::new("kill").args(["-s", name, &self.id().to_string()]));
    }

    pub fn wait(&mut self) -> ExitStatus {
        wait_for("the controller to end", || self.process.try_wait().expect("it is our child"))
    }

    /// The lines of its log that have this message.
    pub fn logged(&self, message: &str) -> Vec<Value> {
        let log = fs::read_to_string(&self.log).expect("the log is there");
        let whole_lines = log.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        let lines = whole_lines.map(|line| serde_json::from_str::<Value>(line).expect("each line is JSON"));
        lines.filter(|line| line["message"] == message).collect()
    }

    /// The body of its answer to `GET PATH`, with the status on a last line of its own.
    pub fn fetch(&self, lab: &Lab, path: &str) -> String {
        let started = wait_for("the controller to listen", || self.logged("started").pop());
        let url = format!("http://{}{path}", started["listen"].as_str().expect("it logs its address"));
        output(lab.command("curl").args(["--silent", "--write-out", "%{http_code}", &url]))
    }
}

impl Drop for Replica {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
        if thread::panicking() {
            let log = fs::read_to_string(&self.log).unwrap_or_default();
            let last: Vec<&str> = log.lines().rev().take(20).collect();
            eprintln!("the log of controller {}, last line first:\n{}", self.id(), last.join("\n"));
        }
    }
}
