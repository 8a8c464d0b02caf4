//! Execution contexts, frames, environments, blocks and scopes.

use super::*;
use crate::handles::{BlockHandler, Ec};

/// A copy of the current execution context, with a stack of its own that has only a dummy frame. What the VM does to it
/// is seen by no one.
pub struct Stage {
    pub ec: Forgery,
    stack: Forgery,
}

impl Stage {
    /// A stage must not move once it is set.
    pub fn new() -> Self {
        Self { ec: Forgery::copying(Ec::current().address(), 32), stack: Forgery::filled(0) }
    }

    /// Starts over, with these values on the stack. Returns the context and its frame.
    pub fn set(&self, values: &[usize]) -> (usize, usize) {
        let ec = self.ec.address();
        // SAFETY: the stack has that many words, and room for the values.
        unsafe {
            ask!(rb_ec_initialize_vm_stack(ec, self.stack.address(), Forgery::WORDS));
            let frame = ask!(rb_get_ec_cfp(ec));
            let base = (ask!(rb_get_cfp_sp(frame)) - self.stack.address()) / 8;
            (base..).zip(values).for_each(|(index, &value)| _ = self.stack.set(index, value));
            ask!(rb_set_cfp_sp(frame, self.stack.address() + 8 * (base + values.len())));
            (ec, frame)
        }
    }
}

pub fn check(witnesses: Witnesses) -> CheckResult {
    let stage = Stage::new();
    control_frames(&stage)?;
    contexts(&stage)?;
    continuations()?;
    errors(witnesses, &stage)?;
    blocks(witnesses)?;
    kinds_of_frame(witnesses, &stage)?;
    scopes(witnesses)?;
    specials(witnesses, &stage)
}

fn control_frames(stage: &Stage) -> CheckResult {
    let (ruler, (ec, dummy), stack) = (Forgery::ruler(), stage.set(&[]), stage.stack.address());
    let fields = [
        (claim!(EC_CFP), &oracles::rb_get_ec_cfp),
        (claim!(EC_CFP_ADDRESS), &oracles::rb_get_ec_cfp),
        (claim!(CFP_PC), &oracles::rb_get_cfp_pc),
        (claim!(CFP_SP), &oracles::rb_get_cfp_sp),
        (claim!(CFP_ISEQ), &oracles::rb_get_cfp_iseq),
        (claim!(CFP_SELF), &oracles::rb_get_cfp_self),
        (claim!(CFP_EP), &oracles::rb_get_cfp_ep),
        (claim!(CALL_DATA_INFO), &oracles::rb_get_call_data_ci),
        (claim!(TRACE_EVENT), &oracles::rb_tracearg_event_flag),
    ];
    // SAFETY: each accessor reads one field. The other functions are given frames, and the last reads one word of its
    // own.
    unsafe {
        fields
            .into_iter()
            .try_for_each(|(field, accessor)| field.is(oracles::call(accessor, &[ruler.address()]) as u32))?;
        claim!(EC_VM_STACK).holds(ec, stack)?;
        claim!(EC_VM_STACK_WORDS).holds(ec, Forgery::WORDS)?;
        claim!(CFP_SIZE).is(stack + size_of::<Forgery>() - dummy)?;
        claim!(ENV_WORDS).is((read(dummy, CFP_SP) - stack) / 8)?;
        claim!(ENV_FLAGS).leads(read(dummy, CFP_EP), |flags| flags != 0)?;
        ask!(rb_yjit_set_exception_return(dummy, 77, 0));
        claim!(CFP_JIT_RETURN).holds(dummy, 77)?;

        // The caller has passed a block to this call.
        let frame = read(Ec::current().address(), EC_CFP);
        let (env, caller, handler) =
            (read(frame, CFP_EP), frame + CFP_SIZE.word(), ask!(rb_vm_frame_block_handler(frame)));
        claim!(ENV_METHOD).holds(env, ask!(rb_vm_frame_method_entry(frame)))?;
        claim!(ENV_SPECIAL).holds(env, handler)?;
        claim!(POINTER_TAG).is(handler.wrapping_sub(caller + CFP_SELF.word()))?;
        let is_its_block = |iseq| read(read(iseq, ISEQ_BODY), BODY_PARENT) == read(caller, CFP_ISEQ);
        claim!(CFP_BLOCK_CODE).leads(caller, is_its_block)?;
        let ones = Forgery::filled(usize::MAX);
        let inner = Forgery::filled(ones.address() + size_of::<Forgery>() / 2);
        claim!(POINTER_TAG_MASK).is(!ask!(rb_get_cfp_ep_level(inner.address(), 1)))
    }
}

fn contexts(stage: &Stage) -> CheckResult {
    let (ec, thread) = (Ec::current().address(), sys::rb_thread_current().word());
    let data = |object| read(object, DATA_POINTER);
    claim!(EC_THREAD).holds(ec, data(thread))?;
    claim!(THREAD_EC).holds(data(thread), ec)?;
    // A Ractor starts with its object.
    let is_ractor =
        |it| data(read(it, 0)) == it && read(read(it, 0), OBJECT_CLASS) == read(oracles::rb_cRactor.address(), 0);
    let ractor = claim!(THREAD_RACTOR).leads(data(thread), is_ractor)?;
    let running = claim!(RACTOR_RUNNING_CONTEXT).seek(|at| read(ractor, at) == ec)?;
    crate::state::RUNNING_CONTEXT.store(running as i32, std::sync::atomic::Ordering::Relaxed);

    extern "C" fn trace(_: usize) -> usize {
        let (ec, here) = (Ec::current(), 0);
        claim!(EC_TRACE)
            .leads(ec.address(), |it| (&raw const here as usize..ec.machine_stack().end).contains(&it))
            .is_ok()
            .word()
    }
    let mut end = 0_usize;
    // SAFETY: the forged Thread leads to a forged context, whose interrupts are only read. The stage is a whole
    // context.
    unsafe {
        let (forged, object) = (Forgery::filled(0), Forgery::copying(thread, 5));
        let forged_thread = Forgery::filled(forged.address());
        object.put(claim!(DATA_POINTER), forged_thread.address());
        together([claim!(EC_INTERRUPT_FLAG), claim!(EC_INTERRUPT_MASK)], |fields| {
            let is_interrupted_after = |field| {
                forged.put(field, u32::MAX);
                ask!(rb_thread_interrupted(object.address())) as u32 != 0
            };
            fields.map(is_interrupted_after) == [true, false]
        })?;

        let words = ask!(ruby_stack_length((&raw mut end).expose_provenance()));
        claim!(EC_MACHINE_STACK_END).holds(ec, end)?;
        claim!(EC_MACHINE_STACK_START).holds(ec, end + 8 * words)?;
        let (size, copy) = (claim!(EC_MACHINE_STACK_SIZE), Forgery::copying(stage.ec.address(), 32));
        let is_too_small = |power: u32| ask!(rb_ec_stack_check(copy.put(size, 1_usize << power))) as u32 != 0;
        size.leads(ec, |size| size > 8 * words && (10..20).any(is_too_small))?;
        // It marks the context as being inside a hook, with a record on the machine stack.
        claim!(EC_TRACE).passes(|_| ask!(rb_suppress_tracing(trace as *const (), 0)) != 0)
    }
}

/// The VM's list of contexts, and the part of a continuation that comes before its context.
fn continuations() -> CheckResult {
    let (ec, first) = (Ec::current().address(), sys::symbol::first_jit_cont.address());
    together([claim!(LINK_EC), claim!(LINK_NEXT)], |[own, next]| {
        let links = std::iter::successors(Some(read(first, 0)), |&link| next.read(link));
        links.take(1 << 20).any(|link| own.read(link) == Some(ec))
    })?;
    extern "C" fn visit(_: usize, is_reached: &mut bool) {
        *is_reached = true;
    }
    let ([stackless, head, tail], mut is_reached) = ([0; 3].map(Forgery::filled), false);
    head.put(claim!(LINK_EC), stackless.address());
    head.put(claim!(LINK_NEXT), tail.put(claim!(LINK_EC), ec));
    // SAFETY: no one else walks the list meanwhile, and each forged link has a context.
    unsafe {
        let real = (first as *mut usize).replace(head.address());
        ask!(rb_jit_cont_each_iseq(visit as *const (), (&raw mut is_reached).expose_provenance()));
        (first as *mut usize).write(real);
    }
    claim!(LINK_NEXT).passes(|_| is_reached)?;

    // A context points to the Fiber that it is part of, which starts like a continuation.
    let distances = (0..16).map(|word| ec.wrapping_sub(read(ec, word * 8)));
    let distance = distances.filter(|&distance| distance != 0).min().unwrap_or(0);
    let fields = [
        claim!(CONTINUATION_VM_STACK),
        claim!(CONTINUATION_VALUE_WORDS),
        claim!(CONTINUATION_FRAME_WORDS),
        claim!(CONTINUATION_MACHINE_STACK),
        claim!(CONTINUATION_MACHINE_WORDS),
        claim!(CONTINUATION_MACHINE_SOURCE),
    ];
    together(fields, |fields| {
        let context = Forgery::filled(0);
        // SAFETY: it adds up the counts of words, and follows no pointer.
        let size = || unsafe { ask!(cont_memsize(context.address())) };
        let empty = size();
        for (mut field, value) in fields.into_iter().zip([1000, 1, 2, 1000, 4, 0]) {
            field.value = field.value.wrapping_add(distance);
            context.put(field, value);
        }
        size() == empty + 8 * (1 + 2 + 4)
    })
}

/// What is on its way out of a frame, and the hooks that may hear of it.
fn errors(witnesses: Witnesses, stage: &Stage) -> CheckResult {
    /// The one kind of throw that needs no more than a frame for its target: that of the enclosing environment.
    const RETRY: u32 = 4;
    let ((_, frame), decoy, blank) = (stage.set(&[]), Forgery::filled(0), Forgery::filled(0));
    let ec = Forgery::filled(decoy.address());
    ec.put(claim!(EC_VM_STACK), stage.stack.address());
    ec.put(claim!(EC_VM_STACK_WORDS), Forgery::WORDS);
    let env = read(frame, CFP_EP);
    stage.stack.set((env.wrapping_add(ENV_SPECIAL.word()) - stage.stack.address()) / 8, env);
    // SAFETY: the forged context has the stage's stack, and its tag is the decoy. Every word of the Ractor is its
    // table.
    unsafe {
        let throw = ask!(rb_vm_throw(ec.address(), frame, RETRY, Value::TRUE));
        claim!(THROW_WORDS).is(ask!(rb_gc_obj_slot_size(throw)) / 8)?;
        claim!(THROW_VALUE_WORD).passes(|word| read(throw, word * 8) == Value::TRUE.word())?;
        claim!(THROW_FRAME_WORD).passes(|word| read(throw, word * 8) == frame)?;
        claim!(THROW_STATE_WORD).passes(|word| word < THROW_WORDS && read(throw, word * 8) as u32 == RETRY)?;
        // It is the first flag that such an object has to itself.
        claim!(THROW_CONSUMED).is((IMEMO_TYPE_MASK + 1) << IMEMO_TYPE_SHIFT)?;
        let kinds = [
            (claim!(THROW_EXCEPTION), witnesses.object()),
            (claim!(THROW_TO_CATCH), symbol("+")),
            (claim!(THROW_FATAL), fixnum(0)),
        ];
        for (kind, thrown) in kinds {
            ask!(rb_vm_throw(ec.address(), frame, 0, thrown));
            kind.is((0..Forgery::WORDS).map(|word| read(decoy.address(), word * 8)).max().unwrap_or(0))?;
        }
        together([claim!(EC_ERROR)], |[field]| ask!(rb_ec_get_errinfo(stage.ec.put(field, fixnum(7)))) == fixnum(7))?;
        ask!(rb_ec_set_raised(blank.address()));
        claim!(EC_RAISED).leads(blank.address(), |bits| bits != 0)?;
        // It has no accessor, but is the only word between those two.
        claim!(EC_PASSED_BLOCK).passes(|at| [at.wrapping_sub(8), at + 8] == [EC_ERROR.word(), EC_RAISED.word()])
    }
}

fn blocks(witnesses: Witnesses) -> CheckResult {
    let data = |object| read(object, DATA_POINTER);
    let (lambda, plain) = (data(witnesses.get("in_class")), data(witnesses.get("proc")));
    // SAFETY: the witness is a Proc, and `+` a Symbol.
    let (env, symbolic) =
        unsafe { (ask!(rb_vm_proc_local_ep(witnesses.get("in_class"))), data(ask!(rb_sym_to_proc(symbol("+"))))) };
    let fields = [
        (claim!(CAPTURED_SELF), witnesses.get("sample"), CFP_SELF.offset),
        (claim!(CAPTURED_EP), env, CFP_EP.offset),
        (claim!(CAPTURED_CODE), witnesses.block("in_class"), CFP_BLOCK_CODE.offset),
    ];
    for (field, known, in_frame) in fields {
        field.holds(lambda, known)?;
        field.is(in_frame - CFP_SELF.offset)?;
    }
    together([claim!(PROC_BLOCK_TYPE), claim!(BLOCK_TYPE_ISEQ)], |[field, kind]| {
        field.read(lambda) == Some(kind.value) && field.read(symbolic) != Some(kind.value)
    })?;
    claim!(BLOCK_TYPE_SYMBOL).is(read(symbolic, PROC_BLOCK_TYPE))?;
    claim!(PROC_SYMBOL).holds(symbolic, symbol("+"))?;
    together([claim!(PROC_FLAGS), claim!(PROC_IS_LAMBDA)], |[field, flag]| {
        field.read(lambda).zip(field.read(plain)).is_some_and(|(lambda, plain)| lambda & !plain & 0xff == flag.value)
    })?;
    let flags = |data| read(data, PROC_FLAGS) & 0xff;
    claim!(PROC_IS_FROM_METHOD).is(flags(data(witnesses.get("from_method"))) & !flags(lambda))
}

fn kinds_of_frame(witnesses: Witnesses, stage: &Stage) -> CheckResult {
    let names = ["in_class", "in_method", "in_block", "in_lambda", "in_bmethod", "after_block_parameter"];
    let [class, method, block, lambda, bmethod, modified] = names.map(|name| read(witnesses.env(name), ENV_FLAGS));
    let flags_of = |frame| read(read(frame, CFP_EP), ENV_FLAGS);
    let ((ec, frame), own) = (stage.set(&[]), flags_of(Ec::current().frame().address()));
    let dummy = flags_of(frame);

    extern "C" fn nothing() {}
    stage.ec.put(claim!(EC_INTERRUPT_FLAG), 0);
    // SAFETY: the dummy frame starts a captured block, with an `ifunc` for its code. The frame is pushed on the stage.
    let c_block = unsafe {
        let captured = Forgery::copying(frame + CFP_SELF.word(), 2);
        captured.put(claim!(CAPTURED_CODE), ask!(rb_vm_ifunc_new(nothing as *const (), 0, 0, 0)));
        ask!(rb_vm_yield_with_cfunc(ec, captured.address(), 0, 0));
        flags_of(frame - CFP_SIZE.word())
    };

    let kinds = [
        (claim!(FRAME_METHOD), method),
        (claim!(FRAME_BLOCK), block),
        (claim!(FRAME_CLASS), class),
        (claim!(FRAME_CFUNC), own),
        (claim!(FRAME_IFUNC), c_block),
        (claim!(FRAME_CLAUSE), read(witnesses.env("in_clause"), ENV_FLAGS)),
        (claim!(FRAME_DUMMY), dummy),
    ];
    kinds.into_iter().try_for_each(|(kind, flags)| kind.is(flags & FRAME_KIND.word()))?;
    claim!(FRAME_KIND).is(kinds.iter().fold(0, |all, (kind, _)| all | kind.value))?;
    claim!(FRAME_FINISH).marks(&[dummy], &[own])?;
    claim!(FRAME_C).marks(&[dummy, own], &[method, lambda, bmethod])?;
    claim!(FRAME_C_KEYWORDS).marks(&[own], &[dummy, modified])?;
    claim!(FRAME_BMETHOD).marks(&[bmethod], &[lambda, dummy])?;
    claim!(FRAME_LAMBDA).marks(&[lambda, bmethod], &[block])?;
    claim!(FRAME_MODIFIED_BLOCK_PARAM).marks(&[modified], &[method])?;
    claim!(ENV_LOCAL).marks(&[method, own], &[block])?;
    // An environment needs a barrier from the start too, but that flag is checked by what it does.
    claim!(ENV_ESCAPED).marks(&[method, block], &[own, dummy, ENV_NEEDS_BARRIER.word()])?;

    let env = witnesses.env("in_method");
    let object = claim!(ENV_OBJECT)
        .leads(env, |it| internal_kind(it).is_some() && (1..5).any(|word| read(it, word * 8) == env))?;
    claim!(ENV_NEEDS_BARRIER).passes(|flag| {
        let forgery = Forgery::filled(object);
        let env = forgery.set(8, flag) + 8 * 8;
        // SAFETY: it writes a local of the forgery. If the flag is the barrier's, it remembers the object and clears
        // the flag.
        unsafe { ask!(rb_vm_env_write(env, -ENV_WORDS, Value::NIL)) };
        read(env, ENV_FLAGS) == 0
    })
}

/// Checks that `call` hands a block that is written in C these arguments and this block of its own, and gives its result.
pub fn calls_c_block(call: impl FnOnce(Ec, BlockHandler, &[Value], BlockHandler) -> Value) -> CheckResult {
    unsafe extern "C" fn block(_: Value, _: usize, count: i32, arguments: *const Value, own: Value) -> Value {
        // SAFETY: there are that many.
        Value::boolean(count == 2 && unsafe { arguments.add(1).read() } == Value::fixnum(7) && own.as_proc().is_some())
    }
    let stage = Stage::new();
    let (ec, frame) = stage.set(&[]);
    stage.ec.put(claim!(EC_INTERRUPT_FLAG), 0);
    let captured = Forgery::copying(frame + CFP_SELF.word(), 2);
    // SAFETY: the dummy frame starts a captured block, with an `ifunc` for its code. The frame is pushed on the stage.
    let (ec, own) = unsafe {
        captured.put(claim!(CAPTURED_CODE), ask!(rb_vm_ifunc_new(block as *const (), 0, 0, -1)));
        (Ec::at(ec).unwrap_unchecked(), BlockHandler(ask!(rb_sym_to_proc(symbol("+"))) as u64))
    };
    let handler = BlockHandler(captured.address() as u64 | POINTER_TAG_MASK);
    let result = call(ec, handler, &[Value::NIL, Value::fixnum(7)], own);
    (result == Value::TRUE).then_some(()).ok_or("way of calling a block".into())
}

fn scopes(witnesses: Witnesses) -> CheckResult {
    let [class, module, singleton] =
        ["in_class", "in_module", "in_instance_eval"].map(|name| read(witnesses.env(name), ENV_METHOD));
    claim!(SCOPE_CLASS).holds(class, witnesses.get("sample"))?;
    claim!(SCOPE_REFINEMENTS).holds(class, Value::NIL)?;
    claim!(SCOPE_OUTER).leads(class, |outer| internal_kind(outer) == Some(IMEMO_SCOPE))?;
    claim!(SCOPE_IS_EVALUATED).is((flags(singleton) ^ flags(class)) & (SCOPE_IS_SINGLETON - (1 << 16)).word())?;
    claim!(SCOPE_IS_SINGLETON).marks(&[flags(singleton)], &[flags(class)])?;
    // The module's body ends under `module_function`, which is private too.
    together(
        [claim!(SCOPE_VISIBILITY), claim!(SCOPE_VISIBILITY_MASK), claim!(SCOPE_MODULE_FUNCTION)],
        |[field, mask, function]| {
            let bits = |scope| field.read(scope).map(|bits| [bits & mask.value, bits & function.value]);
            mask.value + 1 == function.value
                && bits(class) == Some([VISIBILITY_PUBLIC.word(), 0])
                && bits(module) == Some([VISIBILITY_PRIVATE.word(), function.value])
        },
    )
}

fn specials(witnesses: Witnesses, stage: &Stage) -> CheckResult {
    let holder = read(witnesses.env("after_specials"), ENV_METHOD);
    let is = |builtin: BuiltinType, object| flags(object) & TYPE_MASK.word() == builtin.word();
    claim!(IMEMO_SPECIALS).is(internal_kind(holder).unwrap_or(0))?;
    claim!(SPECIALS_OWNER).leads(holder, |owner| internal_kind(owner) == Some(IMEMO_METHOD))?;
    claim!(SPECIALS[0]).holds(holder, symbol("line"))?;
    claim!(SPECIALS[1]).leads(holder, |it| read(it, OBJECT_CLASS) == read(oracles::rb_cMatch.address(), 0))?;
    claim!(SPECIALS[2]).leads(holder, |states| is(BuiltinType::ARRAY, states))?;

    // `defined?($&)` holds on the stage only if it finds that match through the context's own fields.
    let pick = |it, _| if let Instruction::Defined(kind, name, _) = it { Some((kind, name)) } else { None };
    let (kind, name) = instructions(witnesses.method("operands"), pick).last().unwrap_or((0, Value::NIL));
    together([claim!(EC_ROOT_ENV), claim!(EC_ROOT_SPECIALS)], |[env, specials]| {
        let (ec, frame) = (Forgery::filled(0), stage.set(&[]).1);
        ec.put(env, read(frame, CFP_EP));
        // SAFETY: it reads those two fields, which hold zero or what they should.
        env.value != specials.value
            && unsafe { ask!(rb_vm_defined(ec.put(specials, holder), frame, kind, name, Value::NIL)) as u8 == 1 }
    })
}
