//! Writes seeded programs in which the order of every drop can be seen.
//!
//! A template has holes: `$i` for an integer, `$b` for a `bool`, `$o` for an `Option`, `$d` for a
//! value with a `Drop`, `$s` for a statement and `$n` for a new name. A `~` may become a line break.
//! The functions that they call are in `tests/fixtures/logging.rs`.

use repok_model::rng::Rng;

/// Of each kind, the first two have no holes but names.
const INTEGERS: &[&str] = &[
    "loud($n, a).0",
    "b",
    "note($i)",
    "$d~.min($i)",
    "$d.0",
    "($i ~+ $i)",
    "($d.0 ~/ $i)",
    "(-$d.0 + 1)",
    "(here() ~* at(line!()) + at(column!()))",
    "(held(q) + q.borrow().iter().min().map_or(0, |x| *x) + held(q))",
    "(if $b { $i } else { $s $i })",
    "(match $o { Some(x) if $b => x, Some(_) => $i, _ => held(q) })",
    "({ let _k = $d; $i })",
    "(|x: i32| -> i32 { let _k = $d; $d.min(x) })($i)",
    "({ let k = $d; let f = move || k.min($i); note(1); f() })",
    "(Pair { key: $i, left: $d, ..pair($n, $i) }).key",
    "[$i, $i][$d.index()]",
    "($b as i32)",
    "(size(1 + 2) + size(2u8 << 1) + size(-1.5))",
    "((({ note(0); 0xFFFF_FFFF }) as u64 >> 31) as i32)",
];

const BOOLEANS: &[&str] = &[
    "loud($n, a).is_some()",
    "(a < b)",
    "($i < $i)",
    "(a >= $d.0)",
    "($d == $d)",
    "($b ~&& $b)",
    "($d.is_none() || $b)",
    "!$b",
    "matches!($o, Some(x) if x > $i)",
];

const OPTIONS: &[&str] = &[
    "loud($n, b).pop_front()",
    "Some(loud($n, a).0)",
    "Some($i)",
    "Some($i)~.or(Some(a))",
    "$d.pop_back()",
    "q.borrow().first().cloned()",
    "(|| -> Option<i32> { let _k = loud($n, a); Some(loud($n, b).pop_front()? + 1) })()",
];

const DROPPING: &[&str] = &[
    "loud($n, a)",
    "loud($n, b).floor()",
    "loud($n, $i)",
    "$d.ceil()",
];

const STATEMENTS: &[&str] = &[
    "note(a);",
    "held(q);",
    "if let Some(x) = $o { held(q); note(x); } else { held(q); }",
    "match $i { 0 => held(q), 1 => $i, _ => note(9) };",
    "match $b { true => held(q), false => note(8) };",
    "match $d.is_some() && $b { true => held(q), false => note(8) };",
    "while let Some(x) = $o { held(q); if note(x) < 9 { break; } }",
    "while $b { $s note(7); if $b { break; } return $d.0; }",
    "for x in $d.min(1)..$d.max(2) % 4 { note(x); $s }",
    "{ let Some(x) = $o else { return held(q) }; note(x); }",
    "{ let _k: Option<&Loud> = Some(&$d); note(6); }",
    "{ let _k: (Option<&i32>, i32) = (Some(&loud($n, a).0), $i); note(6); }",
    "{ let _k = &$d.floor().0; note(5); }",
    "{ let _ = $d.floor(); $d.floor(); note(5); }",
    "{ let Pair { left: _k, .. } = Pair { key: $i, ..pair($n, $i) }; note(4); }",
    "{ let mut v = [a, b]; (v[$d.index()] += $i, note(3)); note(v[0]); }",
    "{ let mut v = [$d, $d]; v[$d.index()] += $d.min(1); note(v[1].0); }",
    "{ let mut v = [a, b]; v[0]~ += $i; { let _k = $d; v[1] -= $d.0 } note(v[1]); }",
    "if $b { let _k = $d; return $d.0 }",
    "{ let k = $d; if $b { drop(k); } note(2); }",
    "{ let p = pair($n, a); match p { Pair { key: 1, left, .. } => left.0, _ => 0 }; note(2); }",
    "match [pair($n, a), pair($n, b)][$d.index()] { Pair { key: 1, .. } => note(1), _ => note(0) };",
    "for _ in 0..2 { note(Some($d.min(if a > 0 { continue } else { 1 })).unwrap_or(0)); }",
    "assert!($i>(-9) || $b);",
    "debug_assert!($d.0 > -9);",
    "note(\"a\nb\".min(\"c\").len() as i32 + $i);",
];

const STATEMENTS_OF_2024: &[&str] = &[
    "if let Some(x) = $o && $b && let 1 = $i { note(x); } else { held(q); }",
    "while $b && let Some(x) = $o { note(x); break; }",
];

/// How deep templates are put into one another.
const DEPTH: u32 = 2;

/// The functions `f0`, `f1` and so on. There is one for each kind of statement, which it starts with.
pub fn functions(edition: u32, seed: u64) -> Vec<String> {
    let mut writer = Writer {
        rng: Rng(seed * 10_000 + u64::from(edition)),
        statements: STATEMENTS.to_vec(),
        names: 0,
    };
    if edition >= 2024 {
        writer.statements.extend(STATEMENTS_OF_2024);
    }

    let mut functions = Vec::new();
    for (number, first) in writer.statements.clone().into_iter().enumerate() {
        let body = writer.fill(&format!("let _k = loud($n, 0);\n{first}\n$i"), DEPTH);
        functions.push(format!(
            "pub fn f{number}(a: i32, b: i32, q: &Queue) -> i32 {{\n{body}\n}}\n"
        ));
    }
    functions
}

struct Writer {
    rng: Rng,
    statements: Vec<&'static str>,
    names: u32,
}

impl Writer {
    fn fill(&mut self, template: &str, depth: u32) -> String {
        let mut code = String::new();
        let mut characters = template.chars();
        while let Some(character) = characters.next() {
            match character {
                '$' => code += &self.hole(characters.next().unwrap(), depth),
                '~' if self.rng.below(2) == 0 => code.push('\n'),
                '~' => {}
                other => code.push(other),
            }
        }
        code
    }

    fn hole(&mut self, kind: char, depth: u32) -> String {
        let templates = match kind {
            'i' => INTEGERS,
            'b' => BOOLEANS,
            'o' => OPTIONS,
            'd' => DROPPING,
            's' => &self.statements,
            _ => {
                self.names += 1;
                return self.names.to_string();
            }
        };

        let choices = if depth == 0 { 2 } else { templates.len() };
        let template = templates[self.rng.below(choices as u64) as usize];
        self.fill(template, depth.saturating_sub(1))
    }
}
