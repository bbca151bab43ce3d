//! Finds the functions that a test can call, and the ways to make their arguments.

use super::{Argument, Callable, Kind, Maker, Shape, ShapeId, Template, Yields, hole};
use crate::imports::public_path;
use quote::ToTokens;
use repok_api::call::{self, Call, Passing, gives};
use repok_api::names::type_name;
use repok_api::types::fill_type;
use repok_model::schema::integer_range;
use repok_source::syntax::{identifiers, last_segment, one_line};
use repok_source::ty::{SMALL_INTEGER, Style, Ty};
use repok_source::{Crate, Declaration, FunctionId, Resolved, TypeId};
use std::collections::{BTreeMap, BTreeSet};

/// Code that names any of these may act on the world, and is never given made-up arguments.
const WORLDLY: &str = "fs File OpenOptions DirBuilder Command process TcpStream TcpListener UdpSocket UnixStream UnixListener \
    set_var set_current_dir stdin libc nix reqwest hyper ureq curl tempfile";
const MAX_SHAPES: usize = 2000;
const LONGEST_ARRAY: i128 = 32;
const COLLECTIONS: [&str; 7] = [
    "VecDeque",
    "LinkedList",
    "BinaryHeap",
    "BTreeSet",
    "HashSet",
    "BTreeMap",
    "HashMap",
];
/// The format strings that each formatting trait is tried with.
const FORMATS: [(&str, &[&str]); 6] = [
    (
        "Display",
        &["{}", "{:>30}", "{:-^31}", "{:<30}", "{:#}", "{:.1}"],
    ),
    ("Debug", &["{:?}", "{:#?}"]),
    ("LowerHex", &["{:x}", "{:#010x}"]),
    ("UpperHex", &["{:X}", "{:#010X}"]),
    ("Binary", &["{:b}", "{:#010b}"]),
    ("Octal", &["{:o}", "{:#010o}"]),
];

pub struct Api<'a> {
    pub(super) krate: &'a Crate,
    /// The library's name, if the tests are another crate. Otherwise they are a module of its root.
    pub(super) library: Option<&'a str>,
    pub(super) shapes: Vec<Shape>,
    pub(super) makers: Vec<Maker>,
    pub callables: Vec<Callable>,
    /// Why each other function is not called.
    pub refusals: BTreeMap<FunctionId, String>,
    /// The paths of the types and the free functions that code names.
    pub(super) paths: BTreeSet<String>,
    known: BTreeMap<Ty, Result<ShapeId, String>>,
    worldly: BTreeSet<FunctionId>,
}

impl<'a> Api<'a> {
    /// Only the functions that `may_call` are called, for their results or to make values.
    pub fn new(
        krate: &'a Crate,
        library: Option<&'a str>,
        may_call: impl Fn(FunctionId) -> bool,
    ) -> Api<'a> {
        let (shapes, makers, callables, refusals, paths, known) = Default::default();
        let mut api = Api {
            krate,
            library,
            shapes,
            makers,
            callables,
            refusals,
            paths,
            known,
            worldly: worldly(krate, &may_call),
        };
        let functions = Vec::from_iter(
            krate
                .function_ids()
                .filter(|&id| krate.is_product(id) && krate[id].declared.is_active),
        );
        api.refusals.extend(
            functions
                .iter()
                .filter(|&&id| !may_call(id))
                .map(|&id| (id, "it is skipped".into())),
        );
        for id in functions.into_iter().filter(|&id| may_call(id)) {
            match api.callables_of(id) {
                Ok(callables) => api.callables.extend(callables),
                Err(why) => drop(api.refusals.insert(id, why)),
            }
        }
        api
    }

    /// The path of the crate's root file.
    pub fn root(&self) -> &str {
        &self.krate.files[0].path
    }

    fn path(&mut self, declared: &Declaration) -> Result<String, String> {
        let path = match self.library {
            Some(library) => {
                let path = public_path(self.krate, declared)
                    .ok_or_else(|| format!("`{}` is private", declared.name))?;
                format!(
                    "{library}::{}",
                    path.split(" as ").next().unwrap_or_default()
                )
            }
            None => format!("crate::{}", self.krate.path(declared)),
        };
        self.paths.insert(path.clone());
        Ok(path)
    }

    /// The type, with each of the crate's own under the path that the tests know it by.
    fn outside(&mut self, ty: &Ty) -> Result<Ty, String> {
        let mut all = |types: &[Ty]| {
            types
                .iter()
                .map(|ty| self.outside(ty))
                .collect::<Result<Vec<_>, _>>()
        };
        Ok(match ty {
            Ty::User(id, arguments) => {
                let arguments = all(arguments)?;
                Ty::Foreign(vec![self.path(&self.krate[*id].declared)?], arguments)
            }
            Ty::Foreign(path, arguments) => {
                let (arguments, mut path) = (all(arguments)?, path.clone());
                if let (Some(library), "crate") = (self.library, path[0].as_str()) {
                    path = vec![library.into(), self.trait_path(&path[1])];
                }
                Ty::Foreign(path, arguments)
            }
            Ty::Tuple(items) => Ty::Tuple(all(items)?),
            Ty::Reference { mutable, target } => Ty::Reference {
                mutable: *mutable,
                target: self.outside(target)?.into(),
            },
            Ty::Slice(item) => Ty::Slice(self.outside(item)?.into()),
            Ty::Array(item, len) => Ty::Array(self.outside(item)?.into(), len.clone()),
            other => other.clone(),
        })
    }

    /// A trait of the crate goes by its name alone if the root has that.
    fn trait_path(&self, path: &str) -> String {
        let name = path.rsplit("::").next().unwrap_or(path);
        let at_root = syn::parse_str(name).ok().and_then(|name| {
            self.krate
                .resolve(repok_source::ROOT, &name, repok_source::Namespace::Type)
        });
        if matches!(at_root, Some(Resolved::Trait(own)) if own == path) {
            name.into()
        } else {
            path.into()
        }
    }

    fn written(&mut self, ty: &Ty) -> Result<String, String> {
        Ok(self.krate.write(&self.outside(ty)?, Style::Exported))
    }

    fn own_type(&self, function: FunctionId) -> Option<Ty> {
        fill_type(
            self.krate,
            &type_name(self.krate, self.krate.owner(function)?),
        )
        .ok()
    }

    /// How a function is called, as a method of `own` if it is one.
    fn call(&mut self, id: FunctionId, own: Option<&Ty>) -> Result<(Template, Call), String> {
        let (krate, function) = (self.krate, &self.krate[id]);
        if let Some(why) = self.refusals.get(&id) {
            return Err(why.clone());
        }
        if self.library.is_some() && !function.declared.is_public && krate.trait_of(id).is_none() {
            return Err("it is private".into());
        }
        if self.worldly.contains(&id) {
            return Err(
                "it may touch files, processes or the network, or call what is skipped".into(),
            );
        }
        let call = Call::of(krate, id, own, &[]).or_else(|_| Call::of(krate, id, None, &[]))?;
        let mut arguments = Vec::new();
        for (parameter, input) in call.parameters.iter().zip(&function.signature.inputs) {
            let call::Parameter { name, passing, ty } = parameter;
            let is_str = matches!(input, syn::FnArg::Typed(typed) if *passing == Passing::Shared && one_line(&typed.ty).ends_with(" str"));
            let literal = Ty::Reference {
                mutable: false,
                target: Ty::Str.into(),
            };
            let shape = self
                .shape(if is_str { &literal } else { ty })
                .map_err(|why| format!("`{name}` cannot be made: {why}"))?;
            arguments.push(Argument {
                name: name.clone(),
                shape,
                passing: if is_str { "" } else { passing.prefix() },
            });
        }
        let mut outside = |ty: &Option<Ty>| ty.as_ref().map(|ty| self.outside(ty)).transpose();
        let (self_ty, trait_ty) = (outside(&call.self_ty)?, outside(&call.trait_ty)?);
        let generics = call
            .arguments
            .iter()
            .map(|ty| self.outside(ty))
            .collect::<Result<_, _>>()?;
        let named = Call {
            self_ty,
            trait_ty,
            arguments: generics,
            callee: String::new(),
            parameters: Vec::new(),
            output: call.output.clone(),
        };
        let list = |from: usize| {
            Vec::from_iter(
                (from..arguments.len()).map(|n| format!("{}{}", arguments[n].passing, hole(n))),
            )
            .join(", ")
        };
        let (name, turbofish) = (
            &function.declared.name,
            named.turbofish(krate, Style::Exported),
        );
        // The methods of these traits take `self` by value, and would win over the type's own.
        let is_shadowed = krate.owner(id).is_some_and(|owner| {
            (krate.implements(owner, "Ord") && ["min", "max", "clamp"].contains(&&**name))
                || krate.implements(owner, "Iterator")
        });
        let code = match (&named.self_ty, &named.trait_ty) {
            (None, _) => format!("{}{turbofish}({})", self.path(&function.declared)?, list(0)),
            (_, None) if function.signature.receiver().is_some() && !is_shadowed => {
                format!("{}.{name}{turbofish}({})", hole(0), list(1))
            }
            (Some(ty), Some(_)) if name == "from_str" => {
                format!(
                    "{}.parse::<{}>()",
                    hole(0),
                    krate.write(ty, Style::Exported)
                )
            }
            _ => format!("{}({})", named.path(krate, id, Style::Exported), list(0)),
        };
        Ok((Template { code, arguments }, call))
    }

    fn callables_of(&mut self, id: FunctionId) -> Result<Vec<Callable>, String> {
        let (function, own, implemented) = (
            &self.krate[id],
            self.own_type(id),
            self.krate.trait_of(id).map(last_segment),
        );
        let is_public =
            self.library.is_some() || function.declared.is_public || implemented.is_some();
        let callable = |template, adapter, is_literal| Callable {
            function: id,
            is_public,
            may_panic: function.documents_panics(),
            template,
            adapter,
            is_literal,
        };
        if let Some(((_, formats), ty)) = FORMATS
            .iter()
            .find(|format| implemented.as_deref() == Some(format.0))
            .zip(own.as_ref())
        {
            let arguments = vec![Argument {
                name: "self".into(),
                shape: self.shape(ty)?,
                passing: "&",
            }];
            let template = |format| Template {
                code: format!("format!({format:?}, {})", hole(0)),
                arguments: arguments.clone(),
            };
            return Ok(formats
                .iter()
                .map(|format| callable(template(format), "\0", true))
                .collect());
        }
        if implemented.as_deref() == Some("Drop") {
            return Err("it is called by no one but the compiler".into());
        }
        let (template, Call { output, .. }) = self.call(id, own.as_ref())?;
        let is_iterator = match &output {
            Ty::User(id, _) => self.krate.implements(*id, "Iterator"),
            other => {
                matches!(other, Ty::Other(text) if text.starts_with("impl") && text.contains("Iterator") && !text.contains("IntoIterator"))
            }
        };
        let is_float = |ty: &Ty| matches!(ty, Ty::Scalar(name) if name.starts_with('f'));
        let shows_error =
            |ty: &Ty| matches!(ty, Ty::User(id, _) if self.krate.implements(*id, "Display"));
        Ok(vec![match output.as_std() {
            _ if is_iterator => callable(template, "\0.take(100).collect::<Vec<_>>()", false),
            // The last digits depend on the order of the operations, which no test should pin.
            _ if is_float(&output) => callable(template, "format!(\"{:.6}\", \0)", true),
            Some(("Result", [_, error])) if shows_error(error) => {
                callable(template, "\0.map_err(|error| error.to_string())", false)
            }
            _ => callable(template, "\0", is_literal(&output, true)),
        }])
    }

    fn shape(&mut self, ty: &Ty) -> Result<ShapeId, String> {
        if let Some(known) = self.known.get(ty) {
            return known.clone();
        }
        let (written, id) = (self.written(ty)?, self.shapes.len());
        if id > MAX_SHAPES || written.len() > MAX_SHAPES {
            return Err("it has too many parts".into());
        }
        self.shapes.push(Shape {
            ty: written,
            kind: Kind::Made(Vec::new()),
        });
        self.known.insert(ty.clone(), Ok(id));
        let made = self
            .kind(ty)
            .map(|kind| self.shapes[id].kind = kind)
            .map(|()| id);
        self.known.insert(ty.clone(), made.clone());
        made
    }

    fn kind(&mut self, ty: &Ty) -> Result<Kind, String> {
        let integer = |name: &str| integer_range(name).map(|(low, high)| Kind::Integer(low, high));
        let holes = |count: usize| Vec::from_iter((0..count).map(hole)).join(", ");
        let (one, vec) = (hole(0), |item: Ty| Ty::std(&["vec", "Vec"], vec![item]));
        let forms: Vec<(String, Vec<Ty>)> = match (ty, ty.as_std()) {
            (Ty::Scalar(name) | Ty::Key(name), _) => {
                return Ok(integer(name).unwrap_or(match name.as_str() {
                    "bool" => Kind::Bool,
                    "char" => Kind::Char,
                    _ => Kind::Float,
                }));
            }
            (Ty::Payload, _) => return self.kind(&Ty::Scalar(SMALL_INTEGER.into())),
            (
                Ty::Reference {
                    mutable: false,
                    target,
                },
                _,
            ) if **target == Ty::Str => {
                return Ok(Kind::Text { is_owned: false });
            }
            (_, Some(("String", _))) => return Ok(Kind::Text { is_owned: true }),
            (_, Some(("Vec", [item]))) => return Ok(Kind::List(self.shape(item)?)),
            (Ty::User(id, arguments), _) => return self.made(ty, *id, arguments),
            (Ty::Tuple(items), _) => vec![(
                format!(
                    "({}{})",
                    holes(items.len()),
                    if items.len() == 1 { "," } else { "" }
                ),
                items.clone(),
            )],
            (Ty::Array(item, len), _) => match **len {
                Ty::Constant(len @ 0..=LONGEST_ARRAY) => {
                    vec![(
                        format!("[{}]", holes(len as usize)),
                        vec![(**item).clone(); len as usize],
                    )]
                }
                _ => Vec::new(),
            },
            (_, Some(("Option", [item]))) => {
                vec![
                    ("None".into(), vec![]),
                    (format!("Some({one})"), vec![item.clone()]),
                ]
            }
            (_, Some(("Result", [ok, error]))) => {
                vec![
                    (format!("Ok({one})"), vec![ok.clone()]),
                    (format!("Err({one})"), vec![error.clone()]),
                ]
            }
            (_, Some(("Range", [item]))) => {
                vec![(format!("({one}..{})", hole(1)), vec![item.clone(); 2])]
            }
            (_, Some(("RangeInclusive", [item]))) => {
                vec![(format!("({one}..={})", hole(1)), vec![item.clone(); 2])]
            }
            (_, Some(("Ordering", _))) => ["Less", "Equal", "Greater"]
                .map(|name| (format!("std::cmp::Ordering::{name}"), vec![]))
                .into(),
            (_, Some(("Duration", _))) => {
                vec![(
                    format!("std::time::Duration::new({one}, {})", hole(1)),
                    ["u64", "u32"].map(|name| Ty::Scalar(name.into())).into(),
                )]
            }
            (_, Some(("SystemTime", _))) => vec![(
                format!("(std::time::UNIX_EPOCH + {one})"),
                vec![Ty::std(&["time", "Duration"], vec![])],
            )],
            (_, Some(("Box" | "Rc" | "Arc" | "Cell" | "RefCell" | "Mutex", [item]))) => {
                vec![(
                    format!("{}::new({one})", self.written(&ty.head())?),
                    vec![item.clone()],
                )]
            }
            (_, Some((name, [first, rest @ ..]))) if COLLECTIONS.contains(&name) => {
                let item = if name.ends_with("Map") {
                    Ty::Tuple([first].into_iter().chain(rest.first()).cloned().collect())
                } else {
                    first.clone()
                };
                vec![(
                    format!("{one}.into_iter().collect::<{}>()", self.written(ty)?),
                    vec![vec(item)],
                )]
            }
            _ => Vec::new(),
        };
        let makers = Vec::from_iter(
            forms
                .into_iter()
                .filter_map(|(code, parts)| self.form(code, &parts)),
        );
        if makers.is_empty() {
            Err(format!(
                "repok cannot make a `{}`",
                self.krate.write(ty, Style::Short)
            ))
        } else {
            Ok(Kind::Made(makers))
        }
    }

    /// Adds a maker that takes values of these types, unless one of them cannot be made.
    fn form(&mut self, code: String, parts: &[Ty]) -> Option<usize> {
        let argument = |ty| {
            Some(Argument {
                name: String::new(),
                shape: self.shape(ty).ok()?,
                passing: "",
            })
        };
        let arguments = parts.iter().map(argument).collect::<Option<_>>()?;
        Some(self.add(Template { code, arguments }, Yields::Value))
    }

    fn add(&mut self, template: Template, yields: Yields) -> usize {
        self.makers.push(Maker { template, yields });
        self.makers.len() - 1
    }

    /// One of the crate's types is made as its users would make it, so no value breaks an invariant.
    fn made(&mut self, ty: &Ty, id: TypeId, arguments: &[Ty]) -> Result<Kind, String> {
        let (krate, mut makers) = (self.krate, Vec::new());
        let (path, full) = (
            self.path(&krate[id].declared)?,
            self.written(ty)?.replacen('<', "::<", 1),
        );
        let is_closed = |attributes: &[syn::Attribute]| {
            attributes
                .iter()
                .any(|own| own.path().is_ident("non_exhaustive"))
        };
        for variant in krate[id].variants().iter().filter(|_| krate[id].is_open()) {
            if variant.name.is_none() && self.library.is_some() && is_closed(&krate[id].attributes)
            {
                continue;
            }
            let name = variant
                .name
                .as_ref()
                .map_or(path.clone(), |name| format!("{path}::{name}"));
            let fields = variant
                .fields
                .iter()
                .enumerate()
                .map(|(n, field)| (field.name.as_str(), repok_model::doc::Doc::atom(hole(n))));
            makers.extend(self.form(
                repok_model::doc::Doc::record(&name, variant.braces, fields).flat(),
                &krate.field_types(id, arguments, variant),
            ));
        }
        if krate
            .derives(id)
            .iter()
            .any(|derived| last_segment(derived) == "Default")
        {
            makers.extend(self.form(format!("{full}::default()"), &[]));
        }
        let is_own = |parent: Option<repok_source::ImplId>| {
            parent.is_some_and(|parent| {
                krate[parent].owner == Some(id) && krate[parent].trait_path.is_none()
            })
        };
        for constant in krate
            .constants
            .iter()
            .filter(|own| is_own(own.parent) && own.declared.is_public)
        {
            makers.extend(self.form(format!("{full}::{}", constant.declared.name), &[]));
        }
        for function in krate
            .function_ids()
            .filter(|&own| krate.is_product(own) && krate[own].declared.is_active)
        {
            let is_open = krate[function].declared.is_public || krate.trait_of(function).is_some();
            let own = if krate.owner(function) == Some(id) {
                Some(ty.clone())
            } else {
                self.own_type(function)
            };
            let Some(call) = Call::of(krate, function, own.as_ref(), &[])
                .ok()
                .filter(|_| is_open && krate[function].declared.name != "clone")
            else {
                continue;
            };
            let changes = krate[function].signature.receiver().is_some()
                && call
                    .parameters
                    .first()
                    .is_some_and(|first| first.passing == Passing::Mutable && first.ty == *ty);
            let yields = match call.output.as_std() {
                _ if changes && krate[function].declared.name != "drop" => Yields::Receiver,
                Some(("Result", [_, error])) if error == ty && !gives(&call, ty) => {
                    Yields::Result {
                        is_ok: false,
                        unwrap: ".err().unwrap()",
                    }
                }
                _ if !gives(&call, ty) => continue,
                _ if call.output == *ty => Yields::Value,
                Some(("Option", _)) => Yields::Option,
                Some((_, [_, Ty::User(error, arguments)]))
                    if arguments.is_empty() && krate.implements(*error, "Debug") =>
                {
                    Yields::Result {
                        is_ok: true,
                        unwrap: ".unwrap()",
                    }
                }
                _ => Yields::Result {
                    is_ok: true,
                    unwrap: ".ok().unwrap()",
                },
            };
            makers.extend(
                self.call(function, own.as_ref())
                    .ok()
                    .map(|(template, _)| self.add(template, yields)),
            );
        }
        if makers
            .iter()
            .all(|&maker| self.makers[maker].yields == Yields::Receiver)
        {
            return Err(format!(
                "no function that can be called gives values of `{}`",
                krate[id].declared.name
            ));
        }
        // A derived `Clone` may be the only way into the code of a private part.
        if krate.implements(id, "Clone") && !krate.implements(id, "Copy") && !krate[id].is_open() {
            makers.extend(self.form(format!("{}.clone()", hole(0)), std::slice::from_ref(ty)));
        }
        Ok(Kind::Made(makers))
    }
}

/// A `String` equals a literal only at the top.
fn is_literal(ty: &Ty, is_top: bool) -> bool {
    match (ty, ty.as_std()) {
        (Ty::Scalar(name), _) => !name.starts_with('f'),
        (Ty::Key(_) | Ty::Payload, _) => true,
        (
            Ty::Reference {
                target,
                mutable: false,
            },
            _,
        ) => **target == Ty::Str,
        (Ty::Tuple(items), _) => {
            items.len() <= 12 && items.iter().all(|item| is_literal(item, false))
        }
        (_, Some(("Option", [item]))) => is_literal(item, false),
        (_, std) => is_top && matches!(std, Some(("String", _))),
    }
}

/// The functions that are skipped or name something worldly, or that name such a function. A trait's method is too commonly
/// named to taint more than its own type's functions.
fn worldly(krate: &Crate, may_call: &impl Fn(FunctionId) -> bool) -> BTreeSet<FunctionId> {
    let mut tainted = BTreeSet::from_iter(WORLDLY.split_whitespace().map(String::from));
    let imports = krate.modules.iter().flat_map(|module| module.imports());
    let imported = Vec::from_iter(
        imports
            .filter(|(_, path)| path.iter().any(|part| tainted.contains(part)))
            .map(|(name, _)| name.clone()),
    );
    tainted.extend(imported);
    let words = |id: FunctionId| {
        let mut words = BTreeSet::new();
        identifiers(krate[id].body.to_token_stream(), &mut words);
        identifiers(krate[id].signature.inputs.to_token_stream(), &mut words);
        (id, words)
    };
    let (mut rest, mut found) = (
        Vec::from_iter(
            krate
                .function_ids()
                .filter(|&id| krate.is_product(id))
                .map(words),
        ),
        BTreeSet::new(),
    );
    loop {
        let more = Vec::from_iter(
            rest.extract_if(.., |(id, words)| {
                !may_call(*id) || !words.is_disjoint(&tainted)
            })
            .map(|own| own.0),
        );
        if more.is_empty() {
            return found;
        }
        for &id in &more {
            let owner = krate
                .owner(id)
                .filter(|_| krate.trait_of(id).is_some() || krate[id].declared.name == "new");
            tainted.insert(
                owner
                    .map_or(&krate[id].declared, |owner| &krate[owner].declared)
                    .name
                    .clone(),
            );
            // A value of the type may do it when it is dropped or printed.
            found.extend(
                krate
                    .function_ids()
                    .filter(|&own| owner.is_some() && krate.owner(own) == owner),
            );
        }
        found.extend(more);
    }
}
