//! Bash, ShellCheck, the Bicep compiler and OpenTofu accept what is written for the clouds.

use std::process::Command;

use super::plan;
use crate::bicep;
use crate::support::{Project, Run};

const NEEDS: [&str; 4] = [
    "aks --nodes 30 --pool gpu=4:30 --dual-stack --kubernetes-version 1.32",
    "aks --nodes 1200 --network-mode node-subnet --surge 10%",
    "aks --nodes 30 --network-mode pod-subnet --within 10.70.0.0/18",
    "aks --nodes 30 --network-mode kubenet --network office=10.244.0.0/16",
];

fn emitted(needs: &str, format: &str, name: &str) -> Project {
    let project = Project::new(&[]);
    let run = project.run(&format!("plan {needs} --emit {format}"));
    assert_eq!(run.status, 0, "{}", run.stderr);
    project.write(name, run.stdout);
    project
}

#[test]
#[ignore = "needs shellcheck"]
fn the_script_passes_bash_and_shellcheck() {
    let judges = [("bash", "-n"), ("shellcheck", "--norc")];
    let scripts =
        NEEDS.into_iter().chain(["gke --nodes 30 --pool gpu=4:30 --dual-stack --kubernetes-version 1.32"]);
    for (needs, (program, flag)) in scripts.flat_map(|needs| judges.map(move |judge| (needs, judge))) {
        let project = emitted(needs, "", "create.sh");
        let run = Run::of(Command::new(program).arg(flag).arg(project.path("create.sh")));
        assert_eq!(run.status, 0, "{needs}: {}{}", run.stdout, run.stderr);
    }
}

#[test]
#[ignore = "needs bicep"]
fn the_bicep_compiles_and_reads_back_as_planned() {
    let environment = bicep::environment();
    for needs in NEEDS {
        let project = emitted(needs, "bicep", "main.bicep");
        let mut build = Command::new("bicep");
        build.args(["build", "main.bicep"]).current_dir(project.path("")).env_clear();
        let built = Run::of(build.envs(environment.clone()).env("HOME", project.path("")));
        assert_eq!((built.status, built.stderr.as_str()), (0, ""), "{needs}");

        let report = project.check("main.json");
        assert_eq!((report.list("findings"), report.list("not_checked")), (&[][..], &[][..]), "{needs}");
        assert_eq!(
            report.json["clusters"][0]["capacity"],
            plan(needs).json["clusters"][0]["capacity"],
            "{needs}"
        );
    }
}

#[test]
#[ignore = "needs tofu"]
fn the_terraform_module_is_formatted_and_reads_back_as_planned() {
    let others = [
        "eks --nodes 400 --pool gpu=4:110 --kubernetes-version 1.33",
        "gke --nodes 30 --pool gpu=4:30 --dual-stack",
    ];
    for needs in NEEDS.into_iter().chain(others) {
        let project = emitted(needs, "terraform", "main.tf");
        let report = project.check("");
        assert_eq!((report.list("findings"), report.list("not_checked")), (&[][..], &[][..]), "{needs}");
        assert_eq!(
            report.json["clusters"][0]["capacity"],
            plan(needs).json["clusters"][0]["capacity"],
            "{needs}"
        );
        let mut tofu = crate::terraform::tofu::command(&project, "fmt -check");
        assert_eq!(Run::of(&mut tofu).status, 0, "{needs}");
    }
}
