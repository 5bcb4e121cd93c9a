//! `check --fix` and `--diff`.

mod harm;
pub mod rules;

use std::fs;

use crate::support::Project;

const DENSE: &str = "# café\ntoken: hunter2hunter2\nkubelet-arg:\n  - max-pods=500\n";
const MASK: &str = "kube-controller-manager-arg:\n  - node-cidr-mask-size=23\n";

fn read(project: &Project, name: &str) -> String {
    fs::read_to_string(project.path(name)).expect("the file is there")
}

#[test]
fn a_mask_is_changed_only_for_a_new_cluster() {
    let project = Project::new(&[("config.yaml", DENSE)]);
    let refused = project.run("check --fix config.yaml");
    assert_eq!((refused.status, read(&project, "config.yaml")), (1, DENSE.into()));
    assert!(refused.stdout.contains("needs --fix=new-cluster") && refused.stdout.contains("netfit migrate"));

    let fixed = project.run("check --fix=new-cluster config.yaml");
    assert_eq!((fixed.status, read(&project, "config.yaml")), (0, format!("{DENSE}{MASK}")));
    assert!(fixed.stdout.contains("fixed\n  max-pods-exceeds-node-range (config.yaml)"), "{}", fixed.stdout);
    assert!(project.run("check --fix config.yaml").stdout.contains("nothing to fix"));
}

#[test]
fn a_preview_writes_nothing_and_shows_no_secret() {
    let project = Project::new(&[("config.yaml", DENSE)]);
    let text = project.run("check --fix=new-cluster --diff");
    assert_eq!((text.status, read(&project, "config.yaml")), (1, DENSE.into()));
    assert!(text.stdout.contains("   - max-pods=500\n+kube-controller-manager-arg:\n"), "{}", text.stdout);
    let json = project.check("--fix=new-cluster --diff").json;
    assert_eq!(json["fix"]["written"], false);
    assert!(!format!("{}{json}", text.stdout).contains("hunter2"));
}

#[test]
fn the_encoding_and_the_line_ends_stay() {
    let encodings: [fn(&str) -> Vec<u8>; 4] = [
        |text| format!("\u{feff}{text}").into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
        |text| text.chars().map(|latin1| latin1 as u8).collect(),
    ];
    for encode in encodings {
        let project = Project::new(&[]);
        project.write("config.yaml", encode(&DENSE.replace('\n', "\r\n")));
        assert_eq!(project.run("check --fix=new-cluster").status, 0);
        let expected = encode(&format!("{DENSE}{MASK}").replace('\n', "\r\n"));
        assert_eq!(fs::read(project.path("config.yaml")).unwrap(), expected);
    }
}

#[cfg(unix)]
#[test]
fn the_mode_and_links_stay_and_a_read_only_file_is_left_alone() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let project = Project::new(&[("store/real", DENSE)]);
    let (real, link) = (project.path("store/real"), project.path("config.yaml"));
    symlink("store/real", &link).unwrap();
    fs::set_permissions(&real, PermissionsExt::from_mode(0o440)).unwrap();
    assert!(project.run("check --fix=new-cluster config.yaml").stdout.contains("config.yaml is read-only"));

    fs::set_permissions(&real, PermissionsExt::from_mode(0o640)).unwrap();
    assert_eq!(project.run("check --fix=new-cluster config.yaml").status, 0);
    assert!(link.is_symlink() && read(&project, "store/real").ends_with(MASK));
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn only_files_are_edited() {
    let project = Project::new(&[("-", "not the input")]);
    let run = project.run_with_input("check --fix=new-cluster -", DENSE);
    assert!(run.status == 1 && run.stdout.contains("standard input cannot be edited"), "{run:?}");
    assert_eq!(read(&project, "-"), "not the input");
    assert!(project.run("check --host --root . --fix").refusal().contains("cannot be used with"));
}

#[test]
fn what_was_asked_for_computed_or_accepted_stays() {
    let accepted = DENSE.replace("500", "500 # netfit: ignore[max-pods-exceeds-node-range]");
    for (name, text) in [
        ("aks.sh", "az aks create -g g -n c --network-plugin kubenet --max-pods 300\n"),
        ("up.sh", "NET=10.48\nk3s server --cluster-cidr=$NET.0.0/22\n"),
        ("config.yaml", &accepted),
    ] {
        let project = Project::new(&[(name, text)]);
        let report = project.check("--fix=new-cluster --nodes 8");
        assert_eq!(read(&project, name), text);
        assert_eq!(report.list("findings").len() + report.list("ignored").len(), 1, "{name}");
    }
}

#[test]
fn a_setting_goes_into_the_drop_in_that_would_override_it() {
    let drop_in = "config.yaml.d/50-gc.yaml";
    let project = Project::new(&[("config.yaml", DENSE), (drop_in, "kube-controller-manager-arg:\n- v=2\n")]);
    assert_eq!(project.run("check --fix=new-cluster").status, 0);
    assert_eq!(read(&project, "config.yaml"), DENSE);
    assert_eq!(read(&project, drop_in), "kube-controller-manager-arg:\n- v=2\n- node-cidr-mask-size=23\n");
}

#[test]
fn a_file_that_a_server_reads_too_keeps_its_ranges() {
    let config = "cluster-cidr: 10.50.0.0/16\n";
    let script = "k3s server --config both.yaml\nk3s agent --config both.yaml --server https://a:6443\n";
    let project = Project::new(&[("both.yaml", config), ("up.sh", script)]);
    assert!(project.check("--fix=new-cluster").rules("error").contains(&"server-flag-on-agent"));
    assert_eq!(read(&project, "both.yaml"), config);
}

#[test]
fn every_finding_of_every_cluster_is_fixed_in_one_run() {
    let project = Project::new(&[("a/config.yaml", DENSE), ("b/config.yaml", DENSE)]);
    let report = project.check("--fix=new-cluster --network office=10.42.0.0/15");
    assert_eq!((report.verdict(), report.json["fix"]["diffs"].as_array().unwrap().len()), (vec![], 2));
}

#[test]
fn a_templates_value_is_changed_in_its_parameter_file() {
    let template = r#"{"$schema": "https://schema.management.azure.com/schemas/2019-04-01/deploymentTemplate.json#",
  "parameters": {"pods": {"type": "string", "defaultValue": "10.244.0.0/16"}},
  "resources": [{"type": "Microsoft.ContainerService/managedClusters", "apiVersion": "2024-02-01", "name": "c", "properties": {
    "agentPoolProfiles": [{"name": "system", "mode": "System", "count": 5}],
    "networkProfile": {"networkPlugin": "kubenet", "podCidr": "[parameters('pods')]"}}}]}"#;
    let parameters = r#"{"$schema": "https://schema.management.azure.com/schemas/2019-04-01/deploymentParameters.json#",
  "parameters": {"pods": {"value": "10.244.0.0/22"}}}"#;
    let project =
        Project::new(&[("azuredeploy.json", template), ("azuredeploy.parameters.json", parameters)]);
    assert_eq!(project.run("check --fix=new-cluster").status, 0);
    assert_eq!(read(&project, "azuredeploy.json"), template);
    assert_eq!(read(&project, "azuredeploy.parameters.json"), parameters.replace("/22", "/21"));
}

#[cfg(unix)]
#[test]
#[ignore = "needs bicep"]
fn a_bicep_literal_is_changed() {
    let environment = crate::bicep::environment();
    let source = "param pods string = '10.244.0.0/22' // small
resource aks 'Microsoft.ContainerService/managedClusters@2024-02-01' = {
  name: 'c'
  location: 'x'
  properties: {
    agentPoolProfiles: [{ name: 'system', mode: 'System', count: 5 }]
    networkProfile: { networkPlugin: 'kubenet', podCidr: pods }
  }
}
";
    let project = Project::new(&[("main.bicep", source)]);
    let mut command = project.command("check --fix=new-cluster main.bicep");
    let run = crate::support::Run::of(command.envs(environment.clone()).env("HOME", project.path("")));
    assert_eq!((run.status, read(&project, "main.bicep")), (0, source.replace("/22", "/21")), "{run:?}");
}
