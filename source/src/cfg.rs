//! Evaluates `#[cfg]` and `#[cfg_attr]`.

use std::collections::BTreeSet;
use syn::punctuated::Punctuated;
use syn::{Attribute, Meta, Token};

/// The options that are set, written as rustc prints them: `unix`, `feature="std"`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cfg(pub BTreeSet<String>);

/// The option which says that a crate is built without `cfg(test)` too.
pub const ALSO_WITHOUT_TEST: &str = "not(test)";

impl Cfg {
    /// Whether code with these attributes is compiled. Subjects are built with `cfg(test)`.
    pub fn keeps(&self, attributes: &[Attribute]) -> bool {
        self.keeps_if(attributes, true)
            || (self.0.contains(ALSO_WITHOUT_TEST) && self.keeps_if(attributes, false))
    }

    /// Whether code with these attributes exists only for tests.
    pub fn is_test_only(&self, attributes: &[Attribute]) -> bool {
        let is_test = |a: &Attribute| {
            a.path()
                .segments
                .last()
                .is_some_and(|s| s.ident == "test" || s.ident == "bench")
        };
        let is_for_test =
            |a: &Attribute| a.path().is_ident("cfg") && arguments(&a.meta).iter().any(needs_test);
        attributes
            .iter()
            .any(|own| is_test(own) || is_for_test(own))
            || (self.keeps(attributes) && !self.keeps_if(attributes, false))
    }

    /// The attributes that apply, with each `cfg_attr` opened or dropped.
    pub fn effective(&self, attributes: &[Attribute]) -> Vec<Meta> {
        let mut metas = Vec::new();
        attributes
            .iter()
            .for_each(|attribute| self.open(attribute.meta.clone(), &mut metas));
        metas
    }

    fn open(&self, meta: Meta, metas: &mut Vec<Meta>) {
        if !meta.path().is_ident("cfg_attr") {
            return metas.push(meta);
        }
        let mut parts = arguments(&meta).into_iter();
        if parts
            .next()
            .is_some_and(|condition| self.holds(&condition, true))
        {
            parts.for_each(|part| self.open(part, metas));
        }
    }

    fn keeps_if(&self, attributes: &[Attribute], test: bool) -> bool {
        let conditions = self
            .effective(attributes)
            .into_iter()
            .filter(|meta| meta.path().is_ident("cfg"));
        conditions
            .into_iter()
            .all(|meta| match arguments(&meta).first() {
                Some(condition) => self.holds(condition, test),
                None => meta
                    .require_list()
                    .is_ok_and(|list| list.tokens.to_string() == "true"),
            })
    }

    fn holds(&self, condition: &Meta, test: bool) -> bool {
        let name = condition
            .path()
            .get_ident()
            .map(ToString::to_string)
            .unwrap_or_default();
        let any = |wanted| {
            arguments(condition)
                .iter()
                .any(|inner| self.holds(inner, test) == wanted)
        };
        match (condition, name.as_str()) {
            (Meta::Path(_), "test") => test,
            (Meta::Path(_), _) => self.0.contains(&name),
            (Meta::NameValue(pair), _) => self
                .0
                .contains(&format!("{name}={}", crate::syntax::one_line(&pair.value))),
            (Meta::List(_), "any") => any(true),
            (Meta::List(_), "all") => !any(false),
            (Meta::List(_), "not") => !any(true),
            (Meta::List(_), _) => false,
        }
    }
}

/// Whether a condition cannot hold without `test`, whatever else is set.
fn needs_test(condition: &Meta) -> bool {
    let (path, inner) = (condition.path(), arguments(condition));
    path.is_ident("test")
        || (path.is_ident("all") && inner.iter().any(needs_test))
        || (path.is_ident("any") && !inner.is_empty() && inner.iter().all(needs_test))
}

/// What stands between an attribute's parentheses.
pub fn arguments(meta: &Meta) -> Vec<Meta> {
    let list = meta
        .require_list()
        .and_then(|list| list.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated));
    list.map(|metas| metas.into_iter().collect())
        .unwrap_or_default()
}

#[test]
fn conditions_are_evaluated_with_and_without_test() {
    let cfg = Cfg(["unix", "feature=\"std\""].map(String::from).into());
    let check = |attributes: &str| {
        let item: syn::ItemMod = syn::parse_str(&format!("{attributes} mod m;")).unwrap();
        (cfg.keeps(&item.attrs), cfg.is_test_only(&item.attrs))
    };
    assert_eq!(check("#[cfg(all(test, unix))]"), (true, true));
    assert_eq!(check("#[cfg(all(test, windows))]"), (false, true));
    assert_eq!(check("#[cfg(any(test, feature = \"std\"))]"), (true, false));
    assert_eq!(check("#[cfg(not(feature = \"std\"))]"), (false, false));
    assert_eq!(check("#[cfg_attr(unix, cfg(windows))]"), (false, false));
}
