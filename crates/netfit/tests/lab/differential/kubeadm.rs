//! Whether a kubeadm configuration passes `kubeadm config validate`, and then the controller manager.
//!
//! netfit has one verdict for both, and validation lets through some settings that stop the controller manager.

use serde_json::json;

use super::layout::{Layout, Twist};
use super::{Observed, Tally, controller_manager, quick_or_full, refusal};
use crate::cli::Run;
use crate::support::Lab;

const TWISTS: [Twist; 13] = [
    Layout::unchanged,
    Layout::only_the_plain_mask,
    Layout::as_many_blocks_as_the_bitmap_holds,
    Layout::mask_flag_of_the_other_family,
    Layout::more_blocks_than_the_bitmap_holds,
    Layout::range_smaller_than_a_block,
    Layout::second_pod_range_of_a_family,
    Layout::tiny_pod_range,
    Layout::second_service_range_of_a_family,
    Layout::service_range_near_its_smallest,
    Layout::service_range_near_its_largest,
    Layout::services_inside_the_pod_range,
    Layout::mask_flag_of_zero,
];

const REASONS: [&str; 5] = [
    "is smaller than the size of node subnet",
    "difference is greater than 16",
    "is too small, the minimum is 14",
    "is too small, the minimum is 10",
    "specified service subnet is too large",
];

#[test]
#[ignore = "needs the lab"]
fn it_accepts_the_ranges_that_netfit_accepts() {
    let lab = Lab::start();
    let rules = [&controller_manager::RULES[..], &["service-range-size"]].concat();
    let mut tally = Tally::default();
    for seed in 0..quick_or_full(2, 16) * TWISTS.len() as u64 {
        let mut layout = Layout::generate(seed, &TWISTS);
        layout.nodes.clear();
        lab.project.write("kubeadm.yaml", configuration(&layout));
        let netfit = refusal(&lab.project.check("kubeadm.yaml"), &rules);
        let real =
            validate(&lab).and_then(|()| lab.restart_controller_manager(&layout.controller_manager_flags()));
        tally.compare(&layout, netfit, real);
    }
    tally.conclude("kubeadm", &REASONS);
}

fn configuration(layout: &Layout) -> String {
    let masks = layout.masks.iter().map(|(flag, mask)| json!({"name": flag, "value": mask.to_string()}));
    let (pods, services, masks) = (layout.pod_list(), layout.service_list(), json!(Vec::from_iter(masks)));
    format!(
        "\
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: v1.34.3
networking:
  podSubnet: {pods}
  serviceSubnet: {services}
controllerManager:
  extraArgs: {masks}
"
    )
}

fn validate(lab: &Lab) -> Observed<()> {
    let run = Run::of(lab.command("kubeadm").args(["config", "validate", "--config", "kubeadm.yaml"]));
    if run.status == 0 { Ok(()) } else { Err(run.stderr) }
}
