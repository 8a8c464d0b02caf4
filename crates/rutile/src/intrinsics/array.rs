//! Array. The methods that it has from Enumerable are in `enumerable`. `[a, b].max` and its like are instructions of
//! their own, in `lower::instructions::literal`.

use super::range;
use crate::lower::intrinsic::*;
use crate::lower::items::{self, length, place_of, sample_item, size};
use crate::lower::{Builder, OrGeneral, Try, require};
use crate::runtime::helper::{self, Helper, helper};
use ir::{Area, Comparison, FixnumOp, Predicate, Reason, Test, Type, Val};
use vm::abi::*;
use vm::{BasicOp, Core, Id, RArray, Value, sys};

pub const ROWS: &[Row] = &[
    inline("[]", 1, |b, array, index| get(b, array, index[0])),
    inline("fetch", 1, |b, array, index| fetch(b, array, index[0])),
    inline("at", 1, |b, array, index| get(b, array, index[0])),
    inline("[]=", 2, |b, array, arguments| set(b, array, arguments[0], arguments[1])),
    inline("[]=", 3, |b, array, arguments| overwrite(b, array, [arguments[0], arguments[1]], arguments[2])),
    inline("first", 0, |b, array, _| end(b, array, 0)),
    inline("last", 0, |b, array, _| end(b, array, -1)),
    inline("length", 0, |b, array, _| Ok(size(b, array))),
    inline("size", 0, |b, array, _| Ok(size(b, array))),
    inline("empty?", 0, |b, array, _| Ok(is_empty(b, array))),
    inline("<<", 1, |b, array, item| push(b, array, item[0])),
    inline("push", 1, |b, array, item| push(b, array, item[0])),
    inline("to_a", 0, |b, array, _| require(b.class_of(array)? == Core::Array.class()).map(|()| array)),
    inline("to_ary", 0, |_, array, _| Ok(array)).or_named(&["deconstruct"]),
    inline("any?", 0, |b, array, _| Ok(b.call(HAS_TRUTHY, [array]))),
    inline("include?", 1, |b, array, item| includes(b, array, item[0])),
    inline("max", 0, |b, array, _| extreme(b, array, MAX)),
    inline("min", 0, |b, array, _| extreme(b, array, MIN)),
    inline("shift", 0, |b, array, _| shift(b, array)),
    inline("pop", 0, |b, array, _| bet_writable(b, array, FROZEN).map(|()| items::pop(b, array))),
    shortcut("[]", BasicOp::Index, OperandKind::Any, helper::rb_ary_aref1),
    shortcut("[]=", BasicOp::SetIndex, OperandKind::Of(Type::FIXNUM), STORE_ITEM),
    shortcut("<<", BasicOp::Append, OperandKind::Any, helper::rb_ary_push),
    shortcut("+", BasicOp::Plus, OperandKind::Exactly(Type::ARRAY, Core::Array), helper::rb_ary_plus),
    looping("each", 0, ITEMS, Sink::Each),
    looping("each_index", 0, INDICES, Sink::Each),
    looping("reverse_each", 0, BACKWARDS, Sink::Each),
    looping("map", 0, ITEMS, Sink::Map).or_named(&["collect"]),
    looping("select", 0, ITEMS, Sink::Select).or_named(&["filter"]),
    looping("reject", 0, ITEMS, Sink::Reject),
    looping("count", 0, ITEMS, Sink::Count),
    looping("sum", 0, ITEMS, Sink::Sum),
    looping("sum", 1, ITEMS, Sink::Sum),
    looping("find", 0, ITEMS, Sink::Find).or_named(&["detect"]).only_if(vm::abi::ARRAY_HAS_FIND),
    looping("find_index", 0, ITEMS, Sink::FindIndex).or_named(&["index"]),
    looping("any?", 0, ITEMS, Sink::Any),
    looping("all?", 0, ITEMS, Sink::All),
    looping("none?", 0, ITEMS, Sink::None),
];

pub const SINGLETON_ROWS: &[Row] = &[looping("new", 1, FRESH, Sink::Map)];

pub const ITEMS: Source = Source::new("Items", Walk::Items, |b, _, _| Ok(Bounds::from_zero(b)));
const INDICES: Source = Source::new("Indices", Walk::Indices, |b, _, _| Ok(Bounds::from_zero(b)));
const BACKWARDS: Source = Source::new("Backwards", Walk::Backwards, |b, array, _| from_the_end(b, array));
/// The indices of the Array that `new` makes.
const FRESH: Source =
    Source::new("Fresh", Walk::Numbers, |b, _, length| up_to_length(b, length[0])).through_initialize(Core::Array);

/// `Array.new` raises for far more items than this.
const LENGTH_LIMIT: i64 = 1 << 32;
/// A longer search keeps the method's frame, so that a profile can name it.
const SEARCH_LIMIT: usize = 64;

fn from_the_end(b: &mut Builder, array: Val) -> Try<Bounds> {
    let [zero, one, back] = [0, 1, -1].map(|number| b.constant(Value::fixnum(number)));
    let size = size(b, array);
    Ok(Bounds { position: b.fixnum(FixnumOp::Sub, size, one)?, limit: zero, step: back })
}

fn up_to_length(b: &mut Builder, length: Val) -> Try<Bounds> {
    let bounds = Bounds::from_zero(b);
    b.insist(length, Type::FIXNUM)?;
    let most = b.constant(Value::fixnum(LENGTH_LIMIT));
    b.bet(Test::compare(length, Comparison::Below, most), Reason::Range)?;
    Ok(Bounds { limit: b.fixnum(FixnumOp::Sub, length, bounds.step)?, ..bounds })
}

fn is_empty(b: &mut Builder, array: Val) -> Val {
    let length = length(b, array);
    super::is_none(b, length)
}

fn get(b: &mut Builder, array: Val, index: Val) -> Try<Val> {
    require(b.exact_type(index)? == Type::FIXNUM)?;
    let within = place_of(b, array, index).map(|address| b.load(address, Type::ANY));
    let item = within.or_general(|| {
        let index = b.untag(index);
        Ok(b.call(helper::rb_ary_entry, [array, index]))
    })?;
    let seen = b.sample(index).ok().and_then(Value::as_fixnum);
    sample_item(b, item, array, seen);
    Ok(item)
}

fn fetch(b: &mut Builder, array: Val, index: Val) -> Try<Val> {
    b.insist(index, Type::FIXNUM)?;
    place_of(b, array, index).map(|address| b.load(address, Type::ANY))
}

fn end(b: &mut Builder, array: Val, index: i64) -> Try<Val> {
    let index = b.constant(Value::fixnum(index));
    get(b, array, index)
}

fn bet_writable(b: &mut Builder, array: Val, obstacles: u32) -> Try {
    b.bet(
        !Test::that(Predicate::AnyBitAt(array.at(OBJECT_FLAGS.offset).within(Area::Flags), obstacles)),
        Reason::ReadOnly,
    )
}

fn set(b: &mut Builder, array: Val, index: Val, item: Val) -> Try<Val> {
    if b.exact_type(index)?.class() == Some(Core::Range.class()) {
        return set_range(b, array, index, item);
    }
    require(b.exact_type(index)? == Type::FIXNUM)?;
    let item = b.boxed(item);
    bet_writable(b, array, FROZEN | ARRAY_SHARED)?;
    let address = place_of(b, array, index)?;
    b.store_in(array, address, item);
    Ok(item)
}

fn set_range(b: &mut Builder, array: Val, range: Val, source: Val) -> Try<Val> {
    let range::Ends { first, last, is_exclusive } = range::ends(b, range)?;
    let (size, [zero, one]) = (size(b, array), [0, 1].map(|number| b.constant(Value::fixnum(number))));
    let wrap = b.select(Test::compare(last, Comparison::Less, zero), size, zero);
    let (last, included) = (b.fixnum(FixnumOp::Add, last, wrap)?, b.select(is_exclusive, zero, one));
    let end = b.fixnum(FixnumOp::Add, last, included)?;
    let count = b.fixnum(FixnumOp::Sub, end, first)?;
    overwrite(b, array, [first, count], source)
}

fn overwrite(b: &mut Builder, array: Val, [first, count]: [Val; 2], source: Val) -> Try<Val> {
    [first, count].into_iter().try_for_each(|number| b.insist(number, Type::FIXNUM))?;
    b.insist(source, Type::ARRAY)?;
    b.try_leaf(OVERWRITE, [array, first, count, source])
}

const OVERWRITE: Helper<4> = helper!(array_overwrite / 4, Grows, ANY);

/// Gives `undef` unless as many items come as go.
extern "C" fn array_overwrite(array: RArray, first: Value, count: Value, source: RArray) -> Value {
    let first = first.as_fixnum().and_then(|first| usize::try_from(first).ok());
    let is_done = count == Value::fixnum(source.length() as i64) && first.is_some_and(|at| array.overwrite(at, source));
    if is_done { source.value() } else { Value::UNDEF }
}

fn extreme(b: &mut Builder, array: Val, helper: Helper<1>) -> Try<Val> {
    require(b.is_intact(BasicOp::Compare, Core::Integer))?;
    b.try_leaf(helper, [array])
}

const MAX: Helper<1> = helper!(array_max / 1, None, ANY);
const MIN: Helper<1> = helper!(array_min / 1, None, ANY);

extern "C" fn array_max(array: RArray) -> Value {
    pick_fixnum(array, i64::max)
}

extern "C" fn array_min(array: RArray) -> Value {
    pick_fixnum(array, i64::min)
}

/// Gives `undef` unless the items are a few fixnums.
#[inline(always)]
fn pick_fixnum(array: RArray, pick: impl Fn(i64, i64) -> i64) -> Value {
    // SAFETY: nothing here calls the VM.
    let items = Some(unsafe { array.as_slice() }).filter(|items| items.len() <= SEARCH_LIMIT);
    let best = |items: &[Value]| {
        items.iter().try_fold(items.first()?.as_fixnum()?, |best, it| Some(pick(best, it.as_fixnum()?)))
    };
    items.and_then(best).map_or(Value::UNDEF, Value::fixnum)
}

fn push(b: &mut Builder, array: Val, item: Val) -> Try<Val> {
    bet_writable(b, array, FROZEN)?;
    items::push(b, array, item);
    Ok(array)
}

/// `shift` may allocate, because it gives a long array a hidden one to share its items with.
fn shift(b: &mut Builder, array: Val) -> Try<Val> {
    bet_writable(b, array, FROZEN)?;
    b.bet_unwatched().map(|()| b.call(helper::rb_ary_shift, [array]))
}

/// `Kernel#dup`, for an instance of Array itself.
pub fn duplicate(b: &mut Builder, array: Val) -> Try<Val> {
    let initializer = b.find_method(Core::Array.class(), Id::named("initialize_dup"))?;
    require(is_core(initializer, Core::Kernel, "initialize_dup"))?;
    b.find_c_method(Core::Array, "initialize_copy")?;
    b.bet_unwatched()?;
    b.try_leaf(DUPLICATE, [array])
}

const DUPLICATE: Helper<1> = helper!(array_duplicate / 1, Allocates, ANY);

/// # Safety
/// The frames must be ready for a collection and a NoMemoryError.
unsafe extern "C" fn array_duplicate(array: RArray) -> Value {
    /// A longer one shares its items with the copy.
    const COPIED_LIMIT: usize = 18;
    // SAFETY: the caller's promise.
    unsafe {
        match array.is_bare() {
            false => Value::UNDEF,
            true if array.length() <= COPIED_LIMIT => sys::rb_ary_dup(array.value()),
            true => helper::rb_ary_resurrect.invoke([array.value()]),
        }
    }
}

fn includes(b: &mut Builder, array: Val, item: Val) -> Try<Val> {
    let ty = b.exact_type(item)?;
    if ty.is(Type::STRING) {
        require(ty.class() == Some(Core::String.class()) && b.is_intact(BasicOp::Equal, Core::String))?;
    } else {
        require(ty.is(Type::IMMEDIATE.without(Type::FLONUM)))?;
        // An Integer calls the `==` of any item that is no number.
        for class in [Core::Integer, Core::Symbol, Core::Nil, Core::True, Core::False] {
            let method = b.find_method(class.class(), Id::named("=="))?;
            require(is_core(method, class, "==") || is_core(method, Core::BasicObject, "=="))?;
        }
    }
    b.try_leaf(INCLUDES, [array, item]).map(|found| super::as_boolean(b, found))
}

const INCLUDES: Helper<2> = helper!(array_includes / 2, None, ANY);

/// Gives `undef` unless the item and the elements are all symbols, fixnums, nil, true or false, or all Strings.
extern "C" fn array_includes(array: Value, item: Value) -> Value {
    let Some(array) = array.as_array().filter(|array| array.length() <= SEARCH_LIMIT) else { return Value::UNDEF };
    let is_simple = |value: Value| !value.is_heap() && !value.is_flonum();
    let equals = |&other: &Value| {
        if other == item || (is_simple(item) && is_simple(other)) {
            Some(other == item)
        } else {
            other.is_plain_string().then(|| other.equals_string(item))?
        }
    };
    // SAFETY: these comparisons neither run Ruby code nor allocate.
    let decisive = unsafe { array.as_slice() }.iter().map(equals).find(|&equal| equal != Some(false));
    decisive.unwrap_or(Some(false)).map_or(Value::UNDEF, Value::boolean)
}

const HAS_TRUTHY: Helper<1> = helper!(array_has_truthy / 1, None, BOOLEAN);

extern "C" fn array_has_truthy(array: Value) -> Value {
    Value::boolean(array.as_array().is_some_and(RArray::has_truthy_item))
}

const STORE_ITEM: Helper<3> = helper!(store_item / 3, RunsRuby, ANY);

/// `array[index] = item`.
unsafe extern "C" fn store_item(array: Value, index: Value, item: Value) -> Value {
    // SAFETY: the shortcut applies only to an array and a fixnum.
    unsafe { sys::rb_ary_store(array, index.as_fixnum().unwrap_unchecked(), item) };
    item
}
