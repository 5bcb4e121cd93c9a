//! Compares what `diff` says Terraform replaces with what the real providers plan.
//!
//! `PROVIDER.json` has a cluster, a pool, a subnet and a network: what is `written`, and what the cloud has `chosen`.
//! Each line of `PROVIDER.txt` changes one of them, by edits `PATH:OLD>NEW` or `PATH:BOTH`. A value is JSON or a bare
//! string, `-` leaves the attribute out, and an empty OLD is as written. A line without edits must replace nothing.
//!
//! All lines are resources of one configuration. A first plan gives their state, and a second says what is replaced.
//! OpenTofu runs in a network namespace of its own, which has nothing but loopback.

use std::collections::BTreeMap;
use std::process::Command;

use serde_json::{Value, json};

use super::replacement::replacements;
use crate::support::{Project, Run, installed};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/terraform/providers");
const ROLES: [&str; 4] = ["cluster", "pool", "subnet", "network"];
/// An error that blames no replacement: the cloud refuses the change, or the apply fails.
const REFUSES: &str = "refuses for another reason";

struct Variant<'a> {
    line: &'a str,
    role: &'a str,
    /// The resource's body in OLD and in NEW.
    sides: [Value; 2],
}

fn variant<'a>(line: &'a str, world: &Value) -> Variant<'a> {
    let mut words = line.split(' ');
    let role = words.next().expect("a case names a resource");
    let mut sides = [(); 2].map(|()| world[role]["written"].clone());
    for edit in words {
        let (path, values) = edit.split_once(':').expect("an edit is PATH:VALUES");
        let (old, new) = values.split_once('>').unwrap_or((values, values));
        for (body, value) in sides.iter_mut().zip([old, new]).filter(|(_, value)| !value.is_empty()) {
            let (parents, key) = path.rsplit_once('.').unwrap_or(("", path));
            let parent = parents.split_terminator('.').fold(body, |block, key| &mut block[key]);
            parent[key] = serde_json::from_str(value).unwrap_or(json!(value));
            if value == "-" {
                parent.as_object_mut().expect("a block").remove(key);
            }
        }
    }
    Variant { line, role, sides }
}

/// Fills in what a plan leaves open.
fn complete(planned: &mut Value, chosen: &Value) {
    match (planned, chosen) {
        (Value::Object(planned), Value::Object(chosen)) => {
            chosen.iter().for_each(|(key, value)| complete(planned.entry(key).or_insert(Value::Null), value));
        }
        (Value::Array(blocks), Value::Array(chosen)) if chosen[0].is_object() && !blocks.is_empty() => {
            complete(&mut blocks[0], &chosen[0]);
        }
        (planned, _) if planned.is_null() || *planned == json!([]) => *planned = chosen.clone(),
        _ => {}
    }
}

struct Real<'a> {
    project: Project,
    provider: &'a str,
    world: &'a Value,
}

impl Real<'_> {
    #[track_caller]
    fn tofu(&self, args: &str) -> String {
        let mut command = Command::new("unshare");
        command.args(["--net", "--map-root-user", "sh", "-c", "ip link set lo up && exec \"$@\"", "sh"]);
        command.arg(installed("tofu").join("bin/tofu")).args(args.split(' '));
        command.current_dir(self.project.path("")).env_clear().env("HOME", self.project.path(""));
        command.env("PATH", format!("{FOLDER}:/usr/sbin:/usr/bin:/sbin:/bin"));
        // Nothing listens there. Without a refusal, google tries for minutes to learn who it is.
        command.envs(["HTTP_PROXY", "HTTPS_PROXY"].map(|name| (name, "http://127.0.0.1:9")));
        command.env("GCE_METADATA_HOST", "127.0.0.1:9").env("ARM_PROVIDER_ENHANCED_VALIDATION", "false");
        let run = Run::of(&mut command);
        assert_eq!(run.status, 0, "{}", run.stderr);
        run.stdout
    }

    fn configure(&self, variants: &[Variant], side: usize) {
        let source = format!("registry.terraform.io/hashicorp/{}", self.provider);
        let mut file = json!({
            "terraform": {"required_providers": {self.provider: {"source": source}}},
            "provider": {self.provider: self.world["provider"]},
        });
        for (index, variant) in variants.iter().enumerate() {
            file["resource"][kind(self.world, variant.role)][format!("v{index}")] =
                variant.sides[side].clone();
        }
        let with_id = |text: String, role: &&str| {
            text.replace(
                &format!("${{{}.{role}.id}}", kind(self.world, role)),
                self.world[role]["id"].as_str().expect("a text"),
            )
        };
        self.project.write("main.tf.json", ROLES.iter().fold(file.to_string(), with_id));
    }

    fn plan(&self) -> Value {
        self.tofu("plan -refresh=false -no-color -out plan");
        serde_json::from_str(&self.tofu("show -json plan")).expect("it is JSON")
    }

    /// For each variant, whether the plan replaces it.
    fn replaces(&self, variants: &[Variant]) -> Vec<bool> {
        let index =
            |entry: &Value| entry["name"].as_str().expect("a text")[1..].parse::<usize>().expect("a number");
        self.configure(variants, 0);
        self.tofu(&format!("init -plugin-dir {}", installed("providers").join("plugins").display()));
        let stored = |planned: &Value| {
            let (mut values, known) = (planned["values"].clone(), &self.world[variants[index(planned)].role]);
            complete(&mut values, &known["chosen"]);
            values["id"] = known["id"].clone();
            json!({
                "mode": "managed", "type": planned["type"], "name": planned["name"],
                "provider": format!("provider[{}]", planned["provider_name"]),
                "instances": [{"schema_version": planned["schema_version"], "attributes": values}],
            })
        };
        let first = self.plan();
        let resources = first["planned_values"]["root_module"]["resources"].as_array().expect("a list");
        let state = json!({"version": 4, "serial": 1, "lineage": "test", "resources": Vec::from_iter(resources.iter().map(stored))});
        self.project.write("terraform.tfstate", state.to_string());

        self.configure(variants, 1);
        let mut replaces = vec![None; variants.len()];
        for entry in self.plan()["resource_changes"].as_array().expect("a list") {
            replaces[index(entry)] =
                Some(entry["change"]["actions"].as_array().expect("a list").contains(&json!("delete")));
        }
        replaces.into_iter().map(Option::unwrap).collect()
    }
}

fn kind<'a>(world: &'a Value, role: &str) -> &'a str {
    world[role]["type"].as_str().expect("a text")
}

/// What `diff` says of the variant among the other three resources, with the real run's lock file.
fn verdict(variant: &Variant, world: &Value, lock: &str) -> &'static str {
    let project = Project::new(&[("new/.terraform.lock.hcl", lock)]);
    for (folder, body) in ["old", "new"].iter().zip(&variant.sides) {
        let mut file = json!({});
        for role in ROLES {
            let body = if role == variant.role { body } else { &world[role]["written"] };
            file["resource"][kind(world, role)][role] = body.clone();
        }
        project.write(&format!("{folder}/main.tf.json"), format!("{file:#}"));
    }
    let report = project.run("diff old new --format json").report();
    match replacements(&report).is_empty() {
        false => "replaces",
        true if report.each("not_checked", "what").iter().any(|what| what.contains("Terraform replaces")) => {
            "cannot tell"
        }
        true if report.rules("error").iter().any(|rule| rule.starts_with("change-")) => REFUSES,
        true => "keeps",
    }
}

fn compare(provider: &str) {
    let read =
        |extension| std::fs::read_to_string(format!("{FOLDER}/{provider}.{extension}")).expect("it is there");
    let (world, lines): (Value, _) = (serde_json::from_str(&read("json")).expect("it is JSON"), read("txt"));
    let variants: Vec<Variant> = lines.lines().map(|line| variant(line, &world)).collect();
    let real = Real { project: Project::new(&[]), provider, world: &world };
    let planned = real.replaces(&variants);
    let lock =
        std::fs::read_to_string(real.project.path(".terraform.lock.hcl")).expect("init has written it");

    let (mut counts, mut wrong) = (BTreeMap::new(), Vec::new());
    for (variant, replaces) in variants.iter().zip(planned) {
        let (truth, said) = (if replaces { "replaces" } else { "keeps" }, verdict(variant, &world, &lock));
        *counts.entry(format!("the plan {truth}, diff {said}")).or_insert(0) += 1;
        if said != truth && said != REFUSES {
            wrong.push(format!("{}: the plan {truth}, diff {said}", variant.line));
        }
    }
    println!("{provider}: {counts:?}");
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
#[ignore = "needs tofu and the providers"]
fn azurerm_replaces_what_diff_says() {
    compare("azurerm");
}

#[test]
#[ignore = "needs tofu and the providers"]
fn google_replaces_what_diff_says() {
    compare("google");
}

#[test]
#[ignore = "needs tofu and the providers"]
fn aws_replaces_what_diff_says() {
    compare("aws");
}
