fn keys_after_puts(capacity: usize, keys: alloc::vec::Vec<u8>) -> alloc::vec::Vec<u8> {
    let mut cache = LruCache::new(capacity);
    for key in keys {
        cache.put(key, ());
    }
    cache.iter().map(|(key, _)| *key).collect()
}

/// How many of the values have not been dropped.
fn held_after_clear(capacity: usize, keys: alloc::vec::Vec<u8>) -> usize {
    let value = alloc::rc::Rc::new(());
    let mut cache = LruCache::new(capacity);
    for key in keys {
        cache.put(key, value.clone());
    }
    cache.clear();
    alloc::rc::Rc::strong_count(&value) - 1
}
