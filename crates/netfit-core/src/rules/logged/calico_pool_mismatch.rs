use crate::Kind;
use crate::rules::Rule;

pub static RULE: Rule = Rule {
    name: "calico-pool-mismatch",
    kind: Kind::Mismatch,
    summary: "A Calico pool lies outside kubeadm's pod range.",
    explanation: "\
Calico's operator compares each pool of the Installation with `podSubnet` in `kubeadm-config`, and installs nothing
until all lie inside it. Its sample manifest has 192.168.0.0/16, whatever the cluster was given. Change the pool.

```sh
kubectl -n kube-system get configmap kubeadm-config -o yaml | grep podSubnet
```",
};
