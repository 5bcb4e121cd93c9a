//! The real `talosctl`, offline: it accepts the plan, and refuses what netfit says that it does.

use std::path::Path;
use std::process::Command;

use crate::support::{Project, Run, installed};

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
#[ignore = "needs talosctl"]
fn the_plan_is_valid_and_reads_back_from_what_is_generated() {
    let program = &installed("talosctl").join("bin/talosctl");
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
#[ignore = "needs talosctl"]
fn netfit_rejects_a_patch_if_talosctl_does() {
    let program = &installed("talosctl").join("bin/talosctl");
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
