//! Writes tables as LaTeX that fits the page.
//!
//! A table with many columns is cut into pieces. A short piece floats, and is scaled down if it is
//! still too wide. A long one must run over pages and cannot be scaled, so its cells are shortened.

use super::{caption, is_numeric};
use crate::{digits, shortened, wide};
use repok_model::table::Table;

/// A table with more rows runs over pages.
const FLOATING_ROWS: usize = 40;

/// About this many characters fit across the page.
const PAGE_WIDTH: usize = 135;
/// A column takes at least this many, for its name.
const NARROWEST_COLUMN: usize = 6;
/// Cells are cut to the first of these lengths, or to less if need be, but never below the second.
const LONGEST_CELL: usize = 70;
const SHORTEST_CUT: usize = 18;

const PACKAGES_NOTE: &str =
    "% Needs \\usepackage[T1]{fontenc} and \\usepackage{booktabs,graphicx,longtable}.\n";

const PREAMBLE: &str = r"\documentclass[a4paper]{article}
\usepackage[T1]{fontenc}
\IfFileExists{lmodern.sty}{\usepackage{lmodern}}{}
\usepackage[margin=2cm]{geometry}
\usepackage{booktabs,graphicx,longtable}
\extrafloats{1000}
\begin{document}
\mbox{}
";

/// A table, to be put into a document.
pub fn latex(table: &Table) -> String {
    let mut text = String::from(PACKAGES_NOTE);
    for wide::Titled { title, part } in wide::parts(table) {
        let caption = escape(&caption(&part, &title));
        let continued = format!("{caption} (continued)");
        for (number, columns) in cut_into_pieces(&part).into_iter().enumerate() {
            let piece = Piece {
                table: &part,
                columns,
            };
            text += &piece.write(if number == 0 { &caption } else { &continued });
        }
    }
    text
}

/// A whole document. LaTeX can hold back only so many floats, so each kind of table starts a page.
pub fn latex_document(tables: &[Table]) -> String {
    let mut text = String::from(PREAMBLE);
    for table in tables {
        text += &latex(table);
        text += "\\clearpage\n";
    }
    text + "\\end{document}\n"
}

/// The columns of each piece. A table is cut only between groups of columns, and every piece has
/// those of no group, which name the rows.
fn cut_into_pieces(table: &Table) -> Vec<Vec<usize>> {
    let group = |column: usize| Some(table.columns[column].rsplit_once('@')?.0);
    let (naming, grouped): (Vec<usize>, Vec<usize>) =
        (0..table.columns.len()).partition(|&column| group(column).is_none());
    let width = |&column: &usize| longest_cell(table, column).max(NARROWEST_COLUMN) + 2;

    let mut pieces = Vec::new();
    let mut piece = naming.clone();
    for columns in grouped.chunk_by(|&a, &b| group(a) == group(b)) {
        let has_a_group = piece.len() > naming.len();
        if has_a_group && piece.iter().chain(columns).map(width).sum::<usize>() > PAGE_WIDTH {
            pieces.push(piece);
            piece = naming.clone();
        }
        piece.extend(columns);
    }
    pieces.push(piece);
    pieces
}

/// Some columns of a table, with all its rows.
struct Piece<'a> {
    table: &'a Table,
    columns: Vec<usize>,
}

/// The two parts of a column's name, as in `path@10%`. The group may be empty.
struct Heading<'a> {
    group: &'a str,
    name: &'a str,
}

impl Piece<'_> {
    fn write(&self, caption: &str) -> String {
        let alignment: String = self
            .columns
            .iter()
            .map(|&column| {
                if is_numeric(self.table, column) {
                    'r'
                } else {
                    'l'
                }
            })
            .collect();
        let head = self.head();
        let rows = self.rows();

        if self.floats() {
            format!(
                "\\begin{{table}}[!htbp]\n\
                 \\centering\\small\n\
                 \\caption{{{caption}.}}\n\
                 \\resizebox{{\\ifdim\\width>\\linewidth\\linewidth\\else\\width\\fi}}{{!}}{{%\n\
                 \\begin{{tabular}}{{{alignment}}}\n\
                 {head}{rows}\\bottomrule\n\
                 \\end{{tabular}}}}\n\
                 \\end{{table}}\n\n"
            )
        } else {
            format!(
                "{{\\tiny\\setlength{{\\tabcolsep}}{{2pt}}\n\
                 \\begin{{longtable}}{{{alignment}}}\n\
                 \\caption{{{caption}.}} \\\\\n\
                 {head}\\endhead\n\
                 {rows}\\bottomrule\n\
                 \\end{{longtable}}}}\n\n"
            )
        }
    }

    fn floats(&self) -> bool {
        self.table.rows.len() <= FLOATING_ROWS
    }

    fn head(&self) -> String {
        let headings: Vec<Heading> = self.columns.iter().map(|&at| self.heading(at)).collect();
        let names = headings
            .iter()
            .map(|heading| escape(&heading.name.replace('_', " ")));
        format!(
            "\\toprule\n{}{}\\midrule\n",
            group_line(&headings),
            line(names)
        )
    }

    fn heading(&self, column: usize) -> Heading<'_> {
        let whole = &self.table.columns[column];
        let (group, name) = whole.rsplit_once('@').unwrap_or(("", whole));
        Heading { group, name }
    }

    fn rows(&self) -> String {
        let longest = self.cut_length();
        let mut text = String::new();
        for row in &self.table.rows {
            let cells = self
                .columns
                .iter()
                .map(|&column| digits::cell(self.table, row, column));
            text += &line(cells.map(|cell| escape(&shortened(&cell, longest))));
        }
        text
    }

    /// The length to which cells are cut: the greatest at which a row fits.
    fn cut_length(&self) -> usize {
        if self.floats() {
            return LONGEST_CELL;
        }

        let columns = self.columns.iter();
        let lengths: Vec<usize> = columns.map(|&at| longest_cell(self.table, at)).collect();
        let fits = |&cut: &usize| {
            let widths = lengths
                .iter()
                .map(|&length| length.clamp(NARROWEST_COLUMN, cut) + 1);
            widths.sum::<usize>() <= PAGE_WIDTH
        };
        (SHORTEST_CUT..=LONGEST_CELL)
            .rfind(fits)
            .unwrap_or(SHORTEST_CUT)
    }
}

/// The name of each group across its columns, with a rule under it. Empty if there is no group.
fn group_line(headings: &[Heading]) -> String {
    let mut cells = Vec::new();
    let mut rules = String::new();
    let mut first = 1;
    for span in headings.chunk_by(|a, b| a.group == b.group) {
        let group = span[0].group;
        let last = first + span.len() - 1;
        cells.push(format!(
            "\\multicolumn{{{}}}{{c}}{{{}}}",
            span.len(),
            escape(group)
        ));
        if !group.is_empty() {
            rules += &format!("\\cmidrule(lr){{{first}-{last}}}");
        }
        first = last + 1;
    }

    if rules.is_empty() {
        return String::new();
    }
    format!("{}{rules}\n", line(cells.into_iter()))
}

fn line(cells: impl Iterator<Item = String>) -> String {
    let cells: Vec<String> = cells.collect();
    cells.join(" & ") + " \\\\\n"
}

/// The number of characters in the longest cell of a column.
fn longest_cell(table: &Table, column: usize) -> usize {
    let cells = table
        .rows
        .iter()
        .map(|row| digits::cell(table, row, column));
    cells.map(|cell| cell.chars().count()).max().unwrap_or(0)
}

/// Any text, for pdflatex with the T1 encoding. A character that its fonts lack is written as its
/// code.
fn escape(text: &str) -> String {
    let escape_one = |c: char| match c {
        '#' | '$' | '%' | '&' | '_' | '{' | '}' => format!("\\{c}"),
        '\\' => "\\textbackslash{}".into(),
        '~' => "\\textasciitilde{}".into(),
        '^' => "\\textasciicircum{}".into(),
        // These would join their neighbours in a ligature, or be read as an argument of `\\`.
        '<' | '>' | '[' | '*' | '-' | '`' | '\'' | '!' | '?' => format!("{{{c}}}"),
        '–' => "--".into(),
        '…' => "\\dots{}".into(),
        ' '..='~' | 'À'..='ÿ' => c.to_string(),
        _ if c.is_whitespace() => " ".into(),
        _ => format!("U+{:04X}", c as u32),
    };
    text.chars().map(escape_one).collect()
}

#[test]
fn code_stays_text() {
    assert_eq!(
        escape("a_b & 5% \\x{é中}"),
        "a\\_b \\& 5\\% \\textbackslash{}x\\{éU+4E2D\\}"
    );
}
