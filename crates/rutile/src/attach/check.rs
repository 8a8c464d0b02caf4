//! Compares `vm::layout` with the live VM, without changing it.

use super::image::Image;
use crate::vm::layout::*;
use crate::vm::{self, Core, Ec, Id, IseqKind, Method, MethodBody, Value, Visibility, sys};

/// Objects that `lib/rutile.rb` makes for these checks.
#[derive(Clone, Copy)]
pub struct Witnesses {
    /// `->(a, b = 1, *c, d, e:, f: 2, &g) {}`
    pub lambda: Value,
    /// A frozen plain object whose one instance variable, `@enabled`, is `true`.
    pub object: Value,
}

/// The VM's accessors for fields of a control frame or an execution context, and where we expect those.
const FIELDS: &[(&str, i32)] = &[
    ("rb_get_ec_cfp", EC_CFP.offset),
    ("rb_get_cfp_pc", CFP_PC.offset),
    ("rb_get_cfp_sp", CFP_SP.offset),
    ("rb_get_cfp_iseq", CFP_ISEQ.offset),
    ("rb_get_cfp_self", CFP_SELF.offset),
    ("rb_get_cfp_ep", CFP_EP.offset),
    ("rb_get_call_data_ci", CALL_DATA_INFO.offset),
];

/// Likewise for an ISEQ's body.
const BODY_FIELDS: &[(&str, i32)] = &[
    ("rb_get_iseq_body_type", BODY_TYPE.offset),
    ("rb_iseq_encoded_size", BODY_SIZE.offset),
    ("rb_get_iseq_body_iseq_encoded", BODY_CODE.offset),
    ("rb_get_iseq_body_param_size", BODY_PARAM_SIZE.offset),
    ("rb_get_iseq_body_param_lead_num", BODY_LEAD.offset),
    ("rb_get_iseq_body_param_opt_num", BODY_OPTIONAL.offset),
    ("rb_get_iseq_body_param_opt_table", BODY_OPTIONAL_TABLE.offset),
    ("rb_get_iseq_body_param_keyword", BODY_KEYWORDS.offset),
    ("rb_get_iseq_body_parent_iseq", BODY_PARENT.offset),
    ("rb_get_iseq_body_local_iseq", BODY_LOCAL_ISEQ.offset),
    ("rb_get_iseq_body_local_table_size", BODY_LOCAL_COUNT.offset),
    ("rb_get_iseq_body_stack_max", BODY_STACK_MAX.offset),
    ("rb_jit_iseq_builtin_attrs", BODY_BUILTIN_ATTRIBUTES.offset),
    ("rb_iseq_get_yjit_payload", BODY_PAYLOAD.offset),
];

const PARAM_FLAGS: &[(&str, u32)] = &[
    ("rb_get_iseq_flags_has_kwrest", PARAM_KEYWORD_REST),
    ("rb_get_iseq_flags_ambiguous_param0", PARAM_AMBIGUOUS_FIRST),
    ("rb_get_iseq_flags_accepts_no_kwarg", PARAM_REFUSES_KEYWORDS),
    ("rb_get_iseq_flags_forwardable", PARAM_FORWARDS),
];

pub fn accessors() -> impl Iterator<Item = &'static str> {
    FIELDS.iter().chain(BODY_FIELDS).map(|field| field.0).chain(PARAM_FLAGS.iter().map(|flag| flag.0))
}

fn expect(holds: bool, what: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(what.into()) }
}

/// The error names what differs.
pub fn layout(image: &Image, witnesses: Witnesses) -> Result<(), String> {
    structures(image)?;
    vm::learn_opcodes()?;
    execution_context()?;
    objects(witnesses.object)?;
    hashes()?;
    methods()?;
    block(witnesses.lambda)
}

/// A structure in which each half word holds its own offset, so an accessor shows where it read.
#[repr(C, align(8))]
struct Ruler([u32; 128]);

impl Ruler {
    fn new() -> Self {
        Self(std::array::from_fn(|index| 4 * index as u32))
    }

    /// An ISEQ with this body. Every other field leads to `decoy`, so that a wrong guess reads something.
    fn as_body(&mut self, decoy: &mut Ruler) -> [usize; 8] {
        let mut iseq = [&raw mut *decoy as usize; 8];
        iseq[0] = (vm::BuiltinType::INTERNAL.0 | IMEMO_ISEQ << IMEMO_TYPE_SHIFT) as usize;
        iseq[(ISEQ_BODY.offset / WORD) as usize] = &raw mut *self as usize;
        iseq
    }
}

fn structures(image: &Image) -> Result<(), String> {
    let read = |accessor: &str, structure: usize| -> Result<u32, String> {
        // SAFETY: each accessor reads one field of its argument, or of the body that that leads to.
        Ok(unsafe { std::mem::transmute::<usize, extern "C" fn(usize) -> u32>(image.find(accessor)?.address) }(
            structure,
        ))
    };
    let (mut ruler, mut decoy) = (Ruler::new(), Ruler([u32::MAX; 128]));
    let iseq = ruler.as_body(&mut decoy);
    let (body, iseq) = (iseq[(ISEQ_BODY.offset / WORD) as usize], &raw const iseq as usize);
    for (structure, fields) in [(body, FIELDS), (iseq, BODY_FIELDS)] {
        fields
            .iter()
            .try_for_each(|&(accessor, offset)| expect(read(accessor, structure)? == offset as u32, accessor))?;
    }
    // SAFETY: these are within the ruler, which the VM's function only writes zeros to.
    unsafe {
        let field = |offset: i32| (body + offset as usize) as *mut u32;
        for &(accessor, flag) in PARAM_FLAGS {
            field(BODY_PARAM_FLAGS.offset).write_volatile(flag);
            expect(read(accessor, iseq)? as u8 == 1, accessor)?;
        }
        sys::rb_iseq_reset_jit_func(iseq);
        let reset =
            [BODY_JIT_ENTRY.offset, BODY_ENTRY_CALLS.offset, BODY_JIT_EXCEPTION.offset, BODY_EXCEPTION_CALLS.offset];
        expect(reset.into_iter().all(|offset| field(offset).read_volatile() == 0), "record of compiled code")
    }
}

fn execution_context() -> Result<(), String> {
    let (ec, here) = (Ec::current(), 0);
    expect(ec.machine_stack().contains(&(&raw const here as usize)), "record of the machine stack")?;
    expect(ec.thread() == sys::rb_thread_current().data(), "execution context")?;
    expect(matches!(ec.ractor_ids(), [own, ractors] if own == ractors && own != 0), "Ractor")?;
    let flags = FRAME_CFUNC | FRAME_C | ENV_LOCAL;
    let env = ec.frame().env();
    expect(
        (0..u32::BITS).map(|bit| 1 << bit).all(|flag| env.has(flag) == (flags & flag != 0)) && env.method().is_some(),
        "frame",
    )
}

fn objects(object: Value) -> Result<(), String> {
    let shape = object.shape().filter(|shape| shape.bits() == sys::rb_obj_shape_id(object) && shape.is_frozen());
    let field =
        shape.filter(|shape| shape.has_fields_inside()).and_then(|shape| object.field(shape, Id::named("@enabled")));
    expect(field == Some(Value::TRUE) && object.flags() & FROZEN != 0, "object")?;
    expect([Core::Object, Core::Integer].map(|core| core.class().depth()) == [1, 3], "class")?;
    // SAFETY: it is a class.
    let allocator = unsafe { sys::rb_get_alloc_func(Core::Array.class().value()) };
    expect(Core::Array.class().own_allocator() == allocator, "record of allocators")?;
    expect(sys::rb_jit_shape_too_complex_p(SHAPE_TOO_COMPLEX), "shape")?;
    expect([1.5, 1e300].into_iter().all(|float| sys::rb_float_new(float).as_float() == Some(float)), "Float")?;
    expect(sys::rb_mod_name(Core::Integer.class()).text().as_deref() == Some("Integer"), "String")?;
    let numbers: Vec<Value> = (0..200).map(Value::fixnum).collect();
    [3, 200].into_iter().try_for_each(|length| {
        // SAFETY: there are that many numbers.
        let array = unsafe { sys::rb_ary_new_from_values(length as i64, numbers.as_ptr()) };
        expect(array.items() == Some(&numbers[..length]), "Array")
    })
}

/// Of each size, with its second key deleted.
fn hashes() -> Result<(), String> {
    [3, 12, 40, 300].into_iter().try_for_each(|size| {
        let (hash, keys) = (sys::rb_hash_new(), (0..size).map(Value::fixnum));
        // SAFETY: a new Hash takes fixnums without calling Ruby.
        unsafe {
            keys.clone().for_each(|key| _ = sys::rb_hash_aset(hash, key, key));
            sys::rb_hash_delete(hash, Value::fixnum(1));
        }
        let agrees = |key| match hash.look_up_plainly(key, None) {
            vm::Lookup::Found(value) => hash.lookup(key) == Some(value),
            _ => hash.lookup(key).is_none(),
        };
        expect(keys.clone().all(agrees) && hash.default_value() == Some(Value::NIL), "Hash")
    })
}

fn methods() -> Result<(), String> {
    let name = Id::named("singleton_method_added");
    let method = Method::find(Core::BasicObject.class(), name);
    let is_private = sys::rb_METHOD_ENTRY_VISI(method) == 2;
    let plain =
        method.name() == name && !method.is_invalidated() && (method.visibility() == Visibility::Private) == is_private;
    expect(
        plain && (!method.is_basic() || matches!(method.body(), MethodBody::C(function) if function.arity == 1)),
        "method entry",
    )
}

fn block(lambda: Value) -> Result<(), String> {
    // SAFETY: it is a Proc.
    let data = lambda
        .as_proc()
        .filter(|data| data.address() == unsafe { sys::rb_jit_get_proc_ptr(lambda) } && data.is_lambda());
    let iseq = data.and_then(|data| data.literal()).map(|block| block.iseq()).ok_or("Proc")?;
    let params = iseq.params();
    let counts = (params.size, params.lead, params.optional_entries.len(), params.post);
    let defaults = params.keywords.map(|keywords| (keywords.names.len(), keywords.defaults));
    let as_written =
        counts == (8, 1, 2, 1) && params.rest && params.block && defaults == Some((2, vec![Value::fixnum(2)]));
    expect(iseq.kind() == IseqKind::Block && as_written, "record of parameters")
}
