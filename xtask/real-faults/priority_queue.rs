fn priorities_in_order(priorities: Vec<u8>) -> Vec<u8> {
    let items: Vec<(usize, u8)> = priorities.into_iter().enumerate().collect();
    let queue: PriorityQueue<usize, u8> = PriorityQueue::from(items);
    queue.into_sorted_iter().map(|(_, priority)| priority).collect()
}
