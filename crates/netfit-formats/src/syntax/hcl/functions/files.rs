//! Functions that read files, and those that read and write JSON and YAML.

use std::path::Path;

use super::Call;
use crate::syntax::hcl::evaluate::{Evaluator, Scope};
use crate::syntax::hcl::native;
use crate::syntax::hcl::value::{Evaluated, Value, fault};
use crate::syntax::{Node, SyntaxError, Text, json, yaml};

pub fn call(call: &Call) -> Evaluated<Option<Value>> {
    Ok(Some(match call.name {
        // JSON is YAML too, and whoever reads the result parses it.
        "jsonencode" | "yamlencode" => Value::String(call.get(0)?.to_json(call.at)),
        "jsondecode" => decoded(call, json::parse)?,
        "yamldecode" => decoded(call, yaml::parse)?,
        "basename" => {
            let path = call.text(0)?;
            match Path::new(path.as_str()).file_name() {
                Some(name) => call.string(name.display()),
                None => call.unknown("it depends on the folder that Terraform runs in")?,
            }
        }
        // Paths stay relative to the root module, which is all that `file` needs.
        "abspath" => call.get(0)?.clone(),
        _ => return Ok(None),
    }))
}

type Parser = fn(&Text) -> Result<Vec<Node>, SyntaxError>;

fn decoded(call: &Call, parse: Parser) -> Evaluated {
    let Value::String(text) = call.get(0)? else { return call.get(0)?.expected("a string") };
    match parse(text).as_deref() {
        Ok([document]) => Ok(Value::decoded(document)),
        Ok([]) if call.name == "yamldecode" => Ok(Value::Null(call.at)),
        Ok(_) => call.fails("one document is expected"),
        Err(error) => call.text(0).and(fault(error.at, &error.cause)),
    }
}

impl Evaluator<'_> {
    pub(super) fn call_on_files(&mut self, call: &Call, scope: &Scope) -> Evaluated<Option<Value>> {
        if !["file", "fileexists", "templatefile"].contains(&call.name) {
            return Ok(None);
        }
        let path = call.text(0)?;
        let is_nearby = !path.starts_with(['/', '~']) && !self.workspace.withholds(Path::new(path.as_str()));
        let found = is_nearby.then(|| self.workspace.file(Path::new(path.as_str()))).flatten();
        let text = match found {
            _ if call.name == "fileexists" && is_nearby => return Ok(Some(call.truth(found.is_some()))),
            Some(text) if call.name == "file" => return Ok(Some(Value::String(text))),
            Some(text) => text,
            None => return call.unknown(&format!("the file {path} is not among the inputs")),
        };
        let template = native::template(&text).or_else(|error| fault(error.at, error.cause))?;
        let variables = call.get(1)?.entries()?;
        let scope = variables
            .iter()
            .fold(Scope::of(scope.module), |scope, (name, value)| scope.with(name, value.clone()));
        self.evaluate(&template, &scope).map(Some)
    }
}
