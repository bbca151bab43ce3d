//! Splits the body of a function into blocks and instructions, by how its lines are indented.
//!
//! ```text
//! bb1:                                 a label is not indented
//!   switch i8 %x, label %bb2 [         an instruction has two spaces
//!     i8 0, label %bb3                 and goes on in lines with more,
//!   ]                                  or with a closing bracket
//! ```

use crate::ir::tokens::Tokens;

pub(super) struct Block<'a> {
    /// Empty for a first block that has none.
    pub(super) label: &'a str,
    /// The text of each instruction, with the lines that it goes on in.
    pub(super) lines: Vec<&'a str>,
}

pub(super) fn split(body: &str) -> Vec<Block<'_>> {
    let mut blocks = Vec::new();
    let mut instruction_start = 0;
    let mut end = 0;
    for line in body.split_inclusive('\n') {
        let start = end;
        end += line.len();

        // Comments and debug records do nothing.
        let text = line.trim_start();
        if text.is_empty() || text.starts_with([';', '#']) {
            continue;
        }
        if text.len() == line.len() {
            blocks.push(Block {
                label: Tokens::new(line).take(),
                lines: Vec::new(),
            });
            continue;
        }
        if blocks.is_empty() {
            blocks.push(Block {
                label: "",
                lines: Vec::new(),
            });
        }

        let current = blocks.len() - 1;
        let lines = &mut blocks[current].lines;
        let goes_on = line.starts_with("   ") || text.starts_with(']');
        match lines.last_mut() {
            Some(last) if goes_on => *last = &body[instruction_start..end],
            _ => {
                instruction_start = start;
                lines.push(line);
            }
        }
    }
    blocks
}
