//! A max-heap in the first slots of an array.

const VACANT: i32 = -1;

pub struct HeapArray {
    size: usize,
    array: Vec<i32>,
}

impl HeapArray {
    pub fn rep_ok(&self) -> bool {
        if self.size > self.array.len() {
            return false;
        }
        for i in 0..self.size {
            if self.array[i] == VACANT || (i > 0 && self.array[i] > self.array[(i - 1) / 2]) {
                return false;
            }
        }
        (self.size..self.array.len()).all(|i| self.array[i] == VACANT)
    }
}
