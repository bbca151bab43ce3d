//! The impl of `Show` for one of the user's types, which writes it as `#[derive(Debug)]` would.

use super::needs::Needs;
use super::text_behind;
use crate::Setting;
use repok_generator::glue::observed_parameters;
use repok_generator::tokens::without_default;
use repok_model::doc::Doc;
use repok_model::observed::Observed;
use repok_source::syntax::one_line;
use repok_source::{TypeId, VariantDef};

pub(super) fn write(setting: Setting, id: TypeId, needs: &Needs) -> String {
    let definition = &setting.krate[id];
    let mut arms = Vec::new();
    for (position, variant) in definition.variants().iter().enumerate() {
        let path = definition.path_of(variant);
        match needs.sample(id, position) {
            Some(fields) if !fields.is_empty() || variant.braces => {
                arms.extend(arm_with_fields(&path, variant, fields));
            }
            // If no test expects a variant, its name is enough to tell it from all that they do.
            _ => arms.push(format!("{path} {{ .. }} => {path:?}.into(),")),
        }
    }

    // Raw pointers to a linked type may form a cycle, which `shared` cuts.
    let (open, close) = if setting.glue.linked.contains(&id) {
        ("shared(self, |_| match self {", "})")
    } else {
        ("match self {", "}")
    };

    let mut text = format!("\n{} {{\n", header(setting, id));
    text += "    fn show(&self) -> String {\n";
    text += &format!("        {open}\n");
    for line in arms {
        text += &format!("            {line}\n");
    }
    text += &format!("        {close}\n");
    text += "    }\n}\n";
    text
}

/// The lines of the arm for a variant. `sample` tells by which way each field is observed.
fn arm_with_fields(path: &str, variant: &VariantDef, sample: &[Observed]) -> Vec<String> {
    let fields = variant.fields.iter().enumerate();
    let bindings: Vec<String> = fields
        .map(|(position, field)| format!("{}: f{position}", field.name))
        .collect();

    let mut lines = vec![
        format!("{path} {{ {} }} => format!(", bindings.join(", ")),
        format!("    {:?},", format_string(path, variant)),
    ];
    for (position, field) in sample.iter().enumerate() {
        let text = text_behind(&format!("f{position}"), field);
        lines.push(format!("    {text},"));
    }
    lines.push("),".into());
    lines
}

/// As in `Node {{ key: {}, next: {} }}`. It is laid out by the code that writes the expected texts.
fn format_string(path: &str, variant: &VariantDef) -> String {
    const HOLE: char = '\0';
    let fields = variant.fields.iter();
    let holes = fields.map(|field| (field.name.as_str(), Doc::atom(HOLE)));
    Doc::record(path, variant.braces, holes)
        .flat()
        .replace('{', "{{")
        .replace('}', "}}")
        .replace(HOLE, "{}")
}

/// As in `impl<T: Ord> Show for Tree<T> where T: Show`.
fn header(setting: Setting, id: TypeId) -> String {
    let definition = &setting.krate[id];
    let (_, arguments, clause) = definition.generics.split_for_impl();

    let parameters = definition.generics.params.iter().map(without_default);
    let parameters: Vec<String> = parameters.map(|parameter| one_line(&parameter)).collect();
    let mut header = String::from("impl");
    if !parameters.is_empty() {
        header += &format!("<{}>", parameters.join(", "));
    }
    let name = &definition.declared.name;
    header += &format!(" Show for {name}{}", one_line(&arguments));

    let declared = clause.iter().flat_map(|clause| &clause.predicates);
    let mut predicates: Vec<String> = declared.map(one_line).collect();
    for parameter in observed_parameters(setting.krate, setting.subject, id) {
        predicates.push(format!("{parameter}: Show"));
    }
    if !predicates.is_empty() {
        header += &format!(" where {}", predicates.join(", "));
    }

    // Tokens are printed with a space between any two.
    header
        .replace(" :: ", "::")
        .replace(" :", ":")
        .replace(" ,", ",")
        .replace(" < ", "<")
        .replace("< ", "<")
        .replace(" >", ">")
}
