//! Runs the binary as a user would. All of these tests are one program, because linking is slow.

mod check;
mod config;
mod explain;
mod grouping;
mod ignores;
mod input;
mod k3s;
mod kubeadm;
mod node_dumps;
mod logs;
mod support;
mod verdict;
