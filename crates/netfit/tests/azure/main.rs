//! `netfit azure sync` against a stand-in for ARM, on a simulated clock. tests/lab/azure runs the binary itself.

mod limits;
mod refusals;
mod seeded;
mod sources;
mod stand_in;
mod world;
