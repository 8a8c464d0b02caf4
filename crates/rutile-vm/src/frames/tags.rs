//! Running a frame natively for C or Rust, and the tags that native code stands under.
//!
//! Each entry into native code has a tag of its own. So a raise or a throw lands there, with the native frames intact. A
//! *direct* entry has no loop of the interpreter around it, though its frame is marked as ending one.
//!
//! A VM jumps to a tag with the C compiler's `longjmp`, or with the C library's. The library's buffer is longer, and nobody
//! else can fill it. So that `longjmp` is led to [`jump`], and the abi's fields from `TAG_FRAME_POINTER` on lie further back.

use std::ffi::c_int;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI32, AtomicUsize};

use crate::abi::*;
use crate::handles::{ControlFrame, Ec, Env, Field, Iseq, Pc, Record, Tag, Value};
use crate::state::is_multi_ractor;
use crate::sys;

/// What may differ among the builds whose tags are known.
#[derive(Clone, Copy)]
pub struct TagLayout {
    pub has_shadow_word: bool,
    /// By how many bytes the buffer is longer than the compiler's. Unless that is zero, it is the library's.
    pub excess: i32,
}

static LAYOUT: OnceLock<TagLayout> = OnceLock::new();
/// Where a jump to one of our tags goes, and the routine for a direct entry. Both are zero if native code has no tags.
static LANDING: AtomicUsize = AtomicUsize::new(0);
static DIRECT_ENTRY: AtomicUsize = AtomicUsize::new(0);
/// The layout's `excess` and `mark`.
static EXCESS: AtomicI32 = AtomicI32::new(0);
static MARK: AtomicI32 = AtomicI32::new(0);

impl TagLayout {
    /// Where the library's buffer starts in a tag.
    pub(crate) const BUFFER: i32 = TAG_FRAME_POINTER.offset;

    /// The offset of the word in which our tags have the landing's address, and no other tag can.
    ///
    /// The library's buffer ends in a set of signals. Before that is a flag, which its `_setjmp` clears.
    pub fn mark(self) -> i32 {
        const SIGNAL_SET: i32 = 128;
        if self.excess == 0 { TAG_LANDING.offset } else { self.excess + TAG_PREVIOUS.offset - SIGNAL_SET - WORD }
    }

    pub(crate) fn adopt(self) {
        LAYOUT.get_or_init(|| self);
    }

    /// `None` if this build's tags are not known.
    pub fn find() -> Option<Self> {
        LAYOUT.get().copied()
    }

    /// # Safety
    /// These must be the routines that were made for this layout.
    pub unsafe fn occupy(self, landing: usize, direct_entry: usize) {
        EXCESS.store(self.excess, Relaxed);
        MARK.store(self.mark(), Relaxed);
        LANDING.store(landing, Relaxed);
        DIRECT_ENTRY.store(direct_entry, Relaxed);
    }
}

/// The tag as the abi's fields from `TAG_FRAME_POINTER` on see it.
#[inline(always)]
fn rear(tag: Tag) -> Tag {
    // SAFETY: those fields are that much further back.
    unsafe { Tag::at(tag.address() + EXCESS.load(Relaxed) as usize).unwrap_unchecked() }
}

/// Stands for the library's `longjmp`, which is `original`. A jump to one of our tags calls the landing with its entry frame.
///
/// # Safety
/// As for that function. The tags must be occupied, with a layout that has the library's buffer.
#[inline(always)]
pub unsafe fn jump(buffer: usize, value: c_int, original: unsafe extern "C" fn(usize, c_int) -> !) -> ! {
    // SAFETY: the mark is within the buffer, even if no tag is around that. The landing has this signature.
    unsafe {
        match EntryTag::of(Tag::at(buffer - TagLayout::BUFFER as usize).unwrap_unchecked()) {
            Some(tag) => {
                std::mem::transmute::<usize, extern "C" fn(usize) -> !>(LANDING.load(Relaxed))(tag.entry_frame())
            }
            None => original(buffer, value),
        }
    }
}

/// The tag of an entry frame.
#[derive(Clone, Copy)]
pub struct EntryTag(Tag);

impl EntryTag {
    /// A word of ours, just past the VM's tag. It has the address of the outermost frame.
    pub const OUTERMOST: Field<Tag, usize> = Field::at(TAG_LOCKS.offset + 4);
    /// A bit beside that address.
    pub const IS_DIRECT: usize = 1;

    fn of(tag: Tag) -> Option<Self> {
        (tag.get(Field::<Tag, usize>::at(MARK.load(Relaxed))) == LANDING.load(Relaxed)).then_some(Self(tag))
    }

    /// The VM's frame that the entry was for.
    #[inline]
    pub fn outermost(self) -> ControlFrame {
        // SAFETY: the entry routine has put that frame there.
        unsafe { ControlFrame::at(rear(self.0).get(Self::OUTERMOST) & !Self::IS_DIRECT).unwrap_unchecked() }
    }

    #[inline]
    pub fn is_direct(self) -> bool {
        rear(self.0).get(Self::OUTERMOST) & Self::IS_DIRECT != 0
    }

    /// The address of the entry frame.
    #[inline]
    pub fn entry_frame(self) -> usize {
        rear(self.0).get(TAG_FRAME_POINTER)
    }

    /// The kind of throw that has just landed here.
    #[inline]
    pub fn state(self) -> u32 {
        rear(self.0).get(TAG_STATE)
    }

    /// The next tag outwards, if that is an entry's too.
    #[inline]
    pub fn next(self) -> Option<Self> {
        Self::of(rear(self.0).get(TAG_PREVIOUS))
    }

    /// Makes it the innermost tag.
    ///
    /// # Safety
    /// What runs under the tags within it must be given up, and no C code there may have anything to clean up.
    #[inline]
    pub unsafe fn reinstate(self, ec: Ec) {
        ec.set(EC_TAG, self.0);
    }

    /// Drops it, with the tags within it.
    ///
    /// # Safety
    /// As for `reinstate`, and its native frames must not go on without it.
    #[inline]
    pub unsafe fn withdraw(self, ec: Ec) {
        ec.set(EC_TAG, rear(self.0).get(TAG_PREVIOUS));
    }
}

impl Ec {
    /// The innermost tag, if it is an entry's.
    #[inline]
    pub fn entry_tag(self) -> Option<EntryTag> {
        (LANDING.load(Relaxed) != 0).then(|| EntryTag::of(self.get(EC_TAG)))?
    }

    /// Whether `run_natively` may be called. With Ractors, a tag would have to know how the VM's lock is held.
    #[inline(always)]
    pub fn may_enter_directly() -> bool {
        DIRECT_ENTRY.load(Relaxed) != 0 && !is_multi_ractor()
    }

    /// Runs the current frame and returns its result, as `rb_vm_exec` does.
    ///
    /// # Safety
    /// The frame must have just been pushed, with `FRAME_FINISH`. It may raise.
    #[inline(always)]
    pub unsafe fn run_pushed_frame(self) -> Value {
        // SAFETY: the caller's promise.
        unsafe { if self.has_code_to_enter() { self.run_natively() } else { sys::rb_vm_exec(self) } }
    }

    /// Whether the current frame, which has an ISEQ, is new and can be run by `run_natively`.
    #[inline(always)]
    pub fn has_code_to_enter(self) -> bool {
        let frame = self.frame();
        !frame.is_started() && frame.get(CFP_ISEQ).start().is_some() && Self::may_enter_directly()
    }

    /// `run_pushed_frame`, for a frame whose ISEQ has a `Start`. A pc of zero stands for the first instruction.
    ///
    /// # Safety
    /// As for that, and `may_enter_directly` must hold.
    #[inline(always)]
    pub unsafe fn run_natively(self) -> Value {
        type Enter = extern "C" fn(Ec, ControlFrame) -> Value;
        // SAFETY: the caller's promise. The routine has this signature.
        unsafe {
            match std::mem::transmute::<usize, Enter>(DIRECT_ENTRY.load(Relaxed))(self, self.frame()) {
                Value::UNDEF => self.interpret_the_rest(),
                result => result,
            }
        }
    }

    /// Has the interpreter finish the frames that a direct entry has left.
    #[cold]
    #[inline(never)]
    unsafe fn interpret_the_rest(self) -> Value {
        let frame = self.frame();
        frame.mark_started();
        // SAFETY: the frames are complete, but for the pc of one that has yet to start. The outermost ends the loop.
        unsafe {
            if frame.get(CFP_PC) == 0 {
                frame.set_pc(Pc::START);
            }
            sys::rb_vm_exec(self)
        }
    }

    /// Has a new loop of the interpreter deal with what is on its way, and returns what that loop does.
    ///
    /// The loop begins by calling the code of the current frame. So it is shown a frame whose code only throws again.
    ///
    /// # Safety
    /// The frames must be those of a direct entry whose tag has been withdrawn. It may raise.
    #[cold]
    pub unsafe fn throw_in_new_loop(self, state: u32) -> Value {
        static ENV: [u64; ENV_WORDS as usize] = [0, 0, FRAME_CFUNC | FRAME_C | ENV_LOCAL];
        unsafe extern "C" fn throw_again(ec: Ec, frame: ControlFrame) {
            ec.show(frame.below());
            // A Ractor may have started since the entry, and the lock may have been held at the raise.
            rear(ec.get(EC_TAG)).set(TAG_LOCKS, 0);
            // SAFETY: the frame's receiver is the state.
            unsafe { sys::rb_jump_tag(frame.receiver().as_fixnum().unwrap_unchecked() as u32) }
        }
        const fn index(offset: i32) -> usize {
            (offset / WORD) as usize
        }
        let (mut iseq, mut body) = ([0; index(SLOT_SIZE as i32)], [0; index(BODY_JIT_ENTRY.offset) + 1]);
        body[index(BODY_JIT_ENTRY.offset)] = throw_again as *const () as usize;
        iseq[index(ISEQ_BODY.offset)] = body.as_ptr().expose_provenance();
        let (caller, frame) = (self.frame(), self.frame().callee());
        // SAFETY: the VM keeps room for one more frame. To a profiler it is a C frame, and nothing else looks at it.
        unsafe {
            frame.set(CFP_PC, 0);
            frame.set(CFP_SP, caller.get(CFP_SP));
            frame.set(CFP_ISEQ, Iseq::at(iseq.as_ptr().expose_provenance()).unwrap_unchecked());
            frame.set(CFP_SELF, Value::fixnum(state.into()));
            frame.set(CFP_EP, Env::at(&raw const ENV[ENV.len() - 1] as usize).unwrap_unchecked());
            frame.set(CFP_JIT_RETURN, 0);
            self.show(frame);
            sys::rb_vm_exec(self)
        }
    }
}
