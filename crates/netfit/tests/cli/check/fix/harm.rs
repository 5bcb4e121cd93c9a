//! Edits that would do more than remove their finding.

use super::read;
use crate::support::Project;

const FUNCTION: &str = "join() {\n  k3s \"$@\" --flannel-backend=wireguard-native --secrets-encryption\n}\n";
const AGENT: &str = "k3s agent --config shared.yaml --server https://a:6443\n";
const PORTS: &str = "az aks create -g g -n c --load-balancer-outbound-ports 16000 -c 5";
const PROXY: &str =
    "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nnetworking: {podSubnet: 10.32.0.0/16}
---\napiVersion: kubeproxy.config.k8s.io/v1alpha1\nkind: KubeProxyConfiguration\n";

#[track_caller]
fn assert_held_back(files: &[(&str, &str)], args: &str, reason: &str) {
    let project = Project::new(files);
    let fix = &project.check(args).json["fix"];
    assert!(fix["not_fixed"].to_string().contains(reason), "{fix:#}");
    for (name, text) in files {
        assert_eq!(read(&project, name), *text);
    }
}

#[test]
fn what_a_server_may_take_too_stays() {
    let both = format!("{FUNCTION}join server\njoin agent --server https://a:6443\n");
    let by_argument = "ROLE=agent\nk3s $ROLE --secrets-encryption --server https://a:6443\n";
    for flag in ["--fix", "--fix=new-cluster"] {
        assert_held_back(&[("up.sh", &both)], flag, "from a machine that may need it");
        assert_held_back(&[("up.sh", by_argument)], flag, "from a machine that may need it");
    }
}

#[test]
fn a_server_outside_the_named_path_counts() {
    let server = ("server.sh", "k3s server --config shared.yaml\n");
    let files =
        [("shared.yaml", "secrets-encryption: true\nnode-label: [a=b]\n"), ("agent.sh", AGENT), server];
    assert_held_back(&files, "--fix agent.sh shared.yaml", "take `secrets-encryption`");
}

#[test]
fn no_unjudged_setting_comes_into_force_or_is_overridden() {
    let dormant = "cluster-cidr: 10.42.0.0/16\nkubelet-args:\n  - root-dir=/data\n";
    assert_held_back(&[("config.yaml", dormant)], "--fix", "that netfit does not judge");
    let main = ("config.yaml", "cluster-cidr: 10.42.0.0/16\nkubelet-arg: [root-dir=/data]\n");
    assert_held_back(&[main, ("config.yaml.d/pods.yaml", "max-pods: 200\n")], "--fix", "take `kubelet-arg`");
}

#[test]
fn a_playbook_beside_the_named_one_counts() {
    let play = |role: &str| {
        let copy = "copy: {src: config.yaml, dest: /etc/rancher/rke2/config.yaml}";
        format!(
            "- hosts: {role}s\n  tasks:\n  - {copy}\n  - systemd: {{name: rke2-{role}, state: started}}\n"
        )
    };
    let (agents, servers) = (play("agent"), play("server"));
    let files = [
        ("agents.yml", agents.as_str()),
        ("servers.yml", servers.as_str()),
        ("inventory.ini", "[servers]\ns\n[agents]\na\n"),
        ("files/config.yaml", "cni: cilium\nnode-label: [a=b]\n"),
    ];
    assert_held_back(&files, "--fix agents.yml", "take `cni`");
}

#[test]
fn a_file_that_may_be_another_clusters_stays() {
    let (cluster, proxy) = PROXY.split_once("---\n").unwrap();
    let (other, proxy) = (cluster.replace("32", "244"), format!("{proxy}clusterCIDR: 10.244.0.0/16\n"));
    let files = [("a/kubeadm.yaml", cluster), ("b/kubeadm.yaml", &other), ("common/proxy.yaml", &proxy)];
    assert_held_back(&files, "--fix a common", "when the files around the named ones are read too");
}

#[test]
fn no_pod_loses_its_place() {
    assert_held_back(&[("config.yaml", "tls-san: [a]\nmax-pods: 20\n")], "--fix", "first drain");
}

#[test]
fn nothing_billed_is_added() {
    assert_held_back(&[("aks.sh", PORTS)], "--fix", "bills");
}

#[test]
fn a_value_with_another_user_stays() {
    let counted =
        format!("N=1\n{PORTS} --load-balancer-managed-outbound-ip-count $N\naz vm create --count $N\n");
    assert_held_back(
        &[("aks.sh", &counted)],
        "--fix=new-cluster",
        "`N` for all its users: aks.sh:2 and aks.sh:3",
    );
    let script = format!(
        "NET=10.244.0.0/16\ncat >k.yaml <<EOF\n{PROXY}clusterCIDR: $NET\nEOF\nkubeadm init --config k.yaml\nufw allow from $NET\n"
    );
    assert_held_back(&[("up.sh", &script)], "--fix", "`NET` for all its users");
    let anchored = format!("{PROXY}clusterCIDR: &net 10.244.0.0/16\nnodePortAddresses: [*net]\n");
    assert_held_back(&[("kubeadm.yaml", &anchored)], "--fix", "`net` for all its users");
}

#[cfg(unix)]
#[test]
fn no_link_is_split_or_followed_out_of_the_checked_folder() {
    let text = "tls-san: [a]\nmax-pods: 200\n";
    let project = Project::new(&[("store/config.yaml", text), ("soft/README", ""), ("hard/README", "")]);
    std::os::unix::fs::symlink("../store/config.yaml", project.path("soft/config.yaml")).unwrap();
    assert!(project.run("check --fix soft").stdout.contains("through a link out of the checked folder"));
    std::fs::hard_link(project.path("store/config.yaml"), project.path("hard/config.yaml")).unwrap();
    assert!(project.run("check --fix hard").stdout.contains("has other hard links"));
    assert_eq!(read(&project, "store/config.yaml"), text);
}

#[cfg(target_os = "linux")]
#[test]
fn the_access_list_stays_and_none_is_inherited() {
    use rustix::fs::{XattrFlags, getxattr, setxattr};

    const ACCESS: &str = "system.posix_acl_access";
    // The kernel's form of user::rw-, group::r--, group:ID:rw-, mask::rw-, other::---.
    let group = std::os::unix::fs::MetadataExt::gid(&tempfile::tempfile().unwrap().metadata().unwrap());
    let entries =
        [(1_u16, 6_u16, u32::MAX), (4, 4, u32::MAX), (8, 6, group), (16, 6, u32::MAX), (32, 0, u32::MAX)];
    let entries = entries
        .map(|(tag, rights, id)| [&tag.to_le_bytes()[..], &rights.to_le_bytes(), &id.to_le_bytes()].concat());
    let list = [2_u32.to_le_bytes().to_vec(), entries.concat()].concat();

    let text = "tls-san: [a]\nmax-pods: 200\n";
    let project = Project::new(&[("with/config.yaml", text), ("without/config.yaml", text)]);
    setxattr(project.path("with/config.yaml"), ACCESS, &list, XattrFlags::empty()).unwrap();
    setxattr(project.path("without"), "system.posix_acl_default", &list, XattrFlags::empty()).unwrap();
    assert_eq!(project.check("--fix").json["fix"]["diffs"].as_array().unwrap().len(), 2);

    let list_of = |name: &str| {
        let mut buffer = [0_u8; 256];
        let length = getxattr(project.path(name), ACCESS, &mut buffer[..]).ok()?;
        Some(buffer[..length].to_vec())
    };
    assert_eq!([list_of("with/config.yaml"), list_of("without/config.yaml")], [Some(list), None]);
}
