use super::{file, located, shown, written};
use crate::syntax::unit::{Service, environment_file};

fn command_line(unit: &str, environment: &str) -> String {
    let mut service = Service::default();
    if let Err(error) = service.read(&file(unit)) {
        return located(unit, &error);
    }
    service
        .command_line(&environment_file(&file(environment)))
        .iter()
        .map(shown)
        .collect::<Vec<_>>()
        .join("|")
}

#[test]
fn continuations_skip_comments_and_end_at_a_blank_line() {
    let unit =
        "[Service]\r\nExecStart=/k3s \\\r\n server \\\r\n# no \\\r\n\t'--a=b c' \\\r\n\r\nRestart=always\r\n";
    assert_eq!(command_line(unit, ""), "/k3s|server|--a=b c");
    let mut service = Service::default();
    service.read(&file(unit)).unwrap();
    assert_eq!(written(unit, &service.exec_start[2]), "--a=b c");
}

#[test]
fn quotes_escapes_and_prefixes() {
    assert_eq!(
        command_line(r#"ExecStart=-@/a name --b="c \"d\"" e\x20f {{ g }}"#, ""),
        "/a|--b=c \"d\"|e f|{{ g }}?"
    );
    assert_eq!(command_line("Environment=A=1\nExecStart=:/a $A", ""), "/a|$A?");
    assert_eq!(command_line("[Service]\nExecStart=/a \"b", ""), "2: this quote is never closed");
}

#[test]
fn only_a_bare_variable_is_split() {
    let unit = "[Service]\nEnvironment=\"A=b 'c d'\" B=1 E=\nExecStart=/a $A ${A} x${B} $E $U 5$$";
    assert_eq!(command_line(unit, "B=2"), "/a|b|c d|b 'c d'|x2|$U?|5$");
}

#[test]
fn drop_ins_reset_and_other_sections_do_not_count() {
    let shown_by_systemctl = "$ systemctl cat a\n# /a.service\n[Service]\nEnvironment=A=1\nEnvironmentFile=-/e\n\
                              ExecStart=/a\n\n# /a.service.d/b.conf\n[Service]\nEnvironment=\nExecStart=\n\
                              ExecStart=/b $A\n[Install]\nExecStart=/c\n";
    assert_eq!(command_line(shown_by_systemctl, ""), "/b|$A?");
}

#[test]
fn environment_files() {
    let source = "# A=0\nA=b c \r\nexport B='d'\nC=\"e \\\n f\"\nD=\nnonsense\nE=g\\\nh";
    let read: Vec<String> = environment_file(&file(source)).iter().map(|(n, v)| format!("{n}={v}")).collect();
    assert_eq!(read, ["A=b c", "B=d", "C=e  f", "D=", "E=gh"]);
}
