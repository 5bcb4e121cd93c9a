//! The name under which a script reads what is written at some place.

use std::iter::successors;
use std::ops::Range;

use tree_sitter::Node;

use super::grammar;

pub enum Named {
    Variable(String),
    /// `$1` and so on, in the body of the function that is called.
    Argument {
        number: usize,
        body: Range<usize>,
    },
}

/// `None` where the place is not in an assignment, a loop's list or the call of a function.
pub fn name_at(script: &str, at: Range<usize>) -> Option<Named> {
    let tree = grammar::parse(script)?;
    let (root, text) = (tree.root_node(), |node: Node| script.get(node.byte_range()));
    // What is added goes with the text before it.
    let start = if at.is_empty() { at.start.saturating_sub(1) } else { at.start };
    let holds = |node: &Node| node.byte_range().contains(&start);
    successors(root.descendant_for_byte_range(start, start + 1), Node::parent).find_map(|node| {
        let field = |name: &str| node.child_by_field_name(name);
        match node.kind() {
            "variable_assignment" if node.parent()?.kind() != "command" => {
                Some(Named::Variable(text(field("name")?)?.into()))
            }
            "for_statement" if !holds(&field("body")?) => {
                Some(Named::Variable(text(field("variable")?)?.into()))
            }
            "command" => {
                let number = node
                    .children_by_field_name("argument", &mut node.walk())
                    .position(|word| holds(&word))?
                    + 1;
                let called = text(field("name")?);
                let mut cursor = root.walk();
                let mut functions =
                    root.children(&mut cursor).filter(|node| node.kind() == "function_definition");
                let function = functions
                    .find(|function| function.child_by_field_name("name").and_then(text) == called)?;
                Some(Named::Argument { number, body: function.byte_range() })
            }
            _ => None,
        }
    })
}
