//! Writes and reads the floats of a tape, which holds their bits.

/// As `Debug` writes it. Any NaN but the usual one has its bits too, since code can tell them apart.
pub(super) fn float_text(ty: &str, code: i128) -> String {
    let text = match ty {
        "f32" => format!("{:?}", f32::from_bits(code as u32)),
        _ => format!("{:?}", f64::from_bits(code as u64)),
    };
    if text == "NaN" && parse_float(ty, &text) != Some(code) {
        return format!("NaN({code:#x})");
    }
    text
}

pub(super) fn parse_float(ty: &str, text: &str) -> Option<i128> {
    if let Some(digits) = text.strip_prefix("NaN(0x") {
        let bits = u64::from_str_radix(digits.strip_suffix(')')?, 16).ok()?;
        return (ty != "f32" || bits <= u32::MAX.into()).then_some(bits.into());
    }
    match ty {
        "f32" => Some(text.parse::<f32>().ok()?.to_bits().into()),
        _ => Some(text.parse::<f64>().ok()?.to_bits().into()),
    }
}

/// The expression for the float of this type that has these bits.
pub fn float_literal(ty: &str, code: i128) -> String {
    match float_text(ty, code).as_str() {
        "NaN" => format!("{ty}::NAN"),
        "inf" => format!("{ty}::INFINITY"),
        "-inf" => format!("{ty}::NEG_INFINITY"),
        text if text.starts_with("NaN") => format!("{ty}::from_bits({code:#x})"),
        text => text.into(),
    }
}

#[test]
fn every_sort_of_float_keeps_its_bits() {
    for value in [0.0, -0.0, 5e-324, 0.1, f64::INFINITY, f64::NAN, -f64::NAN] {
        let code = value.to_bits().into();
        assert_eq!(parse_float("f64", &float_text("f64", code)), Some(code));
    }
    assert_eq!(float_literal("f32", 0x7fc0_0000), "f32::NAN");
    assert_eq!(
        float_literal("f32", 0xffc0_0000),
        "f32::from_bits(0xffc00000)"
    );
}
