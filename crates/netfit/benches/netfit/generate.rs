//! Made-up repositories.

use std::path::Path;
use std::process::Command;
use std::{fs, io};

/// A platform, a format that `plan` writes it in, and the name of that file.
const FORMATS: [(&str, &str, &str); 10] = [
    ("k3s", "k3s", "config.yaml"),
    ("rke2", "rke2", "config.yaml"),
    ("kubeadm", "kubeadm", "kubeadm.yaml"),
    ("talos", "talos", "patch.yaml"),
    ("aks-engine", "aks-engine", "kubernetes.json"),
    ("aks", "az", "create.sh"),
    ("aks", "terraform", "main.tf"),
    ("eks", "eksctl", "cluster.yaml"),
    ("eks", "terraform", "main.tf"),
    ("gke", "gcloud", "create.sh"),
];

/// The files of one application, with `APP` for its name.
const MANIFESTS: [(&str, &str); 5] = [
    ("deployment.yaml", include_str!("samples/deployment.yaml")),
    ("service.yaml", include_str!("samples/service.yaml")),
    ("configmap.yaml", include_str!("samples/configmap.yaml")),
    ("ingress.yaml", include_str!("samples/ingress.yaml")),
    ("kustomization.yaml", include_str!("samples/kustomization.yaml")),
];

/// A folder for each, in the formats in turn.
pub fn clusters(root: &Path, count: usize) -> io::Result<()> {
    let planned = |&(platform, format, _): &(&str, &str, &str)| {
        let mut plan = Command::new(env!("CARGO_BIN_EXE_netfit"));
        let output = plan.args(["plan", platform, "--nodes", "40", "--emit", format]).output()?;
        let failure = || io::Error::other(format!("plan cannot write {platform} as {format}"));
        output.status.success().then_some(output.stdout).ok_or_else(failure)
    };
    let texts = FORMATS.iter().map(planned).collect::<io::Result<Vec<_>>>()?;
    for (index, ((.., name), text)) in FORMATS.iter().zip(&texts).cycle().take(count).enumerate() {
        let folder = root.join(format!("clusters/region-{}/site-{index}", index / 50));
        fs::create_dir_all(&folder)?;
        fs::write(folder.join(name), text)?;
    }
    Ok(())
}

/// One Service in twenty is a LoadBalancer.
pub fn manifests(root: &Path, count: usize) -> io::Result<()> {
    for app in 0..count / MANIFESTS.len() {
        let folder = root.join(format!("apps/team-{}/app-{app}", app / 50));
        fs::create_dir_all(&folder)?;
        let kind = if app % 20 == 0 { "LoadBalancer" } else { "ClusterIP" };
        for (name, text) in MANIFESTS {
            fs::write(folder.join(name), text.replace("APP", &format!("app-{app}")).replace("TYPE", kind))?;
        }
    }
    Ok(())
}
