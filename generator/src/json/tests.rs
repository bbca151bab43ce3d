use super::{Candidate, Checker, Shapes, Verdict};
use crate::bounds::Bounds;
use repok_model::Result;
use serde_json::{Value, json};

/// Keeps the values that its function accepts.
struct Keeper<'a> {
    shapes: &'a Shapes,
    check: fn(&Value) -> Verdict,
    kept: Vec<Value>,
}

impl Checker for Keeper<'_> {
    fn check(&mut self, value: &Value) -> Result<Verdict> {
        Ok((self.check)(value))
    }

    fn keep(&mut self, candidate: &Candidate) -> Result<()> {
        let read_back = self.shapes.schema().json(&self.shapes.tape(candidate));
        assert_eq!(read_back.as_ref(), Some(&candidate.value));
        self.kept.push(candidate.value.clone());
        Ok(())
    }
}

/// The candidates explored, and the values.
fn search(
    schema: Value,
    scope: u32,
    bounds: &[&str],
    check: fn(&Value) -> Verdict,
) -> Result<(u64, Vec<Value>)> {
    let bounds = Bounds::parse(&Vec::from_iter(bounds.iter().map(|it| it.to_string())))?;
    let shapes = &Shapes::read(&schema, "Root", &bounds, scope)?;
    let mut keeper = Keeper {
        shapes,
        check,
        kept: Vec::new(),
    };
    Ok((shapes.search(&mut keeper)?, keeper.kept))
}

fn all(schema: Value, scope: u32, bounds: &[&str]) -> Result<Vec<Value>> {
    let accept = |_: &Value| Verdict {
        is_valid: true,
        read: None,
    };
    Ok(search(schema, scope, bounds, accept)?.1)
}

fn pair() -> Value {
    json!({ "properties": { "a": { "type": "integer" }, "b": { "type": "integer" } }, "required": ["a", "b"] })
}

#[test]
fn the_shapes_of_binary_trees_are_the_catalan_numbers() {
    let link = json!({ "$ref": "#/$defs/Link" });
    let trees = json!({
        "$ref": "#/$defs/Link",
        "$defs": {
            "Link": { "anyOf": [{ "$ref": "#/$defs/Node" }, { "type": "null" }] },
            "Node": { "properties": { "left": link, "right": link }, "required": ["left", "right"] },
        },
    });
    assert_eq!(
        all(trees.clone(), 4, &[]).unwrap().len(),
        1 + 1 + 2 + 5 + 14
    );
    assert_eq!(all(trees, 1, &["Node=5..=5"]).unwrap().len(), 42);
}

#[test]
fn each_sort_of_value_is_listed_and_read_back() {
    let listed = |schema| Value::from(all(schema, 1, &[]).unwrap());
    assert_eq!(
        listed(json!({ "type": ["string", "boolean"] })),
        json!(["", "a", false, true])
    );
    assert_eq!(
        listed(json!({ "enum": [0.5, [1], 7, 7] })),
        json!([0.5, [1], 7])
    );
    assert_eq!(
        listed(json!({ "type": "integer", "minimum": -1, "exclusiveMaximum": 3 })),
        json!([-1, 0, 1, 2])
    );
    assert_eq!(
        listed(json!({ "type": "integer", "maximum": -5 })),
        json!([-6, -5])
    );
    assert_eq!(
        listed(json!({ "type": "array", "items": { "type": "number" } })),
        json!([[], [0], [1]])
    );
    assert_eq!(
        listed(json!({ "properties": { "a/b": { "const": null } } })),
        json!([{}, { "a/b": null }])
    );
}

#[test]
fn a_slot_whose_first_alternative_has_no_object_left_gets_its_others() {
    let list =
        |name: &str| json!({ "properties": { name: { "$ref": format!("#/$defs/{name}") } } });
    let either = json!({ "anyOf": [{ "$ref": "#/$defs/A" }, { "$ref": "#/$defs/B" }] });
    let schema = json!({ "type": "array", "prefixItems": [either, either], "$defs": { "A": list("A"), "B": list("B") } });
    assert_eq!(all(schema, 1, &[]).unwrap().len(), 2);
}

#[test]
fn what_was_not_read_is_not_varied_unless_the_value_is_valid() {
    let check = |value: &Value| Verdict {
        is_valid: value["a"] == 2,
        read: Some(vec!["/a".into()]),
    };
    let (explored, values) = search(pair(), 3, &["Root.b=[5,7]"], check).unwrap();
    assert_eq!(explored, 3 + 2);
    assert_eq!(
        values,
        [json!({ "a": 2, "b": 5 }), json!({ "a": 2, "b": 7 })]
    );
}

#[test]
fn a_checker_that_leaves_a_read_out_is_caught() {
    let check = |value: &Value| Verdict {
        is_valid: value["b"] != 0,
        read: Some(vec!["/a".into()]),
    };
    let error = search(pair(), 3, &[], check).unwrap_err();
    assert!(
        error.message.contains("does not list `/b` as read"),
        "{error}"
    );
}

#[test]
fn what_cannot_be_listed_is_refused_by_name() {
    let refused = [
        (
            json!({ "properties": { "a": { "pattern": "x" } } }),
            "`#/properties/a` of the schema, the keyword `pattern`",
        ),
        (
            json!({ "$ref": "other.json" }),
            "no JSON Pointer into this file",
        ),
        (json!({ "$ref": "#" }), "refers to itself"),
        (json!({ "type": "array" }), "any value is allowed"),
        (
            json!({ "anyOf": [], "properties": {} }),
            "`properties` beside `anyOf`",
        ),
        (
            json!({ "properties": { "a": { "$ref": "#" } }, "required": ["a"] }),
            "no finite value",
        ),
    ];
    for (schema, words) in refused {
        let error = all(schema, 2, &[]).unwrap_err();
        assert!(error.message.contains(words), "{error}");
    }
    assert!(
        all(pair(), 2, &["Root.c=1"])
            .unwrap_err()
            .message
            .contains("names nothing")
    );
}

#[test]
fn a_definition_may_share_the_name_of_the_whole_and_a_maximum_of_zero_has_numbers_below_it() {
    let list = json!({ "properties": { "next": { "$ref": "#/$defs/Root" } } });
    let schema = json!({ "$ref": "#/$defs/Root", "$defs": { "Root": list } });
    assert_eq!(all(schema, 2, &[]).unwrap().len(), 2);
    assert_eq!(
        all(json!({ "type": "integer", "maximum": 0 }), 1, &[]).unwrap(),
        [-1, 0]
    );
}
