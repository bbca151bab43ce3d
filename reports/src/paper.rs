//! Tables for a paper: Markdown, and LaTeX with booktabs.

use crate::digits::cell;
use crate::wide;
use repok_model::table::{Cell, Table};

/// A LaTeX table with more rows runs over pages, and so cannot be scaled to fit.
const FLOATING_ROWS: usize = 40;
/// A wide table is cut between its groups of columns, into pieces of about this many characters.
const WIDEST: usize = 135;
const WIDEST_CELL: usize = 70;
/// The characters of a row of a table that runs over pages.
const LONGEST_ROW: usize = 135;

fn is_numeric(table: &Table, column: usize) -> bool {
    table.columns[column].contains('@')
        || table
            .rows
            .iter()
            .any(|row| matches!(row[column], Cell::Integer(_) | Cell::Real(_)))
}

fn caption(table: &Table, title: &str) -> String {
    let about = Some(wide::caption(&table.name))
        .filter(|text| !text.is_empty())
        .unwrap_or(&table.name);
    if title.is_empty() {
        about.into()
    } else {
        format!("{title}. {about}")
    }
}

fn markdown_text(text: &str) -> String {
    let escape = |c: char| match c {
        '\n' => "<br>".into(),
        '&' | '<' | '>' => format!("&#{};", c as u32),
        '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' | '#' | '!' => format!("\\{c}"),
        _ if c.is_control() => " ".into(),
        _ => c.to_string(),
    };

    let mut escaped = String::new();
    let mut previous = ' ';
    for c in text.chars() {
        escaped += &escape(c);
        // No escape stops a forge from notifying `@name`, but a space of no width does.
        if c == '@' && !previous.is_ascii_alphanumeric() {
            escaped += "&#8203;";
        }
        previous = c;
    }
    escaped
}

pub fn markdown_warning(text: &str) -> String {
    format!("> Warning: {}.", markdown_text(&text.replace('`', "")))
}

/// With `is_titled`, a table that is not cut into parts has its name above it too.
pub fn markdown(table: &Table, is_titled: bool) -> String {
    let part = |(title, part): (String, Table)| {
        let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
        let rule = (0..part.columns.len())
            .map(|column| {
                if is_numeric(&part, column) {
                    "---:"
                } else {
                    "---"
                }
                .into()
            })
            .collect();
        let cells = |row: &[Cell]| {
            (0..row.len())
                .map(|at| markdown_text(&cell(&part, row, at)))
                .collect()
        };
        let rows = part.rows.iter().map(|row| line(cells(row)));
        let heading = if is_titled || !title.is_empty() {
            format!("**{}**\n\n", markdown_text(&caption(&part, &title)))
        } else {
            String::new()
        };
        heading
            + &line(
                part.columns
                    .iter()
                    .map(|name| markdown_text(&name.replace('@', " ")))
                    .collect(),
            )
            + &line(rule)
            + &String::from_iter(rows)
    };
    Vec::from_iter(wide::parts(table).into_iter().map(part)).join("\n")
}

/// Any text, for pdflatex with the T1 encoding. A character that its fonts lack is written as its code.
fn latex_text(text: &str) -> String {
    let escape = |c: char| match c {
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
    text.chars().map(escape).collect()
}

/// The columns of each piece. All have those that name a row.
fn pieces(table: &Table) -> Vec<Vec<usize>> {
    let group = |column: usize| table.columns[column].rsplit_once('@').map(|own| own.0);
    let width = |&column: &usize| {
        2 + table
            .rows
            .iter()
            .map(|row| cell(table, row, column).chars().count())
            .fold(6, usize::max)
    };
    let (named, grouped): (Vec<usize>, Vec<usize>) =
        (0..table.columns.len()).partition(|&column| group(column).is_none());
    let mut pieces = vec![named.clone()];
    for columns in grouped.chunk_by(|&a, &b| group(a) == group(b)) {
        let last = &pieces[pieces.len() - 1];
        if last.len() > named.len() && last.iter().chain(columns).map(width).sum::<usize>() > WIDEST
        {
            pieces.push(named.clone());
        }
        pieces
            .last_mut()
            .into_iter()
            .for_each(|last| last.extend(columns));
    }
    pieces
}

/// The alignment of the columns, and the lines of the head.
fn latex_head(table: &Table, columns: &[usize]) -> (String, String) {
    let split = |column: usize| {
        table.columns[column]
            .rsplit_once('@')
            .unwrap_or(("", &table.columns[column]))
    };
    let (mut groups, mut rules, mut first) = (Vec::new(), String::new(), 1);
    for own in columns.chunk_by(|&a, &b| split(a).0 == split(b).0) {
        groups.push(format!(
            "\\multicolumn{{{}}}{{c}}{{{}}}",
            own.len(),
            latex_text(split(own[0]).0)
        ));
        rules.extend(
            (!split(own[0]).0.is_empty())
                .then(|| format!("\\cmidrule(lr){{{first}-{}}}", first + own.len() - 1)),
        );
        first += own.len();
    }
    let above = if rules.is_empty() {
        String::new()
    } else {
        format!("{} \\\\\n{rules}\n", groups.join(" & "))
    };
    let names = Vec::from_iter(
        columns
            .iter()
            .map(|&column| latex_text(&split(column).1.replace('_', " "))),
    )
    .join(" & ");
    (
        columns
            .iter()
            .map(|&column| if is_numeric(table, column) { 'r' } else { 'l' })
            .collect(),
        format!("\\toprule\n{above}{names} \\\\\n\\midrule\n"),
    )
}

/// A table that cannot be scaled has its longest cells cut until it fits.
fn widest_cell(table: &Table, columns: &[usize]) -> usize {
    let width = |&at: &usize| {
        table
            .rows
            .iter()
            .map(|row| cell(table, row, at).chars().count())
            .max()
            .unwrap_or(0)
    };
    let widths = Vec::from_iter(columns.iter().map(width));
    let fits = |&most: &usize| {
        widths
            .iter()
            .map(|&own| own.clamp(6, most) + 1)
            .sum::<usize>()
            <= LONGEST_ROW
    };
    (18..=WIDEST_CELL)
        .rev()
        .find(|most| table.rows.len() <= FLOATING_ROWS || fits(most))
        .unwrap_or(18)
}

pub fn latex(table: &Table) -> String {
    let mut text = String::from(
        "% Needs \\usepackage[T1]{fontenc} and \\usepackage{booktabs,graphicx,longtable}.\n",
    );
    for (title, part) in wide::parts(table) {
        let caption = latex_text(&caption(&part, &title));
        for (columns, number) in pieces(&part).iter().zip(0..) {
            let (alignment, head) = latex_head(&part, columns);
            let widest = widest_cell(&part, columns);
            let line = |row: &Vec<Cell>| {
                Vec::from_iter(
                    columns
                        .iter()
                        .map(|&at| latex_text(&crate::shortened(&cell(&part, row, at), widest))),
                )
                .join(" & ")
                    + " \\\\\n"
            };
            let (rows, caption) = (
                String::from_iter(part.rows.iter().map(line)),
                if number > 0 {
                    format!("{caption} (continued)")
                } else {
                    caption.clone()
                },
            );
            text += &if part.rows.len() > FLOATING_ROWS {
                format!(
                    "{{\\tiny\\setlength{{\\tabcolsep}}{{2pt}}\n\\begin{{longtable}}{{{alignment}}}\n\\caption{{{caption}.}} \\\\\n{head}\\endhead\n{rows}\\bottomrule\n\\end{{longtable}}}}\n\n"
                )
            } else {
                let fit = "\\resizebox{\\ifdim\\width>\\linewidth\\linewidth\\else\\width\\fi}{!}";
                format!(
                    "\\begin{{table}}[!htbp]\n\\centering\\small\n\\caption{{{caption}.}}\n{fit}{{%\n\\begin{{tabular}}{{{alignment}}}\n{head}{rows}\\bottomrule\n\\end{{tabular}}}}\n\\end{{table}}\n\n"
                )
            };
        }
    }
    text
}

/// A whole document. LaTeX can hold back only so many floats, so each kind of table starts a page.
pub fn latex_document(tables: &[Table]) -> String {
    let start = "\\documentclass[a4paper]{article}\n\\usepackage[T1]{fontenc}\n\\IfFileExists{lmodern.sty}{\\usepackage{lmodern}}{}\n\\usepackage[margin=2cm]{geometry}\n\\usepackage{booktabs,graphicx,longtable}\n\\extrafloats{1000}\n\\begin{document}\n\\mbox{}\n";
    format!(
        "{start}{}\\end{{document}}\n",
        String::from_iter(tables.iter().map(|table| latex(table) + "\\clearpage\n"))
    )
}

#[test]
fn code_stays_text() {
    assert_eq!(
        latex_text("a_b & 5% \\x{é中}"),
        "a\\_b \\& 5\\% \\textbackslash{}x\\{éU+4E2D\\}"
    );
    assert_eq!(
        markdown_text("a || <b>*c*\n"),
        "a \\|\\| &#60;b&#62;\\*c\\*<br>"
    );
    assert_eq!(markdown_text("@all path@10%"), "@&#8203;all path@10%");
}
