//! Rules for AKS.

rules! {}
