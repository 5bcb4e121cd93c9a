//! Ansible projects.

mod known_roles;
mod kubespray;

use crate::support::{Project, Report};
use crate::verdict::check;

const HOSTS: &str =
    "[masters]\nm[1:3]\n\n[workers]\nw1 ansible_host=192.168.1.21\n\n[k3s:children]\nmasters\nworkers\n";
const SITE: &str = "- hosts: k3s\n  roles: [k3s]\n";
const DEFAULTS: &str = "pod_cidr: 10.60.0.0/16\nmax_pods: 110\n";
const TASKS: &str = "\
- ansible.builtin.template:
    src: config.yaml.j2
    dest: /etc/rancher/k3s/config.yaml
- shell: curl -sfL https://get.k3s.io | sh -s - {{ 'server' if 'masters' in group_names else 'agent' }}
";
const TEMPLATE: &str = "\
{% if inventory_hostname != groups['masters'][0] %}
server: https://{{ groups['masters'][0] }}:6443
{% endif %}
{% if 'masters' in group_names %}
cluster-cidr: {{ pod_cidr }}
{% endif %}
kubelet-arg:
  - max-pods={{ max_pods }}
";
const ROLE: [(&str, &str); 3] = [
    ("roles/k3s/defaults/main.yml", DEFAULTS),
    ("roles/k3s/tasks/main.yml", TASKS),
    ("roles/k3s/templates/config.yaml.j2", TEMPLATE),
];

/// A project with the role above, and these files over it.
fn project(files: &[(&str, &str)]) -> Project {
    Project::new(&[&ROLE[..], &[("site.yml", SITE)], files].concat())
}

fn with_hosts(files: &[(&str, &str)]) -> Report {
    project(&[&[("hosts.ini", HOSTS)], files].concat()).check("")
}

fn node_limits(report: &Report) -> Vec<(&str, Option<u64>)> {
    let limits = report.list("clusters").iter().map(|cluster| cluster["capacity"]["max_nodes"].as_u64());
    report.each("clusters", "name").into_iter().zip(limits).collect()
}

#[test]
fn an_inventory_is_one_cluster_with_the_roles_defaults() {
    let report = with_hosts(&[]);
    report.assert_clean();
    assert_eq!(node_limits(&report), [("hosts.ini", Some(256))]);
}

#[test]
fn a_finding_points_at_the_variable_that_wins_and_counts_the_hosts() {
    let report = with_hosts(&[
        ("group_vars/all.yml", "pod_cidr: 10.1.0.0/16"),
        ("group_vars/k3s/net.yml", "pod_cidr: 10.2.0.0/16"),
        ("group_vars/masters", "net: 10.3.0.0\npod_cidr: '{{ small }}'\nsmall: 10.3.0.0/23"),
    ]);
    assert_eq!(report.verdict(), ["error nodes-exceed-pod-range"]);
    assert_eq!(report.places("nodes-exceed-pod-range"), ["group_vars/masters:3"]);
}

#[test]
fn host_variables_beat_groups_and_play_variables_beat_both() {
    let host = ("host_vars/m2.yml", "pod_cidr: 10.61.0.0/16");
    assert_eq!(with_hosts(&[host]).verdict(), ["error servers-disagree"]);
    with_hosts(&[host, ("site.yml", "- hosts: k3s\n  vars: {pod_cidr: 10.62.0.0/16}\n  roles: [k3s]")])
        .assert_clean();
}

#[test]
fn a_fault_in_a_shared_variable_is_told_once() {
    assert_eq!(
        with_hosts(&[("group_vars/all.yml", "pod_cidr: 10.1.0.0/33")]).verdict(),
        ["error invalid-value"]
    );
}

#[test]
fn the_address_that_ansible_connects_to_is_a_node_address() {
    let report = with_hosts(&[("group_vars/all.yml", "pod_cidr: 192.168.0.0/16")]);
    assert_eq!(report.places("range-overlap"), ["group_vars/all.yml:1", "hosts.ini:5"]);
}

#[test]
fn what_only_a_run_can_tell_is_not_checked() {
    for value in [
        "\"{{ lookup('env', 'PODS') | default('10.1.0.0/24', true) }}\"",
        "\"{{ '10.1.0.0/24' if ansible_memtotal_mb < 4000 else '10.1.0.0/16' }}\"",
        "'{{ vault_pods }}'",
        "'{{ pod_cidr }}'",
        "!vault |\n  $ANSIBLE_VAULT;1.1;AES256\n  6231",
    ] {
        let report = with_hosts(&[("group_vars/all.yml", &format!("pod_cidr: {value}"))]);
        assert_eq!((report.verdict(), report.limits()), (vec![], [None, None, Some(65_534)]), "{value}");
        assert!(report.each("not_checked", "what").contains(&"cluster-cidr"), "{value}");
    }
}

#[test]
fn a_broken_variable_file_may_set_anything() {
    let project = project(&[("hosts.ini", HOSTS), ("group_vars/all.yml", "pod_cidr: [\n")]);
    assert_eq!(project.check("").capacity("max_nodes"), None);
    assert!(project.run("check group_vars/all.yml").refusal().contains("group_vars/all.yml:"));
}

#[test]
fn a_fact_that_is_set_under_an_unknown_condition_is_unknown() {
    let tasks = |when| format!("- set_fact: {{pod_cidr: 10.9.0.0/22}}\n  when: {when}\n{TASKS}");
    let limit = |when| with_hosts(&[("roles/k3s/tasks/main.yml", &tasks(when))]).capacity("max_nodes");
    assert_eq!(
        ["max_pods > 100", "tiny is defined", "ansible_os_family == 'Debian'"].map(limit),
        [Some(4), Some(256), None]
    );
}

fn environments() -> Project {
    project(&[
        ("inventories/prod/hosts", HOSTS),
        ("inventories/test/hosts.yml", "k3s:\n  children:\n    masters:\n      hosts:\n        t1:\n"),
        ("inventories/test/group_vars/all.yml", "pod_cidr: 10.70.0.0/20"),
    ])
}

#[test]
fn each_inventory_is_a_cluster_even_if_git_ignores_it() {
    let project = environments();
    project.write(".gitignore", "inventories/test\n");
    let both = [("inventories/prod/hosts", Some(256)), ("inventories/test/hosts.yml", Some(16))];
    assert_eq!(node_limits(&project.check("")), both);
    assert_eq!(node_limits(&project.check("site.yml")), both);
    assert_eq!(node_limits(&project.check("inventories/prod")), both[..1]);
}

#[test]
fn files_are_named_as_the_user_names_them() {
    assert_eq!(
        environments().check("./inventories/prod").each("clusters", "name"),
        ["./inventories/prod/hosts"]
    );
}

#[test]
fn a_map_that_may_get_another_key_keeps_the_rest() {
    let tasks = "\
- set_fact: {joining: {server: 'https://first:9345'}}
  when: ansible_hostname != 'first'
- blockinfile: {path: /etc/rancher/rke2/config.yaml, block: '{{ {} | to_nice_yaml }}'}
- blockinfile:
    path: /etc/rancher/rke2/config.yaml
    block: \"{{ {'cluster-cidr': pod_cidr} | combine(joining | default({})) | to_nice_yaml }}\"
";
    let report = with_hosts(&[("hosts.ini", "[k3s]\nm[1:3]"), ("roles/k3s/tasks/main.yml", tasks)]);
    report.assert_clean();
    assert_eq!(node_limits(&report), [("hosts.ini", Some(256))]);
}

#[test]
fn a_helm_task_installs_the_plugin() {
    let helm = "\
- hosts: localhost
  vars: {pool: 192.168.0.0/16}
  tasks:
  - kubernetes.core.helm:
      chart_ref: cilium/cilium
      values: {ipam: {operator: {clusterPoolIPv4PodCIDRList: ['{{ pool }}']}}}
  - command: helm diff upgrade cilium cilium/cilium --set ipam.mode=kubernetes
";
    let template = TEMPLATE.replace("cluster-cidr: {{ pod_cidr }}", "flannel-backend: none");
    let report = with_hosts(&[("cni.yml", helm), (ROLE[2].0, &template)]);
    assert_eq!(report.places("range-overlap"), ["cni.yml:2", "hosts.ini:5"]);
    assert_eq!(report.rules("error"), ["range-overlap"]);
}

#[test]
fn a_table_claims_an_inventory_and_leaves_the_roles_shared() {
    let project = environments();
    project.write("netfit.toml", "[[cluster]]\nname = \"test\"\npaths = [\"inventories/test\"]\n");
    assert_eq!(node_limits(&project.check("")), [("inventories/prod/hosts", Some(256)), ("test", Some(16))]);
}

#[test]
fn servers_that_join_nobody_are_clusters_of_their_own() {
    let site = "- hosts: all\n  tasks:\n  - shell: curl -sfL https://get.k3s.io | sh -\n    environment:\n      INSTALL_K3S_EXEC: --cluster-cidr {{ pods }}";
    let report =
        check(&[("site.yml", site), ("hosts", "[edge]\na pods=10.1.0.0/16\nb pods=10.2.0.0/20\n")], "");
    report.assert_clean();
    assert_eq!(node_limits(&report), [("hosts:2", Some(256)), ("hosts:3", Some(16))]);
}

#[test]
fn a_project_is_read_without_inventory_playbook_or_tasks() {
    let variables = ("group_vars/all.yml", "max_pods: 300");
    for files in [
        &[ROLE[0], ROLE[1], ROLE[2], ("site.yml", SITE), variables][..],
        &[ROLE[0], ROLE[1], ROLE[2], variables],
        &[ROLE[0], ROLE[2], ("hosts.ini", HOSTS), variables],
        &[
            ("templates/config.yaml.j2", TEMPLATE),
            ("group_vars/all.yml", "max_pods: 300\npod_cidr: 10.1.0.0/16"),
        ],
    ] {
        let report = check(files, "");
        assert_eq!(report.places("max-pods-exceeds-node-range"), ["group_vars/all.yml:1"], "{files:?}");
        assert_eq!((report.list("clusters").len(), report.list("findings").len()), (1, 1), "{files:?}");
    }
}

#[test]
fn units_drop_ins_and_kubelet_files_are_put_together() {
    let tasks = "\
- copy: {dest: /etc/rancher/k3s/config.yaml.d/net.yaml, content: '{{ net | to_nice_yaml }}'}
  vars: {net: {cluster-cidr: 10.8.0.0/20, kubelet-arg: [config=/etc/kubelet.yaml]}}
- lineinfile: path=/etc/rancher/k3s/config.yaml line='service-cidr:{{ \" \" }}10.9.0.0/24'
- template: {src: '{{ item.src }}', dest: '{{ item.dest }}'}
  loop:
  - {src: unit.j2, dest: /etc/systemd/system/k3s.service}
  - {src: kubelet.j2, dest: /etc/kubelet.yaml}
";
    let report = project(&[
        ("hosts.ini", "[k3s]\none\n"),
        ("roles/k3s/tasks/main.yml", tasks),
        ("roles/k3s/templates/unit.j2", "[Service]\nExecStart=/bin/k3s server --kube-controller-manager-arg=node-cidr-mask-size={{ 20 + 3 }}"),
        ("roles/k3s/templates/kubelet.j2", "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\nmaxPods: {{ max_pods * 2 }}"),
    ])
    .check("");
    report.assert_clean();
    assert_eq!(report.limits(), [Some(8), Some(220), Some(254)]);
}

#[test]
fn kubeadm_commands_are_filled_in_too() {
    let site = "- hosts: masters[0]\n  vars: {pods: 10.96.0.0/16}\n  tasks:\n  - command: kubeadm init --pod-network-cidr={{ pods }}";
    let report = check(&[("site.yml", site), ("hosts.ini", HOSTS)], "");
    assert_eq!(report.groups(), ["kubeadm: hosts.ini site.yml"]);
    assert_eq!(report.places("range-overlap"), ["site.yml:2"]);
}

#[test]
fn kubeadms_nodes_are_counted_by_their_groups() {
    let site = "\
- hosts: masters[0]
  tasks:
  - command: kubeadm init --pod-network-cidr=10.244.0.0/23
  - command: helm install flannel flannel/flannel --set podCidr=10.244.0.0/23
- hosts: k3s:!masters[0]
  tasks:
  - command: '{{ hostvars.m1.join.stdout }}'
";
    let report = check(&[("site.yml", site), ("hosts.ini", HOSTS)], "");
    assert_eq!(report.each("findings", "message"), ["only 2 of 4 nodes can get a pod range"]);
}

/// Three hosts, each of which runs one of two commands.
fn either_command(one: &str, other: &str) -> Report {
    let site = format!(
        "- hosts: all\n  tasks:\n  - command: {one}\n    when: ansible_x\n  - command: {other}\n    when: not ansible_x"
    );
    check(&[("site.yml", &site), ("production", "[pis]\npi[1:3]")], "")
}

#[test]
fn of_two_possible_starts_the_first_host_makes_the_cluster_and_rival_ranges_are_unknown() {
    let first = "k3s server --cluster-cidr 10.1.0.0/23";
    let joined = either_command(first, "k3s agent --server https://pi1:6443");
    assert_eq!(joined.each("findings", "message"), ["only 2 of 3 nodes can get a pod range"]);
    let rivals = either_command(first, "k3s server");
    assert_eq!((rivals.verdict(), rivals.capacity("max_nodes")), (vec![], None));
}

#[test]
fn k3sup_sets_up_the_hosts_that_it_names() {
    let site = "\
- hosts: localhost
  tasks:
  - command: k3sup install --ip 192.168.1.21 --k3s-extra-args '--cluster-cidr 10.1.0.0/23'
  - command: k3sup join --host {{ item }} --server-ip 192.168.1.21
    loop: '{{ groups.masters }}'
";
    let report = check(&[("site.yml", site), ("hosts.ini", HOSTS)], "");
    assert_eq!(report.each("findings", "message"), ["only 2 of 4 nodes can get a pod range"]);
}

#[test]
fn a_fix_edits_the_variable() {
    let project = project(&[("hosts.ini", HOSTS), ("group_vars/all.yml", "pod_cidr: 10.3.0.0/23 # pods\n")]);
    project.run("check --fix=new-cluster");
    project.check("").assert_clean();
    let read = |name| std::fs::read_to_string(project.path(name)).unwrap();
    assert_eq!(read(ROLE[2].0), TEMPLATE);
    assert!(read("group_vars/all.yml").ends_with(" # pods\n"));
}

#[test]
fn a_fix_adds_no_setting_to_a_template() {
    let project = project(&[("hosts.ini", HOSTS)]);
    project.run("check --fix=new-cluster --network lan=10.43.0.0/24");
    assert_eq!(std::fs::read_to_string(project.path(ROLE[2].0)).unwrap(), TEMPLATE);
    assert_eq!(project.check("--network lan=10.43.0.0/24").verdict(), ["warning range-overlap"]);
}

#[test]
fn loops_of_includes_end_and_files_outside_the_project_are_not_read() {
    let project = Project::new(&[
        ("outside.yml", "pods: 10.1.0.0/24"),
        ("in/hosts.ini", "[a]\none\n[a:children]\na\n"),
        ("in/again.yml", "- include_tasks: again.yml"),
        (
            "in/site.yml",
            "- hosts: a\n  vars_files: [../outside.yml]\n  tasks:\n  - include_tasks: again.yml\n  - command: k3s server --cluster-cidr {{ pods }}",
        ),
    ]);
    let report = project.check("in");
    assert_eq!((report.verdict(), report.capacity("max_nodes")), (vec![], None));
}

#[test]
fn a_project_without_a_cluster_gives_none() {
    let site = "- hosts: all\n  tasks:\n  - template: {src: nginx.j2, dest: /etc/nginx.conf}";
    let project =
        Project::new(&[("site.yml", site), ("hosts.ini", HOSTS), ("templates/nginx.j2", "server: {{ x }}")]);
    assert!(project.run("check").refusal().contains("no cluster"));
}
