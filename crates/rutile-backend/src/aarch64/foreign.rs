//! Finding calls in code that another compiler made, and aiming them elsewhere.

use super::encode::{Direction, Insn};
use super::operand::{Data, Mem};
use super::relative::{Relative, page_of};
use super::{PATCH_SIZE, X16, X17};

/// `bti c`, with which a function that is called through a pointer starts where pages are guarded.
const LANDING_PAD: u32 = 0xd503_245f;
/// `bti jc`, `paciasp` and `pacibsp` serve too.
const OTHER_PADS: [u32; 3] = [0xd503_24df, 0xd503_233f, 0xd503_237f];
/// The property of an ELF file that lists its features, and the one for which its pages are guarded.
const FEATURES: u32 = 0xc000_0000;
const BTI: u32 = 1;

/// A call, or a jump that may be a tail call.
#[derive(Clone, Copy)]
pub struct ForeignCall {
    pub address: usize,
    /// Whether `target` is a word that holds the function's address, and not the function.
    pub is_indirect: bool,
    pub target: usize,
    instruction: Relative,
}

/// The instructions in `code`, which is at address `origin`, with their addresses.
pub(super) fn words(code: &[u8], origin: usize) -> impl Iterator<Item = (usize, u32)> {
    (origin..).step_by(PATCH_SIZE).zip(code.as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes)))
}

/// Every direct call in `code`, which is at address `origin`.
pub fn calls_in(code: &[u8], origin: usize) -> impl Iterator<Item = ForeignCall> {
    words(code, origin).filter_map(|(address, word)| match Relative::decode(word)? {
        (instruction @ (Relative::Call | Relative::Jump), distance) => {
            let target = address.wrapping_add_signed(distance as isize);
            Some(ForeignCall { address, is_indirect: false, target, instruction })
        }
        _ => None,
    })
}

/// Whether a call through a pointer would trap at this function, in a file that has these GNU properties. A C compiler
/// gives no pad to a static function whose address is never taken.
pub fn lacks_landing_pad(function: &[u8], properties: &[(u32, u32)]) -> bool {
    properties.iter().any(|&(kind, features)| kind == FEATURES && features & BTI != 0)
        && words(function, 0).next().is_some_and(|(_, first)| first != LANDING_PAD && !OTHER_PADS.contains(&first))
}

/// A jump to write at one address so as to reach another, if it is near enough.
pub fn jump_between(from: usize, to: usize) -> Option<[u8; PATCH_SIZE]> {
    Relative::Jump.encode(to as i64 - from as i64).map(u32::to_le_bytes)
}

impl ForeignCall {
    /// The length of the shortest of the linker's stubs.
    pub const STUB_SIZE: usize = 16;

    /// The jump that `code` makes, if it is one of the linker's stubs. Those load `x17` from a page that `x16` has.
    pub fn of_stub(code: &[u8], origin: usize) -> Option<Self> {
        let mut words = words(code, origin).skip_while(|&(_, word)| word == LANDING_PAD);
        let ((address, page), (_, load)) = words.next().zip(words.next())?;
        let (Relative::Page(X16), distance) = Relative::decode(page)? else { return None };
        let offset = 8 * (load >> 10 & 0xfff) as i32;
        let target = (page_of(address as i64) + distance + i64::from(offset)) as usize;
        (load == Insn::Access(Direction::Load, Data::Word(X17), Mem::Offset(X16, offset)).encode()).then_some(Self {
            address,
            is_indirect: true,
            target,
            instruction: Relative::Jump,
        })
    }

    /// What to write over it so that it calls `function`, if that is near enough. The return address stays the same.
    pub fn aimed_at(self, function: usize) -> Option<Vec<u8>> {
        Some(self.instruction.encode(function as i64 - self.address as i64)?.to_le_bytes().into())
    }
}
