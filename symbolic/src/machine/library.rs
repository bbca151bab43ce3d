//! The few functions of the C library that Rust's own is built on. None reaches the real system.

use super::{Ending, Flow, HANDLED_PER_INSTRUCTION, MOST_COUNTED_BYTES, Machine};
use crate::imprecision::Imprecision;
use crate::memory::Region;
use crate::term::{Op, Value};

/// The alignment of what `malloc` gives.
const ALIGN: usize = 16;
const ZERO: Value = Value::concrete(0);
/// Every random byte is this one. Being opaque, it keeps the hashes that it seeds from the solver.
const RANDOM_BYTE: Value = Value::opaque(0x5a);

impl Machine<'_, '_> {
    /// Calls a function that the IR only declares.
    pub(super) fn call_declared(&mut self, name: &str, arguments: &[Value]) -> Flow<Value> {
        if let Some(hook) = name.strip_prefix("repok_")
            && let Some(result) = self.hook(hook, arguments)?
        {
            return Ok(result);
        }

        // `llvm.memcpy.p0.p0.i64` is `memcpy` with one more argument.
        let intrinsic = name
            .strip_prefix("llvm.")
            .and_then(|rest| rest.split('.').next());
        match (intrinsic.unwrap_or(name), arguments) {
            ("malloc", &[size]) => {
                let size = self.size(size);
                self.allocate(Region::Heap, size, ALIGN)
            }
            ("calloc", &[count, item_size]) => {
                let size = self.size(count).saturating_mul(self.size(item_size));
                self.allocate(Region::Heap, size, ALIGN)
            }
            ("posix_memalign", &[out, align, size]) => {
                let size = self.size(size);
                let block = self.allocate(Region::Heap, size, align.bits as usize)?;
                self.store(out, 64, block)?;
                Ok(ZERO)
            }
            ("realloc", &[old, size]) => self.realloc(old, size),
            ("memcpy" | "memmove", &[to, from, size, ..]) => self.memmove(to, from, size),
            ("memset", &[to, byte, size, ..]) if intrinsic.is_some() => self.memset(to, byte, size),
            ("memcmp" | "bcmp", &[a, b, size]) => self.memcmp(a, b, size),
            (name @ ("memchr" | "memrchr"), &[start, byte, size]) => {
                let start = self.pin_word(start);
                let addresses = addresses(start, self.size(size));
                let byte = self.narrow_int(byte, 8)?;
                match name {
                    "memchr" => self.find(addresses, byte),
                    _ => self.find(addresses.rev(), byte),
                }
            }
            ("strlen", &[start]) => {
                let end = self.find(addresses(start.bits as u64, usize::MAX), ZERO)?;
                Ok(Value::concrete(end.bits.wrapping_sub(start.bits)))
            }
            ("getrandom", &[out, size, _]) => {
                let memory = &mut self.program.memory;
                let filled = memory.fill(out.bits as u64, size.bits as usize, RANDOM_BYTE);
                filled.ok_or_else(|| self.failure())?;
                Ok(size)
            }
            // What is printed goes nowhere.
            ("write", &[file, _, size]) if matches!(file.bits, 1 | 2) => Ok(size),
            // The heap is not used twice, and the one thread never comes to run its destructors.
            ("free" | "__cxa_thread_atexit_impl", _) => Ok(ZERO),
            ("pthread_key_create" | "pthread_setspecific" | "pthread_key_delete", _) => Ok(ZERO),
            ("abort" | "exit" | "_exit" | "_Unwind_RaiseException", _) => Err(self.failure()),
            _ => Err(Ending::Abandoned(Imprecision::Foreign(name.into()))),
        }
    }

    /// Pins a number of bytes, and counts the work of handling them.
    fn size(&mut self, size: Value) -> usize {
        let size = self.pin_word(size) as usize;
        self.work += size.min(MOST_COUNTED_BYTES) as u64 / HANDLED_PER_INSTRUCTION;
        size
    }

    fn realloc(&mut self, old: Value, size: Value) -> Flow<Value> {
        let old = self.pin_word(old);
        let size = self.size(size);
        let new = self.allocate(Region::Heap, size, ALIGN)?;

        let memory = &mut self.program.memory;
        let old_size = memory.block(old).map_or(0, |block| block.end - old);
        let copied = memory.copy(new.bits as u64, old, size.min(old_size as usize));
        copied.ok_or_else(|| self.failure())?;
        Ok(new)
    }

    fn memmove(&mut self, to: Value, from: Value, size: Value) -> Flow<Value> {
        let size = self.size(size);
        let target = self.pin_word(to);
        let source = self.pin_word(from);

        self.program
            .memory
            .copy(target, source, size)
            .ok_or_else(|| self.failure())?;
        Ok(to)
    }

    fn memset(&mut self, to: Value, byte: Value, size: Value) -> Flow<Value> {
        self.check_widths([byte], [8])?;
        let size = self.size(size);
        let target = self.pin_word(to);

        self.program
            .memory
            .fill(target, size, byte)
            .ok_or_else(|| self.failure())?;
        Ok(to)
    }

    /// Gives one term for all the bytes, and no branch for each, so that one query can make two
    /// texts equal.
    fn memcmp(&mut self, a: Value, b: Value, size: Value) -> Flow<Value> {
        let size = self.size(size);
        let a = self.pin_word(a);
        let b = self.pin_word(b);

        // Only the pairs matter that may differ, up to the first that surely does.
        let mut pairs = Vec::new();
        for (a, b) in addresses(a, size).zip(addresses(b, size)) {
            let x = self.load_at(a, 8)?;
            let y = self.load_at(b, 8)?;
            if x.term.is_symbolic() || y.term.is_symbolic() {
                pairs.push((x, y));
            } else if x.bits != y.bits {
                pairs.push((x, y));
                break;
            }
        }

        let [less, greater] = [u32::MAX.into(), 1].map(Value::concrete);
        let mut order = ZERO;
        for (x, y) in pairs.into_iter().rev() {
            let is_less = self.binary(Op::ULt, 8, x, y);
            let is_equal = self.binary(Op::Eq, 8, x, y);
            let unequal = self.select(32, is_less, less, greater);
            order = self.select(32, is_equal, order, unequal);
        }
        Ok(order)
    }

    /// The first of these addresses that holds a byte, or null.
    fn find(&mut self, addresses: impl Iterator<Item = u64>, wanted: Value) -> Flow<Value> {
        for address in addresses {
            let byte = self.load_at(address, 8)?;
            let is_wanted = self.binary(Op::Eq, 8, byte, wanted);
            if self.branch(is_wanted) {
                return Ok(Value::concrete(address.into()));
            }
        }
        Ok(ZERO)
    }
}

fn addresses(start: u64, size: usize) -> impl DoubleEndedIterator<Item = u64> {
    (0..size as u64).map(move |offset| start.wrapping_add(offset))
}
