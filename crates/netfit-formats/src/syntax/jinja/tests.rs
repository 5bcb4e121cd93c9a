use netfit_core::FileId;

use super::*;
use crate::syntax::yaml;

const VARIABLES: &str = "
pods: 10.42.0.0/16
prefix: '10.50'
bare: 10.50
derived: '{{ prefix }}.0.0/16'
ranges: [10.1.0.0/16, 'fd00::/56']
off: no
count: 3
config: {a: 1, list: [x], inner: {b: 2}}
people: [{name: a, on: true}, {name: b, on: false}]
bomb: '{{ bomb }}{{ bomb }}'
";

/// Has the variables above, and a `fact` that only a run can tell.
struct Sample(Node, Fuel);

impl Scope for Sample {
    fn variable(&self, name: &Text) -> Option<Evaluated> {
        let fact = (*name == "fact").then(|| Err(Gap::unknown(name, "it is a fact", name.span())));
        fact.or_else(|| Some(expand(self.0.get(name)?, self)))
    }

    fn host_variable(&self, _: &str, name: &Text) -> Option<Evaluated> {
        self.variable(name)
    }

    fn file(&self, _: &str, _: &str) -> Option<Text> {
        None
    }

    fn fuel(&self) -> &Fuel {
        &self.1
    }
}

fn rendered(template: &str) -> Text {
    let variables = yaml::parse_verbatim(&Text::of_file(FileId(0), VARIABLES.into())).unwrap().remove(0);
    render(
        &Text::of_file(FileId(1), template.into()),
        &Sample(variables, Fuel::new(Meter::new(&Default::default(), 200_000, "it passes the limit"))),
    )
}

#[test]
fn known_values_come_out_as_in_ansible() {
    for (template, expected) in [
        ("{{ derived }} {{ bare }}.0.0/16", "10.50.0.0/16 10.5.0.0/16"),
        ("{{ nothing | default(pods) }}", "10.42.0.0/16"),
        ("{{ nothing.deep | d('x') }} {{ '' | default('y', true) }}", "x y"),
        (
            "{{ ranges | join(',') }} {{ ranges[-1] }} {{ ranges[1:] | length }}",
            "10.1.0.0/16,fd00::/56 fd00::/56 1",
        ),
        (
            "{% for r in ranges %}{{ r }}{% if not loop.last %},{% endif %}{% endfor %}",
            "10.1.0.0/16,fd00::/56",
        ),
        ("{% if count > 3 %}\na\n{% elif count is defined %}\nb\n{% endif %}\n", "b\n"),
        ("{{ 2 ** (32 - 24) - count }} {{ '--n=' ~ count }} {{ 7 // 2 }}", "253 --n=3 3"),
        ("{{ ('yes' | bool) | ternary('a', 'b') }}{{ 'c' if count == 2 }}", "a"),
        (
            "{{ pods | ansible.utils.ipaddr('net') | ansible.utils.ipaddr(3) | ansible.utils.ipaddr('address') }}",
            "10.42.0.3",
        ),
        (
            "{{ pods | ansible.utils.ipsubnet(20, 3) }} {{ pods | ansible.utils.nthhost(10) }}",
            "10.42.48.0/20 10.42.0.10",
        ),
        (
            "{{ 'fd00::1' | ansible.utils.ipwrap }} {{ '10.0.0.255' | ansible.utils.ipmath(2) }}",
            "[fd00::1] 10.0.1.1",
        ),
        ("{{ pods | regex_replace('^(.*)[.]0/16$', '\\\\1.10') }}", "10.42.0.10"),
        ("{{ pods.split('.')[:2] | join('.') }} {{ pods | replace('42', '43') }}", "10.42 10.43.0.0/16"),
        ("{{ people | selectattr('name', 'eq', 'b') | map(attribute='name') | first }}", "b"),
        ("{{ (config | combine({'inner': {'c': 3}}, recursive=true)).inner | length }}", "2"),
        ("{{ (config | combine({'list': ['y']}, list_merge='prepend')).list | join }}", "yx"),
        ("{% set l = [] %}{% for r in ranges %}{% set _ = l.append(r) %}{% endfor %}{{ l | length }}", "2"),
        (
            "{% set n = namespace(sum=0) %}{% for i in range(4) %}{% set n.sum = n.sum + i %}{% endfor %}{{ n.sum }}",
            "6",
        ),
        ("{% for k, v in config.inner.items() %}{{ k }}={{ v }}{% endfor %}", "b=2"),
        ("{% filter upper %}{{ config.get('z', 'q') }}{% endfilter %}", "Q"),
        ("{{ '1.30.2' is version('1.9', '>=') }} {{ 'a' not in config }}", "True False"),
        ("{{ (config | to_nice_yaml | from_yaml).inner.b }}", "2"),
    ] {
        let text = rendered(template);
        assert_eq!((text.as_str(), text.why_unknown()), (expected, None), "{template}");
    }
}

#[test]
fn a_value_keeps_the_place_of_its_definition() {
    let span = rendered("cidr: {{ nothing | default(ranges) | join(',') }}").slice(6..17).span();
    assert_eq!((span.file, &VARIABLES[span.range()]), (FileId(0), "10.1.0.0/16"));
}

#[test]
fn an_unknown_spreads_no_further_than_it_must() {
    let text = rendered(
        "{{ fact.x | default(1) }}\n{{ nothing }}\n{% if fact %}\na\n{% else %}\nb\n{% endif %}\n\
         {% if fact and off %}\nc\n{% endif %}\n{{ pods }}\n{{ (config | combine({'a': fact})).inner.b }}",
    );
    let certain: Vec<_> =
        text.lines().map(|line| text.part(line).why_unknown().is_none().then_some(line)).collect();
    assert_eq!(certain, [None, None, None, None, Some("10.42.0.0/16"), Some("2")]);
}

#[test]
fn hostile_templates_end_as_unknowns() {
    for template in [
        "{{ bomb }}".to_owned(),
        format!("{{{{ 1{} }}}}", " + 1".repeat(100_000)),
        format!("{{% if off %}}{}{{% endif %}}", "{% elif off %}".repeat(100_000)),
        "{% set n = namespace(s='x') %}{% for i in range(99) %}{% set n.s = n.s ~ n.s %}{% endfor %}{{ n.s }}".into(),
        "{% set n = namespace(l=[]) %}{% for i in range(99) %}{% set n.l = [n.l] %}{% endfor %}{{ fact }}".into(),
        "{{ range(10 ** 12) }} {{ 9 ** 999 }} {{ 1 // 0 }}".into(),
        "{{ unclosed".into(),
    ] {
        assert!(rendered(&template).why_unknown().is_some(), "{}", &template[..template.len().min(60)]);
    }
}
