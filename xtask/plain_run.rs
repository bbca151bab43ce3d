
// Appended to the red-black study: one plain run of the full suite of `remove`, with no part of repok.
// It prints the number of tests and the seconds that the loop over them took.

const NODES: usize = 7;
const KEYS: i32 = 14;

/// Every tree with this many nodes and this black height, in pre-order: 0 is empty, 1 red and 2 black.
fn shapes(nodes: usize, height: usize, under_red: bool) -> Vec<Vec<u8>> {
    let mut all = if nodes == 0 && height == 0 { vec![vec![0]] } else { Vec::new() };
    for (code, below) in [(1, (!under_red).then_some(height)), (2, height.checked_sub(1))] {
        let Some(below) = below else { continue };
        for left_nodes in 0..nodes {
            for left in shapes(left_nodes, below, code == 1) {
                for right in shapes(nodes - 1 - left_nodes, below, code == 1) {
                    all.push([vec![code], left.clone(), right].concat());
                }
            }
        }
    }
    all
}

/// Builds a shape, with the set bits of `keys` as its keys in order.
fn build(shape: &mut std::slice::Iter<u8>, keys: &mut u32) -> Link {
    let color = match shape.next()? {
        0 => return None,
        1 => Color::Red,
        _ => Color::Black,
    };
    let left = build(shape, keys);
    let key = keys.trailing_zeros() as i32 + 1;
    *keys &= *keys - 1;
    Some(Box::new(Node { key, color, left, right: build(shape, keys) }))
}

fn main() {
    let mut trees = Vec::new();
    for len in 0..=NODES {
        for shape in (0..=NODES).flat_map(|height| shapes(len, height, false)) {
            let keys = (0..1u32 << KEYS).filter(|keys| keys.count_ones() as usize == len);
            trees.extend(keys.map(|keys| (shape.clone(), keys, len)));
        }
    }
    let (started, mut tests) = (std::time::Instant::now(), 0u64);
    for (shape, keys, len) in &trees {
        for key in 1..=KEYS {
            let mut tree = RedBlackTree { root: build(&mut shape.iter(), &mut keys.clone()), len: *len };
            std::hint::black_box(std::hint::black_box(&mut tree).remove(key));
            assert!(tree.rep_ok());
            tests += 1;
        }
    }
    println!("{tests} {}", started.elapsed().as_secs_f64());
}
