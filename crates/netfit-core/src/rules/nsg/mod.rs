//! Rules for network security groups.

rules! {}
