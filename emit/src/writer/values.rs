//! Asserts one value, in the plainest way that is sure to compile.
//!
//! 1. A value that has a literal is compared with that.
//! 2. Any other is taken apart: it is unwrapped, its items are collected, or its public fields or
//!    the looks of its view are asserted one by one.
//! 3. What cannot be taken apart is compared by its text, which the helpers of `show` write.

use super::Writer;
use super::actual::Actual;
use crate::literal::{self, equals_a_literal, has_debug, literal, quoted};
use crate::show;
use repok_api::call::item_type;
use repok_model::observed::{DRAIN_LIMIT, Observed, Source};
use repok_source::ty::Ty;

impl<'a> Writer<'a, '_> {
    pub(super) fn assert_value(&mut self, actual: Actual, observed: &'a Observed) {
        if self.says_nothing(observed) {
            return self.discard(&actual);
        }
        if let Some(assertion) = self.comparison(&actual, observed) {
            return self.push(assertion);
        }

        let is_wrapper = |ty: &Ty| matches!(ty.as_std(), Some(("Option" | "Result", _)));
        match observed {
            Observed::None if actual.may_be(is_wrapper) => {
                self.assert_true(&actual.then(".is_none()"))
            }
            Observed::Wrapped(variant, inner) if actual.may_be(is_wrapper) => {
                self.assert_wrapped(actual, variant, inner)
            }
            _ if self.has_closed_record(observed) => self.assert_text(&actual, observed),

            // Without its type, only a part that has a view tells how to get at it.
            _ if actual.target().is_none() && !self.has_looks(observed) => {
                self.assert_text(&actual, observed)
            }
            _ => self.assert_parts(actual, observed),
        }
    }

    fn assert_parts(&mut self, actual: Actual, observed: &'a Observed) {
        match observed {
            Observed::Tuple(items) if actual.may_be(|ty| matches!(ty, Ty::Tuple(_))) => {
                let tuple = self.bind(actual, "result");
                let types = tuple.target().map(Ty::arguments).unwrap_or_default();
                for (position, item) in items.iter().enumerate() {
                    let code = tuple.then(&format!(".{position}"));
                    self.assert_value(Actual::place(code, types.get(position).copied()), item);
                }
            }
            Observed::List(Source::Drained, items) => self.assert_drained(actual, items, observed),
            Observed::List(Source::Sequence, items)
                if actual.item().is_some() || actual.target().is_none() =>
            {
                self.assert_items(actual, items)
            }
            Observed::Record(number, fields) if actual.may_be(|ty| matches!(ty, Ty::User(..))) => {
                match self.setting.looks(observed) {
                    Some((looks, seen)) => self.assert_looks(actual, looks, seen),
                    None => self.assert_fields(actual, *number, fields),
                }
            }
            Observed::Literal(text) if text == "NaN" && actual.target().is_some_and(is_scalar) => {
                self.assert_true(&actual.then(".is_nan()"))
            }
            Observed::Literal(number) if actual.target().is_some_and(is_non_zero) => {
                self.assert_equal(&actual.then(".get()"), number)
            }
            _ => self.assert_text(&actual, observed),
        }
    }

    /// One assertion that says all of a value, if there is one.
    fn comparison(&self, actual: &Actual, observed: &Observed) -> Option<String> {
        let ty = actual.ty.as_ref()?;
        let code = &actual.code;
        let sliced = || format!("&{}", actual.then("[..]"));

        let (left, right) = match observed {
            Observed::Literal(text) if is_scalar(ty) && text == "true" => {
                return Some(format!("assert!({code});"));
            }
            Observed::Literal(text) if is_scalar(ty) && text == "false" => {
                return Some(format!("assert!(!{code});"));
            }
            Observed::Literal(_) if equals_a_literal(ty) => {
                (code.clone(), literal::text(observed)?)
            }
            Observed::Literal(_) if actual.target() == Some(&Ty::Str) => {
                (sliced(), literal::text(observed)?)
            }

            Observed::List(Source::Sequence | Source::Set, items) if items.is_empty() => {
                let is_collection =
                    actual.item().is_some() || literal(self.setting, ty, observed).is_some();
                return is_collection.then(|| format!("assert!({});", actual.then(".is_empty()")));
            }
            Observed::List(Source::Sequence, items) => {
                let expected = literal::array(self.setting, actual.item()?, items)?;
                match ty.as_std() {
                    Some(("Vec" | "VecDeque", _)) => (code.clone(), expected),
                    _ if matches!(ty.arguments()[..], [Ty::Slice(_)]) && ty.as_std().is_none() => {
                        (code.clone(), expected)
                    }
                    _ if matches!(actual.target()?.as_std(), Some(("VecDeque", _))) => return None,
                    _ => (sliced(), expected),
                }
            }

            // Once it is unwrapped, a text or a list needs no conversion to be compared.
            Observed::Wrapped(_, inner) if self.is_plainer_unwrapped(ty, inner) => return None,
            _ => (code.clone(), literal(self.setting, ty, observed)?),
        };
        Some(format!("assert_eq!({left}, {right});"))
    }

    fn is_plainer_unwrapped(&self, ty: &Ty, inner: &Observed) -> bool {
        let is_borrowed = ty.arguments().first() == Some(&&Ty::Str.borrowed());
        matches!(inner, Observed::List(..)) || (literal::text(inner).is_some() && !is_borrowed)
    }

    fn assert_wrapped(&mut self, actual: Actual, variant: &str, inner: &'a Observed) {
        if self.says_nothing(inner) {
            return self.assert_true(&actual.then(&format!(".is_{}()", variant.to_lowercase())));
        }

        let sides = actual.target().map(Ty::arguments).unwrap_or_default();
        let inner_ty = sides.get(usize::from(variant == "Err")).copied().cloned();
        let unwrapping = self.unwrapping(actual.target(), variant);
        let unwrapped = if actual.is_owned() {
            Actual::value(actual.then(unwrapping), inner_ty.as_ref())
        } else {
            let holder = self.bind(actual, "result");
            let code = holder.then(&format!(".as_ref(){unwrapping}"));
            Actual::value(code, inner_ty.map(Ty::borrowed).as_ref())
        };
        self.assert_value(unwrapped, inner);
    }

    /// What gets at the inside of a `Some`, an `Ok` or an `Err`. A `Result`'s own methods for that
    /// need `Debug` of its other side.
    pub(super) fn unwrapping(&self, ty: Option<&Ty>, variant: &str) -> &'static str {
        let shows = |side: usize| {
            let sides = ty.map(Ty::arguments);
            // An alias such as `io::Result<T>` leaves out an error of the standard library.
            sides.is_some_and(|sides| sides.get(side).is_none_or(|it| has_debug(self.setting, it)))
        };
        match variant {
            "Ok" if !shows(1) => ".ok().unwrap()",
            "Err" if shows(0) => ".unwrap_err()",
            "Err" => ".err().unwrap()",
            _ => ".unwrap()",
        }
    }

    /// `observed` is the whole list of an iterator's `items`.
    fn assert_drained(&mut self, actual: Actual, items: &'a [Observed], observed: &'a Observed) {
        let item = (actual.ty.as_ref()).and_then(|ty| item_type(self.setting.krate, ty));
        let item = item.filter(|item| !matches!(item, Ty::Other(_)));
        if item.is_none() && !self.has_looks(observed) {
            return self.assert_text(&actual, observed);
        }

        // It may never end, and the worker has stopped at its limit.
        let mut iterator = actual.then(if item.is_none() { ".into_iter()" } else { "" });
        if items.len() == DRAIN_LIMIT {
            iterator += &format!(".take({DRAIN_LIMIT})");
        }

        let ty = item.map(|item| Ty::std(&["vec", "Vec"], vec![item]));
        let collected = Actual::value(format!("{iterator}.collect::<Vec<_>>()"), ty.as_ref());
        let expected = (collected.item()).and_then(|it| literal::array(self.setting, it, items));
        match expected {
            _ if items.is_empty() => self.assert_true(&format!("{iterator}.next().is_none()")),
            Some(expected) => self.assert_equal(&collected.code, &expected),
            None => self.assert_items(collected, items),
        }
    }

    fn assert_items(&mut self, actual: Actual, items: &'a [Observed]) {
        if items.iter().all(|item| self.says_nothing(item)) {
            return self.assert_equal(&actual.then(".len()"), &items.len().to_string());
        }

        let list = self.bind(actual, "items");
        self.assert_equal(&list.then(".len()"), &items.len().to_string());
        for (position, item) in items.iter().enumerate() {
            let code = list.then(&format!("[{position}]"));
            self.assert_value(Actual::place(code, list.item()), item);
        }
    }

    /// Asserts that a value has the text that was observed.
    fn assert_text(&mut self, actual: &Actual, observed: &'a Observed) {
        // `Show` knows only the records of fields.
        if self.has_looks(observed) {
            return self.discard(actual);
        }

        let value = actual.operand();
        let text = match observed {
            Observed::List(Source::Drained, items) => show::text_of_iterator(&value, items),
            _ => show::text_behind(self.setting.krate, &format!("&{value}"), observed),
        };
        self.shown.add(actual.ty.as_ref(), observed);

        let expected = observed.text(&self.setting.glue.records, false);
        self.assert_equal(&text, &quoted(&expected));
    }

    fn has_looks(&self, observed: &Observed) -> bool {
        let mut has_looks = false;
        observed.walk(&mut |part| has_looks |= self.setting.looks(part).is_some());
        has_looks
    }

    /// Whether a value holds a record whose fields the file cannot name one by one.
    fn has_closed_record(&self, observed: &Observed) -> bool {
        let mut has_closed = false;
        observed.walk(&mut |part| {
            if let Observed::Record(number, _) = part
                && let Some(&(id, _)) = self.setting.glue.variants.get(*number)
            {
                has_closed |= !literal::is_open(self.setting, id);
            }
        });
        has_closed
    }

    pub(super) fn says_nothing(&self, observed: &Observed) -> bool {
        match (observed, self.setting.looks(observed)) {
            (_, Some((_, seen))) => seen.iter().all(|it| self.says_nothing(it)),
            (Observed::Tuple(items), _) => items.iter().all(|it| self.says_nothing(it)),
            _ => matches!(observed, Observed::Opaque | Observed::Panicked),
        }
    }
}

fn is_scalar(ty: &Ty) -> bool {
    matches!(ty, Ty::Scalar(_))
}

fn is_non_zero(ty: &Ty) -> bool {
    ty.as_std()
        .is_some_and(|(name, _)| name.starts_with("NonZero"))
}
