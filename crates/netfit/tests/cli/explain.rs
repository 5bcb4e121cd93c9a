//! `netfit explain`, and the rule reference that is made from the same text.

use std::fs;

use netfit_core::rules::{self, Rule};

use crate::support::Project;

const REFERENCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/rules.md");
const BLESS: &str = "NETFIT_BLESS=1 cargo test -p netfit --test cli rule_reference";

#[test]
fn a_rule_is_explained_as_text_or_json() {
    let (project, rule) = (Project::new(&[]), &rules::shared::range_overlap::RULE);
    assert!(project.run("explain range-overlap").stdout.contains(rule.explanation));
    assert_eq!(
        project.run("explain range-overlap --format json").report().each("rules", "summary"),
        [rule.summary]
    );
}

#[test]
fn without_a_name_every_rule_is_listed() {
    let list = Project::new(&[]).run("explain").stdout;
    let listed: Vec<&str> = list.lines().filter_map(|line| line.split(' ').next()).collect();
    assert_eq!(listed, rules::all().iter().map(|rule| rule.name).collect::<Vec<_>>());
}

#[test]
fn a_near_miss_is_suggested() {
    insta::assert_snapshot!(Project::new(&[]).run("explain range_overlaps").refusal(), @r"
    error: there is no rule `range_overlaps`
      help: did you mean `range-overlap`?
    ");
}

#[test]
fn rule_reference_is_current() {
    let expected = reference(&rules::all());
    if std::env::var_os("NETFIT_BLESS").is_some() {
        fs::write(REFERENCE, &expected).unwrap();
    }
    let written = fs::read_to_string(REFERENCE).unwrap_or_default().replace("\r\n", "\n");
    assert!(written == expected, "docs/rules.md is stale. Rewrite it with:\n\n    {BLESS}\n");
}

fn reference(rules: &[&Rule]) -> String {
    let mut page = format!(
        "<!-- Generated from crates/netfit-core/src/rules by `{BLESS}`. -->\n\n\
         # Rules\n\n\
         `netfit explain RULE` prints the same text. To accept a finding, see \
         [Ignoring a finding](configuration.md#ignoring-a-finding).\n\n\
         | Rule | Kind | Finds |\n| --- | --- | --- |\n"
    );
    for Rule { name, kind, summary, .. } in rules {
        page += &format!("| [`{name}`](#{name}) | {kind} | {} |\n", summary.replace('|', "\\|"));
    }
    for Rule { name, summary, explanation, .. } in rules {
        page += &format!("\n## {name}\n\n{summary}\n\n{}\n", explanation.trim_end());
    }
    page
}
