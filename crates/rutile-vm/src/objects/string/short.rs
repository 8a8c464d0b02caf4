//! Copying, comparing and searching bytes. Most Strings are so short that a call of the C library costs more than the
//! work, so these cover a short one with two overlapping pieces of a fixed size.

/// # Safety
/// `from` must be readable, and `to` writable, for `count` bytes. They may overlap.
#[inline(always)]
pub unsafe fn copy(from: *const u8, to: *mut u8, count: usize) {
    #[inline(always)]
    unsafe fn ends<Piece>(from: *const u8, to: *mut u8, count: usize) {
        let last = count - size_of::<Piece>();
        // SAFETY: the caller's promise, and `count` is at least one piece.
        unsafe {
            let (head, tail) = (from.cast::<Piece>().read_unaligned(), from.add(last).cast::<Piece>().read_unaligned());
            to.cast::<Piece>().write_unaligned(head);
            to.add(last).cast::<Piece>().write_unaligned(tail);
        }
    }
    // SAFETY: the caller's promise.
    unsafe {
        if count > 16 {
            if count > 64 {
                std::ptr::copy(from, to, count);
            } else if count > 32 {
                ends::<[u128; 2]>(from, to, count);
            } else {
                ends::<u128>(from, to, count);
            }
        } else if count >= 8 {
            ends::<u64>(from, to, count);
        } else if count >= 4 {
            ends::<u32>(from, to, count);
        } else if count > 0 {
            let middle = from.add(count / 2).read();
            ends::<u8>(from, to, count);
            to.add(count / 2).write(middle);
        }
    }
}

/// Two words that hold the first bytes and the last, and so every one of up to 16. They hold no other byte, unless there
/// is none.
#[inline(always)]
pub fn ends(bytes: &[u8]) -> [u64; 2] {
    if let Some((&head, &tail)) = bytes.first_chunk().zip(bytes.last_chunk()) {
        [head, tail].map(u64::from_le_bytes)
    } else if let Some((&head, &tail)) = bytes.first_chunk().zip(bytes.last_chunk()) {
        [u64::from(u32::from_le_bytes(head)) << 32 | u64::from(u32::from_le_bytes(tail)); 2]
    } else if let Some((&first, &last)) = bytes.first().zip(bytes.last()) {
        let half = u64::from(u32::from_le_bytes([first, bytes[bytes.len() / 2], last, last]));
        [half << 32 | half; 2]
    } else {
        [0; 2]
    }
}

#[inline(always)]
pub fn same(a: &[u8], b: &[u8]) -> bool {
    a.len() == b.len() && if a.len() <= 16 { ends(a) == ends(b) } else { a == b }
}

/// Whether any byte is one of these, each with the bits that do not matter. Zero must be none. It tests a word at a time.
#[inline(always)]
pub fn any<const N: usize>(bytes: &[u8], wanted: [(u8, u8); N]) -> bool {
    let each = |byte: u8| u64::from_le_bytes([byte; 8]);
    let mut found = 0;
    let mut search = |word: u64| {
        for (byte, ignored) in wanted {
            let difference = (word | each(ignored)) ^ each(byte | ignored);
            found |= difference.wrapping_sub(each(1)) & !difference;
        }
        found & each(0x80) != 0
    };
    let [head, tail] = ends(bytes);
    let middle = if bytes.len() > 16 { &bytes[8..] } else { &[] };
    (search(head) | search(tail)) || middle.as_chunks().0.iter().any(|&word| search(u64::from_le_bytes(word)))
}

#[inline(always)]
pub fn is_ascii(bytes: &[u8]) -> bool {
    if bytes.len() > 16 {
        return bytes.is_ascii();
    }
    let [head, tail] = ends(bytes);
    (head | tail) & u64::from_le_bytes([0x80; 8]) == 0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_byte_counts_at_every_length() {
        for length in 0..100 {
            let plain: Vec<u8> = (1..=length).collect();
            let mut copied = [0xff; 102];
            // SAFETY: the array is longer than the vector.
            unsafe { copy(plain.as_ptr(), copied[1..].as_mut_ptr(), plain.len()) };
            assert_eq!(copied[..plain.len() + 2], [&[0xff], &plain[..], &[0xff]].concat());
            assert!(is_ascii(&plain) && same(&plain, &plain) && !any(&plain, [(0x81, 1)]));
            for index in 0..plain.len() {
                let mut odd = plain.clone();
                odd[index] = 0x80;
                assert!(!is_ascii(&odd) && !same(&plain, &odd) && any(&odd, [(0x81, 1)]));
            }
        }
    }
}
