//! Method calls, `super` and `yield`.
//!
//! A site first works out what it passes (`site`), then what it calls. `plan` matches the two for Ruby code, and
//! `ruby` and `c_method` push the frame. Whatever declines goes to the VM's own dispatch, from native code.

mod block;
pub mod builtin;
mod c_method;
pub mod cache;
mod construction;
mod frame;
pub mod iterator;
mod keywords;
pub mod literal_key;
mod method;
mod plan;
mod ruby;
mod site;
mod symbolic;
pub mod template;
mod turns;

pub use block::{has_code, yield_to_block};
pub use frame::{FrameLink, NewFrame};
pub use keywords::KeywordNames;
pub use site::Block;

use super::builder::Builder;
use super::questions::{CHAIN_LIMIT, may_keep};
use super::{OrGeneral, Try, control, intrinsic, need, require};
use crate::lower::profile::Answer;
use crate::observe::findings::SlowCall;
use crate::observe::stats::Path;
use crate::runtime::helper::{self, Helper};
use ir::{Op, Reason, Slot, Type, Val};
use site::CallSite;
use vm::abi::*;
use vm::sys::symbol;
use vm::{CallData, CallFlags, CallInfo, Id, Iseq, IseqKind, MethodBody, Pc, Value};

pub fn send(b: &mut Builder, data: CallData, block: Option<Iseq>) -> Try {
    let specialise = |b: &mut Builder| {
        require(!b.oracle.leaves_to_vm(b.iseq, b.pc))?;
        let receiver = b.peek(data.info().operands() - 1);
        let (class, name) = (b.class_of(receiver)?, need(data.info().name())?);
        cache::take_over(b, data, (class, name), |b| {
            let site = CallSite::read(b, data, Some(receiver), block)?;
            method::call_named(b, site, class, name)
        })
    };
    specialise(b).or_general(|| megamorphic(b, data, block)).or_general(|| {
        let has = |flag| data.info().has(flag);
        let kinds = [
            (has(CallFlags::KEYWORD_SPLAT), SlowCall::DoubleSplat),
            (b.attempt.misses >= CHAIN_LIMIT, SlowCall::ManyReceivers),
            (has(CallFlags::SPLAT), SlowCall::Splat),
        ];
        note_slow(b, kinds.into_iter().find_map(|(applies, kind)| applies.then_some(kind)).unwrap_or(SlowCall::Other));
        send_dynamically(b, data, block);
        Ok(())
    })
}

/// Lowers a call by an intrinsic that needs to know only its name, at a site that has no code for its receiver's class.
fn megamorphic(b: &mut Builder, data: CallData, block: Option<Iseq>) -> Try {
    let (info, argc) = (data.info(), data.info().argc());
    require(info.has(CallFlags::SIMPLE) && block.is_none() && !b.oracle.leaves_to_vm(b.iseq, b.pc))?;
    let lowering = need(intrinsic::find_megamorphic(b, need(info.name())?, argc))?;
    let operands: Vec<Val> = (0..=argc).rev().map(|distance| b.peek(distance)).collect();
    let result = lowering(b, operands[0], &operands[1..])?;
    cache::bypass(b, data);
    b.count(Path::AnyReceiver);
    b.replace(argc + 1, result);
    Ok(())
}

pub fn forward(b: &mut Builder, data: CallData, block: Option<Iseq>) -> Try {
    let specialise = |b: &mut Builder| {
        require(block.is_none() && !b.oracle.leaves_to_vm(b.iseq, b.pc))?;
        let receiver = b.peek(data.info().operands() - 1);
        let (class, name) = (b.class_of(receiver)?, need(data.info().name())?);
        cache::take_over(b, data, (class, name), |b| {
            let site = CallSite::forwarding(b, data, receiver)?;
            method::call_named(b, site, class, name)
        })
    };
    specialise(b).or_general(|| {
        note_slow(b, SlowCall::Forwarding);
        through_vm(b, helper::start_forward, data, block);
        Ok(())
    })
}

/// Under `--stats`, has the code count each call that it is about to leave to the VM.
fn note_slow(b: &mut Builder, why: SlowCall) {
    if b.oracle.instruction_counter().is_some() {
        let arguments = [b.constant(b.iseq.value()), b.word(b.pc.0), b.word(why as u8)];
        b.append(Op::Call(helper::note_slow_call.callee(), arguments.into_iter().collect()), Type::NOTHING);
    }
}

/// The method is found, and its arguments are set up, as the call runs. A frame that it pushes still runs natively.
pub fn send_dynamically(b: &mut Builder, data: CallData, block: Option<Iseq>) {
    if !b.oracle.is_single_ractor() {
        return through_vm(b, helper::rb_vm_send, data, block);
    }
    let info = data.info();
    let mut start = info.has(CallFlags::SIMPLE).then_some(helper::start_simple);
    if passes_name(info) {
        b.count(Path::AnyName);
        start = (!info.has(CallFlags::BLOCK_ARGUMENT)).then_some(helper::start_by_name);
    }
    if let Some(start) = start.filter(|_| block.is_none() && info.packed_name().is_some()) {
        let arguments = [b.ec(), b.control_frame(), b.pointer(data.address(), "site"), b.constant(info.value())];
        return start_in_vm(b, start, arguments, info.operands());
    }
    through_vm(b, helper::start_send, data, block);
}

/// Whether the call is `send(name, ...)` without keywords.
fn passes_name(info: CallInfo) -> bool {
    ["send", "__send__"].map(|name| Some(Id::named(name))).contains(&info.name())
        && info.argc() > 0
        && info.keywords().is_empty()
        && !info.has(CallFlags::KEYWORD_SPLAT)
        && !info.has(CallFlags::TAIL_CALL)
}

/// Calls a helper that takes `operands` off the stack, and returns a result or pushes a frame.
pub fn start_in_vm<const N: usize>(b: &mut Builder, start: Helper<N>, arguments: [Val; N], operands: usize) {
    b.count(Path::DynamicCall);
    b.oracle.note_bypass(b.iseq, b.pc);
    b.need_room_for_inlined_frames();
    let started = b.call(start, arguments);
    b.discard(operands);
    let result = b.emit(Op::FinishCall(started, b.frame.level()), Type::ANY);
    b.push(result);
}

/// Has a helper set up the call of a site, whose block may then change any local.
pub fn through_vm(b: &mut Builder, send: Helper<4>, data: CallData, block: Option<Iseq>) {
    let arguments = site_arguments(b, data, block);
    start_in_vm(b, send, arguments, data.info().operands());
    if block.is_some() {
        b.forget_locals();
    }
}

fn site_arguments(b: &mut Builder, data: CallData, block: Option<Iseq>) -> [Val; 4] {
    let block = b.constant(block.map_or(Value::FALSE, Iseq::value));
    [b.ec(), b.control_frame(), b.pointer(data.address(), "site"), block]
}

pub fn send_super(b: &mut Builder, data: CallData, block: Option<Iseq>) -> Try {
    specialise_super(b, data, block).or_general(|| {
        note_slow(b, SlowCall::Super);
        through_vm(b, helper::start_super, data, block);
        Ok(())
    })
}

/// One body may serve as several methods, so the target follows from the running method's entry. A block may have
/// been made a method itself, or been given another `self`.
fn specialise_super(b: &mut Builder, data: CallData, block: Option<Iseq>) -> Try {
    require(!b.oracle.leaves_to_vm(b.iseq, b.pc))?;
    let mut scopes = std::iter::successors(Some(b.iseq), |iseq| iseq.parent());
    let level = need(scopes.clone().position(|iseq| iseq.kind() != IseqKind::Block))? as u32;
    require(scopes.nth(level as usize).is_some_and(|iseq| iseq.kind() == IseqKind::Method))?;
    let look = |b: &mut Builder| {
        let object = b.read(Slot::Receiver);
        // A method entry keeps alive the class that it was found in.
        require(b.sample(object)?.class().is_some_and(may_keep))?;
        need(b.samples().env().outer(level).method()).map(|method| Answer::Object(method.value()))
    };
    let as_method = |answer| if let Answer::Object(entry) = answer { entry.as_method() } else { None };
    let inlined = (b.frame.level() > 0 && level == 0)
        .then(|| b.activation_at(b.frame.level()).method.open().as_method())
        .flatten();
    let current = inlined.map_or_else(|| b.ask(None, look, as_method), Ok)?;
    let superclass = need(current.defined_class().next_ancestor())?;
    // A change to the ancestors invalidates what the name finds here, provided that that is this class's own method.
    let (name, owner) = (current.original_name(), current.defined_class());
    let found = b.find_method(owner, name)?;
    require(found == current || (matches!(found.body(), MethodBody::Ruby(_)) && found.defined_class() == owner))?;
    if level > 0 {
        let object = b.read(Slot::Receiver);
        require(b.class_of(object)?.inherits(need(current.owner())?))?;
        b.show_frames();
    }
    for inner in 0..level {
        let address = b.env_field(inner, ENV_METHOD.offset);
        let own = b.load(address, Type::ANY);
        let is_plain_block = b.is_test(own, Type::FALSE);
        b.bet(is_plain_block, Reason::Identity)?;
    }
    if inlined.is_none() {
        let address = b.env_field(level, ENV_METHOD.offset);
        let (running, expected) = (b.load(address, Type::ANY), b.constant(current.value()));
        let same = b.identical(running, expected);
        b.expect(same, Reason::Identity)?;
    }
    cache::take_over(b, data, (superclass, name), |b| {
        let receiver = b.peek(data.info().operands() - 1);
        let mut site = CallSite::read(b, data, Some(receiver), block)?;
        if site.operands == 1 + data.info().argc() && block.is_none() {
            site.block = Block::given(b)?;
        }
        site.is_super = true;
        let target = b.find_method(superclass, name)?;
        b.count(Path::Super);
        method::call(b, site, target)
    })
}

/// The first half of `Foo.new`: allocates, unless `new` has been overridden. `initialize` is then an ordinary call.
pub fn allocate(b: &mut Builder, data: CallData, overridden: Pc) -> Try {
    let argc = data.info().argc();
    let receiver = b.peek(argc);
    let class_new = symbol::rb_class_new_instance_pass_kw.address();
    let specialise = |b: &mut Builder| {
        let class = b.class_of(receiver)?;
        let new = b.find_method(class, need(data.info().name())?)?;
        if !matches!(new.body(), MethodBody::C(function) if function.address == class_new) {
            return Ok(None);
        }
        let class = need(b.identity(receiver)?.as_module())?;
        let object = construction::keeps_allocator(b, class).then(|| construction::instantiate(b, class)).flatten();
        Ok(Some(object.unwrap_or_else(|| b.call(helper::rb_obj_alloc, [receiver]))))
    };
    match specialise(b) {
        Ok(None) => control::go(b, overridden),
        Ok(Some(object)) => [argc, argc + 1].into_iter().for_each(|distance| b.put(distance, object)),
        stopped => stopped.map(drop).or_general(|| {
            let arguments = [b.control_frame(), b.pointer(data.address(), "site")];
            let allocated = b.call(helper::allocate_unless_overridden, arguments);
            b.discard(argc + 2);
            b.push_stored(argc + 2);
            let test = !b.truthy(allocated);
            control::fork(b, test, overridden);
            Ok(())
        })?,
    }
    Ok(())
}
