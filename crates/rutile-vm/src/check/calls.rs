//! Method entries, call sites, and what the VM hands to a call's handler.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::frames::Stage;
use super::*;
use crate::handles::Ec;

pub fn check_methods(witnesses: Witnesses) -> CheckResult {
    let (mixed, mixin) = (witnesses.entry("mixed"), witnesses.get("mixin"));
    // SAFETY: each function is given the class, the method entry or the part of one that it takes.
    unsafe {
        claim!(METHOD_FLAGS).holds(mixed, flags(mixed))?;
        claim!(METHOD_NAME).holds(mixed, Id::named("mixed"))?;
        claim!(METHOD_OWNER).holds(mixed, mixin)?;
        claim!(METHOD_DEFINED_CLASS).holds(mixed, ask!(rb_class_get_superclass(witnesses.get("sample"))))?;
        let own = ask!(rb_vm_frame_method_entry(ask!(rb_get_ec_cfp(Ec::current().address()))));
        let function = ask!(rb_get_cme_def_body_cfunc(own));
        let definition = claim!(METHOD_DEFINITION).leads(own, |definition| function.wrapping_sub(definition) < 32)?;
        // It has no accessor, but is the only word between a C method's function and its arity.
        let ruler = Forgery::ruler();
        let around = [ask!(rb_get_mct_func(ruler.address())), ask!(rb_get_mct_argc(ruler.address()))];
        let around = around.map(|offset| function - definition + (offset as u32).word());
        claim!(DEFINITION_INVOKER).passes(|invoker| around == [invoker - 8, invoker + 8])?;

        let entries = ["mixed", "hidden", "guarded"].map(|name| witnesses.entry(name));
        let [public, private, protected] = entries.map(|entry| ask!(rb_METHOD_ENTRY_VISI(entry)) as u32);
        claim!(VISIBILITY_PUBLIC).is(public)?;
        claim!(VISIBILITY_PRIVATE).is(private)?;
        claim!(VISIBILITY_PROTECTED).is(protected)?;
        let seen = [public, private, protected].map(Word::word);
        together([claim!(METHOD_VISIBILITY_SHIFT), claim!(METHOD_VISIBILITY_MASK)], |[shift, mask]| {
            entries.map(|entry| flags(entry) >> shift.value & mask.value) == seen
        })?;

        let kind = |entry: usize| ask!(rb_get_cme_def_type(entry)) as u32;
        claim!(METHOD_C).is(kind(own))?;
        let kinds = [
            (claim!(METHOD_RUBY), "mixed"),
            (claim!(METHOD_READER), "attribute"),
            (claim!(METHOD_WRITER), "attribute="),
            (claim!(METHOD_PROC), "in_bmethod"),
            (claim!(METHOD_ALIAS), "aliased"),
            (claim!(METHOD_UNDEFINED), "absent"),
        ];
        kinds.into_iter().try_for_each(|(claim, name)| claim.is(kind(witnesses.entry(name))))?;
        let optimized = [
            (claim!(OPTIMIZED_SEND), Core::BasicObject.class().address(), "__send__"),
            (claim!(OPTIMIZED_CALL_PROC), Core::Proc.class().address(), "yield"),
            (claim!(OPTIMIZED_CALL_BLOCK), read(Value::block_proxy().word(), OBJECT_CLASS), "call"),
            (claim!(OPTIMIZED_STRUCT_READER), witnesses.get("struct"), "cstime"),
            (claim!(OPTIMIZED_STRUCT_WRITER), witnesses.get("struct"), "cstime="),
        ];
        // A program may have replaced any of these.
        let is_basic = |class, name| ask!(rb_method_basic_definition_p(class, Id::named(name))) as u32 != 0;
        for (subtype, class, name) in optimized.into_iter().filter(|&(_, class, name)| is_basic(class, name)) {
            let entry = entry_in(class, name);
            claim!(METHOD_BASIC).marks(&[flags(entry)], &entries.map(flags))?;
            claim!(METHOD_OPTIMIZED).is(kind(entry))?;
            subtype.is(ask!(rb_get_cme_def_body_optimized_type(entry)) as u32)?;
        }
        let object = Core::BasicObject.class().address();
        if is_basic(object, "instance_exec") {
            let function = ask!(rb_get_cme_def_body_cfunc(entry_in(object, "instance_exec")));
            claim!(VARIADIC_ARITY).is(ask!(rb_get_mct_argc(function)) as i32)?;
        }

        let valid = flags(mixed);
        ask!(rb_clear_method_cache(mixin, Id::named("mixed")));
        claim!(METHOD_INVALIDATED).marks(&[flags(mixed)], &[valid])
    }
}

/// The site at which an ISEQ calls `name`.
pub fn site(iseq: usize, name: &str) -> CheckResult<usize> {
    use Instruction::{Send, SendForward, SendWithoutBlock};
    let id = Id::named(name);
    let pick =
        |it, _| if let Send(site, _) | SendForward(site, _) | SendWithoutBlock(site) = it { Some(site) } else { None };
    let found = instructions(iseq, pick).find(|site| sys::rb_vm_ci_mid(site.info()) == Some(id));
    found.map(|site| site.address()).ok_or_else(|| "bytecode for a call".into())
}

pub fn flags_at(iseq: usize, name: &str) -> CheckResult<usize> {
    // SAFETY: it is a call info.
    site(iseq, name).map(|site| unsafe { ask!(rb_vm_ci_flag(read(site, CALL_DATA_INFO))) as u32 }.word())
}

pub fn check_sites(witnesses: Witnesses) -> CheckResult {
    let iseq = witnesses.method("calls");
    let at = |name| flags_at(iseq, name);
    let (simple, function, splat, keywords) = (at("simple")?, at("function")?, at("splat")?, at("keyword_splat")?);
    claim!(CallFlags::SIMPLE).is(simple)?;
    claim!(CallFlags::FUNCTION).is(function ^ simple)?;
    claim!(CallFlags::VARIABLE_LIKE).is(at("variable")? ^ function)?;
    claim!(CallFlags::BLOCK_ARGUMENT).is(at("block_argument")?)?;
    claim!(CallFlags::SPLAT).is(splat)?;
    claim!(CallFlags::OWN_SPLAT).is(at("own_splat")? ^ splat)?;
    claim!(CallFlags::KEYWORD_SPLAT).is(keywords)?;
    claim!(CallFlags::OWN_KEYWORD_SPLAT).is(at("own_keyword_splat")? ^ keywords)?;
    claim!(CallFlags::FORWARDING)
        .marks(&[flags_at(witnesses.method("forwards"), "forwarding")?], &[at("own_splat")?])?;
    let super_flags = |name| {
        let pick = |it, _| if let Instruction::Super(site, _) = it { Some(site.info()) } else { None };
        instructions(witnesses.method(name), pick).next().map_or(0, |info| sys::rb_vm_ci_flag(info).word())
    };
    claim!(CallFlags::BARE_SUPER).is(super_flags("bare_super") ^ super_flags("empty_super"))?;
    claim!(IMEMO_CALL_INFO).is(internal_kind(read(site(iseq, "keywords")?, CALL_DATA_INFO)).unwrap_or(0))?;
    // SAFETY: a packed call info is never dereferenced.
    unsafe {
        let packed = |shift: usize| 1_usize.checked_shl(shift as u32).unwrap_or(0) | 5 << 1 | 1;
        claim!(PACKED_CALL_FLAGS_SHIFT).passes(|shift| {
            [ask!(rb_vm_ci_flag(packed(shift))) as u32, ask!(rb_vm_ci_argc(packed(shift))) as u32] == [1, 5]
        })?;
        claim!(PACKED_CALL_NAME_SHIFT).passes(|shift| ask!(rb_vm_ci_mid(packed(shift))) == 1)?;
    }
    claim!(HASH_IS_KEYWORDS).marks(&[flags(witnesses.get("marked_hash"))], &[flags(witnesses.get("hash"))])?;
    claim!(SYMBOL_NAME_SHIFT).passes(|shift| symbol("+").checked_shr(shift as u32) == Some(Id::named("+").word()))?;
    let stage = Stage::new();
    handlers(witnesses, iseq, &stage)?;
    missing_methods(witnesses, iseq, &stage)
}

/// Has the VM make a call on the stage, through a cache whose handler is ours.
fn handlers(witnesses: Witnesses, iseq: usize, stage: &Stage) -> CheckResult {
    static SEEN: [AtomicUsize; 8] = [const { AtomicUsize::new(0) }; 8];
    extern "C" fn handler(_: usize, _: usize, calling: usize) -> Value {
        SEEN.iter()
            .zip((0..).step_by(8))
            .for_each(|(word, offset): (_, usize)| word.store(read(calling, offset), Relaxed));
        Value::NIL
    }
    let object = witnesses.object();
    // A call of a reader fills its site's cache, and runs no code. No hook fires on a stage that seems to be in one.
    let (reader_site, (ec, frame)) = (Forgery::copying(site(iseq, "attribute")?, 2), stage.set(&[object]));
    stage.ec.put(claim!(EC_TRACE), ec);
    // SAFETY: the stage has the receiver, which is all that the site passes.
    unsafe { ask!(rb_vm_send(ec, frame, reader_site.address(), 0)) };
    let is_cache = |cache| cache % 8 == 0 && internal_kind(cache).is_some();
    let cache = claim!(CALL_DATA_CACHE).leads(reader_site.address(), is_cache)?;
    claim!(CALL_CACHE_CLASS).holds(cache, witnesses.get("sample"))?;
    claim!(CALL_CACHE_METHOD).holds(cache, witnesses.entry("attribute"))?;
    // The empty one has a handler, between two words of zeros.
    claim!(CALL_CACHE_HANDLER).leads(sys::rb_vm_empty_cc(), |handler| handler != 0)?;

    let (forged_site, forged_cache) = (Forgery::copying(site(iseq, "mixed")?, 2), Forgery::copying(cache, 5));
    forged_cache.put(claim!(CALL_CACHE_CLASS), witnesses.get("sample"));
    forged_cache.put(claim!(CALL_CACHE_METHOD), witnesses.entry("mixed"));
    let cache = forged_cache.put(claim!(CALL_CACHE_HANDLER), handler as *const ());
    let site = forged_site.put(claim!(CALL_DATA_CACHE), cache);
    let (ec, frame) = stage.set(&[object, fixnum(1), fixnum(2), Value::NIL.word()]);
    // SAFETY: the stage has the call's operands, and the cache is valid for the receiver.
    unsafe { ask!(rb_vm_send(ec, frame, site, witnesses.block("proc"))) };
    let seen = SEEN.as_ptr().expose_provenance();
    claim!(Calling.data).holds(seen, site)?;
    claim!(Calling.cache).holds(seen, cache)?;
    claim!(Calling.block).holds(seen, (frame + CFP_SELF.word()) | POINTER_TAG.word())?;
    claim!(Calling.receiver).holds(seen, object)?;
    claim!(Calling.argc).holds(seen, 3)?;
    claim!(Calling.keyword_splat).holds(seen, true)?;
    // It starts out false, in the word that follows.
    together([claim!(Calling.keyword_splat), claim!(Calling.heap_arguments)], |[before, field]| {
        field.value == (before.value + 1).next_multiple_of(8) && field.read(seen) == Some(0)
    })
}

/// The general handler notes why a method is missing, and pushes the frame of `method_missing`, which is never run.
fn missing_methods(witnesses: Witnesses, iseq: usize, stage: &Stage) -> CheckResult {
    let (object, cache, field) = (witnesses.object(), sys::rb_vm_empty_cc(), claim!(EC_MISSING_REASON));
    let reason_at = |site: usize| {
        let (calling, (ec, frame)) = (Forgery::filled(0), stage.set(&[object]));
        calling.put(claim!(Calling.data), site);
        calling.put(claim!(Calling.cache), cache);
        calling.put(claim!(Calling.receiver), object);
        type Handler = extern "C" fn(usize, usize, usize) -> usize;
        // SAFETY: a cache holds a handler of this type, and the stage has the receiver, which is all that the site
        // passes.
        unsafe { std::mem::transmute::<usize, Handler>(read(cache, CALL_CACHE_HANDLER))(ec, frame, calling.address()) };
        field.read(ec).unwrap_or(0)
    };
    let [simple, function, variable] =
        [site(iseq, "simple")?, site(iseq, "function")?, site(iseq, "variable")?].map(reason_at);
    field.passes(|_| simple == 0 && function != 0)?;
    claim!(MISSING_FUNCTION).is(function)?;
    claim!(MISSING_VARIABLE_LIKE).is(variable ^ function)
}
