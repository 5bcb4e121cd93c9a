//! SARIF, GitHub's annotations, the HTML page, and the schema of `netfit.toml`.

#[cfg(unix)]
mod page;

use std::path::Path;

use serde_json::{Value, json};

use crate::support::schema::{PUBLISHED, Schema};
use crate::support::{Project, installed};

const CONFIG: &str =
    "cluster-cidr: 10.42.0.0/16\nservice-cidr: ${SERVICES}\nkubelet-arg: [\"é=1\", max-pods=500]\n";
const FACTS: &str = "[networks]\nlan = \"10.42.7.0/24\"\n";

fn sarif(project: &Project, args: &str) -> Value {
    serde_json::from_str(&project.run(&format!("{args} --format sarif")).stdout).expect("it is JSON")
}

#[test]
fn sarif_has_each_place_what_is_ignored_and_what_was_not_checked() {
    let ignore = "[[ignore]]\nrule = \"range-overlap\"\nreason = \"no route there\"\n";
    let project =
        Project::new(&[("my k3s/config.yaml", CONFIG), ("netfit.toml", &format!("{FACTS}{ignore}"))]);
    let log = sarif(&project, "check .");
    let (run, results) = (&log["runs"][0], &log["runs"][0]["results"]);
    assert_eq!(results[0]["ruleId"], run["tool"]["driver"]["rules"][0]["id"]);
    let place = json!({
        "artifactLocation": {"uri": "my%20k3s/config.yaml"},
        "region": {"startLine": 3, "startColumn": 31, "endLine": 3, "endColumn": 34},
    });
    assert_eq!(
        (&results[0]["level"], &results[0]["locations"][0]["physicalLocation"]),
        (&json!("error"), &place)
    );
    assert_eq!(results[1]["relatedLocations"][0]["physicalLocation"]["region"]["startLine"], 2);
    assert_eq!(results[1]["suppressions"][0]["justification"], "no route there");
    assert!(run["invocations"][0]["toolExecutionNotifications"][0].to_string().contains("service-cidr"));
}

#[test]
#[ignore = "needs SARIF's schema"]
fn sarif_fits_its_schema() {
    let schema = Schema::read(&installed("sarif").join("package/lib/schemas/sarif-2.1.0-rtm.5.json"), |_| {});
    let ignore = "[[ignore]]\nrule = \"range-overlap\"\nreason = \"no route there\"\n";
    let project =
        Project::new(&[("my k3s/config.yaml", CONFIG), ("netfit.toml", &format!("{FACTS}{ignore}"))]);
    let log = sarif(&project, "check");
    project.write("new.yaml", "cluster-cidr: 10.50.0.0/16");
    project.write("old.yaml", "tls-san: a");
    for log in [&log, &sarif(&project, "diff old.yaml new.yaml"), &sarif(&project, "check new.yaml")] {
        assert_eq!(schema.validate(log), Ok(()));
    }
    assert!(schema.validate(&json!({"version": "2.1.0", "runs": [{}]})).is_err());
}

#[test]
fn a_fingerprint_outlasts_moved_lines_and_other_values() {
    let fingerprints = |config: &str| {
        let log = sarif(
            &Project::new(&[("a/config.yaml", config), ("b/config.yaml", config), ("netfit.toml", FACTS)]),
            "check",
        );
        let results = log["runs"][0]["results"].as_array().unwrap();
        Vec::from_iter(
            results
                .iter()
                .map(|result| result["partialFingerprints"]["netfit/v1"].as_str().unwrap().to_owned()),
        )
    };
    let before = fingerprints(CONFIG);
    assert_eq!(fingerprints(&format!("# moved\n\n{}", CONFIG.replace("500", "600"))), before);
    // Code scanning keeps alerts by these, so they are the same in every release.
    assert_eq!(before, ["a30508319d31:1", "0c3dda624888:1", "72f6657b97c4:1", "130e5bba93a8:1"]);
}

#[test]
fn github_gets_one_command_for_each_finding() {
    let run = Project::new(&[("a,b:100%/config.yaml", CONFIG)]).run("check . --format github");
    let [error, notice, verdict] = run.stdout.lines().collect::<Vec<_>>()[..] else { panic!("{run:#?}") };
    let start = "::error title=netfit max-pods-exceeds-node-range,file=a%2Cb%3A100%25/config.yaml,\
                 line=3,endLine=3,col=31,endColumn=34::only 253 of 500 pods per node can get an address%0Anote: ";
    assert!(error.starts_with(start) && error.contains("%0Ahelp: "), "{error}");
    assert!(
        notice.starts_with("::notice title=netfit not checked,") && notice.contains("line=2"),
        "{notice}"
    );
    assert_eq!((verdict, run.status), ("netfit: 1 error, incomplete (1 not checked)", 1));
}

#[test]
fn plan_and_explain_have_no_such_formats() {
    for command in ["plan k3s --nodes 3 --format sarif", "explain range-overlap --format html"] {
        assert!(Project::new(&[]).run(command).refusal().contains("possible values: text, json"));
    }
}

#[test]
fn the_schema_of_netfit_toml_has_the_keys_that_netfit_takes() {
    let path = Path::new(PUBLISHED).join("netfit-toml.json");
    let schema = Schema::read(&path, |_| {});
    let validate = |text: &str| {
        schema.validate(&serde_json::to_value(toml::from_str::<toml::Table>(text).unwrap()).unwrap())
    };
    assert_eq!(validate(include_str!("samples/netfit-v1.toml")), Ok(()));

    let written: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let keys = |places: &[&str]| {
        let tables = places.iter().map(|place| written.pointer(&format!("{place}/properties")).unwrap());
        std::collections::BTreeSet::from_iter(
            tables.flat_map(|table| table.as_object().unwrap().keys().map(String::as_str)),
        )
    };
    for (table, places) in [
        ("", &["", "/$defs/facts"][..]),
        ("[[cluster]]\nname = 'a'\npaths = '*'", &["/$defs/cluster", "/$defs/facts"]),
        ("[[ignore]]\nrule = 'range-overlap'\nreason = 'b'", &["/$defs/ignore"]),
    ] {
        let text = format!("{table}\nzzzzzz = 1");
        assert!(validate(table).is_ok() && validate(&text).is_err());
        let refusal = Project::new(&[("netfit.toml", &text)]).run("check").refusal();
        let known = refusal.split_once("the keys here are ").unwrap().1.trim().split(", ");
        assert_eq!(keys(places), known.collect(), "{refusal}");
    }
}
