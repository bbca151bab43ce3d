/// The keys that new values get in a slab which was collected from some others.
fn next_keys(keys: Vec<usize>, inserts: usize) -> Vec<usize> {
    let mut slab: Slab<()> = keys.into_iter().map(|key| (key, ())).collect();
    (0..inserts).map(|_| slab.insert(())).collect()
}
