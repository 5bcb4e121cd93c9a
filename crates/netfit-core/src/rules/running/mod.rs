//! Rules that need a running cluster's Pods and Services.

rules! {}
