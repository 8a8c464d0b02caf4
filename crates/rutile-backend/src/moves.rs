//! Turns moves that happen all at once into moves that happen one by one.

/// Orders `(to, from)` moves, whose destinations differ, so that none overwrites a source that is still needed.
pub fn sequence<R: Copy + PartialEq>(mut pending: Vec<(R, R)>, scratch: R, mut emit: impl FnMut(R, R)) {
    pending.retain(|(to, from)| to != from);
    while let Some(&(_, first_source)) = pending.first() {
        let ready = pending.iter().position(|(to, _)| pending.iter().all(|(_, from)| from != to));
        if let Some(index) = ready {
            let (to, from) = pending.swap_remove(index);
            emit(to, from);
        } else {
            // Only cycles are left. Break one.
            emit(scratch, first_source);
            pending.iter_mut().filter(|(_, from)| *from == first_source).for_each(|(_, from)| *from = scratch);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #[test]
        fn every_destination_gets_its_source(sources in prop::collection::vec(prop::option::of(0..8_usize), 8)) {
            let moves = sources.iter().enumerate().filter_map(|(to, from)| Some((to, (*from)?))).collect();
            let mut registers: Vec<usize> = (0..9).collect();
            super::sequence(moves, 8, |to, from| registers[to] = registers[from]);
            for (register, source) in sources.iter().enumerate() {
                prop_assert_eq!(registers[register], source.unwrap_or(register));
            }
        }
    }
}
