/// There are blocks for all the bits, and no bit beyond the last is set.
fn has_clean_blocks(bits: &BitVec) -> bool {
    if bits.storage.len() * 32 < bits.nbits {
        return false;
    }
    for (position, block) in bits.storage.iter().enumerate() {
        let used = bits.nbits.saturating_sub(position * 32);
        if used < 32 && block >> used != 0 {
            return false;
        }
    }
    true
}
