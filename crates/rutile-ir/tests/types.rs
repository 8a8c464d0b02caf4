//! The laws of the type lattice, for types without a class.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rutile_ir::Type;
use vm::Value;

fn any_type() -> impl Strategy<Value = Type> {
    (0..1_u16 << Type::BITS).prop_map(|bits| Type::from_bits(bits, None))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn or_and_and_form_a_distributive_lattice(a in any_type(), b in any_type(), c in any_type()) {
        prop_assert_eq!((a.or(b), a.and(b)), (b.or(a), b.and(a)));
        prop_assert_eq!((a.or(b).or(c), a.and(b).and(c)), (a.or(b.or(c)), a.and(b.and(c))));
        prop_assert_eq!((a.or(a.and(b)), a.and(a.or(b))), (a, a));
        prop_assert_eq!(a.and(b.or(c)), a.and(b).or(a.and(c)));
    }

    #[test]
    fn is_orders_the_lattice(a in any_type(), b in any_type()) {
        prop_assert!(Type::NOTHING.is(a) && a.is(a) && a.and(b).is(a) && a.is(a.or(b)));
        prop_assert_eq!(a.is(b), a.or(b) == b);
        prop_assert_eq!(a.or(b).is(a), b.is(a));
    }

    #[test]
    fn a_test_splits_a_type_in_two(a in any_type(), b in any_type()) {
        let (passed, failed) = (a.and(b), a.without(b));
        prop_assert_eq!(passed.or(failed), a);
        prop_assert!(!failed.may_be(b));
        prop_assert_eq!(a.may_be(b), failed != a);
    }
}

#[test]
fn any_is_every_ruby_value_and_nothing_unboxed() {
    assert_eq!(Type::ANY.without(Type::IMMEDIATE), Type::HEAP);
    assert!(!Type::ANY.may_be(Type::DOUBLE.or(Type::WORD)));
    assert_eq!(Type::ANY.or(Type::DOUBLE).or(Type::WORD).bits(), (1 << Type::BITS) - 1);
}

#[test]
fn immediates_have_their_kinds() {
    let values = [Value::fixnum(0), Value::fixnum(-1), Value::NIL, Value::TRUE, Value::FALSE];
    let types = values.map(Type::kind_of);
    assert_eq!(types, [Type::FIXNUM, Type::FIXNUM, Type::NIL, Type::TRUE, Type::FALSE]);
    assert_eq!(types.map(Type::only_value), values.map(|value| value.as_fixnum().is_none().then_some(value)));
    assert_eq!(Type::BOOLEAN.only_value(), None);
}

#[test]
fn a_type_prints_by_its_widest_names() {
    let types = [Type::NOTHING, Type::ANY, Type::FLOAT.or(Type::NIL), Type::HEAP.or(Type::WORD)];
    assert_eq!(format!("{types:?}"), "[Nothing, Any, Float|Nil, Heap|word]");
}
