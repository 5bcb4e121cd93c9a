//! Rules for a change to a running cluster.

rules! {}
