//! One Terraform configuration of AKS. The targets are 200 times checkov's speed, in a tenth of its memory.

use std::io;
use std::path::Path;
use std::process::Command;

use crate::measure::{Program, compare, netfit};

const CHECKOV: &str = "checkov==3.4.5";
const EXAMPLE: &str = "examples/aks-terraform";

pub fn run() -> io::Result<()> {
    let environment = Path::new(env!("CARGO_TARGET_TMPDIR")).join("checkov");
    let program = environment.join("bin/checkov");
    if !program.exists() {
        Command::new("python3").args(["-m", "venv"]).arg(&environment).status()?;
        Command::new(environment.join("bin/pip")).args(["install", "--quiet", CHECKOV]).status()?;
    }
    // In a network of its own, it cannot wait for an answer from outside.
    let offline = ["--map-root-user", "--net", &program.display().to_string()].map(str::to_owned);
    let flags =
        ["--skip-download", "--framework", "terraform", "--compact", "--quiet", "--directory", EXAMPLE];
    let args: Vec<&str> = offline.iter().map(String::as_str).chain(flags).collect();
    let (checkov, netfit) =
        (Program::new("checkov", "unshare", &args), netfit("netfit check", &["check", EXAMPLE]));
    for (program, start) in [(&checkov, "Check:"), (&netfit, "error[")] {
        println!("  {} reports", program.title);
        program
            .output()?
            .lines()
            .filter(|line| line.starts_with(start))
            .for_each(|line| println!("    {line}"));
    }
    compare(&netfit, &checkov, 5)
}
