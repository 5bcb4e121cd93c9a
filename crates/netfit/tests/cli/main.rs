//! Runs the binary as a user would. All of these tests are one program, because linking is slow.

mod check;
mod config;
mod explain;
mod ignores;
mod support;
