//! Contexts: frame states, packed into words and interned.
//!
//! | Words | Hold |
//! |---|---|
//! | 1 | the length in words, the attempt and the flags |
//! | 1 | the stack's depth and how much of it is stored |
//! | 0 or 1 | the receiver's shape |
//! | 1 for each slot | which slot, its place and its type; then two for its class and two for its constant, if any |

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use ir::{Attempt, FrameState, Place, Slot, SlotState, Type};
use vm::{Class, Opaque, Shape, Value};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Context {
    pub state: FrameState<Place>,
    /// Whether other edges may lead to the same block. If not, it is only the rest of its predecessor.
    pub shared: bool,
}

/// Equal contexts have equal ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ContextId(u32);

const _: () = assert!(size_of::<ContextId>() == 4);

#[derive(Default)]
pub struct Contexts {
    words: Vec<u32>,
    index: HashTable<ContextId>,
}

/// Fields of a word, from its low bits up.
#[derive(Default)]
struct Bits {
    word: u32,
    used: u32,
}

impl Bits {
    fn with(self, width: u32, field: impl Into<u32>) -> Self {
        let field = field.into();
        assert!(field >> width == 0 && self.used + width <= u32::BITS);
        Self { word: self.word | field << self.used, used: self.used + width }
    }

    fn take(&mut self, width: u32) -> u32 {
        self.used += width;
        (self.word >> (self.used - width)) & ((1 << width) - 1)
    }

    fn flag(&mut self) -> bool {
        self.take(1) != 0
    }
}

const LENGTH_BITS: u32 = 10;

fn packed_at(words: &[u32], id: ContextId) -> &[u32] {
    let start = id.0 as usize;
    &words[start..start + Bits { word: words[start], used: 0 }.take(LENGTH_BITS) as usize]
}

fn pack(Context { state, shared }: &Context) -> Vec<u32> {
    let mut words = Vec::with_capacity(3 + 5 * state.slots.len());
    words.extend([0, Bits::default().with(16, state.depth).with(16, state.stored).word]);
    words.extend(state.receiver_shape.map(Shape::bits));
    for &SlotState { slot, ty, value } in &state.slots {
        let (area, index) = match slot {
            Slot::Receiver => (0_u8, 0),
            Slot::Local(index) => (1, index.into()),
            Slot::Stack(index) => (2, state.depth - 1 - index),
        };
        let (kind, number, constant) = match value {
            None => (0_u8, 0, None),
            Some(Place::Register(number)) => (1, number, None),
            Some(Place::FloatRegister(number)) => (2, number, None),
            Some(Place::Spill(number)) => (3, number, None),
            Some(Place::Constant(constant)) => (4, 0, Some(constant)),
        };
        let class = ty.exact_class().map(Opaque::<Class>::value);
        let fields = Bits::default().with(2, area).with(5, index).with(3, kind).with(5, number);
        words.push(fields.with(Type::BITS, ty.bits()).with(1, class.is_some()).word);
        words.extend(
            class.into_iter().chain(constant).flat_map(|value| [value.bits() as u32, (value.bits() >> 32) as u32]),
        );
    }
    let flags = [
        *shared,
        state.attempt.careful,
        state.assumes_private_locals,
        state.after_c_method,
        state.receiver_shape.is_some(),
    ];
    let header = Bits::default().with(LENGTH_BITS, words.len() as u32).with(8, state.attempt.misses);
    words[0] = flags.into_iter().fold(header, |header, flag| header.with(1, flag)).word;
    words
}

fn unpack(words: &[u32]) -> Context {
    let mut slots = Vec::with_capacity(words.len() - 2);
    let mut words = words.iter().map(|&word| Bits { word, used: 0 });
    let mut next = || words.next();
    let (mut header, mut stack) = next().zip(next()).expect("a context has a header");
    let (_, misses) = (header.take(LENGTH_BITS), header.take(8) as u8);
    let [shared, careful, assumes_private_locals, after_c_method, has_shape] = [(); 5].map(|()| header.flag());
    let (depth, stored) = (stack.take(16) as u16, stack.take(16) as u16);
    let receiver_shape = has_shape.then(&mut next).flatten().and_then(|bits| Shape::from_bits(bits.word));

    while let Some(mut fields) = next() {
        let mut wide = || next().zip(next()).map_or(0, |(low, high)| u64::from(low.word) | u64::from(high.word) << 32);
        let slot = match (fields.take(2), fields.take(5)) {
            (0, _) => Slot::Receiver,
            (1, index) => Slot::Local(index as u8),
            (_, distance) => Slot::Stack(depth - 1 - distance as u16),
        };
        let (kind, number, kinds) = (fields.take(3), fields.take(5) as u8, fields.take(Type::BITS) as u16);
        // SAFETY: code that can lead to a context keeps the objects in it alive and in place.
        let class = fields.flag().then(|| unsafe { Class::at(wide() as usize) }).flatten();
        let value = match kind {
            0 => None,
            1 => Some(Place::Register(number)),
            2 => Some(Place::FloatRegister(number)),
            3 => Some(Place::Spill(number)),
            // SAFETY: likewise.
            _ => Some(Place::Constant(unsafe { Value::from_bits(wide()) }.into())),
        };
        slots.push(SlotState { slot, ty: Type::from_bits(kinds, class.map(Opaque::from)), value });
    }
    let attempt = Attempt { misses, careful };
    Context {
        state: FrameState { depth, stored, slots, receiver_shape, attempt, assumes_private_locals, after_c_method },
        shared,
    }
}

impl Contexts {
    pub fn intern(&mut self, context: &Context) -> ContextId {
        let (packed, Self { words, index }) = (pack(context), self);
        let hash = FxBuildHasher.hash_one(&packed[..]);
        if let Some(&id) = index.find(hash, |&id| packed_at(words, id) == packed) {
            return id;
        }
        let id = ContextId(words.len() as u32);
        crate::host::grow(words, packed.len());
        words.extend(packed);
        *index.insert_unique(hash, id, |&id| FxBuildHasher.hash_one(packed_at(words, id))).get()
    }

    pub fn bytes(&self) -> usize {
        crate::host::bytes_of(&self.words) + self.index.allocation_size()
    }

    pub fn get(&self, id: ContextId) -> Context {
        unpack(packed_at(&self.words, id))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn busy() -> Context {
        let slot = |slot, ty, value| SlotState { slot, ty, value };
        let slots = vec![
            slot(Slot::Receiver, Type::OTHER_HEAP, Some(Place::Register(8))),
            slot(Slot::Local(31), Type::FIXNUM, None),
            slot(Slot::Stack(997), Type::DOUBLE, Some(Place::FloatRegister(5))),
            slot(Slot::Stack(998), Type::ANY, Some(Place::Spill(31))),
            slot(Slot::Stack(999), Type::FIXNUM, Some(Place::Constant(Value::fixnum(-(1 << 40)).into()))),
        ];
        let (receiver_shape, attempt) = (Shape::from_bits(0x40_0007), Attempt { misses: 12, careful: true });
        let state = FrameState {
            stored: 997,
            slots,
            receiver_shape,
            attempt,
            after_c_method: true,
            ..FrameState::unknown(1000)
        };
        Context { state, shared: false }
    }

    #[test]
    fn a_context_comes_back_as_it_was_and_is_stored_once() {
        let (mut contexts, empty) = (Contexts::default(), Context { state: FrameState::unknown(0), shared: true });
        let ids = [&busy(), &empty, &busy()].map(|context| contexts.intern(context));
        assert_eq!(ids.map(|id| contexts.get(id)), [busy(), empty, busy()]);
        assert_eq!(ids[0], ids[2]);
        assert_eq!(contexts.words.len(), (3 + 5 + 2) + 2);
    }
}
