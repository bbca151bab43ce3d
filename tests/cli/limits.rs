//! Input at the stated limits works, and input past them is refused.

use crate::sandbox::Sandbox;

/// A function's body for each way that Rust has to nest: in this many brackets, or in a chain of
/// about this many tokens.
fn bodies(brackets: usize, links: usize) -> [String; 7] {
    [
        format!("{}x{}", "(".repeat(brackets), ")".repeat(brackets)),
        format!("{}x{}", "{".repeat(brackets), "}".repeat(brackets)),
        format!("x{}", ".clone()".repeat(links / 3)),
        format!("let _ = {}x; x", "& ".repeat(links)),
        format!("let _ = {}x; x", "|a, b| ".repeat(links / 5)),
        format!(
            "let _: {}u8{}; x",
            "Option<".repeat(links / 3),
            " >".repeat(links / 3)
        ),
        format!("{}{{ x }}", "if let A = x { x } else ".repeat(links / 7)),
    ]
}

#[test]
#[ignore = "slow"]
fn deep_source_is_read_up_to_the_limits_and_refused_past_them() {
    let sandbox = Sandbox::new("");
    let write_function = |body: &str| {
        sandbox.write("src/lib.rs", &format!("pub fn f(x: u8) -> u8 {{ {body} }}"));
    };

    for body in bodies(250, 9900) {
        write_function(&body);
        sandbox.run("list --routine f").says("x: u8");
    }

    for body in bodies(100_000, 500_000) {
        write_function(&body);
        sandbox
            .exits(2, "list --routine f")
            .says("past repok's limit");
    }

    sandbox.write("src/lib.rs", &" ".repeat(17 << 20));
    sandbox.exits(2, "mutate --list").says("16 MB for a file");
}

#[test]
#[ignore = "slow"]
fn long_flat_source_is_within_the_limits() {
    let items: String = (0..5000)
        .map(|n| format!("/// One.\nfn g{n}() {{}}\n"))
        .collect();
    let pairs = "(1 << 2, 2), ".repeat(20_000);
    let table = format!("static ALL: [(u8, u8); 20000] = [{pairs}];");
    let arms: String = (0..9000).map(|n| format!("{n} if x < 7 => 1,\n")).collect();
    let source = format!("{items}{table} pub fn f(x: u16) -> u8 {{ match x {{ {arms} _ => 0 }} }}");

    Sandbox::new(&source).run("list --routine f");
}
