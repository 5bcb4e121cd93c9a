//! Network security groups.
