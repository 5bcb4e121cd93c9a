use super::{evaluated, shown};
use crate::syntax::Node;

const SECTIONS: &str = r#"
    "parameters": {"open": {"type": "string"}, "other": {"type": "string"}, "optional": {"type": "int", "nullable": true}},
    "variables": {"list": [3, 1, 2], "pool": {"name": "a", "count":2, "text": "2"}},
    "functions": [{"namespace": "my", "members": {"twice": {
        "parameters": [{"name": "open"}], "output": {"value": "[mul(parameters('open'), 2)]"}}}}],"#;

fn value(expression: &str) -> Node {
    evaluated(SECTIONS, &format!("\"[{}]\"", expression.replace('"', "\\\"")), "{}").unwrap()
}

/// Each line is `expression => value`.
#[track_caller]
fn assert_values(table: &str) {
    for (expression, expected) in table.lines().map(|line| line.split_once(" => ").unwrap()) {
        assert_eq!(shown(&value(expression)), expected, "{expression}");
    }
}

#[test]
fn strings() {
    assert_values(
        r#"CONCAT('it''s ', 1, '') => it's 1
        format('{1}.{0:D3}{{}}', 7, 'é') => é.007{}
        join(split('a,b;;c', createArray(',', ';')), '-') => a-b--c
        toUpper(trim(' é ')) => É
        substring('éabc', 1, 2) => ab
        substring('abc', 2, 2) => ?
        replace('10.x.0.0', 'x', '7') => 10.7.0.0
        padLeft(7, 3, '0') => 007
        createArray(indexOf('abCD', 'cd'), lastIndexOf('a', 'b'), contains('abCD', 'cd')) => [2 -1 false]
        and(startsWith('ABC', 'a'), endsWith('ABC', 'c')) => true
        concat(take('abc', -1), skip('abc', 2), first('xy'), last('xy')) => cxy
        string(variables('pool')) => {"name":"a","count":2,"text":"2"}
        createArray(json('null'), equals(json('1'), 1), json('{"a":[true]}').a[0]) => [null true true]"#,
    );
}

#[test]
fn arrays_and_objects() {
    assert_values(
        "concat(variables('LIST'), array(4), range(7, 2)) => [3 1 2 4 7 8]
        union(createArray(1, 2, 2), createArray(2, 3)) => [1 2 3]
        union(json('{\"a\":{\"x\":1},\"b\":[1]}'), json('{\"a\":{\"y\":2},\"b\":[2]}')) => {a:{x:1 y:2} b:[2]}
        shallowMerge(json('[{\"a\":{\"x\":1}},{\"a\":{\"y\":2}}]')) => {a:{y:2}}
        union(createObject('a', 1), createObject('a', null())) => {a:1}
        intersection(variables('list'), createArray(2, 3)) => [3 2]
        flatten(createArray(take(variables('list'), 1), skip(variables('list'), 2))) => [3 2]
        items(createObject('b', 1, 'A', 2)) => [{key:A value:2} {key:b value:1}]
        variables('pool')['NAME'] => a
        coalesce(tryGet(variables('pool'), 'max'), parameters('optional'), 30) => 30
        createArray(contains(variables('pool'), 'Count'), empty(null()), length(variables('list'))) => [true true 3]
        variables('list')[3] => ?",
    );
}

#[test]
fn logic_and_numbers() {
    assert_values(
        "createArray(equals(variables('pool').count, 2), equals(variables('pool').text, 2)) => [true false]
        createArray(equals('A', 'a'), greater('A', 'a'), less(9, 10), bool('TRUE')) => [false true true true]
        if(not(false()), 'yes', variables('missing')) => yes
        createArray(add(1, 2), sub(1, 2), div(-7, 2), mod(7, 2), int('08')) => [3 -1 -3 1 8]
        createArray(min(variables('list')), max(4, 9)) => [1 9]
        createArray(div(1, 0), mul(9223372036854775807, 2)) => [? ?]
        my.TWICE(4) => 8",
    );
}

#[test]
fn lambdas() {
    assert_values(
        "map(variables('list'), lambda('x', 'i', add(lambdaVariables('x'), lambdaVariables('i')))) => [3 2 4]
        filter(variables('list'), lambda('x', greater(lambdaVariables('x'), 1))) => [3 2]
        reduce(variables('list'), 10, lambda('a', 'b', sub(lambdaVariables('a'), lambdaVariables('b')))) => 4
        sort(variables('list'), lambda('a', 'b', less(lambdaVariables('a'), lambdaVariables('b')))) => [1 2 3]
        toObject(range(1, 2), lambda('x', string(lambdaVariables('x'))), lambda('x', true())) => {1:true 2:true}
        groupBy(variables('list'), lambda('x', string(mod(lambdaVariables('x'), 2)))) => {0:[2] 1:[3 1]}
        mapValues(createObject('a', 1), lambda('x', add(lambdaVariables('x'), 1))) => {a:2}",
    );
}

#[test]
fn ranges() {
    assert_values(
        "cidrSubnet('10.144.0.0/20', 24, 3) => 10.144.3.0/24
        cidrSubnet('10.144.0.0/20', 24, 16) => ?
        cidrSubnet('fdad:3236:5555::/48', 52, 2) => fdad:3236:5555:2000::/52
        createArray(cidrHost('10.144.3.0/24', 9), cidrHost('10.144.3.0/24', 254)) => [10.144.3.10 ?]
        cidrHost('fdad:3236:5555:3000::/52', 0) => fdad:3236:5555:3000::1
        parseCidr('10.144.0.0/20') => {network:10.144.0.0 netmask:255.255.240.0 broadcast:10.144.15.255 \
            firstUsable:10.144.0.1 lastUsable:10.144.15.254 cidr:20}",
    );
}

#[test]
fn resource_ids() {
    assert_values(
        "resourceId('s', 'g', 'A.B/c/d', 'e', 'f') => /subscriptions/s/resourceGroups/g/providers/A.B/c/e/d/f
        resourceId('s', 'g', 'A.B/c/d/', 'e/f') => /subscriptions/s/resourceGroups/g/providers/A.B/c/e/d/f
        extensionResourceId('/subscriptions/s', 'A.B/c', 'd') => /subscriptions/s/providers/A.B/c/d
        split(resourceId('A.B/c', 'd'), '/')[8] => d
        resourceId('s', 'g', 'A.B/c/d', 'e') => ?",
    );
}

#[test]
fn an_unknown_spreads_no_further_than_it_must() {
    assert_values(
        "concat(createArray(parameters('open')), variables('list')) => [? 3 1 2]
        createArray(and(false(), parameters('open')), or(false(), parameters('open'))) => [false ?]
        if(parameters('open'), createObject('a', 1, 'b', 2), createObject('a', 1)) => {a:1 b:?}
        createArray(empty(resourceId('A.B/c', parameters('open'))), empty(parameters('open'))) => [false ?]
        createArray(equals(parameters('open'), parameters('open')), equals(parameters('open'), 'a')) => [true ?]
        length(concat('a', parameters('open'))) => ?
        split(concat(parameters('open'), '.0'), '.')[1] => ?
        createArray(newGuid(), noSuchFunction(1), reference('elsewhere').a) => [? ? ?]
        not an expression => ?",
    );
}

#[test]
fn the_same_unknown_gives_the_same_placeholder() {
    let name = |parameter: &str| {
        value(&format!("toLower(concat('VNet-', uniqueString(parameters('{parameter}'))))"))
            .text()
            .unwrap()
            .to_string()
    };
    assert!(name("open").starts_with("vnet-${"));
    assert_eq!(name("open"), name("OPEN"));
    assert_ne!(name("open"), name("other"));

    let why = value("cidrSubnet(parameters('open'), 24, 0)").text().unwrap().why_unknown().unwrap();
    assert!(why.starts_with("parameter open has no value"), "{why}");
}
