//! Compiles the instructions that neither jump nor call.

use super::function::{Compiler, Operands};
use super::tokens::Tokens;
use super::types::Type;
use super::{Float, Instruction, Operand, Parsed};
use crate::term::{Op, signed};

const INTEGER: [(&str, Op); 13] = [
    ("add", Op::Add),
    ("sub", Op::Sub),
    ("mul", Op::Mul),
    ("udiv", Op::UDiv),
    ("sdiv", Op::SDiv),
    ("urem", Op::URem),
    ("srem", Op::SRem),
    ("and", Op::And),
    ("or", Op::Or),
    ("xor", Op::Xor),
    ("shl", Op::Shl),
    ("lshr", Op::LShr),
    ("ashr", Op::AShr),
];
const PREDICATES: [&str; 10] = [
    "eq", "ne", "ult", "uge", "ugt", "ule", "slt", "sge", "sgt", "sle",
];
/// Each at the position whose bits say when it holds.
const FLOAT_PREDICATES: [&str; 16] = [
    "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult",
    "ule", "une", "true",
];

fn integer(name: &str) -> Option<Op> {
    INTEGER.iter().find(|own| own.0 == name).map(|own| own.1)
}

impl<'a> Compiler<'a, '_> {
    pub(super) fn instruction(
        &mut self,
        opcode: &str,
        tokens: &mut Tokens<'a>,
    ) -> Parsed<Operands> {
        let arithmetic = |own: &mut Self, tokens: &mut Tokens<'a>, op| {
            own.lanes(tokens, |own, width, a, b| {
                own.float(Float::Arithmetic(op), (width, width), a, b)
            })
        };
        match opcode {
            _ if let Some(op) = integer(opcode) => {
                self.lanes(tokens, |own, width, a, b| own.binary(op, width, a, b))
            }
            "icmp" => {
                tokens.eat("samesign");
                let predicate = Some(tokens.take())
                    .filter(|own| PREDICATES.contains(own))
                    .ok_or(opcode)?;
                self.lanes(tokens, |own, width, a, b| {
                    own.compare(predicate, width, a, b)
                })
            }
            "fcmp" => {
                tokens.skip_until(|token| FLOAT_PREDICATES.contains(&token));
                let when = FLOAT_PREDICATES
                    .iter()
                    .position(|own| tokens.eat(own))
                    .ok_or(opcode)?;
                self.lanes(tokens, |own, width, a, b| {
                    own.float(Float::Compare(when as u8), (width, 1), a, b)
                })
            }
            "fadd" => arithmetic(self, tokens, |a, b| a + b),
            "fsub" => arithmetic(self, tokens, |a, b| a - b),
            "fmul" => arithmetic(self, tokens, |a, b| a * b),
            "fdiv" => arithmetic(self, tokens, |a, b| a / b),
            "frem" => arithmetic(self, tokens, |a, b| a % b),
            "fneg" => {
                let (ty, lanes) = self.typed(tokens)?;
                lanes
                    .into_iter()
                    .map(|a| Ok(self.with(Op::Xor, ty.width()?, a, 1 << (ty.width()? - 1))))
                    .collect()
            }
            "freeze" => Ok(self.typed(tokens)?.1),
            "select" => {
                let ((_, conditions), (ty, a), (_, b)) = (
                    self.typed(tokens)?,
                    self.typed(tokens)?,
                    self.typed(tokens)?,
                );
                let all = ty
                    .leaves()?
                    .into_iter()
                    .zip(conditions.into_iter().cycle())
                    .zip(a.into_iter().zip(b));
                Ok(all
                    .map(|((leaf, condition), (a, b))| {
                        self.made(|to| Instruction::Select {
                            to,
                            width: leaf.width,
                            is_pointer: leaf.is_pointer,
                            condition,
                            a,
                            b,
                        })
                    })
                    .collect())
            }
            "zext" | "sext" | "trunc" | "ptrtoint" | "ptrtoaddr" | "inttoptr" | "bitcast"
            | "fpext" | "fptrunc" | "fptosi" | "fptoui" | "sitofp" | "uitofp" => {
                self.cast(opcode, tokens)
            }
            "extractvalue" | "insertvalue" => self.member(opcode == "insertvalue", tokens),
            "extractelement" | "insertelement" | "shufflevector" => self.shuffle(opcode, tokens),
            "alloca" | "load" | "store" | "getelementptr" => self.access(opcode, tokens),
            "atomicrmw" | "cmpxchg" => self.exchange(opcode, tokens),
            "ret" => {
                let result = if tokens.eat("void") {
                    Vec::new()
                } else {
                    self.typed(tokens)?.1
                };
                self.emit(Instruction::Return(result.into()));
                Ok(Vec::new())
            }
            "fence" | "unreachable" => Ok(Vec::new()),
            _ => Err(opcode.into()),
        }
    }

    fn lanes(
        &mut self,
        tokens: &mut Tokens<'a>,
        each: impl Fn(&mut Self, u8, Operand, Operand) -> Operand,
    ) -> Parsed<Operands> {
        let (ty, a) = self.typed(tokens)?;
        let (b, width) = (self.value(&ty, tokens)?, ty.width()?);
        Ok(a.into_iter()
            .zip(b)
            .map(|(a, b)| each(self, width, a, b))
            .collect())
    }

    pub(super) fn binary(&mut self, op: Op, width: u8, a: Operand, b: Operand) -> Operand {
        self.made(|to| Instruction::Binary {
            to,
            op,
            width,
            a,
            b,
        })
    }

    pub(super) fn with(&mut self, op: Op, width: u8, a: Operand, constant: u128) -> Operand {
        let constant = self.constant(constant, width);
        self.binary(op, width, a, constant)
    }

    pub(super) fn select(
        &mut self,
        width: u8,
        condition: Operand,
        a: Operand,
        b: Operand,
    ) -> Operand {
        self.made(|to| Instruction::Select {
            to,
            width,
            is_pointer: false,
            condition,
            a,
            b,
        })
    }

    pub(super) fn resize(
        &mut self,
        (width, result): (u8, u8),
        is_signed: bool,
        a: Operand,
    ) -> Operand {
        if width == result {
            a
        } else {
            self.made(|to| Instruction::Resize {
                to,
                width,
                result,
                is_signed,
                a,
            })
        }
    }

    pub(super) fn float(
        &mut self,
        op: Float,
        (width, result): (u8, u8),
        a: Operand,
        b: Operand,
    ) -> Operand {
        self.made(|to| Instruction::Float {
            to,
            op,
            width,
            result,
            a,
            b,
        })
    }

    pub(super) fn compare(
        &mut self,
        predicate: &str,
        width: u8,
        a: Operand,
        b: Operand,
    ) -> Operand {
        let op = if predicate.starts_with('u') {
            Op::ULt
        } else if predicate.starts_with('s') {
            Op::SLt
        } else {
            Op::Eq
        };
        let holds = if predicate.ends_with("gt") || predicate.ends_with("le") {
            self.binary(op, width, b, a)
        } else {
            self.binary(op, width, a, b)
        };
        if predicate.ends_with('e') {
            self.with(Op::Xor, 1, holds, 1)
        } else {
            holds
        }
    }

    fn cast(&mut self, opcode: &str, tokens: &mut Tokens<'a>) -> Parsed<Operands> {
        let ((from, lanes), to) = (self.typed(tokens)?, self.ty(tokens)?);
        let (widths, is_signed) = (
            (from.width()?, to.width()?),
            matches!(opcode, "sext" | "fptosi" | "sitofp"),
        );
        if opcode == "bitcast" && widths.0 != widths.1 {
            return self.repack(&lanes, widths);
        }
        let each = |a| match opcode {
            "fpext" | "fptrunc" => self.float(Float::Arithmetic(|a, _| a), widths, a, a),
            "fptosi" | "fptoui" => self.float(Float::ToInteger { is_signed }, widths, a, a),
            "sitofp" | "uitofp" => self.float(Float::FromInteger { is_signed }, widths, a, a),
            _ => self.resize(widths, is_signed, a),
        };
        Ok(lanes.into_iter().map(each).collect())
    }

    /// The same bits in lanes of another width.
    fn repack(&mut self, lanes: &[Operand], (from, to): (u8, u8)) -> Parsed<Operands> {
        if from.max(to) % from.min(to) != 0 {
            return Err("bitcast".into());
        }
        let mut packed = Vec::new();
        for group in lanes.chunks((to / from).max(1).into()) {
            if from > to {
                for part in 0..from / to {
                    let shifted = self.with(Op::LShr, from, group[0], (part * to).into());
                    packed.push(self.resize((from, to), false, shifted));
                }
            } else {
                let zero = self.constant(0, to);
                packed.push(group.iter().zip(0..).fold(zero, |whole, (&lane, at)| {
                    let wide = self.resize((from, to), false, lane);
                    let shifted = self.with(Op::Shl, to, wide, at * u128::from(from));
                    self.binary(Op::Or, to, whole, shifted)
                }));
            }
        }
        Ok(packed)
    }

    fn member(&mut self, inserts: bool, tokens: &mut Tokens<'a>) -> Parsed<Operands> {
        let (whole, mut leaves) = self.typed(tokens)?;
        let new = if inserts {
            Some(self.typed(tokens)?.1)
        } else {
            None
        };
        let (mut ty, mut start) = (&whole, 0);
        while tokens.eat(",")
            && let Ok(position) = tokens.number()
        {
            let part = ty.part(position).ok_or("a missing field")?;
            start += (0..position)
                .filter_map(|before| ty.part(before)?.leaves().ok())
                .map(|leaves| leaves.len())
                .sum::<usize>();
            ty = part;
        }
        let old = Vec::from_iter(
            leaves.splice(start..start + ty.leaves()?.len(), new.unwrap_or_default()),
        );
        Ok(if inserts { leaves } else { old })
    }

    fn shuffle(&mut self, opcode: &str, tokens: &mut Tokens<'a>) -> Parsed<Operands> {
        let mut lanes = self.typed(tokens)?.1;
        if opcode != "extractelement" {
            lanes.extend(self.typed(tokens)?.1);
        }
        let chosen = self.typed(tokens)?.1;
        let positions = chosen.iter().map(|&own| {
            self.as_constant(own)
                .map(|at| at as usize)
                .filter(|&at| at < lanes.len())
                .ok_or(opcode)
        });
        let positions = positions.collect::<Result<Vec<_>, _>>()?;
        if let ("insertelement", &[position]) = (opcode, &positions[..]) {
            lanes.swap_remove(position);
            return Ok(lanes);
        }
        Ok(positions.into_iter().map(|at| lanes[at]).collect())
    }

    fn offset(&mut self, address: Operand, by: i128) -> Operand {
        if by == 0 {
            address
        } else {
            self.with(Op::Add, 64, address, by as u128)
        }
    }

    fn access(&mut self, opcode: &str, tokens: &mut Tokens<'a>) -> Parsed<Operands> {
        let ty = self.ty(tokens)?;
        if opcode == "alloca" {
            let align = if tokens.eat(",") {
                tokens
                    .expect("align")
                    .map_err(|_| opcode)
                    .and(tokens.number().map_err(|_| opcode))?
            } else {
                ty.align()
            };
            return Ok(vec![self.made(|to| Instruction::Allocate {
                to,
                size: ty.size() as u32,
                align: align as u32,
            })]);
        }
        let values = if opcode == "store" {
            self.value(&ty, tokens)?
        } else {
            Vec::new()
        };
        let (base, _) = self.one(tokens)?;
        if opcode == "getelementptr" {
            return self.element(ty, base, tokens);
        }
        if matches!(&ty, Type::Array { item, is_vector: true, .. } if item.width()? % 8 != 0) {
            return Err("a vector of bits in memory".into());
        }
        let mut loaded = Vec::new();
        for (position, leaf) in ty.leaves()?.into_iter().enumerate() {
            let (address, width) = (self.offset(base, leaf.offset as i128), leaf.width);
            match values.get(position) {
                Some(&value) => self.emit(Instruction::Store {
                    width,
                    value,
                    address,
                }),
                None => loaded.push(self.made(|to| Instruction::Load {
                    to,
                    width,
                    is_pointer: leaf.is_pointer,
                    address,
                })),
            }
        }
        Ok(loaded)
    }

    fn element(
        &mut self,
        item: Type,
        mut address: Operand,
        tokens: &mut Tokens<'a>,
    ) -> Parsed<Operands> {
        let mut ty = &Type::Array {
            item: item.into(),
            len: 0,
            is_vector: false,
        };
        while tokens.eat(",") && !tokens.peek().starts_with('!') {
            let (index, width) = self.one(tokens)?;
            (address, ty) = match (ty, self.as_constant(index)) {
                (Type::Array { item, .. }, Some(index)) => (
                    self.offset(
                        address,
                        signed(index, width).wrapping_mul(item.size() as i128),
                    ),
                    &**item,
                ),
                (Type::Array { item, .. }, None) => {
                    let index = self.resize((width, 64), true, index);
                    let scaled = if item.size() == 1 {
                        index
                    } else {
                        self.with(Op::Mul, 64, index, item.size() as u128)
                    };
                    (self.binary(Op::Add, 64, address, scaled), &**item)
                }
                (_, position) => {
                    let (position, part) = position
                        .and_then(|own| Some((own as usize, ty.part(own as usize)?)))
                        .ok_or("getelementptr")?;
                    (self.offset(address, ty.offset(position) as i128), part)
                }
            };
        }
        Ok(vec![address])
    }

    /// There is one thread, so an atomic operation is a load and a store.
    fn exchange(&mut self, opcode: &str, tokens: &mut Tokens<'a>) -> Parsed<Operands> {
        tokens.eat("volatile");
        let operation = tokens.peek();
        let ((address, _), (given, width)) = (self.one(tokens)?, self.one(tokens)?);
        let mut results = vec![self.made(|to| Instruction::Load {
            to,
            width,
            is_pointer: false,
            address,
        })];
        let value = match integer(operation) {
            _ if opcode == "cmpxchg" => {
                let (new, _) = self.one(tokens)?;
                results.push(self.binary(Op::Eq, width, results[0], given));
                self.select(width, results[1], new, results[0])
            }
            Some(op) => self.binary(op, width, results[0], given),
            None if operation == "xchg" => given,
            None => return Err(format!("atomicrmw {operation}")),
        };
        self.emit(Instruction::Store {
            width,
            value,
            address,
        });
        Ok(results)
    }
}
