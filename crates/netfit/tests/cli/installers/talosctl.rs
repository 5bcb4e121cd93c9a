//! The real `talosctl`, offline: it accepts the plan, and refuses what netfit says that it does.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use crate::support::{Project, Run, report_not_run};

/// From conda-forge, and of one release: later ones generate other documents.
fn find_or_install() -> Result<PathBuf, String> {
    let prefix = Path::new(env!("CARGO_TARGET_TMPDIR")).join("talosctl");
    let is_suitable = |program: &PathBuf| {
        let version = Command::new(program).args(["version", "--client"]).output();
        version.is_ok_and(|output| String::from_utf8_lossy(&output.stdout).contains("v1.12."))
    };
    let installed = prefix.join("bin/talosctl");
    if let Some(found) = ["talosctl".into(), installed.clone()].into_iter().find(is_suitable) {
        return Ok(found);
    }
    let mut install = Command::new("micromamba");
    install.args(["create", "-qy", "-c", "conda-forge", "talosctl=1.12", "-p"]).arg(&prefix);
    let output =
        install.output().map_err(|error| format!("neither talosctl 1.12 nor micromamba runs: {error}"))?;
    Some(installed).filter(is_suitable).ok_or_else(|| String::from_utf8_lossy(&output.stderr).into_owned())
}

fn talosctl() -> Option<&'static PathBuf> {
    static PROGRAM: OnceLock<Result<PathBuf, String>> = OnceLock::new();
    PROGRAM.get_or_init(find_or_install).as_ref().inspect_err(|why| report_not_run(why)).ok()
}

/// Generates `out/` with the project's `patch.yaml`, and validates it. The error is what talosctl printed.
fn generate(program: &Path, project: &Project) -> Result<(), String> {
    let steps = [
        "gen config attic https://192.0.2.10:6443 --config-patch @patch.yaml -t controlplane,worker -o out",
        "validate --strict -m metal -c out/controlplane.yaml",
        "validate --strict -m metal -c out/worker.yaml",
    ];
    steps.into_iter().try_for_each(|step| {
        let mut command = Command::new(program);
        let run = Run::of(
            command
                .args(step.split(' '))
                .current_dir(project.path(""))
                .env_clear()
                .env("HOME", project.path("")),
        );
        if run.status == 0 { Ok(()) } else { Err(run.stderr) }
    })
}

#[test]
fn the_plan_is_valid_and_reads_back_from_what_is_generated() {
    let Some(program) = talosctl() else { return };
    for needs in [
        "--nodes 40 --max-pods 400 --network lan=10.244.0.0/16",
        "--nodes 600 --dual-stack --control-planes 3",
    ] {
        let project = Project::new(&[]);
        project.write("patch.yaml", project.run(&format!("plan talos {needs} --emit")).stdout);
        assert_eq!(generate(program, &project), Ok(()), "{needs}");
        let (generated, planned) =
            (project.check("out"), project.run(&format!("plan talos {needs} --format json")).report());
        generated.assert_clean();
        assert_eq!(generated.groups(), ["talos: out/controlplane.yaml out/worker.yaml"]);
        assert_eq!(generated.limits(), planned.limits(), "{needs}");
    }
}

#[test]
fn netfit_rejects_a_patch_if_talosctl_does() {
    let Some(program) = talosctl() else { return };
    for (patch, is_valid) in [
        ("cluster: {network: {podSubnets: 10.20.0.0/16}}", false),
        ("cluster: {network: {podSubnet: [10.20.0.0/16]}}", false),
        ("cluster: {network: {cni: {name: cilium}}}", false),
        ("machine: {kubelet: {maxPods: 200}}", false),
        ("machine: {kubelet: {nodeIP: {validSubnets: [192.0.2.0/33]}}}", false),
        ("machine: {network: {interfaces: [{interface: eth0, addresses: [192.0.2.300/24]}]}}", false),
        ("machine: {kubelet: {nodeIP: {validSubnets: [192.0.2.0/24, '!192.0.2.10']}}}", true),
        (
            "cluster: {controllerManager: {extraArgs: {node-cidr-mask-size: 23}}, network: {podSubnets: []}}",
            true,
        ),
    ] {
        let project = Project::new(&[("patch.yaml", patch)]);
        assert_eq!(generate(program, &project).is_ok(), is_valid, "{patch}");
        let expected = if is_valid { &[][..] } else { &["invalid-value"] };
        assert_eq!(project.check("patch.yaml").rules("error"), expected, "{patch}");
    }
}
