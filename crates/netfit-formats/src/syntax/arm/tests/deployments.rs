use super::{deployed, evaluated, shown};

/// `ID-FROM-THE-TYPE-ON PROPERTIES` for each resource, with `?` after a doubted one.
fn resources(template: &str) -> Vec<String> {
    let resources = deployed(template, "{}").unwrap().resources;
    let line = |resource: &super::super::Resource| {
        let properties = resource.body.get("properties").map(shown).unwrap_or_default();
        let doubt = if resource.doubt.is_some() { "?" } else { "" };
        format!("{}{doubt} {properties}", resource.id.split_once("A.B/").unwrap().1).trim().to_owned()
    };
    resources.iter().map(line).collect()
}

fn refusal(sections: &str, properties: &str) -> String {
    evaluated(sections, properties, "{}").unwrap_err().cause
}

#[test]
fn a_value_points_at_the_place_to_edit() {
    let template = r#"{
        "parameters": {"given": {"defaultValue": "unused"}, "left": {"defaultValue": 30}},
        "variables": {"both": {"range": "10.0.0.0/16", "given": "[parameters('given')]"}},
        "resources": [{"type": "A.B/c", "name": "n", "properties": ["[variables('both').given]",
            "[int(parameters('left'))]", "[variables('both').range]", "[concat(parameters('given'), '/16')]"]}]}"#;
    let arguments = r#"{"GIVEN": {"value": "10.7.0.0"}}"#;
    let body = deployed(template, arguments).unwrap().resources.remove(0).body;
    let places = body.items_at(&["properties"]).iter().map(|item| item.span());
    let written: Vec<_> =
        places.map(|at| (at.file.0, &[template, arguments][at.file.0 as usize][at.range()])).collect();
    assert_eq!(
        written,
        [(1, "10.7.0.0"), (0, "30"), (0, "10.0.0.0/16"), (0, "concat(parameters('given'), '/16')")]
    );
}

#[test]
fn escapes_and_strings_of_several_lines() {
    let properties = "[\"[[a]\", \"[a] b\", \"[concat('x',\r\n   'y')]\"]";
    assert_eq!(shown(&evaluated("", properties, "{}").unwrap()), "[[a] [a] b xy]");
}

#[test]
fn stand_ins_and_secrets_are_unknown() {
    let read = |kind: &str, entry: &str| {
        let sections = format!(r#""parameters": {{"p": {{"type": "{kind}"}}}},"#);
        evaluated(&sections, r#""[parameters('p')]""#, &format!(r#"{{"p": {entry}}}"#)).unwrap()
    };
    let given = |kind, value| read(kind, &format!(r#"{{"value": "{value}"}}"#));
    for value in [
        "GEN-UNIQUE",
        "<your range>",
        "[base64 cert data]",
        "/subscriptions/{sub-id}/x",
        "#{a.b}#",
        "10.x.x.x/16",
        "CHANGEME",
    ] {
        assert_eq!(shown(&given("string", value)), "?", "{value}");
    }
    for value in ["10.0.0.0/33", "general", "fill-intake", "1.29.2"] {
        assert_eq!(shown(&given("string", value)), value);
    }
    assert_eq!(shown(&read("string", r#"{"reference": {"secretName": "a"}}"#)), "?");
    let secret = given("SecureString", "hunter2");
    let text = secret.text().unwrap();
    assert!(!format!("{text} {}", text.why_unknown().unwrap()).contains("hunter2"));
    assert_eq!(text.span().file.0, 0);
}

#[test]
fn loops_conditions_and_children() {
    let template = r#"{
        "parameters": {"open": {"type": "bool"}},
        "variables": {"copy": [{"name": "tens", "count": 3, "input": "[mul(copyIndex('tens', 1), 10)]"}]},
        "resources": [
            {"type": "A.B/c", "name": "[concat('n', copyIndex(1))]", "copy": {"name": "all", "count": 3},
             "condition": "[not(equals(copyIndex('all'), 1))]",
             "properties": {"copy": [{"name": "p", "count": 2, "input": "[add(variables('tens')[copyIndex()], copyIndex('p'))]"}]}},
            {"type": "A.B/c", "name": "maybe", "condition": "[parameters('open')]", "resources": [
                {"type": "d", "name": "short"}, {"type": "A.B/c/d", "name": "maybe/full"}]},
            {"type": "A.B/c", "name": "some", "copy": {"name": "x", "count": "[parameters('open')]"}}]}"#;
    assert_eq!(
        resources(template),
        ["c/n1 {p:[10 11]}", "c/n3 {p:[30 31]}", "c/maybe?", "c/maybe/d/short", "c/maybe/d/full", "c/some?"]
    );
}

#[test]
fn nested_deployments_have_their_scope_and_give_outputs() {
    let template = r#"{
        "variables": {"v": "outer"},
        "resources": [
            {"type": "A.B/c", "name": "user", "properties": [
                "[reference('in').outputs.o.value]",
                "[reference(resourceId('hub', 'Microsoft.Resources/deployments', 'in'), '2022-09-01').outputs.group.value]"]},
            {"type": "Microsoft.Resources/deployments", "name": "in", "resourceGroup": "hub", "properties": {
                "expressionEvaluationOptions": {"scope": "Inner"},
                "parameters": {"p": "[createObject('value', variables('v'))]"},
                "template": {"parameters": {"p": {}}, "variables": {"v": "inner"},
                    "resources": [{"type": "A.B/c", "name": "[variables('v')]"}],
                    "outputs": {"o": {"value": "[parameters('p')]"}, "group": {"value": "[resourceGroup().name]"}}}}},
            {"type": "Microsoft.Resources/deployments", "name": "out", "properties": {"template": {
                "variables": {"v": "inner"},
                "resources": [{"type": "A.B/c", "name": "[variables('v')]", "properties": "[[variables('v')]"}]}}},
            {"type": "Microsoft.Resources/deployments", "name": "far", "properties": {"templateLink": {"uri": "u"}}}]}"#;
    assert_eq!(resources(template), ["c/user [outer hub]", "c/inner", "c/outer inner"]);
    assert_eq!(deployed(template, "{}").unwrap().not_checked.len(), 1);
}

#[test]
fn symbolic_names_and_existing_resources() {
    let template = r#"{"languageVersion": "2.0", "resources": {
        "old": {"type": "A.B/c", "name": "old", "existing": true},
        "nets": {"type": "A.B/c", "name": "[string(copyIndex())]", "copy": {"name": "nets", "count": 2},
                 "properties": {"subnets": [{"name": "s"}]}},
        "user": {"type": "A.B/c", "name": "user", "properties": ["[reference('old').size]", "[resourceInfo('old').name]",
            "[skip(split(reference('nets[1]').subnets[0].id, '/'), 8)]", "[length(references('nets'))]"]}}}"#;
    assert_eq!(resources(template)[1..], ["c/1 {subnets:[{name:s}]}", "c/user [? old [1 subnets s] 2]"]);
}

#[test]
fn what_no_resource_uses_is_not_evaluated() {
    let sections = r#""variables": {"a": "[variables('a')]", "b": "[range(0, 99999999999)]"},"#;
    assert_eq!(shown(&evaluated(sections, "1", "{}").unwrap()), "1");
}

#[test]
fn each_limit_is_a_refusal_that_names_it() {
    let chain = |length: usize, link: &str| {
        let links = (1..=length)
            .map(|n| format!(r#""v{n}": "[{}]","#, link.replace('#', &format!("variables('v{}')", n - 1))));
        let sections = format!(r#""variables": {{{} "v0": "0123456789"}},"#, links.collect::<String>());
        refusal(&sections, &format!(r#""[variables('v{length}')]""#))
    };
    let call = |expression: &str| refusal("", &format!("\"[{expression}]\""));
    let own_call =
        r#""functions": [{"namespace": "a", "members": {"b": {"output": {"value": "[a.b()]"}}}}],"#;
    let own_link = r#"{"resources": [{"type": "Microsoft.Resources/deployments", "name": "n",
        "properties": {"templateLink": {"relativePath": "self.json"}}}]}"#;
    for (cause, limit) in [
        (
            refusal(
                r#""variables": {"a": "[variables('b')]", "b": "[variables('A')]"},"#,
                r#""[variables('a')]""#,
            ),
            "a depends on itself",
        ),
        (call("reference('n')"), "depends on itself"),
        (chain(70, "#"), "limit of 64"),
        (chain(40, "concat(#, #)"), "16 MiB"),
        (chain(40, "createArray(#, #)"), "16 MiB"),
        (call("padLeft('', 99999999999)"), "16 MiB"),
        (call("replace(padLeft('', 99999), ' ', padLeft('', 99999))"), "16 MiB"),
        (call(&format!("{}1{}", "int(".repeat(70), ")".repeat(70))), "limit of 64"),
        (call("map(range(0, 9999), lambda('x', length(range(0, 9999))))"), "2,000,000 steps"),
        (refusal("", r#"{"copy": [{"name": "a", "count": 100001, "input": 1}]}"#), "100,000 instances"),
        (refusal(own_call, r#""[a.b()]""#), "limit of 256"),
        (deployed(own_link, "{}").err().unwrap().cause, "limit of 64"),
    ] {
        assert!(cause.contains(limit), "{cause}");
    }
}
