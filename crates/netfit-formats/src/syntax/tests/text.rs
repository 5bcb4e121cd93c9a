use super::{file, written};
use crate::syntax::Text;

#[test]
fn parts_of_joined_text_keep_their_places() {
    let source = "ab..cdé";
    let whole = file(source);
    let joined = Text::concat(&[whole.slice(0..2), whole.slice(4..8)], whole.span());
    assert_eq!(joined, "abcdé");
    assert_eq!(written(source, &joined.slice(1..3)), "b..c");
    assert_eq!(written(source, &joined.slice(3..6)), "dé");
    assert_eq!(joined.slice(6..6).span().range(), 8..8);
}

#[test]
fn a_stand_in_of_the_same_length_is_not_subdivided() {
    let stand_in = Text::standing_for("ab", file("é").span());
    assert_eq!(written("é", &stand_in.slice(0..1)), "é");
}

#[test]
fn doubt_stays_with_its_part() {
    let whole = file("a b");
    let joined = Text::concat(&[whole.slice(0..2), whole.slice(2..3).doubted("why")], whole.span());
    let doubts: Vec<_> = joined.words().iter().map(Text::why_unknown).collect();
    assert_eq!(doubts, [None, Some("why".to_owned())]);
}

#[test]
fn a_placeholder_is_never_split() {
    assert_eq!(file("a,{{ f(b, c) }},").split_on(|c| c == ','), ["a", "{{ f(b, c) }}", ""]);
}
