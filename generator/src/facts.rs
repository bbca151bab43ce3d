//! Parses `--fact`, and finds the fields that each names in a layout.

use crate::layout::Layout;
use repok_model::schema::Kind;
use repok_model::shortcuts::{Fact, Field};
use repok_model::space::{Domain, Node};
use repok_model::suite::is_called;
use repok_model::{Error, Result};
use std::collections::BTreeSet;

const FORMS: &str = "write it as tree(Node.left, Node.right), Node.parent=inverse(Node.left, Node.right), \
    ascending(Node.left, Node.key, Node.right) or Tree.len=computed(Tree::count)";

/// A fact as the user wrote it.
pub struct Declared {
    pub text: String,
    pub(crate) form: Form,
}

pub(crate) enum Form {
    Tree(Vec<String>),
    Inverse(String, Vec<String>),
    Ascending(Vec<String>),
    /// The field, and the code that computes it.
    Computed(String, String),
}

impl Declared {
    /// Those about trees come first, since the others may rest on them.
    pub fn parse_all(texts: &[String]) -> Result<Vec<Declared>> {
        let mut all = texts
            .iter()
            .map(|text| Declared::parse(text.trim()))
            .collect::<Result<Vec<_>>>()?;
        all.sort_by_key(|fact| !matches!(fact.form, Form::Tree(_)));
        Ok(all)
    }

    fn parse(text: &str) -> Result<Declared> {
        let malformed = || Error::usage(format!("malformed fact `{text}`")).help(FORMS);
        let (head, inside) = text
            .strip_suffix(')')
            .and_then(|open| open.split_once('('))
            .ok_or_else(malformed)?;
        let (field, kind) = head
            .split_once('=')
            .map_or((None, head), |(field, kind)| (Some(field.trim()), kind));
        let names: Vec<String> = inside
            .split(',')
            .map(|name| name.trim().to_string())
            .collect();
        let form = match (field, kind.trim()) {
            (Some(field), "computed") => Form::Computed(field.into(), inside.trim().into()),
            _ if !names.iter().all(|name| name.contains('.')) => return Err(malformed()),
            (None, "tree") => Form::Tree(names),
            (Some(field), "inverse") => Form::Inverse(field.into(), names),
            (None, "ascending") if names.len() <= 3 => Form::Ascending(names),
            _ => return Err(malformed()),
        };
        Ok(Declared {
            text: text.into(),
            form,
        })
    }

    pub(crate) fn refuse(&self, why: &str) -> Error {
        Error::usage(format!("the fact `{}` does not fit: {why}", self.text)).help(FORMS)
    }

    /// Each field of this name with its node. A generic type has one for each way in which it is filled.
    pub(crate) fn find(&self, layout: &Layout, name: &str) -> Result<Vec<(Field, u32)>> {
        let (owner, wanted) = name.rsplit_once('.').unwrap_or_default();
        let (owner, mut found) = (owner.replace('.', "::"), Vec::new());
        for (kind, node) in layout.schema.nodes.iter().zip(0..) {
            let variants = match kind {
                Kind::Struct(only) => std::slice::from_ref(only),
                Kind::Enum(variants) => variants,
                _ => continue,
            };
            for (variant, index) in variants.iter().zip(0..) {
                let is_owner = is_called(&variant.path, &owner)
                    || variant.path.split("::").next() == Some(&owner);
                let fields = variant
                    .fields
                    .iter()
                    .zip(0..)
                    .filter(|(field, _)| is_owner && field.0 == wanted);
                found.extend(fields.map(|(field, position)| {
                    (
                        Field {
                            owner: node,
                            variant: index,
                            position,
                        },
                        field.1,
                    )
                }));
            }
        }
        if found.is_empty() {
            let root = match &layout.schema.nodes[layout.schema.root as usize] {
                Kind::Struct(root) => format!(" of `{}`", root.path),
                _ => String::new(),
            };
            let why = format!(
                "the fact `{}` names nothing: no value{root} has a field `{name}`",
                self.text
            );
            return Err(Error::usage(why).help("name a field by its type, as in Node.left or Tree.Node.0; a fact is about one subject, which --type picks"));
        }
        Ok(found)
    }

    /// The fields, if each holds links, or with `may_own` at least objects of a recursive type.
    fn links(&self, layout: &Layout, names: &[String], may_own: bool) -> Result<Vec<Field>> {
        let mut all = Vec::new();
        for name in names {
            for (field, node) in self.find(layout, name)? {
                let held = Held::by(layout, node);
                if !(held.links || (may_own && held.objects)) {
                    let advice = if held.objects {
                        ""
                    } else {
                        "; an index is one once it has a `link` bound"
                    };
                    return Err(self.refuse(&format!("`{name}` is no pointer and no link{advice}")));
                }
                all.push(field);
            }
        }
        Ok(all)
    }

    fn ascending(&self, layout: &Layout, names: &[String], known: &[Fact]) -> Result<Vec<Fact>> {
        let found = names
            .iter()
            .map(|name| self.find(layout, name))
            .collect::<Result<Vec<_>>>()?;
        let ascends = |&(_, node): &(Field, u32)| match (
            &layout.schema.nodes[node as usize],
            &layout.space.nodes[node as usize],
        ) {
            (Kind::Scalar(name), _) if name.starts_with('f') => false,
            (
                _,
                Node::Scalar {
                    domain: Domain::List { values },
                },
            ) => values.is_sorted(),
            (_, node) => matches!(node, Node::Scalar { .. }),
        };
        let keys: Vec<usize> = (0..names.len())
            .filter(|&at| found[at].iter().all(ascends))
            .collect();
        let ([key @ 0..=1], 2..) = (&keys[..], names.len()) else {
            return Err(self.refuse(
                "it takes one integer with ascending bounds, and a link before or after it, or both",
            ));
        };
        if names.len() > key + 2 {
            return Err(self.refuse("it takes at most one link after the key"));
        }
        let side = |at: Option<usize>, key: Field| -> Result<Option<Field>> {
            let Some((name, fields)) = at.and_then(|at| names.get(at).zip(found.get(at))) else {
                return Ok(None);
            };
            let beside = fields
                .iter()
                .find(|(side, _)| (side.owner, side.variant) == (key.owner, key.variant));
            let &(side, node) = beside
                .ok_or_else(|| self.refuse(&format!("`{name}` does not stand beside the key")))?;
            let is_in_tree =
                |fact: &Fact| matches!(fact, Fact::Tree { links } if links.contains(&side));
            match Held::by(layout, node) {
                Held { many: true, .. }
                | Held {
                    links: false,
                    objects: false,
                    ..
                } => Err(self.refuse(&format!("`{name}` is not one link or one box"))),
                Held { links: true, .. } if !known.iter().any(is_in_tree) => {
                    Err(self.refuse(&format!("`{name}` must be in a `tree` fact too")))
                }
                _ => Ok(Some(side)),
            }
        };
        let fact = |&(field, _): &(Field, u32)| {
            Ok(Fact::Ascending {
                before: side(key.checked_sub(1), field)?,
                key: field,
                after: side(Some(key + 1), field)?,
            })
        };
        found[*key].iter().map(fact).collect()
    }
}

/// The facts for a search, each with the position of its declaration.
pub fn resolve(declared: &[Declared], layout: &Layout) -> Result<(Vec<Fact>, Vec<usize>)> {
    let (mut facts, mut origins, mut functions) = (Vec::new(), Vec::new(), 0..);
    for (position, fact) in declared.iter().enumerate() {
        match &fact.form {
            Form::Tree(names) => facts.push(Fact::Tree {
                links: fact.links(layout, names, true)?,
            }),
            Form::Inverse(name, names) => {
                let (backs, of) = (
                    fact.links(layout, std::slice::from_ref(name), false)?,
                    fact.links(layout, names, false)?,
                );
                if backs.iter().any(|link| of.contains(link)) {
                    return Err(fact.refuse("a link cannot be its own inverse"));
                }
                facts.extend(backs.into_iter().map(|link| Fact::Inverse {
                    link,
                    of: of.clone(),
                }));
            }
            Form::Ascending(names) => facts.append(&mut fact.ascending(layout, names, &facts)?),
            Form::Computed(name, _) => {
                let (field, node) = fact.find(layout, name)?[0];
                let is_whole_number = matches!(&layout.schema.nodes[node as usize], Kind::Scalar(ty) if !ty.starts_with('f'));
                if !is_whole_number
                    || !matches!(layout.space.nodes[node as usize], Node::Scalar { .. })
                {
                    return Err(
                        fact.refuse(&format!("`{name}` is not a plain integer or a `bool`"))
                    );
                }
                facts.extend(
                    functions
                        .next()
                        .map(|function| Fact::Computed { field, function }),
                );
            }
        }
        origins.resize(facts.len(), position);
    }
    Ok((facts, origins))
}

/// What a field holds, down to the first recursive type.
#[derive(Default)]
struct Held {
    links: bool,
    objects: bool,
    /// Whether there may be several.
    many: bool,
}

impl Held {
    fn by(layout: &Layout, field: u32) -> Held {
        let (mut held, mut queue, mut seen) = (Held::default(), vec![field], BTreeSet::new());
        while let Some(node) = queue
            .pop()
            .map(|id| (seen.insert(id), &layout.space.nodes[id as usize]))
        {
            match node {
                (false, _) => {}
                (_, Node::Index { .. } | Node::Pointer { .. }) => held.links = true,
                (_, Node::Product { parts, .. }) if parts.pool.is_some() => held.objects = true,
                (_, Node::Sum { variants, .. })
                    if variants.iter().any(|each| each.parts.pool.is_some()) =>
                {
                    held.objects = true
                }
                (_, node) => {
                    held.many |= matches!(node, Node::Sequence { .. } | Node::Keyed { .. })
                        || node.children().len() > 1;
                    queue.extend(node.children());
                }
            }
        }
        held
    }
}

#[test]
fn malformed_facts_are_refused() {
    for text in [
        "",
        "tree",
        "tree()",
        "tree(left)",
        "N.a=tree(N.b)",
        "inverse(N.b)",
        "forest(N.b)",
        "computed(f)",
    ] {
        assert!(Declared::parse(text).is_err(), "{text}");
    }
    assert!(
        matches!(Declared::parse("T.n = computed(|t| f(t, 1))").unwrap().form, Form::Computed(_, code) if code == "|t| f(t, 1)")
    );
}
