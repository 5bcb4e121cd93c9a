use super::{file, located, shown, written};
use crate::syntax::Text;
use crate::syntax::shell::{self, Command};

/// `if @host NAME=value word|word <(piped from) <<input >path:content`, as far as each applies.
fn outline(command: &Command) -> String {
    let words = |words: &[Text]| words.iter().map(shown).collect::<Vec<_>>().join("|");
    let mut parts = Vec::from_iter(command.conditional.then(|| "if".to_owned()));
    parts.extend(command.host.iter().map(|host| format!("@{host}")));
    parts.extend(command.environment.iter().map(|(name, value)| format!("{name}={}", shown(value))));
    parts.push(words(&command.words));
    parts.extend(command.piped_from.first().map(|program| format!("<({program})")));
    parts.extend(command.writes.iter().map(|write| {
        format!("{}{}:{}", if write.append { ">>" } else { ">" }, write.path, shown(&write.content))
    }));
    parts.join(" ")
}

fn read(source: &str) -> String {
    match shell::parse(&file(source)) {
        Ok(commands) => commands.iter().map(outline).collect::<Vec<_>>().join("; "),
        Err(error) => located(source, &error),
    }
}

#[track_caller]
fn check(cases: &[(&str, &str)]) {
    let wrong = cases.iter().filter(|(source, expected)| read(source) != *expected);
    let wrong: Vec<String> = wrong.map(|(source, _)| format!("{source:?} gave {:?}", read(source))).collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn words() {
    check(&[
        (r#"a 'b c'"d \"e\"" f\ g "" $'h\ti'"#, "a|b cd \"e\"|f g||h\ti"),
        ("a \\\r\n  --b=c\\\r\nd \\\r\n", "a|--b=cd"),
        ("a \\\n  b \\\n\nc", "a|b; c"),
        ("a b \\\n# c\nd", "a|b; d"),
        ("a\n\\b c", "a; b|c"),
        ("a --ip <your ip> --b=<c>:1 {{ d }}/8 e", "a|--ip|<your ip>?|--b=<c>:1?|{{ d }}/8?|e"),
        (
            "a | b | c # d\n\ne f\nif g; then\nh\nfi\ni | j | k >l\nm n >o",
            "a; b <(a); c <(b); e|f; g; if h; i; j <(i); k <(j); m|n",
        ),
        ("a | b | c\nd e\nf g > h", "a; b <(a); c <(b); d|e; f|g"),
        ("a `# b` \\\n `# c` d # it's", "a|d"),
        ("a 2>/dev/null b >log c", "a|b|c"),
        (
            "a $(b 'c )' \"$(d)\") `e` $((1 + 2))",
            "d; b|c )|$(d)?; e; a|$(b 'c )' \"$(d)\")?|`e`?|$((1 + 2))?",
        ),
    ]);
}

#[test]
fn variables() {
    check(&[
        ("A='b  c'; A+=' d'; x $A \"$A\" ${A}e $U", "x|b|c|d|b  c d|b|c|de|$U?"),
        ("A=(b 'c d'); A+=(e); N=(); x \"${A[@]}\" ${A[1]} \"${N[@]}\"", "x|b|c d|e|c|d"),
        (
            "A=1; E=; x ${A:-2} ${U:-3} ${E:-4} ${A:?} ${U:?no} ${A:+y} $E ${A%1}",
            "x|1|3|4|1|${U:?no}?|y|${A%1}?",
        ),
        (": ${A:=1}; export A B=2; readonly C=3; D=4 x $C", ":|1; A=1 B=2 D=4 x|3"),
        ("A=1; (A=2); x $A; read A; x $A; unset A; x $A", "x|1; read|A; x|${A}?; x"),
        ("A=$(b c); x $A", "b|c; x|$(b c)?"),
        ("A=$(cat <<EOF\nit's\nEOF\n)\nx \"$A\"", "cat; x|it's"),
    ]);
}

#[test]
fn branches() {
    check(&[
        ("A=1; if t; then A=2; x $A; fi; x $A", "t; if x|2; x|1?"),
        ("if t; then A=1; else A=1; fi; x $A", "t; x|1"),
        ("A=--a; if t; then A=\"$A --b\"; else A+=' --c'; fi; x $A", "t; x|--a|--b?|--c?"),
        ("A=(a); t && A+=(b); x \"${A[@]}\"", "t; x|a|b?"),
        ("A=1; case $1 in a) A=2;; esac; x $A", "x|1?"),
        ("[ -z \"$A\" ] && A=1; if [[ -z ${B:-} ]]; then B=2; fi; x $A $B", "x|1|2"),
        ("t && A=1 && x $A || y", "t; if x|1; if y"),
        ("cd a && x", "cd|a; x"),
    ]);
}

#[test]
fn loops_and_functions() {
    check(&[
        ("for n in a {1..2}; do x $n; done", "x|a; x|1; x|2"),
        ("n=1; for n in $(l); do x $n; done", "l; if x|${n}?"),
        ("for ((i=0; i<3; i++)); do x $i; done", "x|0; x|1; x|2"),
        ("for ((i=0; i<N; i++)); do x $i; done", "if x|${i}?"),
        ("A=0; f() { local A=$1; shift; x $A \"$@\"; }; f a 'b c'; y $A", "shift; x|a|b c; y|0"),
        ("f() { f; }; f", "f"),
        ("f() { x $1; y; }; g() { z; }", "if x|$1?; if y; if z"),
    ]);
}

#[test]
fn wrappers() {
    check(&[
        ("curl -sfL u | sudo -u root A=\"b c\" sh -s - --d", "curl|-sfL|u; A=b c sh|-s|-|--d <(curl)"),
        ("export A=1; sudo x; sudo -E env B=2 nohup timeout -s 9 5 y", "A=1? x; A=1 B=2 y"),
        ("A=1; B=2 bash -ec 'x $A $B'; eval \"y $A\"", "B=2 x|$A?|2; y|1"),
        ("A=1; ssh -i k -oB=c u@h \"curl u | sh -s - $A\"", "@u@h curl|u; @u@h sh|-s|-|1 <(curl)"),
        ("ssh h <<'EOF'\nA=1\nx $A\nEOF\nssh h sudo bash -s <<EOF\ny\nEOF", "@h x|1; @h y"),
        ("multipass exec vm -- sudo sh -c 'x'", "@vm x"),
        ("eval \"a '$B\"", "eval|a '$B?"),
        ("command -v x", "command|-v|x"),
    ]);
}

#[test]
fn files_written() {
    check(&[
        ("A=1\ncat <<EOF > f\n  a: \"$A\"\n\\$b\nEOF", "cat >f:  a: \"1\"\n$b\n?"),
        ("A=1\r\ncat > f <<'EOF'\r\n$A\r\nEOF\r\nx", "cat >f:$A\n?; x"),
        ("cat <<-EOF | sudo tee -a f >/dev/null\n\ta:\n\t  b\n\tEOF", "cat; tee|-a|f <(cat) >>f:a:\n  b\n"),
        ("sudo tee f >/dev/null <<EOF\n# a\nEOF", "tee|f >f:# a\n"),
        ("mkdir d && echo -e 'a\\nb' >> f", "mkdir|d; echo|-e|a\\nb >>f:a\nb\n"),
        ("printf '%s\\n' a b > f; tee g <<< c", "printf|%s\\n|a|b >f:a\nb\n; tee|g >g:c"),
        ("{ echo a; echo b; } > f", "echo|a; echo|b >f:a\nb\n"),
        ("ssh h 'cat > f' <<EOF\na\nEOF", "@h cat >f:a\n"),
    ]);
}

#[test]
fn terminal_sessions() {
    check(&[
        ("$ a \\\n> b\n[INFO] it's (done)\nroot@h:~# c \\\n  d\nout", "a|b; c|d"),
        ("$ cat <<EOF >f\na: 1\nEOF\nout\n$ x", "cat >f:a: 1\n; x"),
        ("cat <<EOF\n$ a\nEOF\nx", "cat; x"),
    ]);
}

#[test]
fn syntax_errors() {
    check(&[
        ("a\nb \"c\nd", "2: this quote is never closed"),
        ("a\nb --c='d\ne", "2: this quote is never closed"),
        ("a\nb 'c\nd", "2: this quote is never closed"),
    ]);
    assert!(read("case $v in\nless' '[1-9][0-9]*) a='-';;\n*) a='';;\nesac\nx --a").ends_with("x|--a"));
    for broken in ["fi", "a )", "if t; then", "a | | b", "f() {", "case x in", "a (b) c", "[[ a", "done )"] {
        for source in [format!("{broken}\nx --a \\\n b\n"), format!("x --a \\\n b\n{broken}\n")] {
            assert!(read(&source).contains("x|--a|b"), "{source:?} gave {}", read(&source));
        }
    }
    for source in ["x --a (b) --c", "x --a=(b --c", "x >f (b) --c", "x --a b) --c", "x --a \\\n ${ \\\n --c"]
    {
        assert!(read(source).contains("--c"), "{source:?} gave {}", read(source));
    }
}

#[test]
fn a_value_points_at_its_definition() {
    let source = "N=10.1\nC=$N.0.0/16\nM=500\nssh h \"x --cidr $C --max=$M\"";
    let words = &shell::parse(&file(source)).unwrap()[0].words;
    assert_eq!(written(source, &words[2]), "$N.0.0/16");
    assert_eq!(written(source, &words[3]), "--max=$M");
    assert_eq!(written(source, &words[3].split_at_first('=').unwrap().1), "500");
}

#[test]
fn limits_are_named() {
    assert!(read(&format!("A=a\n{}", "A=$A$A\n".repeat(60))).ends_with("limit of 64 MiB"));
    assert!(read(&format!("{}x{}", "( ".repeat(500), " )".repeat(500))).ends_with("limit of 64 levels"));
    assert!(read("A='eval $A'; eval $A").ends_with("limit of 64 levels"));
    let doubling: String = (0..20).map(|n| format!("f{}() {{ f{n}; f{n}; }}\n", n + 1)).collect();
    assert!(read(&format!("f0() {{ x; x; x; x; }}\n{doubling}f20")).ends_with("limit of 100,000 commands"));
}
