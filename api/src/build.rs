//! Says how the values of a type are made.
//!
//! [`build_of`] answers for the outermost layer of a type, and names the types of the parts that
//! this layer is made from. Whoever needs the whole value asks again for each of those.

use repok_model::schema::{Pointer, integer_range};
use repok_source::syntax::one_line;
use repok_source::ty::{Calls, Maker, Style, Ty};
use repok_source::{Crate, FunctionId, TypeId};

/// A way to make the values of a type.
pub enum Build<'a> {
    /// An integer, a float, a `bool` or a `char`.
    Scalar,
    /// A `NonZero` of this integer type.
    NonZero(String),
    /// A `String`.
    Text,
    /// A `&str`, which a test writes as a literal.
    Literal,
    /// Any other reference, which borrows from an owner that lasts as long as the test.
    Lent {
        mutable: bool,
        owner: Ty,
    },
    Tuple(&'a [Ty]),
    /// The item, and the length.
    Array(&'a Ty, &'a Ty),
    /// A `Box` that no other pointer leads into.
    Boxed(&'a Ty),
    /// A type that holds one value, such as a `RefCell`.
    Wrapper {
        item: &'a Ty,
        /// What makes it of the item.
        function: &'static str,
        /// Whether it lets a shared reference write.
        is_cell: bool,
    },
    Range {
        item: &'a Ty,
        has_start: bool,
        has_end: bool,
        inclusive: bool,
    },
    /// A `Vec`, a `VecDeque`, a `LinkedList` or a boxed slice.
    Sequence {
        item: &'a Ty,
        /// Whether it is a `Vec`.
        vec: bool,
    },
    /// A set, a map or a `BinaryHeap`.
    Keyed {
        key: &'a Ty,
        /// `None` unless it is a map.
        value: Option<&'a Ty>,
        /// Whether it can hold a key more than once.
        repeats: bool,
        /// `None` unless it hashes its keys, and `Some(None)` if it has the default hasher.
        hasher: Option<Option<&'a Ty>>,
    },
    /// A pointer to an object that other pointers may lead to as well.
    Pointer {
        form: Pointer,
        /// `Rc` or `Arc`, if the object is counted.
        counter: Option<&'static str>,
        target: &'a Ty,
    },
    Option(&'a Ty),
    Result(&'a Ty, &'a Ty),
    /// One of the crate's types with its generic arguments, made field by field.
    User(TypeId, &'a [Ty]),
    /// From a sequence of these, by `FromIterator`.
    Collected(Ty),
    /// From one of these, by `From`.
    Converted(Ty),
    /// By one call of this function.
    Via(FunctionId),
    /// By a constructor, and then any number of methods.
    Calls(Calls),
    /// `PhantomData`.
    Phantom,
    /// Another crate's type that no known way can fill, so that it always holds its `Default`.
    Default,
    Impossible,
}

/// How a type is made: by the maker that the crate records for it, or else by its structure.
pub fn build_of<'a>(krate: &Crate, ty: &'a Ty) -> Build<'a> {
    let maker = krate.makers.get(ty);
    if let Some(maker) = maker.or_else(|| krate.makers.get(&ty.head()))
        && let Some(build) = by_maker(maker, ty)
    {
        return build;
    }

    match ty {
        Ty::Scalar(_) | Ty::Key(_) | Ty::Payload => Build::Scalar,
        Ty::Tuple(items) => Build::Tuple(items),
        Ty::Array(item, len) => Build::Array(item, len),
        Ty::User(id, arguments) => Build::User(*id, arguments),
        Ty::Pointer { mutable, target } if *mutable => raw_pointer(Pointer::Mut, target),
        Ty::Pointer { target, .. } => raw_pointer(Pointer::Const, target),
        Ty::Foreign(path, _) => match ty.as_std() {
            Some((name, arguments)) => std_pointer(krate, path, name, arguments)
                .or_else(|| std_collection(name, arguments))
                .or_else(|| std_value(name, arguments))
                .unwrap_or(Build::Default),
            None => Build::Default,
        },
        _ => Build::Impossible,
    }
}

/// The type `String`.
pub fn string() -> Ty {
    Ty::std(&["string", "String"], Vec::new())
}

/// The type `Vec<item>`.
pub(crate) fn vec_of(item: Ty) -> Ty {
    Ty::std(&["vec", "Vec"], vec![item])
}

/// The type that holds a value which has no size of its own, as a `String` holds a `str`.
pub(crate) fn owner_of_unsized(target: &Ty) -> Option<Ty> {
    match (target, target.as_std()) {
        (Ty::Str, _) => Some(string()),
        (Ty::Slice(item), _) => Some(vec_of(Ty::clone(item))),
        (_, Some(("Path", _))) => Some(Ty::std(&["path", "PathBuf"], Vec::new())),
        (_, Some(("OsStr", _))) => Some(Ty::std(&["ffi", "OsString"], Vec::new())),
        _ => None,
    }
}

/// Whether a type is written with a reference, or with one of the crate's that has a lifetime.
pub(crate) fn borrows(krate: &Crate, ty: &Ty) -> bool {
    let mut borrows = false;
    ty.walk(&mut |part| match part {
        Ty::Reference { .. } => borrows = true,
        Ty::User(id, _) => borrows |= crate::functions::borrows(krate, *id),
        _ => {}
    });
    borrows
}

/// Whether a type is written with one of the crate's own.
pub fn holds_own_type(ty: &Ty) -> bool {
    let mut holds = false;
    ty.walk(&mut |part| holds |= matches!(part, Ty::User(..)));
    holds
}

/// Whether some function may take a `'static` reference into an `owner`, and so keep it for ever.
pub fn is_borrowed_for_ever(krate: &Crate, owner: &Ty) -> bool {
    let target = match owner.as_std() {
        Some(("Vec", _)) => "[".into(),
        _ => krate.write(&owner.head(), Style::Short),
    };
    let is_target = |after: &str| {
        let ty = after.split([',', '<', '>', ')']).next().unwrap_or(after);
        ty.contains(&target)
    };

    let mut inputs = (krate.functions.iter()).map(|function| one_line(&function.signature.inputs));
    inputs.any(|inputs| inputs.split("& 'static ").skip(1).any(is_target))
}

/// The items of another crate's collection, going by its first generic argument. Both `ThinVec<u8>`
/// and `SmallVec<[u8; 4]>` hold `u8`.
pub fn collected_item(ty: &Ty) -> Option<Ty> {
    match *ty.arguments().first()? {
        Ty::Array(item, _) => Some(Ty::clone(item)),
        item => Some(item.clone()),
    }
}

/// Whether a type is declared with a cell, a lock or an atomic anywhere inside it.
pub fn holds_cell(krate: &Crate, ty: &Ty) -> bool {
    let is_cell = |name: &String| {
        let endings = ["Cell", "Mutex", "RwLock"];
        name.starts_with("Atomic") || endings.iter().any(|ending| name.ends_with(ending))
    };

    let mut pending = vec![ty.clone()];
    let mut seen = Vec::new();
    let mut has_cell = false;
    while let Some(ty) = pending.pop() {
        ty.walk(&mut |part| match part {
            Ty::Foreign(path, _) => has_cell |= path.last().is_some_and(is_cell),
            Ty::User(id, _) if !seen.contains(id) => {
                seen.push(*id);
                pending.extend(declared_fields(krate, *id));
            }
            _ => {}
        });
    }
    has_cell
}

/// Whether a type is an integer, or a newtype of one with at most `PhantomData` beside it.
pub fn is_integer(krate: &Crate, ty: &Ty) -> bool {
    /// Newtypes are followed only this deep, since one may hold itself.
    const MAX_NEWTYPES: u32 = 4;

    is_integer_within(krate, ty, MAX_NEWTYPES)
}

fn is_integer_within(krate: &Crate, ty: &Ty, newtypes: u32) -> bool {
    match (build_of(krate, ty), ty) {
        (Build::NonZero(_), _) => true,
        (_, Ty::Scalar(name)) => integer_range(name).is_some(),
        (Build::User(id, arguments), _) if newtypes > 0 => {
            let [variant] = krate[id].variants() else {
                return false;
            };
            let mut fields = krate.field_types(id, arguments, variant);
            fields.retain(|field| !matches!(build_of(krate, field), Build::Phantom));
            matches!(&fields[..], [only] if is_integer_within(krate, only, newtypes - 1))
        }
        _ => false,
    }
}

/// `None` if the type lacks the generic argument that the maker starts from.
fn by_maker<'a>(maker: &Maker, ty: &Ty) -> Option<Build<'a>> {
    Some(match maker {
        Maker::Function(function) => Build::Via(*function),
        Maker::Calls(calls) => Build::Calls(calls.clone()),
        Maker::Literal => Build::Literal,
        Maker::Lent => match ty {
            Ty::Reference { mutable, target } => Build::Lent {
                mutable: *mutable,
                owner: owner_of_unsized(target).unwrap_or_else(|| Ty::clone(target)),
            },
            _ => return None,
        },
        Maker::Items => Build::Collected(collected_item(ty)?),
        Maker::Entries => {
            let key_and_value = ty.arguments().into_iter().take(2).cloned();
            Build::Collected(Ty::Tuple(key_and_value.collect()))
        }
        Maker::Inner => Build::Converted(Ty::clone(ty.arguments().first()?)),
        Maker::From(source) => Build::Converted(source.clone()),
    })
}

/// A raw pointer to anything but one of the crate's types most likely leads to a buffer, which one
/// object cannot stand for.
fn raw_pointer(form: Pointer, target: &Ty) -> Build<'_> {
    match target {
        Ty::User(..) => Build::Pointer {
            form,
            counter: None,
            target,
        },
        _ => Build::Impossible,
    }
}

/// The standard library's smart pointers.
fn std_pointer<'a>(
    krate: &Crate,
    path: &[String],
    name: &str,
    arguments: &'a [Ty],
) -> Option<Build<'a>> {
    // `rc::Weak` and `sync::Weak` differ only in their module.
    let is_atomic = name == "Arc" || path.iter().any(|module| module == "sync");
    let counted = |form, target| Build::Pointer {
        form,
        counter: Some(if is_atomic { "Arc" } else { "Rc" }),
        target,
    };

    Some(match (name, arguments) {
        ("Box" | "Rc" | "Arc" | "Cow", [Ty::Str]) => Build::Converted(string()),
        ("Rc" | "Arc" | "Cow", [Ty::Slice(item)]) => Build::Collected(Ty::clone(item)),
        ("Box", [Ty::Slice(item)]) => Build::Sequence { item, vec: false },
        ("Box", [target @ Ty::User(id, _)]) if is_pointed_to(krate, *id) => Build::Pointer {
            form: Pointer::Box,
            counter: None,
            target,
        },
        ("Box", [item]) => Build::Boxed(item),
        ("Rc" | "Arc", [target]) => counted(Pointer::Strong, target),
        ("Weak", [target]) => counted(Pointer::Weak, target),
        ("NonNull", [target]) => raw_pointer(Pointer::NonNull, target),
        _ => return None,
    })
}

/// The standard library's collections and texts.
fn std_collection<'a>(name: &str, arguments: &'a [Ty]) -> Option<Build<'a>> {
    let keyed = |key, value, hasher| Build::Keyed {
        key,
        value,
        repeats: name == "BinaryHeap",
        hasher,
    };

    Some(match (name, arguments) {
        ("String", _) => Build::Text,
        ("PathBuf" | "OsString", _) => Build::Converted(string()),
        ("Vec" | "VecDeque" | "LinkedList", [item]) => Build::Sequence {
            item,
            vec: name == "Vec",
        },
        ("BTreeSet" | "BinaryHeap", [key]) => keyed(key, None, None),
        ("BTreeMap", [key, value]) => keyed(key, Some(value), None),
        ("HashSet", [key, hasher @ ..]) => keyed(key, None, Some(hasher.first())),
        ("HashMap", [key, value, hasher @ ..]) => keyed(key, Some(value), Some(hasher.first())),
        _ => return None,
    })
}

/// The standard library's types that hold their parts in place.
fn std_value<'a>(name: &str, arguments: &'a [Ty]) -> Option<Build<'a>> {
    if let Some(integer) = name.strip_prefix("NonZero").map(str::to_lowercase)
        && integer_range(&integer).is_some()
    {
        return Some(Build::NonZero(integer));
    }

    Some(match (name, arguments) {
        ("NonZero", [Ty::Scalar(integer)]) => Build::NonZero(integer.clone()),
        ("Range" | "RangeInclusive" | "RangeFrom" | "RangeTo" | "RangeToInclusive", [item]) => {
            Build::Range {
                item,
                has_start: !name.starts_with("RangeTo"),
                has_end: name != "RangeFrom",
                inclusive: name.ends_with("Inclusive"),
            }
        }
        ("Option", [item]) => Build::Option(item),
        ("Result", [ok, error]) => Build::Result(ok, error),
        ("PhantomData", _) => Build::Phantom,
        (_, [item]) => std_wrapper(name, item)?,
        _ => return None,
    })
}

fn std_wrapper<'a>(name: &str, item: &'a Ty) -> Option<Build<'a>> {
    let function = match name {
        "Cell" => "Cell::new",
        "RefCell" => "RefCell::new",
        "UnsafeCell" => "UnsafeCell::new",
        "Mutex" => "Mutex::new",
        "RwLock" => "RwLock::new",
        "ManuallyDrop" => "ManuallyDrop::new",
        "Wrapping" => "Wrapping",
        "Saturating" => "Saturating",
        "Reverse" => "Reverse",
        _ => return None,
    };
    Some(Build::Wrapper {
        item,
        function,
        is_cell: matches!(name, "Cell" | "RefCell" | "UnsafeCell" | "Mutex" | "RwLock"),
    })
}

/// Whether raw pointers lead to a type's boxed values: from the type itself, or from one that has
/// such a box. A queue with `head: Option<Box<Node>>` and `tail: *mut Node` is the usual case.
fn is_pointed_to(krate: &Crate, target: TypeId) -> bool {
    krate.type_ids().any(|holder| {
        let mut has_pointer = false;
        let mut has_box = holder == target;

        for field in declared_fields(krate, holder) {
            field.walk(&mut |part| {
                if matches!(part.arguments()[..], [Ty::User(id, _)] if *id == target) {
                    let name = part.as_std().map(|(name, _)| name);
                    has_pointer |= matches!(part, Ty::Pointer { .. }) || name == Some("NonNull");
                    has_box |= name == Some("Box");
                }
            });
        }
        has_pointer && has_box
    })
}

/// The types of the fields of all variants, with the generics left unfilled.
fn declared_fields(krate: &Crate, id: TypeId) -> impl Iterator<Item = Ty> {
    let variants = krate[id].variants().iter();
    variants.flat_map(move |variant| krate.field_types(id, &[], variant))
}
