//! `netfit explain`.

use netfit_core::rules::{self, Rule};
use serde::Serialize;

use super::Status;
use crate::args::Format;
use crate::error::{Error, Result};
use crate::report::json;
use crate::suggest;
use crate::terminal::{self, BOLD, paint};

/// Explain a rule, or list them all
#[derive(clap::Args)]
pub struct Args {
    /// The rule's name, as a finding shows it
    rule: Option<String>,

    /// How to print the answer
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(args: &Args) -> Result<Status> {
    let rule = args.rule.as_deref().map(find).transpose()?;
    terminal::print(&match (args.format, rule) {
        (Format::Text, Some(rule)) => explanation(rule),
        (Format::Text, None) => list(&rules::all()),
        (Format::Json, Some(rule)) => as_json(&[rule]),
        (Format::Json, None) => as_json(&rules::all()),
    })?;
    Ok(Status::Passed)
}

fn find(name: &str) -> Result<&'static Rule> {
    rules::named(name)
        .ok_or_else(|| Error::new(format!("there is no rule `{name}`")).help(suggest::for_unknown_rule(name)))
}

fn explanation(rule: &Rule) -> String {
    format!("{} ({})\n\n{}\n\n{}\n", paint(BOLD, rule.name), rule.kind, rule.summary, rule.explanation)
}

fn list(rules: &[&Rule]) -> String {
    let width = rules.iter().map(|rule| rule.name.len()).max().unwrap_or(0);
    let line = |rule: &&Rule| format!("{}  {}\n", paint(BOLD, format!("{:width$}", rule.name)), rule.summary);
    rules.iter().map(line).collect()
}

fn as_json(rules: &[&Rule]) -> String {
    #[derive(Serialize)]
    struct Document {
        rules: Vec<Explained>,
    }
    #[derive(Serialize)]
    struct Explained {
        rule: &'static str,
        kind: String,
        summary: &'static str,
        explanation: &'static str,
    }
    let explained = rules.iter().map(|rule| Explained {
        rule: rule.name,
        kind: rule.kind.to_string(),
        summary: rule.summary,
        explanation: rule.explanation,
    });
    json::document(&Document { rules: explained.collect() })
}
