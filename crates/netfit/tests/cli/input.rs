//! Files as people save them, values that are filled in later, and input that cannot be judged.

use crate::support::Project;
use crate::verdict::check;

const CONFIG: &str = "# Büro\ncluster-cidr: \"10.52.0.0/16\"\nkubelet-arg:\n  - \"max-pods=400\"\n";

#[test]
fn every_encoding_reads_the_same() {
    let windows = format!("\u{feff}{}", CONFIG.replace('\n', "\r\n"));
    let latin_1: Vec<u8> = CONFIG.chars().map(|character| character as u8).collect();
    let encodings = [
        CONFIG.into(),
        windows.clone().into_bytes(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        latin_1,
    ];
    for bytes in encodings {
        let project = Project::new(&[]);
        project.write("config.yaml", bytes);
        let label = &project.check("").json["findings"][0]["labels"][0];
        assert_eq!((label["line"].as_u64(), label["column"].as_u64()), (Some(4), Some(15)));
    }
}

#[test]
fn the_content_tells_the_format() {
    for text in [
        CONFIG,
        "{cluster-cidr: [10.52.0.0/16], kubelet-arg: max-pods=400}",
        "// k3s\n{\"kubelet-arg\": [\"max-pods=400\"]}",
        "$ sudo k3s server \\\n    --kubelet-arg \"max-pods=400\"",
        "$ cat /etc/rancher/k3s/config.yaml\nkubelet-arg: max-pods=400",
        "[Service]\nExecStart=/bin/k3s server --kubelet-arg max-pods=400",
    ] {
        let report = Project::new(&[]).run_with_input("check - --format json", text).report();
        assert_eq!(report.verdict(), ["error max-pods-exceeds-node-range"], "{text}");
    }
}

#[test]
fn an_unknown_value_hides_only_what_depends_on_it() {
    for placeholder in ["\"${POD_RANGE}\"", "{{ pods | join(',') }}", "<your range>"] {
        let text =
            format!("cluster-cidr: {placeholder}\nservice-cidr: 10.53.0.0/16\nkubelet-arg: max-pods=400");
        let report = check(&[("config.yaml", &text)], "--network lan=10.42.0.0/24");
        assert_eq!(report.verdict(), ["error max-pods-exceeds-node-range"], "{text}");
        assert_eq!(report.each("not_checked", "what"), ["cluster-cidr"]);
        assert_eq!(report.limits(), [None, Some(253), Some(65_534)]);
    }
}

#[test]
fn no_default_is_blamed_where_unseen_settings_may_replace_it() {
    for files in [
        &[("run.sh", "k3s server --node-ip 10.42.0.5 --kubelet-arg max-pods=400 $EXTRA")][..],
        &[("run.sh", "k3s server --node-ip 10.42.0.5 --config /srv/elsewhere.yaml")],
        &[("run.sh", "kubeadm init --apiserver-advertise-address 10.96.0.5 \"$@\"")],
        &[("config.yaml", "node-ip: 10.42.0.5"), ("config.yaml.d/site.yaml", "cluster-cidr: [")],
        &[("config.yaml", "node-ip: 10.42.0.5\n{% if custom %}\ncluster-cidr: 10.42.0.0/16\n{% endif %}")],
    ] {
        let report = check(files, "");
        assert_eq!((report.verdict(), report.capacity("max_nodes")), (vec![], None), "{files:?}");
        assert!(!report.list("not_checked").is_empty(), "{files:?}");
    }
}

#[test]
fn a_named_file_that_cannot_be_judged_is_refused_with_its_place() {
    let project = Project::new(&[
        ("broken.yaml", "cluster-cidr: 10.52.0.0/16\nkubelet-arg: \"max-pods=200\" x\n"),
        ("compose.yaml", "services: {web: {image: nginx}}"),
        ("deep.yaml", &format!("cluster-cidr: {}{}", "[".repeat(70), "]".repeat(70))),
        ("empty.yaml", ""),
        ("program", "\0\0"),
    ]);
    for (file, message) in [
        ("broken.yaml", "broken.yaml:2: "),
        ("compose.yaml", "compose.yaml:1: this is no format that netfit knows"),
        ("deep.yaml", "64"),
        ("empty.yaml", "empty.yaml: it is empty"),
        ("program", "program: it is not a text file"),
    ] {
        let refusal = project.run(&format!("check {file}")).refusal();
        assert!(refusal.contains(message), "{refusal}");
    }
}

#[test]
fn a_large_file_is_admitted_in_a_folder_and_refused_by_name() {
    let project = Project::new(&[("config.yaml", "tls-san: a")]);
    let large = std::fs::File::create(project.path("nodes.json")).expect("the file is made");
    large.set_len(257 << 20).expect("it is sparse");
    assert_eq!(project.check("").each("not_checked", "why"), ["it is larger than the limit of 16 MiB"]);
    assert!(project.run("check nodes.json").refusal().contains("limit of 256 MiB"));
}

#[test]
fn a_secret_beside_a_finding_is_masked() {
    let line = "curl -sfL https://get.k3s.io | K3S_TOKEN=hunter2 sh -s - --agent-token swordfish --kubelet-arg=max-pods=400";
    let printed = Project::new(&[("install.sh", line)]).run("check").stdout;
    assert!(
        printed.contains("max-pods=400") && !printed.contains("hunter2") && !printed.contains("swordfish"),
        "{printed}"
    );
}
