//! Rules.

rules! {}
