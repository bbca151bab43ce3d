//! No damage to what users write about a type makes its layout panic.

use crate::bounds::Bounds;
use crate::choices::Choices;
use crate::facts::{self, Declared};
use crate::layout::{Layout, Limits, Place, layout};
use repok_fuzz::check;
use repok_model::Result;
use repok_source::ty::Ty;
use repok_source::{Crate, TypeId};

const SOURCE: &str = "
    struct Tree {
        nodes: Vec<Node>,
        root: Option<usize>,
        name: String,
        rest: Option<Box<Cell>>,
        tags: std::collections::BTreeMap<u8, [bool; 2]>,
    }
    struct Node {
        left: Option<usize>,
        right: Option<usize>,
        key: i8,
        weight: f32,
        mark: char,
        kind: Kind,
    }
    struct Cell(Option<std::rc::Rc<u64>>, Option<Box<Cell>>);
    enum Kind { Plain, Pair(u128, i128) }";
const LINKS: &str =
    "Tree.root=link(Tree.nodes)\nNode.left=link(Tree.nodes)\nNode.right=link(Tree.nodes)";

fn lines(bytes: &[u8]) -> Vec<String> {
    String::from_utf8_lossy(bytes)
        .lines()
        .map(String::from)
        .collect()
}

fn laid_out(krate: &Crate, bounds: &[u8]) -> Result<Layout> {
    let limits = Limits {
        scope: 2,
        bounds: &Bounds::parse(&lines(bounds))?,
        sealed: &Default::default(),
        made: &[],
    };

    let tree = Ty::User(TypeId(0), Vec::new());
    layout(krate, &tree, &Place::default(), &limits)
}

#[test]
fn damaged_bounds_never_panic() {
    let krate = Crate::parse(SOURCE).unwrap();
    let sample = format!(
        "{LINKS}\nCell=1..=2\nNode.key=-3..4\nNode.weight=[0.5,1]\nNode.mark='a'..='c'\n\
         Tree.name.len=0..=3\nu128=[1,9]\ni128=-5..=5\nNode=3"
    );

    check(3000, sample.as_bytes(), |bounds| {
        laid_out(&krate, bounds).is_ok()
    });
}

#[test]
fn damaged_choices_never_panic() {
    let sample = b"random(20)\ninsert.key=first(3, 9)\nself=depth(2)\nkey=smallest(5)";
    check(2000, sample, |text| Choices::parse(&lines(text)).is_ok());
}

#[test]
fn damaged_facts_never_panic() {
    let krate = Crate::parse(SOURCE).unwrap();
    let layout = laid_out(&krate, LINKS.as_bytes()).unwrap();
    let sample = b"tree(Node.left, Node.right)\nascending(Node.left, Node.key, Node.right)";

    check(2000, sample, |text| {
        Declared::parse_all(&lines(text))
            .and_then(|declared| facts::resolve(&declared, &layout))
            .is_ok()
    });
}

#[test]
fn imported_values_are_refused_or_come_back() {
    let krate = Crate::parse(SOURCE).unwrap();
    let schema = laid_out(&krate, b"").unwrap().schema;
    let sample = concat!(
        r#"{"value":{"nodes":[{"left":1,"right":null,"key":-3,"weight":0.5,"mark":"a","#,
        r#""kind":{"Pair":{"0":1,"1":"2"}}}],"root":0,"name":"é","#,
        r#""rest":{"0":{"ref":1},"1":{"0":{"ref":1},"1":null}},"tags":[[1,[true,false]]]},"#,
        r#""objects":[7]}"#,
    );

    check(5000, sample.as_bytes(), |text| {
        let Ok(value) = String::from_utf8_lossy(text).parse() else {
            return false;
        };
        let Ok(tape) = schema.tape(&value, "tree") else {
            return false;
        };

        let exported = schema.json(&tape).unwrap();
        assert_eq!(schema.tape(&exported, "tree"), Ok(tape));
        true
    });
}
