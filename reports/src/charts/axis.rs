//! Maps values to pixels, and says in its title what a reader could mistake about it.

use repok_model::grouped;

/// A linear axis has at most about this many steps.
const MOST_STEPS: u64 = 6;

#[derive(Clone, Copy, PartialEq)]
pub enum Scale {
    Linear,
    Logarithmic,
}

/// An axis between two round numbers.
pub struct Axis {
    name: &'static str,
    scale: Scale,
    /// At least two, ascending.
    ticks: Vec<u64>,
}

/// The pixels of an axis's first and last tick.
#[derive(Clone, Copy)]
pub struct Span {
    pub start: f64,
    pub end: f64,
}

pub struct Label {
    pub pixel: f64,
    pub text: String,
}

impl Axis {
    pub fn new(name: &'static str, scale: Scale, values: &[u64]) -> Axis {
        let low = values.iter().copied().min().unwrap_or_default();
        let high = values.iter().copied().max().unwrap_or_default();

        let ticks = match scale {
            Scale::Linear => round_steps(low, high),
            Scale::Logarithmic => powers_of_ten(low, high),
        };
        Axis { name, scale, ticks }
    }

    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The name, with a warning unless the axis is linear from zero.
    pub fn title(&self) -> String {
        match (self.scale, self.ticks[0]) {
            (Scale::Logarithmic, _) => format!("{} (logarithmic)", self.name),
            (Scale::Linear, 0) => self.name.into(),
            (Scale::Linear, first) => {
                format!("{} (starts at {}, not 0)", self.name, grouped(first))
            }
        }
    }

    pub fn pixel(&self, value: f64, span: Span) -> f64 {
        let scaled = |value: f64| match self.scale {
            Scale::Linear => value,
            Scale::Logarithmic => value.max(1.0).log10(),
        };
        let first = scaled(self.ticks[0] as f64);
        let last = scaled(self.last_tick() as f64);

        let share = (scaled(value) - first) / (last - first);
        let pixel = span.start + share * (span.end - span.start);
        (pixel * 10.0).round() / 10.0
    }

    /// The characters of the longest label.
    pub fn label_length(&self) -> usize {
        grouped(self.last_tick()).len()
    }

    /// The labels of as many ticks as fit, if each needs `room` pixels.
    pub fn labels(&self, span: Span, room: f64) -> Vec<Label> {
        let spacing = (span.end - span.start).abs() / (self.ticks.len() - 1) as f64;
        let stride = (room / spacing).ceil().max(1.0) as usize;

        let label = |&tick: &u64| Label {
            pixel: self.pixel(tick as f64, span),
            text: grouped(tick),
        };
        self.ticks.iter().step_by(stride).map(label).collect()
    }

    fn last_tick(&self) -> u64 {
        self.ticks[self.ticks.len() - 1]
    }
}

/// Multiples of 1, 2 or 5 times a power of ten.
fn round_steps(low: u64, high: u64) -> Vec<u64> {
    let mut steps = (0..19).flat_map(|power| [1, 2, 5].map(|digit| digit * 10u64.pow(power)));
    let step = steps
        .find(|&step| (high - low).div_ceil(step) <= MOST_STEPS)
        .unwrap_or(u64::MAX);

    let first = low / step;
    let last = high.div_ceil(step).max(first + 1);
    (first..=last)
        .map(|multiple| multiple.saturating_mul(step))
        .collect()
}

fn powers_of_ten(low: u64, high: u64) -> Vec<u64> {
    let first = low.max(1).ilog10();
    let last = (high.max(2) - 1).ilog10() + 1;
    (first..=last.max(first + 1))
        .map(|power| 10u64.saturating_pow(power))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(axis: &Axis, room: f64) -> Vec<String> {
        let span = Span {
            start: 0.0,
            end: 300.0,
        };
        axis.labels(span, room)
            .into_iter()
            .map(|label| label.text)
            .collect()
    }

    #[test]
    fn an_axis_says_when_it_is_not_linear_from_zero() {
        assert_eq!(Axis::new("kills", Scale::Linear, &[1, 50]).title(), "kills");
        assert_eq!(
            Axis::new("kills", Scale::Linear, &[1205, 1250]).title(),
            "kills (starts at 1,200, not 0)"
        );
        assert_eq!(
            Axis::new("tests", Scale::Logarithmic, &[1, 50]).title(),
            "tests (logarithmic)"
        );
    }

    #[test]
    fn labels_are_grouped_and_thinned_to_fit() {
        let axis = Axis::new("tests", Scale::Logarithmic, &[3, 2190]);
        assert_eq!(labels(&axis, 50.0), ["1", "10", "100", "1,000", "10,000"]);
        assert_eq!(labels(&axis, 100.0), ["1", "100", "10,000"]);
    }

    #[test]
    fn one_value_still_gives_two_ticks() {
        assert_eq!(
            labels(&Axis::new("kills", Scale::Linear, &[0]), 1.0),
            ["0", "1"]
        );
        assert_eq!(
            labels(&Axis::new("tests", Scale::Logarithmic, &[10]), 1.0),
            ["10", "100"]
        );
    }
}
