//! A call at a site that has no code for it: its method is looked up in the table of targets.
//!
//! A splat, `send` and a missing method each change what is passed. The operands are rewritten into those of a plain
//! call, but only once its target has accepted that.

use std::ops::Range;

use super::arguments::copy_values;
use super::keywords::PassedKeywords;
use crate::abi::*;
use crate::calls::{Action, METHOD_HOOKS, Passing, Resolved, Trait};
use crate::collector::Memo;
use crate::handles::{BlockHandler, CallData, CallInfo, Class, ControlFrame, Ec, Id, RArray, Record, Value};
use crate::sys;

/// The VM keeps a longer splat off its stack.
const SPLAT_LIMIT: usize = 100;
const SPLATS: CallFlags = CallFlags(CallFlags::SPLAT.0 | CallFlags::KEYWORD_SPLAT.0);

/// The name that a Symbol or a String spells. There is none if no method can have it, or for a String that is long
/// or not ASCII.
#[inline]
fn name_of(value: Value) -> Option<Id> {
    static NAMES: Memo<Id> = Memo::empty();
    let Some(text) = value.as_text() else { return value.as_id() };
    // With its length in the last byte.
    let mut bytes = [0; 16];
    let place = bytes[..15].get_mut(..text.bytes().length()).filter(|_| text.is_ascii())?;
    // SAFETY: they are copied at once.
    unsafe { place.copy_from_slice(text.bytes().as_slice()) };
    bytes[15] = text.bytes().length() as u8;
    let question = [0, 64].map(|shift| (u128::from_le_bytes(bytes) >> shift) as usize);
    // SAFETY: it is a String with a valid encoding. This thread holds the VM's lock, and the table has no objects.
    NAMES
        .get(question)
        .or_else(|| unsafe { sys::rb_check_id(&mut { value }).inspect(|&name| NAMES.put(question, name, &[])) })
}

/// A call whose receiver and arguments are on top of the stack.
#[derive(Clone, Copy)]
pub struct DynamicCall {
    pub name: Id,
    /// Where the lookup starts, if not at the receiver's class.
    pub superclass: Option<Class>,
    pub passing: Passing,
    /// What a method that takes `...` can be given, to describe the arguments.
    pub description: Option<CallInfo>,
    pub block: BlockHandler,
}

/// The arguments of a call.
struct Operands {
    first: *mut Value,
    /// How many positional ones are on the stack.
    count: usize,
    /// An Array, and which of its items follow those.
    splat: Option<(RArray, Range<usize>)>,
    keywords: Option<PassedKeywords>,
}

impl Operands {
    /// Tells the keywords and the splat from the rest. `None` where the VM would convert an argument, or has ways of its own.
    #[inline(always)]
    unsafe fn sort_out(&mut self, passing: &Passing) -> Option<()> {
        let first = self.first;
        // SAFETY: the caller's promise is that the arguments start at `first`, after the receiver.
        unsafe {
            if passing.keywords != 0 {
                self.count -= sys::rb_get_cikw_keyword_len(passing.keywords) as usize;
                self.keywords = Some(PassedKeywords::Named(passing.keywords, first.add(self.count)));
                return (!passing.has(SPLATS)).then_some(());
            }
            if passing.has(CallFlags::KEYWORD_SPLAT) {
                self.count -= 1;
                self.splat_keywords(first.add(self.count).read(), passing.has(CallFlags::OWN_KEYWORD_SPLAT))?;
            }
            if passing.has(CallFlags::SPLAT) {
                self.count -= 1;
                let splat = first.add(self.count).read().as_array().filter(|splat| splat.length() <= SPLAT_LIMIT)?;
                let item = splat.get(splat.length().wrapping_sub(1));
                let last = item.unwrap_or_else(|| first.add(self.count).sub(1).read());
                if last.is_marked_as_keywords() {
                    // What becomes of one that is empty, or that comes before an empty splat, depends on the callee.
                    item.filter(|_| !passing.has(CallFlags::KEYWORD_SPLAT) && !last.is_no_keywords())?;
                    self.splat_keywords(last, false)?;
                }
                self.splat = Some((splat, 0..splat.length() - usize::from(last.is_marked_as_keywords())));
            }
        }
        Some(())
    }

    #[inline(always)]
    fn splat_keywords(&mut self, hash: Value, is_own: bool) -> Option<()> {
        if !hash.is_no_keywords() {
            hash.as_hash().filter(|hash| hash.size() > 0)?;
            self.keywords = Some(PassedKeywords::Splatted(hash, is_own));
        }
        Some(())
    }

    #[inline(always)]
    fn positional(&self) -> usize {
        self.count + self.splat.as_ref().map_or(0, |(_, items)| items.len())
    }

    /// Takes the first of the positional ones.
    #[inline(always)]
    unsafe fn shift(&mut self) -> Option<Value> {
        if self.count == 0 {
            return self.splat.as_mut().and_then(|(splat, items)| splat.get(items.next()?));
        }
        // SAFETY: the caller's promise is that those on the stack are still there.
        unsafe {
            (self.first, self.count) = (self.first.add(1), self.count - 1);
            Some(self.first.sub(1).read())
        }
    }

    /// Puts the positional ones on top of the stack, from `to` on. That is at most one slot from where they start.
    #[inline(always)]
    unsafe fn settle(&self, frame: ControlFrame, to: *mut Value) {
        // SAFETY: the caller's promise. A target that accepts them has found room for them.
        unsafe {
            if to < self.first {
                copy_values(to, self.first, self.count);
            } else if to > self.first {
                to.copy_from(self.first, self.count);
            }
            if let Some((splat, items)) = &self.splat {
                copy_values(to.add(self.count), splat.as_slice().as_ptr().add(items.start), items.len());
            }
            frame.set_sp(to.add(self.positional()));
        }
    }
}

impl DynamicCall {
    /// As `CallData::dispatch`. With `None`, nothing has changed.
    ///
    /// # Safety
    /// The contract is that of `CallData::dispatch`, and the frame must be running natively.
    #[inline(never)]
    pub unsafe fn start(&self, ec: Ec, frame: ControlFrame, site: CallData) -> Option<Value> {
        // A copy of a whole structure would wait for the narrower stores that have just made it.
        let (Self { mut name, superclass, description, block, .. }, passing) = (*self, &self.passing);
        // SAFETY: the caller's promise.
        unsafe {
            let operands = frame.sp().sub(passing.argc + 1);
            let class = superclass.or_else(|| operands.read().class())?;
            let mut callee = Resolved::recall(class, name)?;
            let may_call = passing.has(CallFlags::FUNCTION) || !callee.has(Trait::NotPublic) || callee.is_missing();
            (may_call && !callee.has(Trait::HasShortcut)).then_some(())?;
            if callee.has(Trait::Forwards) {
                return callee.start_forwarding(ec, description?, block).inspect(|_| site.bypass());
            }
            let mut given = Operands { first: operands.add(1), count: passing.argc, splat: None, keywords: None };
            let (has_splat, mut flags) = (passing.has(SPLATS), passing.flags);
            given.sort_out(passing)?;
            if let (Action::Send, None) = (callee.action(), superclass) {
                name = name_of(given.shift()?)?;
                (callee, flags) = (Resolved::recall(class, name)?, flags | u64::from(CallFlags::FUNCTION.0));
            }
            // The VM's reason for a missing method says more of a `super`, or of what `...` stands for.
            let is_written = superclass.is_none() && !passing.has(CallFlags::FORWARDING);
            let missing = (callee.is_missing() && is_written).then(|| name.symbol());
            if missing.is_some() {
                callee = Resolved::recall(class, METHOD_HOOKS.method_missing)
                    .filter(|it| matches!(it.action(), Action::Ruby(..)))?;
            }
            (!has_splat || !callee.may_keep_splat()).then_some(())?;

            let (first, count) = (operands.add(1), given.positional() + usize::from(missing.is_some()));
            let settle = || {
                site.bypass();
                given.settle(frame, first.add(missing.is_some().into()));
                if let Some(symbol) = missing {
                    first.write(symbol);
                    ec.set(EC_MISSING_REASON, Passing { flags, ..*passing }.missing_reason());
                }
            };
            if let Some(keywords) = given.keywords {
                let filled = callee.fill_with_keywords(ec, operands, (count, keywords, block), &settle)?;
                return Some(callee.enter(ec, operands, (first, filled), block));
            }
            callee.accepts(ec, operands, count, block).then(settle)?;
            Some(callee.start(ec, operands, count, block))
        }
    }
}
