//! Evaluates `#[cfg]` and `#[cfg_attr]`.

use crate::syntax::{last_segment, one_line};
use std::collections::BTreeSet;
use syn::punctuated::Punctuated;
use syn::{Attribute, Meta, Token};

/// The options that are set, written as rustc prints them: `unix`, `feature="std"`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cfg(pub BTreeSet<String>);

/// The option which says that a crate is built without `cfg(test)` too.
pub const ALSO_WITHOUT_TEST: &str = "not(test)";

/// Whether `cfg(test)` is set.
#[derive(Clone, Copy, PartialEq)]
enum Build {
    Test,
    Normal,
}

impl Cfg {
    /// Whether code with these attributes is compiled. Subjects are built with `cfg(test)`.
    pub fn keeps(&self, attributes: &[Attribute]) -> bool {
        self.keeps_in(Build::Test, attributes)
            || (self.is_set(ALSO_WITHOUT_TEST) && self.keeps_in(Build::Normal, attributes))
    }

    /// Whether code with these attributes exists only for tests.
    pub fn is_test_only(&self, attributes: &[Attribute]) -> bool {
        // This also finds test code that is not compiled here, as under `cfg(all(test, windows))`.
        let requires_test = |attribute: &Attribute| {
            attribute.path().is_ident("cfg") && arguments(&attribute.meta).iter().any(needs_test)
        };

        attributes.iter().any(is_test_attribute)
            || attributes.iter().any(requires_test)
            || (self.keeps(attributes) && !self.keeps_in(Build::Normal, attributes))
    }

    /// The attributes that apply: each `cfg_attr` is replaced by what it holds, or is dropped.
    pub fn effective(&self, attributes: &[Attribute]) -> Vec<Meta> {
        let mut effective = Vec::new();
        for attribute in attributes {
            self.expand(attribute.meta.clone(), &mut effective);
        }
        effective
    }

    fn expand(&self, attribute: Meta, effective: &mut Vec<Meta>) {
        if !attribute.path().is_ident("cfg_attr") {
            effective.push(attribute);
            return;
        }

        let mut parts = arguments(&attribute).into_iter();
        if let Some(condition) = parts.next()
            && self.holds(Build::Test, &condition)
        {
            for part in parts {
                self.expand(part, effective);
            }
        }
    }

    fn keeps_in(&self, build: Build, attributes: &[Attribute]) -> bool {
        let is_met = |cfg: &Meta| match arguments(cfg).first() {
            Some(condition) => self.holds(build, condition),
            // To syn, `cfg(true)` and `cfg(false)` have no arguments.
            None => cfg
                .require_list()
                .is_ok_and(|list| list.tokens.to_string() == "true"),
        };
        self.effective(attributes)
            .iter()
            .filter(|attribute| attribute.path().is_ident("cfg"))
            .all(is_met)
    }

    fn holds(&self, build: Build, condition: &Meta) -> bool {
        let name = condition.path().get_ident().map(ToString::to_string);
        let name = name.unwrap_or_default();
        let holds = |inner: &Meta| self.holds(build, inner);

        match (condition, name.as_str()) {
            (Meta::Path(_), "test") => build == Build::Test,
            (Meta::Path(_), _) => self.is_set(&name),
            (Meta::NameValue(pair), _) => self.is_set(&format!("{name}={}", one_line(&pair.value))),
            (Meta::List(_), "any") => arguments(condition).iter().any(holds),
            (Meta::List(_), "all") => arguments(condition).iter().all(holds),
            (Meta::List(_), "not") => !arguments(condition).iter().any(holds),
            (Meta::List(_), _) => false,
        }
    }

    fn is_set(&self, option: &str) -> bool {
        self.0.contains(option)
    }
}

/// What stands between an attribute's parentheses, or nothing if that is no list of attributes.
pub fn arguments(meta: &Meta) -> Vec<Meta> {
    let Meta::List(list) = meta else {
        return Vec::new();
    };
    let parsed = list.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated);
    parsed.unwrap_or_default().into_iter().collect()
}

/// Whether an attribute is `#[test]` or `#[bench]`, under any path, such as `#[tokio::test]`.
pub(crate) fn is_test_attribute(attribute: &Attribute) -> bool {
    matches!(last_segment(attribute.path()).as_str(), "test" | "bench")
}

/// Whether a condition cannot hold without `test`, whatever else is set.
fn needs_test(condition: &Meta) -> bool {
    let path = condition.path();
    let inner = arguments(condition);
    path.is_ident("test")
        || (path.is_ident("all") && inner.iter().any(needs_test))
        || (path.is_ident("any") && !inner.is_empty() && inner.iter().all(needs_test))
}

#[test]
fn conditions_are_evaluated_with_and_without_test() {
    let cfg = Cfg(["unix", r#"feature="std""#].map(String::from).into());

    for (attribute, is_kept, is_test_only) in [
        ("#[cfg(all(test, unix))]", true, true),
        ("#[cfg(all(test, windows))]", false, true),
        (r#"#[cfg(any(test, feature = "std"))]"#, true, false),
        (r#"#[cfg(not(feature = "std"))]"#, false, false),
        ("#[cfg_attr(unix, cfg(windows))]", false, false),
    ] {
        let item: syn::ItemMod = syn::parse_str(&format!("{attribute} mod m;")).unwrap();
        assert_eq!(cfg.keeps(&item.attrs), is_kept, "{attribute}");
        assert_eq!(cfg.is_test_only(&item.attrs), is_test_only, "{attribute}");
    }
}
