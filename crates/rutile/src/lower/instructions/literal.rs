//! Strings, arrays, hashes, ranges and regexps that the source spells out.

use crate::lower::builder::Builder;
use crate::lower::intrinsic;
use crate::lower::{OrGeneral, Try, call, need, numbers, require};
use crate::observe::stats::Path;
use crate::runtime::helper::{self, Helper};
use ir::{Address, Area, Comparison, Op, Type, Val, Width};
use vm::abi::*;
use vm::{BasicOp, Blank, CallData, Core, Value};

/// A region makes arrays of up to this many items by itself, and so can do without them.
pub const INLINE_ITEMS: usize = 8;

pub fn string_literal(b: &mut Builder, literal: Value, chilled: bool) -> Try {
    let uncopied = super::uncopied::expect_reader(b).map(|()| b.push_constant(literal));
    uncopied.or_general(|| {
        string(b, literal, chilled);
        Ok(())
    })
}

fn string(b: &mut Builder, string: Value, chilled: bool) {
    let arguments = [b.constant(string), b.word(chilled)];
    let copy = b.call(helper::copy_string, arguments);
    b.push(copy);
}

pub fn copy(b: &mut Builder, resurrect: Helper<1>, literal: Value) {
    let literal = b.constant(literal);
    let copy = b.call(resurrect, [literal]);
    b.push(copy);
}

pub fn concat_strings(b: &mut Builder, count: usize) {
    let without_frames = |b: &mut Builder| {
        require((1..=6).contains(&count))?;
        let none = b.constant(Value::FALSE);
        let parts = std::array::from_fn(|index| if index < count { b.peek(count - 1 - index) } else { none });
        let string = b.try_leaf_for(helper::interpolate.result(), helper::interpolate_few, parts)?;
        b.emit(Op::PrefetchNextSlots(string, Type::STRING), Type::NOTHING);
        Try::Ok(string)
    };
    let string = without_frames(b).unwrap_or_else(|_| {
        let arguments = [b.word(count), b.top_address(count)];
        b.call(helper::interpolate, arguments)
    });
    b.replace(count, string);
}

/// A String interpolates as it is, whatever its `to_s`.
pub fn to_string(b: &mut Builder, site: CallData) -> Try {
    let value = b.peek(0);
    let known = b.insist(value, Type::STRING).or_general(|| {
        // A module gives its name, which is not always what its `to_s` says.
        let class = b.class_of(value)?;
        require(!class.inherits(Core::Module.class()) && !b.type_of(value).may_be(Type::STRING))?;
        let by_intrinsic = intrinsic::lower_interpolation(b, class, value).map(|string| {
            call::cache::bypass(b, site);
            b.replace(1, string)
        });
        by_intrinsic.or_general(|| call::send(b, site, None))
    });
    known.or_general(|| {
        let arguments = [b.ec(), b.control_frame(), b.pointer(site.address(), "site")];
        call::start_in_vm(b, helper::start_to_string, arguments, 1);
        Ok(())
    })
}

/// Keeps what `to_s` returned, if that is a String.
pub fn any_to_string(b: &mut Builder) {
    let (original, converted) = (b.peek(1), b.peek(0));
    let string = match b.insist(converted, Type::STRING) {
        Ok(()) => converted,
        Err(_) => b.call(helper::rb_obj_as_string_result, [converted, original]),
    };
    b.replace(2, string);
}

pub fn regexp(b: &mut Builder, options: u32, count: usize) {
    let arguments = [b.word(count), b.top_address(count), b.word(options)];
    let regexp = b.call(helper::make_regexp, arguments);
    b.replace(count, regexp);
}

/// An array of `count` stored stack slots, from the one that `first` points to.
pub fn array_from(b: &mut Builder, first: Val, count: usize) -> Val {
    let arguments = [b.ec(), b.word(count), first];
    b.call(helper::rb_ec_ary_new_from_values, arguments)
}

/// An object with nothing but its header. The caller fills it before anything else allocates.
pub fn blank(b: &mut Builder, blank: Blank, kind: Type) -> Val {
    b.mode.prepare_for_hooks(b);
    b.oracle.keep(blank.class.open().value());
    b.count(Path::InlineAllocation);
    let object = b.allocate(|safepoint| Op::New(blank, safepoint), kind.with_class(Some(blank.class)));
    b.mode.keep_for_hooks(b, object);
    object
}

/// A new object needs no write barrier.
pub fn fill(b: &mut Builder, first: Address, values: &[Val]) {
    for (&value, index) in values.iter().zip(0..) {
        b.append(Op::Store(first.plus(index * WORD), Width::Word, value), Type::NOTHING);
    }
}

/// Declines if there are too many items to be worth doing inline. It changes nothing that the program can see.
pub fn new_array(b: &mut Builder, items: &[Val]) -> Try<Val> {
    let empty = need(Blank::array(items.len()).filter(|_| b.removes_allocations() && items.len() <= INLINE_ITEMS))?;
    let items: Vec<Val> = items.iter().map(|&item| b.boxed(item)).collect();
    let array = blank(b, empty, Type::ARRAY);
    let first = b.address_of(array.at(ARRAY_EMBEDDED_ITEMS.offset));
    fill(b, first.at(0).within(Area::Item), &items);
    Ok(array)
}

pub fn array(b: &mut Builder, count: usize) {
    let inline = require(b.removes_allocations() && count <= INLINE_ITEMS).and_then(|()| {
        let items: Vec<Val> = (0..count).rev().map(|distance| b.peek(distance)).collect();
        new_array(b, &items)
    });
    let array = inline.unwrap_or_else(|_| {
        let first = b.top_address(count);
        array_from(b, first, count)
    });
    b.replace(count, array);
}

pub fn copy_array(b: &mut Builder, literal: Value) {
    let items = literal.as_array().filter(|array| b.removes_allocations() && array.length() <= INLINE_ITEMS);
    let items: Option<Vec<Val>> = items.map(|array| array.items().map(|item| b.constant(item)).collect());
    match items.and_then(|items| new_array(b, &items).ok()) {
        Some(array) => b.push(array),
        None => copy(b, helper::rb_ary_resurrect, literal),
    }
}

pub fn push_to_array(b: &mut Builder, count: usize) {
    let arguments = [b.peek(count), b.top_address(count), b.word(count)];
    b.call(helper::rb_ary_cat, arguments);
    b.discard(count);
}

pub fn splat(b: &mut Builder, copy: Value) -> Try {
    let source = b.peek(0);
    let as_it_is = require(!copy.is_truthy()).and_then(|()| b.insist(source, Type::ARRAY));
    as_it_is.or_general(|| {
        let copy = b.constant(copy);
        let array = b.call(helper::rb_vm_splat_array, [copy, source]);
        b.replace(1, array);
        Ok(())
    })
}

/// Converts `**value`, which lies under a block argument.
pub fn splat_keywords(b: &mut Builder) {
    let value = b.peek(1);
    if !b.type_of(value).is(Type::HASH.or(Type::NIL)) {
        let hash = b.call(helper::to_keywords, [value]);
        b.put(1, hash);
    }
}

pub fn range(b: &mut Builder, exclusive: u32) -> Try {
    let (low, high) = (b.peek(1), b.peek(0));
    // Other ends are compared with `<=>`.
    let of_fixnums = b.insist(low, Type::FIXNUM).and_then(|()| b.insist(high, Type::FIXNUM)).and_then(|()| {
        let (empty, exclusive) = (need(Blank::range())?, b.constant(Value::boolean(exclusive != 0)));
        let range = blank(b, empty, Type::OTHER_HEAP);
        fill(b, range.at(STRUCT_EMBEDDED_ITEMS.offset).within(Area::Field), &[low, high, exclusive]);
        Ok(range)
    });
    let range = of_fixnums.or_general(|| {
        let exclusive = b.word(exclusive);
        Ok(b.call(helper::rb_range_new, [low, high, exclusive]))
    })?;
    b.replace(2, range);
    Ok(())
}

/// `"text".freeze` and its kin, which give the literal itself unless the method has been redefined.
pub fn frozen(b: &mut Builder, literal: Value, site: CallData, operator: BasicOp, class: Core) {
    if b.is_intact(operator, class) {
        return b.push_constant(literal);
    }
    match class {
        Core::Array => copy(b, helper::rb_ary_resurrect, literal),
        Core::Hash => copy(b, helper::rb_hash_resurrect, literal),
        _ => string(b, literal, false),
    }
    call::send_dynamically(b, site, None);
}

/// `[a, b].max` and its kin, which need no array.
pub fn send_to_new_array(b: &mut Builder, count: usize, method: u32) -> Try {
    let whole = |b: &mut Builder, helper| {
        let arguments = [b.ec(), b.word(count), b.top_address(count)];
        Ok(b.call(helper, arguments))
    };
    let result = match method {
        ARRAY_SEND_MAX => extreme(b, count, BasicOp::Max).or_general(|| whole(b, helper::rb_vm_opt_newarray_max))?,
        ARRAY_SEND_MIN => extreme(b, count, BasicOp::Min).or_general(|| whole(b, helper::rb_vm_opt_newarray_min))?,
        ARRAY_SEND_HASH => whole(b, helper::rb_vm_opt_newarray_hash)?,
        ARRAY_SEND_PACK | ARRAY_SEND_PACK_BUFFER => {
            let (extra, buffer) =
                if method == ARRAY_SEND_PACK_BUFFER { (2, b.peek(0)) } else { (1, b.constant(Value::UNDEF)) };
            let arguments = [b.ec(), b.word(count - extra), b.top_address(count), b.peek(extra - 1), buffer];
            b.call(helper::rb_vm_opt_newarray_pack_buffer, arguments)
        }
        _ => {
            let arguments = [b.ec(), b.word(count - 1), b.top_address(count), b.peek(0)];
            b.call(helper::rb_vm_opt_newarray_include_p, arguments)
        }
    };
    b.replace(count, result);
    Ok(())
}

fn extreme(b: &mut Builder, count: usize, which: BasicOp) -> Try<Val> {
    require((2..=4).contains(&count) && b.is_intact(which, Core::Array))?;
    let items: Vec<Val> = (0..count).rev().map(|distance| b.peek(distance)).collect();
    numbers::best(b, &items, if which == BasicOp::Max { Comparison::Greater } else { Comparison::Less })
}

/// `[1, 2].include?(value)`.
pub fn includes(b: &mut Builder, array: Value) {
    let arguments = [b.ec(), b.constant(array), b.peek(0)];
    let found = b.call(helper::rb_vm_opt_duparray_include_p, arguments);
    b.replace(1, found);
}
