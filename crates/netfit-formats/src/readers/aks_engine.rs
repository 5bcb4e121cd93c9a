use crate::syntax::Node;
use netfit_core::{Outcome, Span, aks_engine::AksEngine};

/// An API model, as read from one JSON document.
pub struct ApiModel {
    pub settings: AksEngine,
    pub anchor: Span,
    pub outcome: Outcome,
}

/// `None` if the document is not an acs-engine or aks-engine API model for Kubernetes.
pub fn read(_document: &Node) -> Option<ApiModel> {
    None
}
