//! The subject whose routines are all the functions that a test can call.
//!
//! It has no type of its own and no checker. Its values are made by public calls, and are drawn
//! rather than searched for, since nothing bounds them.

use super::laws::{self, Law};
use super::{Format, Routine, Skipped, Subject};
use repok_api::build::string;
use repok_api::call::Call;
use repok_api::functions::{shipped_functions, trait_name};
use repok_api::offer::Offer;
use repok_api::paths::Viewpoint;
use repok_api::view::{choices, views};
use repok_model::settings::Settings;
use repok_source::ty::{Coverage, Ty};
use repok_source::{Crate, FunctionId, ROOT};
use std::collections::BTreeSet;

/// Whether the [laws](super::laws) become routines too.
#[derive(Clone, Copy, PartialEq)]
pub enum Laws {
    Checked,
    /// They have no results, and so give no test to keep.
    LeftOut,
}

impl Subject {
    /// The `skipped` functions are not called. The ways to make the arguments are added to the crate.
    pub fn whole_crate(
        krate: &mut Crate,
        viewpoint: Viewpoint,
        skipped: BTreeSet<FunctionId>,
        laws: Laws,
    ) -> Subject {
        let mut subject = Subject::empty(ROOT, &Settings::default());
        subject.coverage = Coverage::Drawn;

        let mut offer = Offer::new(krate, viewpoint, skipped);
        for function in shipped_functions(krate) {
            for format in formats(krate, function) {
                match supplied_call(krate, &mut offer, function, format) {
                    Ok(call) => subject.add_call(krate, function, call, format, None),
                    Err(reason) => {
                        subject.skipped.push(Skipped {
                            function,
                            routine: krate.short_name(function),
                            reason,
                        });
                        break;
                    }
                }
            }
        }

        // They come last, so that the other routines have the same positions without them.
        let stated = match laws {
            Laws::Checked => laws::find(krate, &subject.routines),
            Laws::LeftOut => Vec::new(),
        };
        for stated in stated {
            if offer.supply(&stated.call).is_ok() {
                subject.add_call(krate, stated.function, stated.call, None, Some(stated.law));
            }
        }

        let outputs = subject.routines.iter().map(|routine| &routine.call.output);
        let inputs = subject.inputs.iter().map(|input| &input.ty);
        subject.views = views(&offer, outputs.chain(inputs));
        subject.choices = (subject.views.keys())
            .filter_map(|ty| Some((ty.clone(), choices(&offer, ty)?)))
            .collect();

        let makers = offer.into_makers();
        krate.makers.extend(makers);
        subject
    }

    fn add_call(
        &mut self,
        krate: &Crate,
        function: FunctionId,
        mut call: Call,
        mut format: Option<Format>,
        law: Option<Law>,
    ) {
        let mut floats = ["f32", "f64"].into_iter();
        if let Some(float) = floats.find(|&float| call.output == Ty::Scalar(float.into())) {
            format = Some(Format::Rounded(float));
        }
        if format.is_some() {
            call.output = string();
        }

        let parameters = self.parameters_of(krate, &call);
        self.routines.push(Routine {
            format,
            law,
            ..Routine::drawn(krate, function, call, parameters)
        });
    }
}

/// The error says why a test cannot call the function.
fn supplied_call(
    krate: &Crate,
    offer: &mut Offer,
    function: FunctionId,
    format: Option<Format>,
) -> Result<Call, String> {
    if trait_name(krate, function).is_some_and(|name| name == "Drop") {
        return Err("it is called by no one but the compiler".into());
    }

    let mut call = offer.call(function)?;
    if format.is_some() {
        // `format!` supplies the `Formatter`.
        call.parameters.truncate(1);
    }
    offer.supply(&call)?;
    Ok(call)
}

/// One for each routine that a function makes. The `fmt` of a formatting trait makes several, with
/// the plainest first.
fn formats(krate: &Crate, function: FunctionId) -> Vec<Option<Format>> {
    let strings: &[&str] = match trait_name(krate, function).as_deref() {
        Some("Display") => &["{}", "{:>30}", "{:-^31}", "{:<30}", "{:#}", "{:.1}"],
        Some("Debug") => &["{:?}", "{:#?}"],
        Some("LowerHex") => &["{:x}", "{:#010x}"],
        Some("UpperHex") => &["{:X}", "{:#010X}"],
        Some("LowerExp") => &["{:e}"],
        Some("UpperExp") => &["{:E}"],
        Some("Binary") => &["{:b}", "{:#010b}"],
        Some("Octal") => &["{:o}", "{:#010o}"],
        _ => return vec![None],
    };
    let strings = strings.iter();
    strings
        .map(|string| Some(Format::Receiver(string)))
        .collect()
}
