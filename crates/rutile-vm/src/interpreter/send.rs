//! `send`, at a site that meets too many names or classes to have code for each.
//!
//! The VM looks the name up anew each time, and sets the call up in its most general way. Here the operands are
//! rewritten into those of a plain call, which has a cache like any other.

use crate::abi::{BuiltinType, CallFlags};
use crate::calls::{MethodBody, Visibility};
use crate::collector::Memo;
use crate::handles::{BlockHandler, CallData, CallInfo, ControlFrame, Ec, Id, Method, Value};
use crate::sys;

/// Every native frame has this many slots to spare.
const SPLAT_LIMIT: usize = 8;

/// The name that a Symbol or a String spells. There is none if no method can have it, or for a String that is long
/// or not ASCII.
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

/// Rewrites the operands, and describes the call that they then make. With `None`, nothing has changed.
unsafe fn rewrite(frame: ControlFrame, info: CallInfo, has_block: bool) -> Option<CallInfo> {
    let (argc, splats) = (info.argc(), usize::from(info.has(CallFlags::SPLAT)));
    // SAFETY: the caller's promise. The lowering has checked that the name is an argument of its own.
    let (class, name, last) = unsafe { (frame.peek(argc).class()?, name_of(frame.peek(argc - 1))?, frame.peek(0)) };
    let (send, target) = (Method::recall(class, info.name()?), Method::recall(class, name));
    (matches!(send.body(), MethodBody::Send) && send.visibility() == Visibility::Public).then_some(())?;
    let (kept, splat) = (argc - 1 - splats, if splats == 1 { Some(last.as_array()?) } else { None });
    // SAFETY: only an alias's body allocates, and that ends the rewriting before any item is read.
    let items = splat.as_ref().map_or(&[][..], |splat| unsafe { splat.as_slice() });
    let count = kept + items.len();
    // Given too many arguments, the VM counts those of a splat in a way of its own, which shows in the error.
    let takes_items = match target.body() {
        MethodBody::Ruby(iseq) => splats == 0 || (!iseq.may_keep_splat() && iseq.has_room_for(count)),
        MethodBody::Reader(_) => splats == 0 || count == 0,
        _ => false,
    };
    (takes_items && !target.is_basic()).then_some(())?;
    // A Hash that `ruby2_keywords` has marked would be keywords, even one that comes before an empty splat.
    // SAFETY: the name, at least, is under the splat.
    let ends_in_hash =
        splats == 1 && items.last().copied().unwrap_or_else(|| unsafe { frame.peek(1) }).is(BuiltinType::HASH);
    (items.len() <= SPLAT_LIMIT && !ends_in_hash).then_some(())?;
    let sent = CallInfo::sent(name, count, has_block)?;
    // SAFETY: the operands are on top of the stack, which has room for the items.
    unsafe {
        let first = frame.sp().sub(argc);
        first.copy_from(first.add(1), kept);
        frame.set_sp(first.add(kept));
        items.iter().for_each(|&item| frame.push(item));
    }
    Some(sent)
}

/// As `CallData::dispatch`, for a site that passes a name and no keywords.
///
/// # Safety
/// The contract is that of `CallData::dispatch`.
pub unsafe fn dispatch(site: CallData, ec: Ec, frame: ControlFrame, block: BlockHandler) -> Value {
    // SAFETY: the caller's promise.
    unsafe {
        match rewrite(frame, site.info(), block != BlockHandler::NONE) {
            Some(sent) => sent.dispatch(ec, frame, block),
            None => site.dispatch(ec, frame, block),
        }
    }
}
