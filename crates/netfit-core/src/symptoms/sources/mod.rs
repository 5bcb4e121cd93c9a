//! One table of symptoms for each program or cloud.

mod api_server;
mod aws;
mod azure;
mod azure_nsg;
mod cni;
mod controller_manager;
mod flannel;
mod google;
mod kubeadm;
mod kubelet;
mod plugin_pools;
mod rancher;

use super::Symptom;

pub fn all() -> impl Iterator<Item = &'static Symptom> {
    [
        api_server::SYMPTOMS,
        aws::SYMPTOMS,
        azure::SYMPTOMS,
        azure_nsg::SYMPTOMS,
        cni::SYMPTOMS,
        controller_manager::SYMPTOMS,
        flannel::SYMPTOMS,
        google::SYMPTOMS,
        kubeadm::SYMPTOMS,
        kubelet::SYMPTOMS,
        plugin_pools::SYMPTOMS,
        rancher::SYMPTOMS,
    ]
    .into_iter()
    .flatten()
}
