//! Moves a call's arguments into its callee's parameters, where no code was made for the pair.

use crate::abi::*;
use crate::handles::{Iseq, IseqBody, Pc, Record, Value};
use crate::sys;

/// How a method's parameters take some count of positional arguments.
#[derive(Clone, Copy)]
pub struct Binding {
    body: IseqBody,
    flags: u32,
    /// How many leading and optional parameters are given a value.
    given: usize,
    /// How many arguments the rest takes.
    rest: usize,
}

impl Binding {
    /// `None` where the VM would raise, and for a method that takes `...`.
    #[inline]
    pub fn new(iseq: Iseq, count: usize, has_keywords: bool) -> Option<Self> {
        let body = iseq.body();
        let (flags, [lead, optional, post]) =
            (body.get(BODY_PARAM_FLAGS), [BODY_LEAD, BODY_OPTIONAL, BODY_POST].map(|it| body.get(it) as usize));
        let spare = count.checked_sub(lead + post)?;
        let rest = spare.saturating_sub(optional);
        let keywords = (flags & PARAM_KEYWORDS != 0).then(|| body.get(BODY_KEYWORDS));
        let has_defaults = has_keywords
            || keywords
                .is_none_or(|it| it.get(KEYWORD_REQUIRED) == 0 && (it.get(KEYWORD_COUNT) as usize) < KEYWORD_BITS);
        let fits = has_defaults && flags & PARAM_FORWARDS == 0 && (rest == 0 || flags & PARAM_REST != 0);
        fits.then_some(Self { body, flags, given: lead + spare - rest, rest })
    }

    fn has(self, flags: u32) -> bool {
        self.flags & flags != 0
    }

    /// Whether the arguments stay where they are, and the other locals are nil.
    pub fn is_plain(self) -> bool {
        !self.has(PARAM_REST | PARAM_POST | PARAM_KEYWORDS | PARAM_KEYWORD_REST)
    }

    pub fn entry(self) -> Pc {
        if !self.has(PARAM_OPTIONAL) {
            return Pc::START;
        }
        let optional = self.given - self.body.get(BODY_LEAD) as usize;
        // SAFETY: the table has an entry for each count of optional arguments.
        Pc(unsafe { self.body.get(BODY_OPTIONAL_TABLE).add(optional).read() } as u16)
    }

    /// Turns the arguments into the first locals, and returns how many of those it has filled. `given` has the values of the
    /// first keywords, or `undef`, and the Hash of the others, or nil.
    ///
    /// # Safety
    /// The arguments must be on top of the current frame's stack, which must have room for the locals.
    #[inline]
    pub unsafe fn apply(self, locals: *mut Value, given: (&[Value], Value)) -> usize {
        let [lead, optional, post] = [BODY_LEAD, BODY_OPTIONAL, BODY_POST].map(|it| self.body.get(it) as usize);
        // SAFETY: the caller's promise. Objects are made while the collector can still see each argument.
        unsafe {
            let rest =
                self.has(PARAM_REST).then(|| sys::rb_ary_new_from_values(self.rest as i64, locals.add(self.given)));
            let keyword_rest =
                self.has(PARAM_KEYWORD_REST).then(|| if given.1 == Value::NIL { sys::rb_hash_new() } else { given.1 });
            let mut filled = lead + optional + usize::from(rest.is_some());
            if post > 0 {
                locals.add(filled).copy_from(locals.add(self.given + self.rest), post);
            }
            fill_with_nil(locals, self.given..lead + optional);
            rest.inspect(|&rest| locals.add(lead + optional).write(rest));
            filled += post;
            let mut push = |value| {
                locals.add(filled).write(value);
                filled += 1;
            };
            if self.has(PARAM_KEYWORDS) {
                let (keywords, mut computed) = (self.body.get(BODY_KEYWORDS), 0);
                let required = keywords.get(KEYWORD_REQUIRED) as usize;
                for index in 0..keywords.get(KEYWORD_COUNT) as usize {
                    let default = || keywords.get(KEYWORD_DEFAULTS).add(index - required).read();
                    let value = given.0.get(index).copied().filter(|&it| it != Value::UNDEF).unwrap_or_else(default);
                    if value == Value::UNDEF {
                        computed |= 1 << (index - required);
                    }
                    push(if value == Value::UNDEF { Value::NIL } else { value });
                }
                push(Value::fixnum(computed));
            }
            keyword_rest.into_iter().for_each(push);
            filled
        }
    }
}

/// # Safety
/// The slots must be writable.
#[inline(always)]
pub unsafe fn fill_with_nil(slots: *mut Value, indices: std::ops::Range<usize>) {
    // SAFETY: the caller's promise. There are too few to repay vector code, which a volatile write rules out.
    indices.for_each(|index| unsafe { slots.add(index).write_volatile(Value::NIL) });
}

/// Copies a few values downwards, or to slots of their own.
///
/// # Safety
/// There must be `count` values at `from`, and as many writable slots at `to`.
#[inline(always)]
pub unsafe fn copy_values(to: *mut Value, from: *const Value, count: usize) {
    // SAFETY: as in `fill_with_nil`.
    (0..count).for_each(|index| unsafe { to.add(index).write_volatile(from.add(index).read()) });
}
