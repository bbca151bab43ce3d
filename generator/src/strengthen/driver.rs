//! Makes a worker that runs any test of a [`Catalog`] from its tape.
//!
//! Each template is a function of its own, so that one which does not compile takes no other with it.

use crate::imports::STD_PRELUDE;
use repok_api::catalog::{Argument, Callable, Catalog, Kind, Template, fill};
use repok_api::makers::Yields;
use repok_source::patch::{Patch, SiteId};
use repok_source::scaffold::Editor;
use repok_source::{ROOT, RUNTIME};

pub struct Driver {
    shapes: Vec<SiteId>,
    /// `None` for one of a type that turned out to have no values.
    makers: Vec<Option<SiteId>>,
    callables: Vec<SiteId>,
}

/// The statements that make a template's arguments, and its code on those.
fn applied(template: &Template) -> (String, String) {
    let make = |(n, argument): (usize, &Argument)| {
        format!(
            "let mut a{n} = crate::__repok_shape_{}::run(script)?;",
            argument.shape
        )
    };
    let names = Vec::from_iter((0..template.arguments.len()).map(|n| format!("a{n}")));
    (
        template.arguments.iter().enumerate().map(make).collect(),
        fill(&template.code, &names),
    )
}

impl Driver {
    /// The worker has two routines. In the second, a panic is a result.
    pub fn add(editor: &mut Editor, catalog: &Catalog) -> Driver {
        if let Some(library) = catalog.library {
            editor.append(ROOT, [format!("extern crate self as {library};")]);
        }
        let (script, trial) = (
            format!("script: &'static {RUNTIME}::script::Script"),
            format!("trial: &mut {RUNTIME}::trial::Trial"),
        );
        let module = |name: &str, function: String| {
            format!(
                "mod __repok_{name} {{ {} use self::std::prelude::v1::*; use crate::__repok_script::*; pub(crate) fn {function} }}",
                STD_PRELUDE.replace('\n', " ")
            )
        };
        editor.append(ROOT, [format!("mod __repok_script {{ extern crate {RUNTIME} as runtime; pub use self::runtime::script::*; }}")]);
        let mut making = |name: String, ty: &str, body: String| {
            editor.append(
                ROOT,
                [
                    format!("run({script}) -> Option<{ty}> {{ {body} }}"),
                    format!("run<T>({script}) -> Option<T> {{ None }}"),
                ]
                .map(|form| module(&name, form)),
            )
        };
        let (mut shapes, mut makers) = (Vec::new(), vec![None; catalog.makers.len()]);
        for (number, shape) in catalog.shapes.iter().enumerate() {
            let body = match &shape.kind {
                Kind::Integer(..) => "Some(script.number()? as _)".into(),
                Kind::Bool => "Some(script.number()? != 0)".into(),
                Kind::Char => "char::from_u32(script.number()? as u32)".into(),
                Kind::Float => "script.text()?.parse().ok()".into(),
                Kind::Text { .. } => "Some(script.text()?.into())".into(),
                Kind::List(item) => format!(
                    "(0..script.number()?).map(|_| crate::__repok_shape_{item}::run(script)).collect()"
                ),
                Kind::Made(all) => {
                    for &maker in all {
                        let (start, code) = applied(&catalog.makers[maker].template);
                        let end = match catalog.makers[maker].yields {
                            Yields::Value => format!("Some({code})"),
                            Yields::Some => code,
                            Yields::Ok { .. } => code + ".ok()",
                            Yields::Err => code + ".err()",
                            Yields::Receiver => format!("let _ = {code}; Some(a0)"),
                        };
                        makers[maker] =
                            Some(making(format!("maker_{maker}"), &shape.ty, start + &end));
                    }
                    let arms = String::from_iter(all.iter().map(|maker| {
                        format!("{maker} => crate::__repok_maker_{maker}::run(script),")
                    }));
                    format!("match script.number()? {{ {arms} _ => None }}")
                }
            };
            shapes.push(making(format!("shape_{number}"), &shape.ty, body));
        }
        let (mut callables, mut arms) = (Vec::new(), String::new());
        for (number, callable) in catalog.callables.iter().enumerate() {
            let ((start, code), view) = (applied(&callable.template), |value: &str| {
                format!("write(trial, (&&&&View(&{value})).view());")
            });
            let changed = callable
                .template
                .arguments
                .iter()
                .enumerate()
                .filter(|(_, argument)| argument.can_change());
            let (result, states) = (
                view(&callable.observed(&code)),
                String::from_iter(changed.map(|(n, _)| view(&format!("a{n}")))),
            );
            let forms = [format!("{start} {result} {states} Some(())"), "None".into()];
            callables.push(editor.append(
                ROOT,
                forms.map(|body| {
                    module(
                        &format!("call_{number}"),
                        format!("run({script}, {trial}) -> Option<()> {{ {body} }}"),
                    )
                }),
            ));
            arms += &format!("Some({number}) => crate::__repok_call_{number}::run(script, trial),");
        }
        let run = format!(
            "run({trial}) {{ let script = Script::start(trial); trial.enter(); match script.number() {{ {arms} _ => None::<()> }}; trial.leave(); }}"
        );
        editor.append(ROOT, [module("all", run)]);
        let routines = [false, true]
            .map(|may_panic| crate::glue::lone_routine("__repok_all::run", may_panic))
            .join(", ");
        editor.append(
            ROOT,
            [format!(
                "fn __repok_serve() {{ {RUNTIME}::worker::serve(&[], &[], &[{routines}]) }}"
            )],
        );
        crate::glue::add_main(editor, ROOT);
        Driver {
            shapes,
            makers,
            callables,
        }
    }

    /// For each maker, whether it compiled, and for each callable, why it did not.
    pub fn outcome(&self, catalog: &Catalog, patch: &Patch) -> (Vec<bool>, Vec<Option<String>>) {
        let is_whole = |template: &Template| {
            template
                .arguments
                .iter()
                .all(|own| patch.is_intact(self.shapes[own.shape]))
        };
        let makers = self
            .makers
            .iter()
            .zip(&catalog.makers)
            .map(|(&site, maker)| {
                site.is_some_and(|site| patch.is_intact(site)) && is_whole(&maker.template)
            });
        let why = |(&site, callable): (&SiteId, &Callable)| {
            (!patch.is_intact(site) || !is_whole(&callable.template)).then(|| {
                format!(
                    "calling it does not compile: {}",
                    patch.error(site).unwrap_or("its arguments cannot be made")
                )
            })
        };
        (
            makers.collect(),
            self.callables
                .iter()
                .zip(&catalog.callables)
                .map(why)
                .collect(),
        )
    }
}
