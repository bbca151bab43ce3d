//! An expression whose value a test asserts, and the ways to get at the parts of that value.

use repok_source::ty::Ty;

#[derive(Clone)]
pub(super) struct Actual {
    pub(super) code: String,
    /// `None` if it is not known.
    pub(super) ty: Option<Ty>,
    /// Whether it names a variable or a part of one. It can then be used many times, but not moved.
    pub(super) is_place: bool,
}

impl Actual {
    /// The result of a call.
    pub(super) fn value(code: impl Into<String>, ty: Option<&Ty>) -> Actual {
        Actual {
            code: code.into(),
            ty: ty.filter(|ty| is_known(ty)).cloned(),
            is_place: false,
        }
    }

    pub(super) fn place(code: impl Into<String>, ty: Option<&Ty>) -> Actual {
        Actual {
            is_place: true,
            ..Actual::value(code, ty)
        }
    }

    /// The code with something after it, such as `.len()` or `[0]`.
    pub(super) fn then(&self, suffix: &str) -> String {
        format!("{}{suffix}", self.operand())
    }

    /// The code in a form that binds as tightly as a call does.
    pub(super) fn operand(&self) -> String {
        match self.code.starts_with(['&', '*']) {
            true => format!("({})", self.code),
            false => self.code.clone(),
        }
    }

    /// Its type, behind the references and pointers that a field access or a method sees through.
    pub(super) fn target(&self) -> Option<&Ty> {
        let mut ty = self.ty.as_ref()?.dereferenced();
        while let Some(("Box" | "Rc" | "Arc" | "Cow", [inner])) = ty.as_std() {
            ty = inner.dereferenced();
        }
        Some(ty).filter(|ty| is_known(ty))
    }

    /// Whether its [target](Actual::target) is such a type, or may be since it is not known.
    pub(super) fn may_be(&self, is_such: impl Fn(&Ty) -> bool) -> bool {
        self.target().is_none_or(is_such)
    }

    /// Whether using it up is allowed.
    pub(super) fn is_owned(&self) -> bool {
        !self.is_place && self.ty.as_ref() == self.target()
    }

    /// The type of the items, if it is a sequence that can be indexed.
    pub(super) fn item(&self) -> Option<&Ty> {
        let target = self.target()?;
        match (target, target.as_std()) {
            (Ty::Slice(item) | Ty::Array(item, _), _) => Some(item),
            (_, Some(("Vec" | "VecDeque", [item]))) => Some(item),
            _ => None,
        }
    }
}

fn is_known(ty: &Ty) -> bool {
    !matches!(ty, Ty::Other(_))
}
