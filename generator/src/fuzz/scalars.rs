//! Draws numbers, characters and texts, with a bias to those on which code tends to turn.

use super::Literals;
use repok_model::rng::Rng;

const FLOATS: [f64; 12] = [
    0.0,
    1.0,
    -1.0,
    0.5,
    2.0,
    -0.5,
    10.0,
    0.1,
    1e9,
    f64::INFINITY,
    f64::NEG_INFINITY,
    f64::NAN,
];
/// Letters, the edges of the ranges of ASCII, and characters of each length in UTF-8.
const CHARS: &str = "abcdzAZ019 -_.,/:@[`{\n\0\u{7f}\u{80}éÿĀāƀȀ中😀";
/// Half of all characters are among this many of the first, so that texts have some in common.
const COMMON_CHARS: usize = 4;
/// Those that Unicode classes or cases otherwise than ASCII would: spaces, line ends, digits, marks, and
/// letters whose other case is longer, shorter or in ASCII.
const UNICODE_CHARS: &str = "\t\r\u{b}\u{c}\u{85}\u{a0}\u{2003}\u{2028}\u{3000}\u{feff}\u{fffd}\u{301}²½٣Ⅷ１ÉßİıſΣςǅ\u{212a}ﬁ";

pub(super) struct Scalars {
    /// See [`Fuzzer::roaming`](super::Fuzzer::roaming).
    pub(super) roams: bool,
    rng: Rng,
    numbers: Vec<i128>,
    floats: Vec<f64>,
    chars: Vec<char>,
    texts: Vec<String>,
}

impl Scalars {
    pub(super) fn new(near: Literals, all: Literals, seed: u64) -> Scalars {
        let around = |n: i128| [n.saturating_sub(1), n, n.saturating_add(1)];
        let numbers = near.numbers.into_iter().chain([0, 1]).flat_map(around);
        let floats = near.float_bits.into_iter().map(f64::from_bits);
        let texts = all.texts.into_iter().chain(near.texts);

        Scalars {
            roams: false,
            rng: Rng(seed),
            numbers: numbers.collect(),
            floats: FLOATS.into_iter().chain(floats).collect(),
            chars: CHARS.chars().chain(near.chars).collect(),
            texts: texts.chain([String::new()]).collect(),
        }
    }

    /// A number in `0..bound`, or 0 if there is none.
    pub(super) fn below(&mut self, bound: usize) -> usize {
        self.rng.below(bound.max(1) as u64) as usize
    }

    /// A small number, one near a literal, a limit, or a power of two. Both ends are included.
    pub(super) fn integer(&mut self, low: i128, high: i128) -> i128 {
        let exponent = self.below(65);
        self.integer_or_power(low, high, exponent)
    }

    /// The same for a `usize`, which is often a capacity. A few thousand are granted at once, and
    /// what no machine has is refused at once. Those between would spend the search on filling memory.
    pub(super) fn size(&mut self, low: i128, high: i128) -> i128 {
        let exponent = match self.below(15) {
            13 => 63,
            14 => 64,
            small => small,
        };
        self.integer_or_power(low, high, exponent)
    }

    fn integer_or_power(&mut self, low: i128, high: i128, exponent: usize) -> i128 {
        if self.roams_now() {
            let magnitude =
                1 << exponent.min(63) | i128::from(self.rng.below(1 << exponent.min(63)));
            let sign = if low < 0 && self.below(2) == 0 { -1 } else { 1 };
            return (sign * (magnitude % high.saturating_add(1).max(1))).clamp(low, high);
        }

        let number = match self.below(10) {
            0..=3 => self.below(5) as i128,
            4 => -(self.below(5) as i128),
            5 => self.below(130) as i128,
            6 | 7 => {
                let position = self.below(self.numbers.len());
                self.numbers[position]
            }
            8 => [low, high, low + 1, high - 1][self.below(4)],
            _ => (1 << exponent) - self.below(2) as i128,
        };
        number.clamp(low, high)
    }

    /// A known one half the time, and else a multiple of a quarter.
    pub(super) fn float(&mut self) -> f64 {
        if self.roams_now() {
            return self.integer(i64::MIN.into(), i64::MAX.into()) as f64
                / (1 + self.below(999)) as f64;
        }

        let position = self.below(self.floats.len() * 2);
        match self.floats.get(position) {
            Some(&known) => known,
            None => self.integer(-1000, 1000) as f64 / 4.0,
        }
    }

    pub(super) fn char(&mut self) -> char {
        if self.roams_now() && self.below(4) == 0 {
            let position = self.below(UNICODE_CHARS.chars().count());
            return UNICODE_CHARS.chars().nth(position).unwrap_or_default();
        }

        let position = match self.below(8) {
            0..=3 => self.below(COMMON_CHARS),
            4..=6 => self.below(self.chars.len()),
            _ => return self.rare_letter(),
        };
        self.chars[position]
    }

    pub(super) fn text(&mut self) -> String {
        match self.below(16) {
            0..=5 => {
                let position = self.below(self.texts.len());
                self.texts[position].clone()
            }
            6 | 7 => self.integer(0, u64::MAX.into()).to_string(),
            // Tables grow, and their keys collide, only with many different characters.
            8 => (0..self.below(40)).map(|_| self.rare_letter()).collect(),
            _ => (0..self.below(7)).map(|_| self.char()).collect(),
        }
    }

    fn roams_now(&mut self) -> bool {
        self.roams && self.below(4) == 0
    }

    /// One of the extended Latin letters, which are hundreds and take two bytes each.
    fn rare_letter(&mut self) -> char {
        char::from_u32(0x100 + self.below(0x150) as u32).unwrap_or('a')
    }
}
