//! Values, and the objects whose insides code reads and writes.

use super::*;
use crate::handles::Ec;

pub fn check(witnesses: Witnesses) -> CheckResult {
    immediates(witnesses)?;
    headers(witnesses)?;
    plain_objects(witnesses)?;
    arrays()?;
    strings()?;
    regexps_and_structs(witnesses)
}

fn immediates(witnesses: Witnesses) -> CheckResult {
    // SAFETY: it takes any number.
    let zero = unsafe { ask!(rb_int2inum(0)) };
    let (nil, two) = (witnesses.get("nil"), sys::rb_float_new(2.0).word());
    claim!(WORD).is(size_of::<usize>())?;
    claim!(QFALSE).is(witnesses.get("false"))?;
    claim!(QTRUE).is(witnesses.get("true"))?;
    claim!(QNIL).is(nil)?;
    claim!(FIXNUM_FLAG).is(zero)?;
    // All the other bits of this one are zero.
    claim!(FLONUM_FLAG).is(two)?;
    claim!(FLONUM_MASK).is(zero | two)?;
    claim!(FLONUM_ZERO).is(sys::rb_float_new(0.0))?;
    claim!(IMMEDIATE_MASK).is(zero | two | nil)?;
    claim!(SYMBOL_FLAG).is(symbol("+") & 0xff)?;
    claim!(FLOAT_VALUE).holds(sys::rb_float_new(1e300).word(), 1e300_f64.to_bits())
}

pub(super) fn string(text: &[u8]) -> usize {
    // SAFETY: the pointer and length are those of `text`.
    unsafe { ask!(rb_utf8_str_new(text.as_ptr(), text.len())) }
}

fn array(length: usize) -> usize {
    let items: Vec<_> = (1..=length as i64).map(fixnum).collect();
    // SAFETY: there are that many items.
    unsafe { ask!(rb_ary_new_from_values(length, items.as_ptr().cast::<u8>())) }
}

fn headers(witnesses: Witnesses) -> CheckResult {
    let (object, class) = (witnesses.object(), witnesses.get("sample"));
    // SAFETY: each function is given the kind of object that it takes. The forgery's flags are all that is read.
    unsafe {
        claim!(OBJECT_FLAGS).holds(object, ask!(rb_FL_TEST_RAW(object, u32::MAX)))?;
        claim!(OBJECT_SHAPE).holds(object, ask!(rb_obj_shape_id(object)) as u32)?;
        claim!(OBJECT_CLASS).holds(object, class)?;
        let types = [
            (claim!(BuiltinType::OBJECT), object),
            (claim!(BuiltinType::CLASS), class),
            (claim!(BuiltinType::MODULE), witnesses.get("mixin")),
            (claim!(BuiltinType::FLOAT), sys::rb_float_new(1e300).word()),
            (claim!(BuiltinType::STRING), string(b"")),
            (claim!(BuiltinType::REGEXP), witnesses.get("fixed_regexp")),
            (claim!(BuiltinType::ARRAY), array(0)),
            (claim!(BuiltinType::HASH), witnesses.0.word()),
            (claim!(BuiltinType::STRUCT), ask!(rb_range_new(fixnum(0), fixnum(1), 0))),
            (claim!(BuiltinType::BIGNUM), sys::rb_dbl2big(1e30).word()),
            (claim!(BuiltinType::DATA), witnesses.get("proc")),
            (claim!(BuiltinType::RATIONAL), ask!(rb_rational_raw(fixnum(1), fixnum(2)))),
            (claim!(BuiltinType::SYMBOL), ask!(rb_str_intern(string(b"a witness of Rutile's")))),
            (claim!(BuiltinType::INTERNAL), witnesses.block("proc")),
            (claim!(BuiltinType::INCLUDED), ask!(rb_class_get_superclass(class))),
        ];
        let ones = Forgery::filled(usize::MAX);
        claim!(TYPE_MASK).passes(|mask| ask!(rb_RB_TYPE_P(ones.address(), mask)) as u8 == 1)?;
        types.into_iter().try_for_each(|(builtin, it)| builtin.is(flags(it) & TYPE_MASK.word()))?;

        let internal = ones.set(0, !TYPE_MASK | BuiltinType::INTERNAL.0);
        claim!(IMEMO_TYPE_MASK).passes(|mask| ask!(rb_IMEMO_TYPE_P(internal, mask)) as u8 == 1)?;
        let of_the_first_kind = |shift| ones.set(0, BuiltinType::INTERNAL.word() | 1_usize << shift);
        claim!(IMEMO_TYPE_SHIFT).passes(|shift| ask!(rb_IMEMO_TYPE_P(of_the_first_kind(shift), 1)) as u8 == 1)?;
        let kind = |object| internal_kind(object).unwrap_or(u32::MAX);
        claim!(IMEMO_ISEQ).is(kind(witnesses.block("proc")))?;
        claim!(IMEMO_METHOD).is(kind(witnesses.entry("mixed")))?;
        claim!(IMEMO_SCOPE).is(kind(sys::rb_vm_cref().address()))?;

        claim!(SINGLETON_CLASS).marks(&[flags(read(class, OBJECT_CLASS))], &[flags(class)])?;
        claim!(DATA_POINTER).holds(witnesses.get("proc"), ask!(rb_jit_get_proc_ptr(witnesses.get("proc"))))
    }
}

fn plain_objects(witnesses: Witnesses) -> CheckResult {
    let (class, shape) = (witnesses.get("sample"), |object| read(object, OBJECT_SHAPE));
    // SAFETY: plain objects take instance variables and freeze without calling Ruby. The list of sizes ends with zero.
    unsafe {
        let sizes = ask!(rb_gc_heap_sizes());
        let sizes: Vec<_> = (0..).map(|index: usize| read(sizes, index * 8)).take_while(|&size| size != 0).collect();
        claim!(SIZE_CLASSES).is(sizes.len())?;
        claim!(SLOT_SIZE)
            .passes(|least| least == sizes[0] && (0..).zip(&sizes).all(|(class, &size)| size == slot_size(class)))?;

        let [small, frozen, grown] = [(); 3].map(|()| witnesses.object());
        let names = ["@a", "@b", "@c", "@d", "@e"];
        for (object, count) in [(small, 1), (frozen, 1), (grown, names.len())] {
            (0..count).for_each(|it| _ = ask!(rb_ivar_set(object, Id::named(names[it]), fixnum(it as i64 + 1))));
        }
        ask!(rb_obj_freeze(frozen));
        claim!(OBJECT_FIELDS).holds(small, fixnum(1))?;
        claim!(OBJECT_FIELDS).leads(grown, |fields| read(fields, 0) == fixnum(1))?;
        claim!(FIELDS_PLACE).is(flags(grown) ^ flags(small))?;
        claim!(FIELDS_INSIDE).is(flags(small) & FIELDS_PLACE.word())?;
        claim!(FROZEN).marks(&[flags(frozen)], &[flags(small)])?;
        claim!(SHAPE_OF_FROZEN).is(shape(ask!(rb_obj_freeze(array(0)))))?;
        // The class has learned that its instances need the second size.
        own::shapes([small, frozen, witnesses.object()].map(shape), sizes.len())?;

        claim!(CLASS_FIELD_COUNT).holds(class, names.len())?;
        claim!(CLASS_DEPTH).holds(class, 2)?;
        claim!(CLASS_DEPTH).holds(Core::Integer.class().address(), 3)?;
        let has_numeric =
            |list: usize| peek(list.wrapping_add(2 * WORD as usize), 8) == Some(Core::Numeric.class().address());
        claim!(CLASS_SUPERCLASSES).leads(Core::Integer.class().address(), has_numeric)?;
        let kernel = sys::rb_const_lookup(Core::Object.class(), Id::named("Kernel"));
        claim!(word CONSTANT_RECORD_VALUE).holds(kernel, Core::Kernel.class().address())?;
        let array = Core::Array.class().address();
        claim!(CLASS_ALLOCATOR).holds(array, ask!(rb_get_alloc_func(array)))?;
        claim!(NO_ALLOCATOR).is(read(Core::Integer.class().address(), CLASS_ALLOCATOR))?;
        own::fields(class)
    }
}

fn arrays() -> CheckResult {
    // Between them, the first two lengths have every bit.
    let [long, short, outside] = [78, 49, 200].map(array);
    claim!(ARRAY_EMBEDDED).marks(&[flags(long), flags(short)], &[flags(outside)])?;
    together([claim!(ARRAY_EMBEDDED_LENGTH_SHIFT), claim!(ARRAY_EMBEDDED_LENGTH_MASK)], |[shift, mask]| {
        mask.value == 78 | 49 && [long, short].map(|it| flags(it) >> shift.value & mask.value) == [78, 49]
    })?;
    claim!(ARRAY_EMBEDDED_ITEMS).holds(short, fixnum(1))?;
    // SAFETY: it is an Array.
    let (before, part) = (flags(outside), unsafe { ask!(rb_ary_subseq(outside, 1, 150)) });
    claim!(ARRAY_SHARED).marks(&[flags(part)], &[before, flags(short)])?;
    claim!(ARRAY_HEAP_CAPACITY).holds(sys::rb_ary_new_capa(300).word(), 300)?;
    claim!(ARRAY_HEAP_LENGTH).holds(part, 150)?;
    claim!(ARRAY_HEAP_ITEMS).leads(part, |items| read(items, 0) == fixnum(2)).map(drop)
}

fn strings() -> CheckResult {
    static LONG: [u8; 1000] = [b'a'; 1000];
    let (inside, outside) = (string(b"abc"), sys::rb_str_buf_new(2000).word());
    // SAFETY: each function is given a String that it can change, or bytes that last. Of the forgery, only flags are
    // read.
    unsafe {
        ask!(rb_str_cat(outside, LONG.as_ptr(), 900));
        claim!(STRING_ON_HEAP).marks(&[flags(outside)], &[flags(inside)])?;
        claim!(STRING_LENGTH).holds(outside, 900)?;
        claim!(STRING_CAPACITY).holds(outside, ask!(rb_str_capacity(outside)))?;
        claim!(STRING_BYTES).holds(outside, ask!(rb_RSTRING_PTR(outside)))?;
        claim!(STRING_BYTES).is(ask!(rb_RSTRING_PTR(inside)) - inside)?;

        let locked = flags(ask!(rb_str_locktmp(inside)));
        claim!(STRING_LOCKED).is(locked ^ flags(ask!(rb_str_unlocktmp(inside))))?;
        let unwritable = [
            ask!(rb_obj_freeze(string(b"abc"))),
            ask!(rb_str_dup(string(&LONG))),
            ask!(rb_str_new_static(LONG.as_ptr(), LONG.len())),
            ask!(rb_ec_str_resurrect(Ec::current().address(), inside, true)),
            ask!(rb_sym_to_s(symbol("+"))),
        ];
        let [frozen, shared, fixed, literal, name] = unwritable.map(flags);
        claim!(STRING_SHARED).marks(&[shared], &[frozen, fixed, literal, name])?;
        claim!(STRING_CHILLED_LITERAL).marks(&[literal], &[frozen, shared, fixed, name])?;
        claim!(STRING_CHILLED_SYMBOL).marks(&[name], &[frozen, shared, fixed, literal])?;
        claim!(STRING_NOT_WRITABLE).passes(|mask| {
            let reasons = unwritable.map(|string| flags(string) & mask);
            let all = reasons.iter().fold(0, |all, reason| all | reason);
            !reasons.contains(&0)
                && all | (locked & mask) == mask
                && locked & mask != 0
                && (flags(inside) | flags(outside)) & mask == 0
        })?;

        let ranges =
            [&b"a"[..], b"\xc3\xa9", b"\xff"].map(string).map(|it| (it, ask!(rb_enc_str_coderange(it)) as u32));
        claim!(STRING_ASCII).is(ranges[0].1)?;
        claim!(STRING_VALID).is(ranges[1].1)?;
        claim!(STRING_BROKEN).is(ranges[2].1)?;
        claim!(STRING_CODE_RANGE).passes(|mask| ranges.iter().all(|&(it, range)| flags(it) & mask == range.word()))?;

        let indices = [ask!(rb_ascii8bit_encindex()), ask!(rb_utf8_encindex()), ask!(rb_usascii_encindex())];
        claim!(ENCODING_BINARY).is(indices[0] as u32)?;
        claim!(ENCODING_UTF_8).is(indices[1] as u32)?;
        claim!(ENCODING_US_ASCII).is(indices[2] as u32)?;
        claim!(ASCII_COMPATIBLE_ENCODINGS).passes(|count| indices.iter().map(|&it| (it as u32).word()).eq(0..count))?;
        let forgery = Forgery::filled(0);
        let encoding = |flags: usize| ask!(rb_enc_get_index(forgery.set(0, flags | BuiltinType::STRING.word()))) as u32;
        claim!(STRING_ENCODING_SHIFT).passes(|shift| encoding(1 << shift) == 1)?;
        // With all of the bits, the encoding would be kept elsewhere.
        let unit = 1 << STRING_ENCODING_SHIFT;
        claim!(STRING_ENCODING)
            .passes(|mask| mask & unit != 0 && encoding(mask - unit).word() + 1 == mask / unit && mask % unit == 0)
    }
}

fn regexps_and_structs(witnesses: Witnesses) -> CheckResult {
    let regexp = witnesses.get("fixed_regexp");
    claim!(DATA_TYPE)
        .leads(witnesses.get("proc"), |it| peek(read(it, 0), 4) == Some(u32::from_le_bytes(*b"proc").word()))?;
    // SAFETY: the Regexp suits the String. Whichever word of the forged Struct is taken for its items leads somewhere.
    unsafe {
        claim!(REGEXP_PROGRAM).holds(regexp, ask!(rb_reg_prepare_re(regexp, string(b"a"))))?;
        let is_source = |it| flags(it) & TYPE_MASK.word() == BuiltinType::STRING.word() && read(it, STRING_LENGTH) == 1;
        claim!(REGEXP_SOURCE).leads(regexp, is_source)?;
        claim!(REGEXP_FIXED_ENCODING).is(ask!(rb_reg_options(regexp)) as u32)?;
        claim!(REGEXP_PLAIN_OPTIONS).is(ask!(rb_reg_options(witnesses.get("plain_regexp"))) as u32)?;

        let range = ask!(rb_range_new(fixnum(1), fixnum(2), 0));
        claim!(STRUCT_EMBEDDED_ITEMS).holds(range, fixnum(1))?;
        let (decoy, items) = (Forgery::filled(0), Forgery::filled(fixnum(1)));
        let (record, builtin) = (Forgery::filled(decoy.address()), flags(range) & TYPE_MASK.word());
        claim!(STRUCT_EMBEDDED)
            .passes(|mask| ask!(rb_RSTRUCT_LEN(record.set(0, builtin | mask))) == mask >> mask.trailing_zeros())?;
        record.set(0, builtin);
        together([claim!(STRUCT_HEAP_ITEMS)], |[field]| {
            ask!(rb_struct_aref(record.put(field, items.address()), fixnum(0))) == fixnum(1)
        })
    }
}
