//! Vectors that grow by less than doubling, since the JIT's memory is mostly these.

/// Most tables of an ISEQ stay small, so they grow in small steps.
pub fn insert<T>(table: &mut Vec<T>, index: usize, item: T) {
    if table.len() == table.capacity() {
        table.reserve_exact((table.len() / 4).max(3));
    }
    table.insert(index, item);
}

/// Makes room in a table that lasts as long as the process. Doubling would waste up to half of it.
pub fn grow<T>(table: &mut Vec<T>, more: usize) {
    if table.capacity() - table.len() < more {
        table.reserve_exact(more.max(table.len() / 8).max(256));
    }
}

pub fn bytes_of<T>(table: &Vec<T>) -> usize {
    table.capacity() * size_of::<T>()
}
