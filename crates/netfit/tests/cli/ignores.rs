//! Findings that the user has accepted.

use crate::support::{CLUSTER, ON_ITS_PODS, Project};

const POD_RANGE: &str = "\"clusterSubnet\": \"10.100.0.0/16\",";

fn with_comment(line: &str) -> Project {
    Project::new(&[("a.json", &CLUSTER.replace(POD_RANGE, line))])
}

#[test]
fn a_comment_on_or_above_a_labelled_line_sets_the_finding_aside() {
    let comment = "// netfit: ignore[public-range, range-overlap] no route there";
    for line in [format!("{POD_RANGE} {comment}"), format!("{comment}\n{POD_RANGE}")] {
        let project = with_comment(&line);
        let run = project.run(&format!("check {ON_ITS_PODS}"));
        assert_eq!((run.status, run.stdout.lines().last()), (0, Some("ok, 1 ignored")));
        assert_eq!(project.check(ON_ITS_PODS).each("ignored", "reason"), ["no route there"]);
    }
}

#[test]
fn a_comment_elsewhere_or_for_another_rule_does_not() {
    for line in ["\n// netfit: ignore[range-overlap]", "// netfit: ignore[public-range]"] {
        assert_eq!(
            with_comment(&format!("{POD_RANGE}{line}")).check(ON_ITS_PODS).rules("error"),
            ["range-overlap"]
        );
    }
}

#[test]
fn a_comment_that_can_ignore_nothing_is_pointed_out() {
    let report = with_comment(&format!("{POD_RANGE} // netfit: ignore[range-overlaps]")).check("");
    assert_eq!(report.each("not_checked", "supply"), ["did you mean `range-overlap`?"]);
    assert_eq!(report.list("not_checked")[0]["line"], 8);
    let report = with_comment(&format!("{POD_RANGE} // netfit: ignore")).check("");
    assert_eq!(report.each("not_checked", "why"), ["it names no rule"]);
}

#[test]
fn a_table_reaches_only_its_paths() {
    let config = "[[ignore]]\nrule = \"range-overlap\"\nreason = \"a lab\"\npaths = [\"./lab/\"]";
    let project = Project::new(&[("netfit.toml", config), ("lab/a.json", CLUSTER), ("lab2/a.json", CLUSTER)]);
    let report = project.check(ON_ITS_PODS);
    assert_eq!(report.places("range-overlap"), ["lab2/a.json:8"]);
    assert_eq!(report.each("ignored", "reason"), ["a lab"]);
}
