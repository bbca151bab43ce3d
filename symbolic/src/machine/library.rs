//! The few functions of the C library that Rust's own is built on. None of them reaches the real system.

use super::{Ending, Flow, Machine};
use crate::Imprecision;
use crate::memory::Region;
use crate::term::{Op, Term, Value};

const ALIGN: usize = 16;

impl Machine<'_, '_> {
    /// Calls a function that is only declared.
    pub(super) fn outside(&mut self, name: &str, arguments: &[Value]) -> Flow<Value> {
        if let Some(hook) = name.strip_prefix("repok_")
            && let Some(result) = self.hook(hook, arguments)?
        {
            return Ok(result);
        }
        let stem = name
            .strip_prefix("llvm.")
            .and_then(|rest| rest.split('.').next())
            .unwrap_or(name);
        let zero = Value::of(0);
        Ok(match (stem, arguments) {
            ("malloc", &[size]) => {
                let size = self.size(size);
                self.allocate(Region::Heap, size, ALIGN)?
            }
            ("calloc", &[count, each]) => {
                let size = self.size(count).saturating_mul(self.size(each));
                self.allocate(Region::Heap, size, ALIGN)?
            }
            ("posix_memalign", &[out, align, size]) => {
                let size = self.size(size);
                let block = self.allocate(Region::Heap, size, align.bits as usize)?;
                self.store(out, 64, block).map(|()| zero)?
            }
            ("realloc", &[old, size]) => {
                let (old, size) = (self.pin(old, 64) as u64, self.size(size));
                let (new, kept) = (
                    self.allocate(Region::Heap, size, ALIGN)?,
                    self.program
                        .memory
                        .block(old)
                        .map_or(0, |own| own.end - old),
                );
                self.program
                    .memory
                    .copy(new.bits as u64, old, size.min(kept as usize))
                    .map(|()| new)
                    .ok_or_else(|| self.failure(0))?
            }
            ("memcpy" | "memmove", &[to, from, size, ..]) => {
                let (size, target, source) = (
                    self.size(size),
                    self.pin(to, 64) as u64,
                    self.pin(from, 64) as u64,
                );
                self.program
                    .memory
                    .copy(target, source, size)
                    .map(|()| to)
                    .ok_or_else(|| self.failure(0))?
            }
            ("memset", &[to, byte, size, ..]) if name != stem => {
                let (size, target) = (self.size(size), self.pin(to, 64) as u64);
                self.program
                    .memory
                    .fill(target, size, byte)
                    .map(|()| to)
                    .ok_or_else(|| self.failure(0))?
            }
            ("memcmp" | "bcmp", &[a, b, size]) => self.order(a, b, size)?,
            ("memchr" | "memrchr", &[start, byte, size]) => {
                let (start, size, byte) = (
                    self.pin(start, 64),
                    self.size(size) as u128,
                    self.resize((32, 8), false, byte),
                );
                self.find(
                    (0..size).map(|at| start + if stem == "memchr" { at } else { size - 1 - at }),
                    byte,
                )?
            }
            ("strlen", &[start]) => Value::of(self.find(start.bits.., zero)?.bits - start.bits),
            ("getrandom", &[out, size, _]) => self
                .program
                .memory
                .fill(
                    out.bits as u64,
                    size.bits as usize,
                    Value {
                        bits: 0x5a,
                        term: Term::OPAQUE,
                    },
                )
                .map(|()| size)
                .ok_or_else(|| self.failure(0))?,
            // What is printed goes nowhere.
            ("write", &[file, _, size]) if file.bits == 1 || file.bits == 2 => size,
            (
                "free"
                | "__cxa_thread_atexit_impl"
                | "pthread_key_create"
                | "pthread_setspecific"
                | "pthread_key_delete",
                _,
            ) => zero,
            ("abort" | "exit" | "_exit" | "_Unwind_RaiseException", _) => {
                return Err(self.failure(0));
            }
            _ => return Err(Ending::Abandoned(Imprecision::Foreign(name.into()))),
        })
    }

    fn size(&mut self, size: Value) -> usize {
        let size = self.pin(size, 64) as usize;
        self.steps += size.min(1 << 30) as u64 / 64;
        size
    }

    /// The first of these addresses that holds a byte, or null.
    fn find(&mut self, addresses: impl Iterator<Item = u128>, byte: Value) -> Flow<Value> {
        for address in addresses.map(Value::of) {
            let own = self.load(address, 8, false)?;
            let is_it = self.binary(Op::Eq, 8, own, byte);
            if self.branch(is_it) {
                return Ok(address);
            }
        }
        Ok(Value::of(0))
    }

    /// One term for all the bytes, so that one query can make two texts equal.
    fn order(&mut self, a: Value, b: Value, size: Value) -> Flow<Value> {
        let (size, a, b, mut pairs) = (
            self.size(size) as u128,
            self.pin(a, 64),
            self.pin(b, 64),
            Vec::new(),
        );
        for at in 0..size {
            let (x, y) = (
                self.load(Value::of(a + at), 8, false)?,
                self.load(Value::of(b + at), 8, false)?,
            );
            let is_open = x.term.is_symbolic() || y.term.is_symbolic();
            pairs.extend((is_open || x.bits != y.bits).then_some((x, y)));
            if !is_open && x.bits != y.bits {
                break;
            }
        }
        Ok(pairs.into_iter().rev().fold(Value::of(0), |rest, (x, y)| {
            let (less, equal) = (self.binary(Op::ULt, 8, x, y), self.binary(Op::Eq, 8, x, y));
            let unequal = self.select(32, less, Value::of(u32::MAX.into()), Value::of(1));
            self.select(32, equal, rest, unequal)
        }))
    }
}
