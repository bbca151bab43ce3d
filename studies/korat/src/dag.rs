//! A directed acyclic graph with no lone node.
//!
//! An edge holds a label, and the labels stand for the nodes in the order in which they first appear.

use std::rc::Rc;

pub struct Dag {
    nodes: Vec<Node>,
}

struct Node {
    children: Vec<Rc<Label>>,
}

pub struct Label;

struct Walk {
    labels: Vec<*const Label>,
    /// Of each node that has been left: 1 plus its children's weights.
    weights: Vec<Option<u64>>,
    on_path: Vec<bool>,
    touched: Vec<bool>,
}

impl Dag {
    pub fn rep_ok(&self) -> bool {
        let len = self.nodes.len();
        let mut walk = Walk {
            labels: Vec::new(),
            weights: vec![None; len],
            on_path: vec![false; len],
            touched: vec![false; len],
        };
        (0..len).all(|index| self.weight(index, &mut walk).is_some()) && !walk.touched.contains(&false)
    }

    /// `None` if the node lies on a cycle, or its children repeat or grow heavier.
    fn weight(&self, index: usize, walk: &mut Walk) -> Option<u64> {
        if walk.weights[index].is_some() || std::mem::replace(&mut walk.on_path[index], true) {
            return walk.weights[index];
        }
        let (mut earlier, mut previous, mut sum) = (Vec::new(), u64::MAX, 1);
        for label in &self.nodes[index].children {
            let child = walk.node_of(Rc::as_ptr(label));
            if earlier.contains(&child) {
                return None;
            }
            earlier.push(child);
            previous = self.weight(child, walk).filter(|&weight| weight <= previous)?;
            sum += previous;
            (walk.touched[index], walk.touched[child]) = (true, true);
        }
        walk.weights[index] = Some(sum);
        Some(sum)
    }
}

impl Walk {
    fn node_of(&mut self, label: *const Label) -> usize {
        self.labels.iter().position(|&known| known == label).unwrap_or_else(|| {
            self.labels.push(label);
            self.labels.len() - 1
        })
    }
}
