//! The formats of `report`, each read by the program that it is for.

use crate::sandbox::{Sandbox, repository};
use std::fs;
use std::path::Path;
use std::sync::Once;

/// A database with a failure, two scopes, and names and code that every format has to escape.
fn reported() -> Sandbox {
    let sandbox = Sandbox::study("search-tree");
    sandbox.edit(
        "src/lib.rs",
        "*link = node.left.take();",
        "*link = None; // </script><script>window.broken = 1</script>",
    );
    sandbox.edit(
        "src/lib.rs",
        "self.len += 1;",
        r#"self.len += "<img src=x onerror=window.broken=1> \\end{é中} 5% a|b".len().min(1);"#,
    );
    sandbox.write(
        "repok.toml",
        "[subject.'=a_b&<i>$#']\nroutines = ['insert', 'delete']",
    );
    sandbox.exits(1, "run --scope 2");
    sandbox.exits(1, "run --scope 3");
    sandbox
}

/// Runs a script of `tests/node`, with the packages that it needs, and checks that it succeeds.
#[track_caller]
fn node(sandbox: &Sandbox, script: &str, arguments: &str) {
    static INSTALLED: Once = Once::new();
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("node");
    INSTALLED.call_once(|| install_scripts(sandbox, &folder));

    let script = folder.join(script);
    let ran = sandbox.program("node", &format!("'{}' {arguments}", script.display()));
    assert_eq!(ran.code, 0, "{}\n{}", ran.out, ran.err);
}

/// Copies `tests/node` to `folder`, so that no package is installed among the repository's files.
fn install_scripts(sandbox: &Sandbox, folder: &Path) {
    fs::create_dir_all(folder).unwrap();
    for file in fs::read_dir(repository("tests/node")).unwrap().flatten() {
        fs::copy(file.path(), folder.join(file.file_name())).unwrap();
    }

    let install = format!(
        "install --no-audit --no-fund --ignore-scripts --prefix '{}'",
        folder.display()
    );
    let ran = sandbox.program("npm", &install);
    assert_eq!(ran.code, 0, "{}", ran.err);
}

#[test]
fn users_text_stays_text_and_charts_are_files() {
    let sandbox = reported();
    let page = sandbox.run("report --format html");
    page.never_says("<img")
        .never_says("<i>")
        .never_says("<script>window");
    page.says("in the unmutated code")
        .says(&format!("--test {}", &sandbox.table("failures")[0]["test"]));
    page.says("The recommended suite")
        .says("What the classes look like");

    sandbox
        .run("report --format markdown --table mutants")
        .never_says("<img")
        .says("a\\|b");
    sandbox
        .run("report --format csv --table sizes")
        .says(",'=a_b&<i>$#,");
    sandbox
        .run("report --format svg -o charts")
        .says("5 charts");
    let chart = sandbox.read("charts/kills-a_b-i-searchtree-insert.svg");
    assert!(
        chart.contains("<polygon") && chart.contains("(logarithmic)"),
        "{chart}"
    );
}

#[test]
#[ignore = "needs pdflatex"]
fn the_latex_compiles_and_fits_its_pages() {
    let sandbox = reported();
    let tables = ["mutants", "failures", "verdicts"].map(|name| {
        let report = format!("report --format latex --table {name}");
        sandbox.run(&report).out
    });

    // A single table is only a fragment, so those go at the end of the whole report.
    let document = sandbox.run("report --format latex").out;
    let end = "\\end{document}";
    sandbox.write("all.tex", &document.replace(end, &(tables.concat() + end)));

    let ran = sandbox.program(
        "pdflatex",
        "-interaction=nonstopmode -halt-on-error all.tex",
    );
    assert_eq!(ran.code, 0, "{}", ran.out);
    ran.never_says("Overfull");
}

#[test]
#[ignore = "needs node"]
fn the_stryker_report_fits_the_published_schema() {
    let sandbox = reported();

    sandbox.run("report --format stryker -o report.json");

    let mutants = sandbox.table("mutants").len();
    node(&sandbox, "stryker.js", &format!("report.json {mutants}"));
}

#[test]
#[ignore = "needs node and Chromium"]
fn the_page_works_offline_by_keyboard_and_on_a_phone() {
    let sandbox = reported();

    sandbox.run("report --format html -o report.html");

    let mutants = sandbox.table("mutants").len();
    node(&sandbox, "page.js", &format!("report.html {mutants}"));
}

mod long {
    use super::*;

    #[test]
    #[ignore = "needs node and Chromium"]
    fn the_page_draws_ten_thousand_mutants_a_few_at_a_time() {
        let function = |n| {
            format!("pub fn f{n}(a: i64, b: i64) -> bool {{\n    a * 2 + b < 7 && a - b > 3\n}}\n")
        };
        let functions: String = (0..220).map(function).collect();
        let sandbox = Sandbox::new(&(functions + "#[test] fn one() { assert!(f0(2, -3)) }"));
        sandbox.run("mutate --no-doctests");

        sandbox.run("report --format html -o report.html");
        let mutants = sandbox.table("mutants").len();
        assert!(mutants >= 10_000, "{mutants}");
        node(&sandbox, "page.js", &format!("report.html {mutants}"));

        // The Markdown is for a comment on a pull request, so it stays short.
        let comment = sandbox.run("report --format markdown");
        comment.says("Mutation score of").says("no test reaches it");
        assert!(comment.out.lines().count() < 60, "{}", comment.out);
    }
}
