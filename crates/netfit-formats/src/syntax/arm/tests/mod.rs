mod deployments;
mod functions;
mod mutations;

use netfit_core::FileId;

use super::{Deployed, Result, Value, deploy};
use crate::syntax::{Node, Text, json};

fn parse(file: u32, source: &str) -> Result<Value> {
    let text = Text::of_file(FileId(file), source.to_owned());
    Ok(json::parse(&text)?.first().map_or(Value::Null(text.span()), Value::from))
}

/// Every resource of `template`, which is file 0. The arguments are file 1, and any link leads back to file 0.
fn deployed(template: &str, arguments: &str) -> Result<Deployed> {
    let template = parse(0, template)?;
    deploy(
        &template,
        &parse(1, arguments)?,
        |_| true,
        &mut |_, _| Ok(Some(template.clone())),
        &Default::default(),
    )
}

/// The `properties` of one resource, in a template that also has the given sections.
fn evaluated(sections: &str, properties: &str, arguments: &str) -> Result<Node> {
    let template = format!(
        r#"{{{sections} "resources": [{{"type": "A.B/c", "name": "n", "properties": {properties}}}]}}"#
    );
    let body = deployed(&template, arguments)?.resources.remove(0).body;
    Ok(body.get("properties").cloned().unwrap_or(Node::Null(body.span())))
}

/// Like JSON without quotes, and with `?` for an unknown.
fn shown(node: &Node) -> String {
    match node {
        Node::Null(_) => "null".into(),
        Node::Scalar(text) if text.why_unknown().is_some() => "?".into(),
        Node::Scalar(text) => text.to_string(),
        Node::List(items, _) => format!("[{}]", items.iter().map(shown).collect::<Vec<_>>().join(" ")),
        Node::Map(entries, _) => {
            let entries: Vec<_> =
                entries.iter().map(|(key, value)| format!("{key}:{}", shown(value))).collect();
            format!("{{{}}}", entries.join(" "))
        }
    }
}
