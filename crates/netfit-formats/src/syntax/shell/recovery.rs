//! Keeps a syntax error from costing more than its own line.

use std::rc::Rc;

use tree_sitter::Node;

use super::script::{Script, parts};
use super::state::{Outcome, Shell};
use crate::syntax::Text;

impl Shell {
    /// Reads what the parser could not fit together: whole statements, and each other line on its own.
    pub fn recover(&mut self, script: &Rc<Script>, damaged: Node) -> Outcome {
        self.maybe(&script.written(damaged), |shell| {
            let mut done = damaged.start_byte();
            for statement in parts(damaged).into_iter().filter(is_statement) {
                done = shell.lines_alone(script, done, statement.start_byte())?;
                if statement.start_byte() >= done {
                    shell.statement(script, statement, &[])?;
                    done = statement.end_byte();
                }
            }
            shell.lines_alone(script, done, damaged.end_byte())
        })
    }

    /// Runs the lines that start between `start` and `end`. Gives the place where the last one ends.
    fn lines_alone(&mut self, script: &Script, start: usize, end: usize) -> Outcome<usize> {
        let mut done = start;
        let above = script.between(0, start);
        let above = above.trim_end_matches([' ', '\t']);
        let starts_line = above.is_empty() || (above.ends_with('\n') && !above.ends_with("\\\n"));
        let mut at = if starts_line { start } else { start + script.rest_of_line(start).len() + 1 };
        while !script.between(at, end).trim_start().is_empty() {
            let line = script.rest_of_line(at);
            // Alone, a line may be only half a string, and the lines of a here-document are no commands.
            if line.contains("<<") || line.len() == script.text.len() {
                break;
            }
            if Script::parse(&line).is_ok() {
                self.run_text(&line)?;
            }
            done = at + line.len();
            at = done + 1;
        }
        Ok(done)
    }
}

fn is_statement(node: &Node) -> bool {
    let kind = node.kind();
    kind.ends_with("_statement")
        || kind.ends_with("command")
        || ["pipeline", "list", "subshell", "variable_assignment", "function_definition", "do_group"]
            .contains(&kind)
}

/// The words of a command that follow `last`, if a syntax error made the parser stop there.
pub(super) fn cut_off(script: &Script, last: Node) -> Vec<Text> {
    let rest = script.between(last.end_byte(), script.text.len());
    let next = rest.trim_start_matches([' ', '\t', '\\']);
    let continues = rest[..rest.len() - next.len()].ends_with('\\') && next.starts_with('\n');
    let next = if continues { next[1..].trim_start_matches([' ', '\t']) } else { next };
    let ends = next.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with(|c| "\n;&|)<>#".contains(c));
    if ends || !script.tree.root_node().has_error() {
        return Vec::new();
    }
    let words = script.rest_of_line(last.end_byte()).words();
    words
        .iter()
        .filter(|word| **word != "\\")
        .map(|word| word.doubted("its line has a syntax error"))
        .collect()
}
