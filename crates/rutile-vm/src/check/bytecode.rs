//! ISEQs: their bodies, parameters, catch tables and operands.

use super::*;
use crate::sys::Symbol;

/// Runs the VM's accessors on a forged ISEQ, whose body is a ruler.
pub fn check_bodies() -> CheckResult {
    let (body, decoy) = (Forgery::ruler(), Forgery::filled(usize::MAX));
    let forgery = Forgery::filled(decoy.address());
    forgery.set(0, BuiltinType::INTERNAL.0 | IMEMO_ISEQ << IMEMO_TYPE_SHIFT);
    let iseq = forgery.put(claim!(ISEQ_BODY), body.address());
    // SAFETY: each accessor reads one field of the body, and every word of the ISEQ leads to one.
    let shown = |accessor: &Symbol| unsafe { oracles::call(accessor, &[iseq]) } as u32;
    claim!(ISEQ_BODY).passes(|_| shown(&oracles::rb_iseq_encoded_size) != u32::MAX)?;
    let fields = [
        (claim!(BODY_TYPE), &oracles::rb_get_iseq_body_type),
        (claim!(BODY_SIZE), &oracles::rb_iseq_encoded_size),
        (claim!(BODY_CODE), &oracles::rb_get_iseq_body_iseq_encoded),
        (claim!(BODY_PARAM_SIZE), &oracles::rb_get_iseq_body_param_size),
        (claim!(BODY_LEAD), &oracles::rb_get_iseq_body_param_lead_num),
        (claim!(BODY_OPTIONAL), &oracles::rb_get_iseq_body_param_opt_num),
        (claim!(BODY_OPTIONAL_TABLE), &oracles::rb_get_iseq_body_param_opt_table),
        (claim!(BODY_KEYWORDS), &oracles::rb_get_iseq_body_param_keyword),
        (claim!(BODY_PARENT), &oracles::rb_get_iseq_body_parent_iseq),
        (claim!(BODY_LOCAL_ISEQ), &oracles::rb_get_iseq_body_local_iseq),
        (claim!(BODY_LOCAL_COUNT), &oracles::rb_get_iseq_body_local_table_size),
        (claim!(BODY_STACK_MAX), &oracles::rb_get_iseq_body_stack_max),
        (claim!(BODY_BUILTIN_ATTRIBUTES), &oracles::rb_jit_iseq_builtin_attrs),
    ];
    fields.into_iter().try_for_each(|(field, accessor)| field.is(shown(accessor)))?;
    own::payload(shown(&oracles::rb_iseq_get_yjit_payload).word())?;
    // It has no accessor, but is YJIT's only other word.
    claim!(BODY_ASKED).is(BODY_PAYLOAD.offset + WORD)?;

    // SAFETY: it writes zeros to the body.
    unsafe { sys::rb_iseq_reset_jit_func(iseq) };
    let reset =
        [claim!(BODY_JIT_ENTRY), claim!(BODY_ENTRY_CALLS), claim!(BODY_JIT_EXCEPTION), claim!(BODY_EXCEPTION_CALLS)];
    together(reset, |reset| {
        reset.is_sorted_by(|a, b| a.value < b.value) && reset.iter().all(|field| field.read(body.address()) == Some(0))
    })?;

    let flags = [
        (claim!(PARAM_LEAD), &oracles::rb_get_iseq_flags_has_lead),
        (claim!(PARAM_OPTIONAL), &oracles::rb_get_iseq_flags_has_opt),
        (claim!(PARAM_REST), &oracles::rb_get_iseq_flags_has_rest),
        (claim!(PARAM_POST), &oracles::rb_get_iseq_flags_has_post),
        (claim!(PARAM_KEYWORDS), &oracles::rb_get_iseq_flags_has_kw),
        (claim!(PARAM_KEYWORD_REST), &oracles::rb_get_iseq_flags_has_kwrest),
        (claim!(PARAM_BLOCK), &oracles::rb_get_iseq_flags_has_block),
        (claim!(PARAM_AMBIGUOUS_FIRST), &oracles::rb_get_iseq_flags_ambiguous_param0),
        (claim!(PARAM_REFUSES_KEYWORDS), &oracles::rb_get_iseq_flags_accepts_no_kwarg),
        (claim!(PARAM_FORWARDS), &oracles::rb_get_iseq_flags_forwardable),
    ];
    flags.into_iter().try_for_each(|(flag, accessor)| {
        together([flag, claim!(BODY_PARAM_FLAGS)], |[flag, field]| {
            body.put(field, flag.value);
            shown(accessor) as u8 == 1
        })
    })
}

pub fn check(witnesses: Witnesses) -> CheckResult {
    parameters(witnesses)?;
    spare_word(witnesses)?;
    catch_tables(witnesses)?;
    operands(witnesses)?;
    caches(witnesses)?;
    builtins(witnesses)
}

fn body(iseq: usize) -> usize {
    read(iseq, ISEQ_BODY)
}

fn parameters(witnesses: Witnesses) -> CheckResult {
    let flags = |name| read(body(witnesses.method(name)), BODY_PARAM_FLAGS);
    claim!(PARAM_ANONYMOUS_REST).is(flags("anonymous") ^ flags("named"))?;
    claim!(PARAM_ANONYMOUS_KEYWORD_REST).is(flags("anonymous_keywords") ^ flags("named_keywords"))?;
    claim!(PARAM_RUBY2_KEYWORDS).is(flags("marked") ^ flags("named"))?;
    claim!(PARAM_USES_BLOCK).is(flags("yields") ^ flags("mixed"))?;

    let body = body(witnesses.method("parameters"));
    claim!(BODY_POST).holds(body, 1)?;
    let table = read(body, BODY_KEYWORDS);
    claim!(KEYWORD_COUNT).holds(table, 3)?;
    claim!(KEYWORD_REQUIRED).holds(table, 1)?;
    claim!(KEYWORD_NAMES).leads(table, |names| read(names, 0) == Id::named("required").word())?;
    let defaults = claim!(KEYWORD_DEFAULTS).leads(table, |defaults| read(defaults, 0) == fixnum(2))?;
    claim!(QUNDEF).is(read(defaults, WORD))
}

/// It is the end of the object, and is zero in the ISEQs that were compiled and that were loaded.
fn spare_word(witnesses: Witnesses) -> CheckResult {
    let tap = entry_in(witnesses.get("sample"), "tap");
    // SAFETY: an ISEQ is an object. `Kernel#tap` is asked for its ISEQ only if it has one.
    unsafe {
        let kind = |entry| ask!(rb_get_cme_def_type(entry)) as u32;
        let loaded = (kind(tap) == kind(witnesses.entry("yields"))).then(|| witnesses.method("tap"));
        let mut iseqs = [witnesses.method("breaks"), witnesses.block("proc")].into_iter().chain(loaded);
        iseqs.try_for_each(|iseq| {
            claim!(ISEQ_SPARE).is(ask!(rb_gc_obj_slot_size(iseq)) - size_of::<u32>())?;
            claim!(ISEQ_SPARE).holds(iseq, 0)
        })
    }
}

fn catch_tables(witnesses: Witnesses) -> CheckResult {
    let (method, count) = (witnesses.method("breaks"), size_of::<u32>());
    let sends =
        instructions(method, |it, end| if let Instruction::Send(_, block) = it { Some((block?, end)) } else { None });
    let (block, end) = sends.map(|(block, end)| (block.address(), end)).next().unwrap_or_default();
    let table = claim!(BODY_CATCH_TABLE).leads(body(method), |table| peek(table, count) == Some(2))?;
    together([claim!(CATCH_TABLE_ENTRIES), claim!(CatchEntry.iseq)], |[entries, iseq]| {
        let second = iseq.read(table + entries.value + size_of::<CatchEntry>());
        iseq.read(table + entries.value) == Some(block) && second.and_then(internal_kind) == Some(IMEMO_ISEQ)
    })?;
    let first = |table| table + CATCH_TABLE_ENTRIES;
    let (breaking, ensure) = (first(table), first(table) + size_of::<CatchEntry>());
    let rescue = first(read(body(witnesses.method("rescues")), BODY_CATCH_TABLE));
    let places =
        [claim!(CatchEntry.start), claim!(CatchEntry.end), claim!(CatchEntry.resume), claim!(CatchEntry.depth)];
    together(places, |places| {
        let [from, to, resume, depth] = places.map(|field| field.read(ensure).unwrap_or(0));
        let is_inside = places.iter().all(|field| field.value < size_of::<CatchEntry>());
        is_inside && places[2].read(breaking) >= Some(end) && from < to && to < resume && depth == 1
    })?;
    for (kind, entry) in
        [(claim!(CATCH_BREAK), breaking), (claim!(CATCH_ENSURE), ensure), (claim!(CATCH_RESCUE), rescue)]
    {
        together([claim!(CatchEntry.kind), kind], |[field, kind]| field.read(entry) == Some(kind.value))?;
    }
    let iseq = |entry| read(entry, std::mem::offset_of!(CatchEntry, iseq));
    let kind = |iseq| read(body(iseq), BODY_TYPE);
    claim!(ISEQ_METHOD).is(kind(method))?;
    claim!(ISEQ_BLOCK).is(kind(block))?;
    claim!(ISEQ_EVAL).is(kind(read(body(witnesses.block("in_eval")), BODY_PARENT)))?;
    claim!(ISEQ_ENSURE).is(kind(iseq(ensure)))?;
    claim!(ISEQ_RESCUE).is(kind(iseq(rescue)))?;
    let throws = instructions(block, |it, _| if let Instruction::Throw(state) = it { Some(state) } else { None });
    in_order([claim!(THROW_BREAK), claim!(THROW_RETURN)], throws)
}

/// Bytecode that was compiled with fewer optimizations may lack an instruction altogether.
fn in_order<const N: usize>(claims: [Claim; N], operands: impl Iterator<Item = u32>) -> CheckResult {
    claims.into_iter().zip(operands).try_for_each(|(claim, operand)| claim.is(operand))
}

fn operands(witnesses: Witnesses) -> CheckResult {
    use Instruction::{DefineClass, Defined, ExpandArray, GetSpecial, NewArraySend, PutSpecialObject, SetSpecial};
    let (block, method) = (witnesses.block("definitions"), witnesses.method("operands"));
    let of = |iseq, pick: fn(Instruction) -> Option<u32>| instructions(iseq, move |it, _| pick(it));
    let definitions =
        [claim!(DEFINE_SINGLETON_CLASS), claim!(DEFINE_MODULE), claim!(DEFINE_SCOPED), claim!(DEFINE_HAS_SUPERCLASS)];
    in_order(definitions, of(block, |it| if let DefineClass(.., flags) = it { Some(flags) } else { None }))?;
    claim!(DEFINE_KIND).is(DEFINE_SCOPED - 1)?;
    let sends = [
        claim!(ARRAY_SEND_MAX),
        claim!(ARRAY_SEND_MIN),
        claim!(ARRAY_SEND_HASH),
        claim!(ARRAY_SEND_PACK),
        claim!(ARRAY_SEND_PACK_BUFFER),
    ];
    in_order(sends, of(method, |it| if let NewArraySend(_, method) = it { Some(method) } else { None }))?;
    let expansions = of(method, |it| if let ExpandArray(_, flags) = it { Some(flags) } else { None });
    in_order([claim!(EXPAND_WITH_REST), claim!(EXPAND_FROM_END)], expansions)?;
    let special = of(method, |it| if let PutSpecialObject(kind) = it { Some(kind) } else { None });
    in_order([claim!(SPECIAL_FROZEN_CORE)], special)?;
    let outers = of(block, |it| if let PutSpecialObject(kind) = it { Some(kind) } else { None });
    in_order([claim!(SPECIAL_OUTER_OF_CONSTANTS)], outers)?;
    let defined = of(method, |it| if let Defined(kind, ..) = it { Some(kind) } else { None });
    in_order([claim!(DEFINED_YIELD)], defined)?;
    let parts = || of(method, |it| if let GetSpecial(_, part) = it { Some(part) } else { None });
    in_order([claim!(MATCH_WHOLE), claim!(MATCH_BEFORE), claim!(MATCH_AFTER), claim!(MATCH_LAST_GROUP)], parts())?;
    in_order([claim!(MATCH_GROUP_SHIFT)], parts().skip(4).map(u32::trailing_zeros))?;
    let keys = of(witnesses.method("specials"), |it| if let SetSpecial(key) = it { Some(key) } else { None });
    in_order([claim!(FIRST_FLIP_FLOP)], keys)
}

fn caches(witnesses: Witnesses) -> CheckResult {
    let mut storages =
        instructions(witnesses.method("once"), |it, _| if let Instruction::Once(_, at) = it { Some(at) } else { None });
    let storage = storages.next().unwrap_or(0);
    claim!(ONCE_DONE).is(read(storage, 0))?;
    claim!(word ONCE_VALUE).holds(storage, witnesses.get("fixed_regexp"))?;

    // The caller has just looked up the receiver of this call, from the body of a singleton class.
    let frame = crate::Ec::current().frame();
    let running = sys::rb_vm_frame_method_entry(frame.caller()).map_or(0, |method| method.address());
    claim!(DEFINITION_SCOPE).holds(read(running, METHOD_DEFINITION), sys::rb_vm_cref().address())?;
    let pick = |it, _| if let Instruction::GetConstantPath(cache) = it { Some(cache.address()) } else { None };
    let Some(cache) = instructions(frame.caller().iseq().address(), pick).next() else { return Ok(()) };
    claim!(CONSTANT_CACHE_PATH).leads(cache, |path| read(path, 0) == Id::named("Native").word())?;
    together([claim!(CONSTANT_CACHE_ENTRY), claim!(CONSTANT_ENTRY_VALUE)], |[entry, value]| {
        entry.read(cache).and_then(|entry| value.read(entry)) == Some(frame.receiver().word())
    })?;
    let entry = read(cache, CONSTANT_CACHE_ENTRY);
    claim!(CONSTANT_ENTRY_SCOPE).holds(entry, sys::rb_vm_cref().address())?;
    together([claim!(CONSTANT_ENTRY_FLAGS), claim!(CONSTANT_SHAREABLE)], |[field, flag]| {
        let entry = Forgery::filled(0);
        // SAFETY: it reads only the flags.
        unsafe { ask!(rb_yjit_constcache_shareable(entry.put(field, flag.value))) as u8 == 1 }
    })
}

/// The ISEQ of a method that the VM has in Ruby, unless the program has replaced it.
fn internal_method(class: usize, name: &str) -> Option<Iseq> {
    // SAFETY: it is a method entry.
    let crate::MethodBody::Ruby(iseq) = unsafe { crate::Method::at(entry_in(class, name)) }?.body() else {
        return None;
    };
    sys::rb_iseq_path(iseq).text()?.starts_with("<internal:").then_some(iseq)
}

fn builtins(witnesses: Witnesses) -> CheckResult {
    let attributes = |core: crate::Core, name| {
        internal_method(core.class().address(), name).map(|iseq| read(body(iseq.address()), BODY_BUILTIN_ATTRIBUTES))
    };
    attributes(crate::Core::Object, "tap").into_iter().try_for_each(|it| claim!(BUILTIN_INLINE_BLOCK).is(it))?;
    // A single leaf has both attributes.
    if let Some(both) = attributes(crate::Core::Integer, "bit_length") {
        claim!(BUILTIN_LEAF).is(both & both.wrapping_neg())?;
        claim!(BUILTIN_SINGLE_LEAF).is(both & (both - 1))?;
    }
    let Some(method) = internal_method(read(witnesses.get("yjit"), OBJECT_CLASS), "runtime_stats") else {
        return Ok(());
    };
    let pick = |it, _| match it {
        Instruction::DelegateToBuiltin(builtin, _) | Instruction::DelegateToBuiltinAndLeave(builtin, _) => {
            Some(builtin)
        }
        _ => None,
    };
    instructions(method.address(), pick).try_for_each(|builtin| {
        claim!(BUILTIN_FUNCTION).holds(builtin.address(), oracles::rb_yjit_get_stats.address())?;
        claim!(BUILTIN_ARITY).holds(builtin.address(), 1)
    })
}
