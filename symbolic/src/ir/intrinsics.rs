//! Spells out LLVM's intrinsics in plain instructions, so that they need no rules of their own for terms.

use super::function::{Compiler, Operands};
use super::types::Type;
use super::{Float, Instruction, Operand};
use crate::term::{Op, mask};

type Mathematics = fn(f64, f64) -> f64;

const MATHEMATICS: [(&str, Mathematics); 26] = [
    ("sqrt", |a, _| a.sqrt()),
    ("fabs", |a, _| a.abs()),
    ("floor", |a, _| a.floor()),
    ("ceil", |a, _| a.ceil()),
    ("trunc", |a, _| a.trunc()),
    ("round", |a, _| a.round()),
    ("rint", |a, _| a.round_ties_even()),
    ("roundeven", |a, _| a.round_ties_even()),
    ("sin", |a, _| a.sin()),
    ("cos", |a, _| a.cos()),
    ("tan", |a, _| a.tan()),
    ("exp", |a, _| a.exp()),
    ("exp2", |a, _| a.exp2()),
    ("log", |a, _| a.ln()),
    ("log2", |a, _| a.log2()),
    ("log10", |a, _| a.log10()),
    ("pow", f64::powf),
    ("powi", |a, b| a.powi(b as i32)),
    ("atan2", f64::atan2),
    ("hypot", f64::hypot),
    ("copysign", f64::copysign),
    ("minnum", f64::min),
    ("maxnum", f64::max),
    ("minimumnum", f64::min),
    ("maximumnum", f64::max),
    ("fmod", |a, b| a % b),
];

impl Compiler<'_, '_> {
    /// A function of floats, as an intrinsic or from the C library.
    pub(super) fn mathematics(
        &mut self,
        name: &str,
        result: &Type,
        arguments: &[(Type, Operands)],
    ) -> Option<Operands> {
        let (&Type::Float(width), (_, function)) =
            (result, MATHEMATICS.iter().find(|own| own.0 == name)?)
        else {
            return None;
        };
        let (a, (ty, b)) = (*arguments.first()?.1.first()?, arguments.last()?);
        let b = if let Type::Integer(own) = *ty {
            self.float(
                Float::FromInteger { is_signed: true },
                (own, width),
                b[0],
                b[0],
            )
        } else {
            *b.first()?
        };
        Some(vec![self.float(
            Float::Arithmetic(*function),
            (width, width),
            a,
            b,
        )])
    }

    /// `name` lacks `llvm.`. `None` if it is not supported.
    pub(super) fn intrinsic(
        &mut self,
        name: &str,
        result: &Type,
        arguments: &[(Type, Operands)],
    ) -> Option<Operands> {
        let words = Vec::from_iter(name.split('.'));
        if let ["trap" | "ubsantrap" | "debugtrap"] = words[..] {
            self.emit(Instruction::Trap);
            return Some(Vec::new());
        }
        let (width, first) = (arguments.first()?.0.width().ok()?, &arguments.first()?.1);
        match words[..] {
            ["vector", "reduce", operation, _] => {
                let mut lanes = first.iter().copied();
                let op = [
                    ("add", Op::Add),
                    ("or", Op::Or),
                    ("and", Op::And),
                    ("xor", Op::Xor),
                ]
                .into_iter()
                .find(|own| own.0 == operation)?
                .1;
                Some(vec![lanes.next().map(|start| {
                    lanes.fold(start, |a, b| self.binary(op, width, a, b))
                })?])
            }
            [operation, "with", "overflow", _] => Some(
                self.overflowing(
                    operation,
                    width,
                    *first.first()?,
                    *arguments.get(1)?.1.first()?,
                )?
                .into(),
            ),
            _ if let Some(value) = self.mathematics(words[0], result, arguments) => Some(value),
            _ => (0..first.len())
                .map(|lane| {
                    let operands = arguments
                        .iter()
                        .map(|own| own.1.get(lane).or(own.1.first()).copied())
                        .collect::<Option<Vec<_>>>()?;
                    self.lane(&words, (width, result.width().ok()?), &operands)
                })
                .collect(),
        }
    }

    /// The wrapped result, and whether that is not the exact one.
    fn overflowing(
        &mut self,
        operation: &str,
        width: u8,
        a: Operand,
        b: Operand,
    ) -> Option<[Operand; 2]> {
        let ops = match operation {
            "uadd" => [Op::Add, Op::UAddOverflows],
            "sadd" => [Op::Add, Op::SAddOverflows],
            "usub" => [Op::Sub, Op::ULt],
            "ssub" => [Op::Sub, Op::SSubOverflows],
            "umul" => [Op::Mul, Op::UMulOverflows],
            "smul" => [Op::Mul, Op::SMulOverflows],
            _ => return None,
        };
        Some(ops.map(|op| self.binary(op, width, a, b)))
    }

    fn lane(
        &mut self,
        words: &[&str],
        (width, result): (u8, u8),
        operands: &[Operand],
    ) -> Option<Operand> {
        let (zero, all) = (self.constant(0, width), u128::from(width));
        Some(match (words, operands) {
            (["expect" | "threadlocal" | "launder" | "strip", ..], &[a, ..]) => a,
            (["is", "constant", ..], _) => self.constant(0, 1),
            (["ptrmask", ..], &[a, b]) => self.binary(Op::And, width, a, b),
            ([name @ ("fptosi" | "fptoui"), "sat", ..], &[a]) => self.float(
                Float::ToInteger {
                    is_signed: *name == "fptosi",
                },
                (width, result),
                a,
                a,
            ),
            ([name @ ("umin" | "umax" | "smin" | "smax"), _], &[a, b]) => {
                let less = self.binary(
                    if name.starts_with('u') {
                        Op::ULt
                    } else {
                        Op::SLt
                    },
                    width,
                    a,
                    b,
                );
                if name.ends_with("min") {
                    self.select(width, less, a, b)
                } else {
                    self.select(width, less, b, a)
                }
            }
            ([name @ ("ucmp" | "scmp"), ..], &[a, b]) => {
                let op = if *name == "ucmp" { Op::ULt } else { Op::SLt };
                let [below, same, above] =
                    [u128::MAX, 0, 1].map(|bits| self.constant(bits, result));
                let (less, equal) = (
                    self.binary(op, width, a, b),
                    self.binary(Op::Eq, width, a, b),
                );
                let unequal = self.select(result, less, below, above);
                self.select(result, equal, same, unequal)
            }
            (["abs", _], &[a, _]) => {
                let (is_negative, opposite) = (
                    self.binary(Op::SLt, width, a, zero),
                    self.binary(Op::Sub, width, zero, a),
                );
                self.select(width, is_negative, opposite, a)
            }
            ([name, "sat", _], &[a, b]) => {
                let [wrapped, overflows] = self.overflowing(name, width, a, b)?;
                let sign = self.with(Op::AShr, width, a, all - 1);
                let end = match *name {
                    "uadd" => self.constant(u128::MAX, width),
                    "usub" => zero,
                    _ => self.with(Op::Xor, width, sign, mask(width) >> 1),
                };
                self.select(width, overflows, end, wrapped)
            }
            ([name @ ("fshl" | "fshr"), _], &[high, low, by]) => {
                let whole = self.constant(all, width);
                let by = if let Some(by) = self.as_constant(by) {
                    self.constant(by % all, width)
                } else {
                    self.binary(Op::URem, width, by, whole)
                };
                let rest = self.binary(Op::Sub, width, whole, by);
                let (up, down) = if *name == "fshl" {
                    (by, rest)
                } else {
                    (rest, by)
                };
                let (high, low) = (
                    self.binary(Op::Shl, width, high, up),
                    self.binary(Op::LShr, width, low, down),
                );
                self.binary(Op::Or, width, high, low)
            }
            ([name @ ("ctlz" | "cttz"), _], &[a, _]) => {
                (0..all)
                    .rev()
                    .fold(self.constant(all, width), |count, zeros| {
                        let bit = self.with(
                            Op::And,
                            width,
                            a,
                            1 << if *name == "cttz" {
                                zeros
                            } else {
                                all - 1 - zeros
                            },
                        );
                        let (is_clear, zeros) = (
                            self.binary(Op::Eq, width, bit, zero),
                            self.constant(zeros, width),
                        );
                        self.select(width, is_clear, count, zeros)
                    })
            }
            ([name @ ("ctpop" | "bswap" | "bitreverse"), _], &[a]) => {
                let step = if *name == "bswap" { width.min(8) } else { 1 };
                (0..=width - step)
                    .step_by(step.into())
                    .fold(zero, |whole, at| {
                        let shifted = self.with(Op::LShr, width, a, at.into());
                        let part = self.with(Op::And, width, shifted, mask(step));
                        if *name == "ctpop" {
                            return self.binary(Op::Add, width, whole, part);
                        }
                        let moved = self.with(Op::Shl, width, part, (width - step - at).into());
                        self.binary(Op::Or, width, whole, moved)
                    })
            }
            _ => return None,
        })
    }
}
