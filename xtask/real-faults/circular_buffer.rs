/// Each item has a slot of its own, counted from the start and wrapping round once at most.
fn stays_inside(buffer: &CircularBuffer<3, i32>) -> bool {
    if buffer.start >= 3 {
        return false;
    }
    for offset in 0..buffer.size {
        let slot = buffer.start + offset;
        if slot >= 3 && slot - 3 >= buffer.start {
            return false;
        }
    }
    true
}

fn equals(a: &CircularBuffer<3, i32>, b: &CircularBuffer<3, i32>) -> bool {
    a == b
}

/// `None` for a range that is not within the buffer.
fn in_range(buffer: &CircularBuffer<3, i32>, start: usize, end: usize) -> Option<Vec<i32>> {
    (start <= end && end <= buffer.len()).then(|| buffer.range(start..end).copied().collect())
}
