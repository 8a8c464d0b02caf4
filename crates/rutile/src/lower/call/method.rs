//! From a method entry to the way of calling it.

use super::site::CallSite;
use super::{block, builtin, c_method, construction, ruby, template};
use crate::lower::builder::Builder;
use crate::lower::instructions::masked;
use crate::lower::{OrGeneral, Stop, Try, intrinsic, ivar, need, record, require};
use crate::observe::stats::Path;
use crate::runtime::helper;
use ir::{Base, Op, Slot, Type, Val, Width};
use vm::abi::*;
use vm::sys::symbol;
use vm::{CallData, Class, Core, Id, Method, MethodBody, Visibility};

/// Calls `name` on the site's receiver, which is known to be of `class`.
pub fn call_named(b: &mut Builder, site: CallSite, class: Class, name: Id) -> Try {
    let method = b.find_method(class, name)?;
    match method.body() {
        MethodBody::Undefined if let Some(data) = site.written => return call_missing(b, site, data, class, name),
        MethodBody::Refined => b.oracle.leave_to_vm(b.iseq, b.pc),
        _ => {}
    }
    match method.visibility() {
        _ if site.may_call_private => {}
        Visibility::Public => {}
        Visibility::Private => return Err(Stop::Decline),
        Visibility::Protected => {
            let caller = b.read(Slot::Receiver);
            require(b.class_of(caller)?.inherits(need(method.owner())?))?;
        }
    }
    call(b, site, method)
}

fn call_missing(b: &mut Builder, mut site: CallSite, data: CallData, class: Class, name: Id) -> Try {
    let method = b.find_method(class, Id::named("method_missing"))?;
    let MethodBody::Ruby(iseq) = method.body() else { return Err(Stop::Decline) };
    // The VM sets this again if the call goes to it after all, so the instruction can still start over.
    let reason = b.word(data.info().passing().missing_reason());
    b.append(Op::Store(Base::Ec.at(EC_MISSING_REASON.offset), Width::Byte, reason), Type::NOTHING);
    site.arguments.insert(0, b.constant(name.symbol()));
    site.written = None;
    ruby::call_method(b, site, method, iseq).inspect(|()| b.count(Path::MethodMissing))
}

pub fn call(b: &mut Builder, mut site: CallSite, mut method: Method) -> Try {
    let original = method;
    if let Some(data) = site.plain_data() {
        method = method.overload_for(data.info());
        b.oracle.keep(method.value());
    }
    match method.body() {
        MethodBody::Ruby(iseq) if template::must_leave_to_vm(b, iseq) => Err(Stop::Decline),
        MethodBody::Ruby(iseq) if iseq.has_builtin_attribute(BUILTIN_SINGLE_LEAF) => {
            builtin::prepare_leaf(b, &site, iseq)?;
            inline(b, &site, original)
                .or_general(|| accessor(b, &site, |b, receiver, []| builtin::call_leaf(b, iseq, receiver)))
        }
        MethodBody::Ruby(iseq) => inline(b, &site, method).or_general(|| ruby::call_method(b, site, method, iseq)),
        MethodBody::C(function) if function.address == symbol::rb_data_s_new.address() => {
            new_data(b, &site).or_general(|| c_method::call(b, site, method, function))
        }
        MethodBody::C(function) if function.address == symbol::rb_class_new_instance_pass_kw.address() => {
            construction::call(b, &site, method).or_general(|| c_method::call(b, site, method, function))
        }
        MethodBody::C(function) => inline(b, &site, method)
            .or_general(|| require(method.owner() == Some(Core::Integer.class())).and_then(|()| masked::lower(b)))
            .or_general(|| c_method::call(b, site, method, function)),
        MethodBody::Reader(name) => accessor(b, &site, |b, object, []| read_attribute(b, object, name)),
        MethodBody::Writer(name) => accessor(b, &site, |b, object, [value]| write_attribute(b, object, name, value)),
        MethodBody::StructReader(index) => accessor(b, &site, |b, object, []| record::read(b, object, index)),
        MethodBody::StructWriter(index) => {
            accessor(b, &site, |b, object, [value]| record::write(b, object, index, value))
        }
        MethodBody::Alias(original) => {
            b.oracle.keep(original.value());
            site.written = None;
            call(b, site, original)
        }
        MethodBody::Send => {
            require(site.positional() > 0)?;
            let symbol = site.arguments.remove(0);
            b.insist(symbol, Type::STATIC_SYMBOL)?;
            let (name, class) = (need(b.identity(symbol)?.as_id())?, b.class_of(site.receiver())?);
            (site.may_call_private, site.written, site.is_super) = (true, None, false);
            b.count(Path::Send);
            call_named(b, site, class, name)
        }
        MethodBody::Proc(body) => block::call_as_method(b, site, method, body),
        MethodBody::CallProc => block::call_proc(b, site),
        MethodBody::CallBlock => block::call_proxy(b, site),
        MethodBody::Undefined | MethodBody::Refined | MethodBody::Indirect => Err(Stop::Decline),
    }
}

fn inline(b: &mut Builder, site: &CallSite, method: Method) -> Try {
    let result = by_intrinsic(b, site, method)?;
    b.replace(site.operands, result);
    Ok(())
}

pub fn by_intrinsic(b: &mut Builder, site: &CallSite, method: Method) -> Try<Val> {
    if site.keywords.is_empty() {
        return intrinsic::lower_method(b, method, site.receiver(), &site.arguments, site.block);
    }
    require(intrinsic::is_core(method, Core::Struct, "initialize"))?;
    record::initialize_by_name(b, site.receiver(), &site.arguments, &site.keywords)
}

fn new_data(b: &mut Builder, site: &CallSite) -> Try {
    let result = record::new_data(b, site.receiver(), &site.arguments, &site.keywords)?;
    b.replace(site.operands, result);
    Ok(())
}

/// Lowers a call of an accessor of `N` arguments, which ignores any block.
fn accessor<const N: usize>(
    b: &mut Builder,
    site: &CallSite,
    lower: impl FnOnce(&mut Builder, Val, [Val; N]) -> Try<Val>,
) -> Try {
    require(site.keywords.is_empty())?;
    let result = lower(b, site.receiver(), need(site.arguments[..].try_into().ok())?)?;
    b.replace(site.operands, result);
    Ok(())
}

fn read_attribute(b: &mut Builder, object: Val, name: Id) -> Try<Val> {
    ivar::read(b, object, name).or_general(|| Ok(ivar::read_by_name(b, object, name)))
}

fn write_attribute(b: &mut Builder, object: Val, name: Id, value: Val) -> Try<Val> {
    ivar::write(b, object, name, value).or_general(|| {
        let name = b.word(name.bits());
        b.call(helper::rb_ivar_set, [object, name, value]);
        Ok(())
    })?;
    Ok(b.boxed(value))
}
