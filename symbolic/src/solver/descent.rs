//! Solves conditions on floats by making their [distance](super::distance) ever smaller.
//!
//! One variable moves at a time: to each of a few landmarks, and then by ever smaller powers of two,
//! counted in representable values. That is a binary search, so it ends on the very float at which a
//! steady function meets a limit. Where no such move helps, some variables are thrown elsewhere.

use super::Binding;
use super::distance::{Distance, Sum};
use crate::term::float::{decoded, encoded, of_rank, rank, sign_bit};
use crate::term::{Condition, Style, Terms, Variable, mask};
use repok_model::rng::Rng;

/// A search ends once it has evaluated this many terms, or has begun this often.
const MOST_WORK: u64 = 4_000_000;
const MOST_STARTS: u64 = 40;
/// The rounds over all variables after one start. A narrow valley takes endless small ones.
const MOST_ROUNDS: usize = 6;
/// The most constants of the conditions that a variable is tried at.
const MOST_CONSTANTS: usize = 12;

const PLAIN_FLOATS: [f64; 4] = [0.0, 1.0, -1.0, 0.5];
const ODD_FLOATS: [f64; 6] = [
    -0.0,
    f64::INFINITY,
    f64::NEG_INFINITY,
    f64::NAN,
    1e30,
    -1e30,
];

struct Descent<'a> {
    distance: Distance<'a>,
    variables: Vec<&'a Variable>,
    /// Where it stands, and how far that is from the goal by the present way to sum.
    bits: Vec<u128>,
    gap: f64,
    sum: Sum,
    rng: Rng,
}

/// `guess` meets the conditions as far as a circuit can tell, and `old` gives the values of the last run.
pub(super) fn solve(
    terms: &Terms,
    conditions: &[Condition],
    guess: &[Binding],
    old: impl Fn(u32) -> u128,
) -> Option<Vec<Binding>> {
    let distance = Distance::new(terms, conditions);
    let numbers = distance.variables.clone();
    let guessed = |number| {
        guess
            .iter()
            .find(|it| it.variable == number)
            .map(|it| it.bits)
    };
    let old: Vec<u128> = numbers.iter().map(|&number| old(number)).collect();
    let guess: Vec<u128> = (numbers.iter().zip(&old))
        .map(|(&number, &old)| guessed(number).unwrap_or(old))
        .collect();

    let mut descent = Descent {
        variables: numbers
            .iter()
            .map(|&it| &terms.variables[it as usize])
            .collect(),
        distance,
        bits: Vec::new(),
        gap: 0.0,
        sum: Sum::Plain,
        rng: Rng(conditions.len() as u64),
    };
    descent.search(&guess, &old)?;
    descent.make_plain(&old);

    let bindings = numbers.into_iter().zip(descent.bits);
    Some(
        bindings
            .map(|(variable, bits)| Binding { variable, bits })
            .collect(),
    )
}

impl Descent<'_> {
    fn search(&mut self, guess: &[u128], old: &[u128]) -> Option<()> {
        for start in 0..MOST_STARTS {
            self.sum = if start % 3 == 2 {
                Sum::Logarithmic
            } else {
                Sum::Plain
            };
            match start {
                0 => self.bits = guess.to_vec(),
                1 => self.bits = old.to_vec(),
                2 => {}
                _ => self.scatter(if start % 2 == 0 { guess } else { old }),
            }

            self.descend();
            if self.gap == 0.0 {
                return Some(());
            }
            if self.distance.work > MOST_WORK {
                break;
            }
        }
        None
    }

    fn descend(&mut self) {
        self.gap = self.distance.at(&self.bits, self.sum);
        for _ in 0..MOST_ROUNDS {
            let before = self.gap;
            let mut movable = self.blamed();
            while self.gap > 0.0 && !movable.is_empty() && self.distance.work <= MOST_WORK {
                let next = self.rng.below(movable.len() as u64) as usize;
                self.move_one(movable.swap_remove(next));
            }
            if self.gap == 0.0 || self.gap >= before {
                return;
            }
        }
    }

    /// The positions of the variables in the conditions that are not met.
    fn blamed(&mut self) -> Vec<usize> {
        self.distance.at(&self.bits, self.sum);
        let set = self.distance.blamed();
        let numbers = &self.distance.variables;
        (0..numbers.len())
            .filter(|&at| set >> (numbers[at] % 128) & 1 == 1)
            .collect()
    }

    fn move_one(&mut self, at: usize) {
        for landmark in self.landmarks(at) {
            self.try_bits(at, landmark);
        }

        let variable = self.variables[at];
        for power in (0..variable.width.min(126)).rev() {
            for step in [1 << power, -1 << power] {
                // More such steps would have been one of twice the size, but for a bump on the way.
                for _ in 0..3 {
                    if !self.try_bits(at, moved(variable, self.bits[at], step)) {
                        break;
                    }
                }
            }
        }
    }

    /// Moves a variable if that brings the goal nearer, and says whether it did.
    fn try_bits(&mut self, at: usize, bits: u128) -> bool {
        let before = self.bits[at];
        if self.gap == 0.0 || bits == before || !self.variables[at].allows(bits) {
            return false;
        }

        self.bits[at] = bits;
        let gap = self.distance.at(&self.bits, self.sum);
        let is_nearer = gap < self.gap;
        if is_nearer {
            self.gap = gap;
        } else {
            self.bits[at] = before;
        }
        is_nearer
    }

    /// The values that no steps would lead to, or only by luck.
    fn landmarks(&mut self, at: usize) -> Vec<u128> {
        let Variable {
            width,
            style,
            ref ranges,
            ..
        } = *self.variables[at];

        let mut landmarks = vec![0, 1];
        if style == Style::Float {
            let floats = PLAIN_FLOATS.iter().chain(&ODD_FLOATS);
            landmarks = floats.map(|&float| encoded(float, width)).collect();
            landmarks.extend([1, self.bits[at] ^ sign_bit(width)]);
        }

        let mut constants: Vec<u128> = self.distance.constants(width).collect();
        while constants.len() > MOST_CONSTANTS {
            constants.swap_remove(self.rng.below(constants.len() as u64) as usize);
        }
        landmarks.extend(constants);

        let ends = ranges
            .iter()
            .take(MOST_CONSTANTS)
            .flat_map(|it| [*it.start(), *it.end()]);
        landmarks.extend(ends.map(|end| end as u128 & mask(width)));
        landmarks
    }

    /// Starts afresh from `origin`, with some of the variables at random.
    fn scatter(&mut self, origin: &[u128]) {
        let blamed = self.blamed();
        self.bits = origin.to_vec();
        for (at, &kept) in origin.iter().enumerate() {
            let odds = if blamed.contains(&at) { 2 } else { 8 };
            if self.rng.below(odds) == 0 || self.bits.len() == 1 {
                self.bits[at] = self.random(at).unwrap_or(kept);
            }
        }
    }

    fn random(&mut self, at: usize) -> Option<u128> {
        let variable = self.variables[at];
        let range = &variable.ranges[self.rng.below(variable.ranges.len() as u64) as usize];
        let share = self.rng.below(1 << 52) as f64 / (1u64 << 52) as f64;
        let [low, high] = [*range.start(), *range.end()];

        // Most of all floats are tiny or huge, and most answers are neither.
        let [least, most] = [low, high].map(|bits| decoded(bits as u128, variable.width));
        let bits = match (variable.style, self.rng.below(3)) {
            (Style::Float, 0 | 1) if most.is_finite() => {
                encoded(least + (most - least) * share, variable.width)
            }
            (Style::Float, 0 | 1) => {
                let magnitude = 2f64.powi(self.rng.below(24) as i32 - 4);
                encoded((2.0 * share - 1.0) * magnitude, variable.width)
            }
            _ => low.saturating_add((high.abs_diff(low) as f64 * share) as i128) as u128,
        };
        Some(bits & mask(variable.width)).filter(|&bits| variable.allows(bits))
    }

    /// Gives each variable its old value if that will do, and each other float the fewest digits.
    fn make_plain(&mut self, old: &[u128]) {
        for (at, &old) in old.iter().enumerate() {
            let found = self.bits[at];
            let variable = self.variables[at];

            let mut plainer = vec![old];
            if variable.style == Style::Float && found != old {
                plainer.extend(
                    rounded(decoded(found, variable.width)).map(|it| encoded(it, variable.width)),
                );
            }
            for bits in plainer
                .into_iter()
                .filter(|&it| variable.allows(it))
                .chain([found])
            {
                self.bits[at] = bits;
                if self.distance.at(&self.bits, Sum::Plain) == 0.0 {
                    break;
                }
            }
        }
    }
}

/// The value that lies so many representable ones above these bits, or as near to that as there is one.
fn moved(variable: &Variable, bits: u128, step: i128) -> u128 {
    let width = variable.width;
    if variable.style == Style::Float {
        return of_rank(rank(bits, width) + step, width);
    }

    let value = (variable.style.signedness().extend(bits, width) as i128).saturating_add(step);
    let nearest = variable
        .ranges
        .iter()
        .map(|it| value.clamp(*it.start(), *it.end()));
    nearest.min_by_key(|it| it.abs_diff(value)).unwrap_or(value) as u128 & mask(width)
}

/// Floats near this one, those with the fewest digits first.
fn rounded(float: f64) -> impl Iterator<Item = f64> {
    let with_digits = move |digits: i32| {
        let unit = 10f64.powf(float.abs().log10().floor() - f64::from(digits));
        [0.0, unit, -unit].map(|offset| {
            let text = format!("{:.*e}", digits as usize, float + offset);
            text.parse().unwrap_or(float)
        })
    };
    let plain = PLAIN_FLOATS
        .into_iter()
        .chain(float.is_nan().then_some(f64::NAN));
    plain.chain(
        (0..17)
            .filter(move |_| float.is_normal())
            .flat_map(with_digits),
    )
}
