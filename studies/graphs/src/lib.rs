//! Directed graphs as sorted adjacency lists, with and without weights.

/// A vertex is its position in `successors`.
#[derive(Default)]
pub struct Digraph {
    successors: Vec<Vec<usize>>,
}

/// The edges are kept apart from their weights, which stand in the same order.
#[derive(Default)]
pub struct Weighted {
    graph: Digraph,
    weights: Vec<i32>,
}

impl Digraph {
    pub fn add_vertex(&mut self) -> usize {
        self.successors.push(Vec::new());
        self.successors.len() - 1
    }

    /// False if the edge is there already, is a loop, or lacks an end.
    pub fn add_edge(&mut self, from: usize, to: usize) -> bool {
        if from == to || from.max(to) >= self.successors.len() {
            return false;
        }
        let Err(position) = self.successors[from].binary_search(&to) else { return false };
        self.successors[from].insert(position, to);
        true
    }

    pub fn has_edge(&self, from: usize, to: usize) -> bool {
        from < self.successors.len() && self.successors[from].contains(&to)
    }

    /// Whether some vertex has no successor.
    pub fn has_sink(&self) -> bool {
        self.successors.iter().any(|own| own.is_empty())
    }

    pub fn has_cycle(&self) -> bool {
        (0..self.successors.len()).any(|start| self.reached_from(start)[start])
    }

    /// Each list ascends strictly, and holds only other vertices.
    pub fn rep_ok(&self) -> bool {
        let len = self.successors.len();
        self.successors.iter().enumerate().all(|(from, own)| {
            own.iter().all(|&to| to < len && to != from) && own.windows(2).all(|pair| pair[0] < pair[1])
        })
    }

    /// The vertices that a path of one edge or more leads to.
    fn reached_from(&self, start: usize) -> Vec<bool> {
        let (mut is_reached, mut stack) = (vec![false; self.successors.len()], vec![start]);
        while let Some(from) = stack.pop() {
            stack.extend(
                self.successors[from].iter().filter(|&&to| !std::mem::replace(&mut is_reached[to], true)),
            );
        }
        is_reached
    }

    fn edges(&self) -> usize {
        (0..self.successors.len()).map(|from| self.successors[from].len()).sum()
    }
}

impl Weighted {
    pub fn add_vertex(&mut self) -> usize {
        self.graph.add_vertex()
    }

    /// False if the edge is there already, is a loop, or lacks an end.
    pub fn add_edge(&mut self, from: usize, to: usize, weight: i32) -> bool {
        let is_new = self.graph.add_edge(from, to);
        if let Some(position) = self.position(from, to).filter(|_| is_new) {
            self.weights.insert(position, weight);
        }
        is_new
    }

    pub fn weight(&self, from: usize, to: usize) -> Option<i32> {
        Some(self.weights[self.position(from, to)?])
    }

    pub fn has_negative_weight(&self) -> bool {
        self.weights.iter().any(|&weight| weight < 0)
    }

    pub fn rep_ok(&self) -> bool {
        self.graph.rep_ok() && self.weights.len() == self.graph.edges()
    }

    fn position(&self, from: usize, to: usize) -> Option<usize> {
        let own = self.graph.successors.get(from)?.iter().position(|&other| other == to)?;
        Some(own + self.graph.successors.iter().take(from).map(|earlier| earlier.len()).sum::<usize>())
    }
}

/// Whether a graph is empty, has at least half of the edges that it could, and has all of them.
pub fn class(graph: &Digraph) -> [bool; 3] {
    let (vertices, edges) = (graph.successors.len(), graph.edges());
    let most = vertices * vertices.saturating_sub(1);
    [vertices == 0, 2 * edges >= most, edges == most]
}

/// The same, then whether it has no cycle, has a negative weight, and is strongly connected.
pub fn weighted_class(weighted: &Weighted) -> ([bool; 3], [bool; 3]) {
    let graph = &weighted.graph;
    let reaches_all = |start| graph.reached_from(start).iter().enumerate().all(|(to, &is)| is || to == start);
    let is_connected = (0..graph.successors.len()).all(reaches_all);
    (class(graph), [!graph.has_cycle(), weighted.has_negative_weight(), is_connected])
}
