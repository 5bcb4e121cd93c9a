//! kubeadm: its configuration, v1alpha1 to v1beta4, and its command lines.

mod command;
mod configuration;

use std::net::{IpAddr, SocketAddr};

use netfit_core::Value;
use netfit_core::self_managed::Distribution;

pub use command::command;
pub use configuration::configuration;

use crate::syntax::Text;

const KUBEADM: &[Distribution] = &[Distribution::Kubeadm];

/// The address in a control-plane endpoint, unless it is a DNS name.
fn endpoint_address(endpoint: &Text) -> Option<Value<IpAddr>> {
    let with_port = endpoint.parse::<SocketAddr>().map(|socket| socket.ip());
    let address =
        with_port.or_else(|_| endpoint.parse()).ok().filter(|_| endpoint.why_unknown().is_none())?;
    Some(Value::literal(address, endpoint.span()))
}
