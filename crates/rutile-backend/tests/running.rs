//! Runs what the macro assembler and the emitter make. It names no machine, so every port must pass it as it is.

use ir::Width::{Byte, Half, Word};
use ir::{Comparison, Edge, FrameState, Function, IntOp, Op, Place, Predicate, Reason, Terminator, Type, Val};
use rutile_backend::masm::FloatRegister::{F0, F1};
use rutile_backend::masm::Register::{Argument, Stack, StackPointer, T0, T1, Value};
use rutile_backend::masm::{Arithmetic, Condition, FloatRegister, MacroAssembler, Masm, Register};
use rutile_backend::patch::{self, Patch};
use rutile_backend::{CodeOffset, Emitter, Expander, Fixed, Linker, Patchable, SavedRegisters, SideExit, SpillArea};

const A: Register = Value(0);
const B: Register = Value(1);
const WORDS: [i64; 9] = [0, 1, -1, 7, -7, 63, 0x1234_5678_9abc, i64::MAX, i64::MIN];
/// Where the code under test starts. The entry routine is before it.
const BODY: CodeOffset = CodeOffset(256);

/// More than a patch reaches on some machines. Only what is written takes memory.
const SIZE: usize = 256 << 20;

unsafe extern "C" {
    fn __clear_cache(start: *mut u8, end: *mut u8);
}

/// Room for code, which is called with two words in `A` and `B`.
struct TestPage(*mut u8);

impl TestPage {
    fn new() -> Self {
        // SAFETY: it maps fresh memory.
        let start = unsafe { libc::mmap(std::ptr::null_mut(), SIZE, 0, libc::MAP_PRIVATE | libc::MAP_ANON, -1, 0) };
        assert_ne!(start, libc::MAP_FAILED);
        let page = Self(start.cast());
        page.emit(CodeOffset(0), |masm| {
            masm.open_entry_frame();
            masm.mov_all([(A, Argument(0)), (B, Argument(1))].into_iter());
            masm.call_outermost_frame(Fixed(BODY));
            masm.leave_entry_frame();
        });
        page
    }

    fn with(body: impl FnOnce(&mut Masm)) -> Self {
        let page = Self::new();
        page.emit(BODY, |masm| {
            body(masm);
            masm.leave_native_frame();
        });
        page
    }

    fn address(&self, at: CodeOffset) -> i64 {
        self.0.addr() as i64 + i64::from(at.0)
    }

    fn emit(&self, at: CodeOffset, code: impl FnOnce(&mut Masm)) {
        let mut masm = Masm::new(self.0.addr(), at);
        code(&mut masm);
        self.write(at, &masm.finish());
    }

    fn write(&self, at: CodeOffset, code: &[u8]) {
        let extent = at.0 as usize..at.0 as usize + code.len();
        assert!(extent.end <= SIZE);
        // SAFETY: the bytes are within the mapping, and nothing runs in it meanwhile.
        unsafe {
            let first = extent.start - extent.start % libc::sysconf(libc::_SC_PAGESIZE) as usize;
            let protect =
                |access| libc::mprotect(self.0.add(first).cast(), extent.end - first, libc::PROT_READ | access);
            assert_eq!(protect(libc::PROT_WRITE), 0);
            self.0.add(extent.start).copy_from(code.as_ptr(), code.len());
            __clear_cache(self.0.add(extent.start), self.0.add(extent.end));
            assert_eq!(protect(libc::PROT_EXEC), 0);
        }
    }

    fn run(&self, a: i64, b: i64) -> i64 {
        // SAFETY: the page starts with the entry routine, and each test's code returns to it.
        unsafe { std::mem::transmute::<*mut u8, extern "C" fn(i64, i64) -> i64>(self.0)(a, b) }
    }
}

impl Drop for TestPage {
    fn drop(&mut self) {
        // SAFETY: the mapping is this value's own.
        unsafe { libc::munmap(self.0.cast(), SIZE) };
    }
}

fn pairs() -> impl Iterator<Item = (i64, i64)> {
    WORDS.into_iter().flat_map(|a| WORDS.map(|b| (a, b)))
}

/// Puts 1 in `T0` if the condition holds, and else 0.
fn materialize(masm: &mut Masm, condition: Condition) {
    masm.mov_immediate(T0, 0);
    masm.mov_immediate(T1, 1);
    masm.mov_if(condition, T0, T1);
}

fn returning(value: i64) -> impl FnOnce(&mut Masm) {
    move |masm| {
        masm.mov_immediate(T0, value);
        masm.leave_native_frame();
    }
}

#[test]
fn arithmetic_wraps() {
    let check = |op, counts: bool, expected: fn(i64, i64) -> i64| {
        let page = TestPage::with(|masm| {
            masm.compute(op, A, B);
            masm.mov(T0, A);
        });
        for (a, b) in pairs().filter(|(_, b)| !counts || (0..64).contains(b)) {
            assert_eq!(page.run(a, b), expected(a, b), "{op:?} {a} {b}");
        }
    };
    check(Arithmetic::Add, false, i64::wrapping_add);
    check(Arithmetic::Sub, false, i64::wrapping_sub);
    check(Arithmetic::Mul, false, i64::wrapping_mul);
    check(Arithmetic::And, false, |a, b| a & b);
    check(Arithmetic::Or, false, |a, b| a | b);
    check(Arithmetic::Xor, false, |a, b| a ^ b);
    check(Arithmetic::ShiftLeft, true, |a, b| a << b);
    check(Arithmetic::ShiftRight, true, |a, b| a >> b);
    check(Arithmetic::ShiftRightUnsigned, true, |a, b| (a as u64 >> b) as i64);
    check(Arithmetic::RotateLeft, true, |a, b| a.rotate_left(b as u32));
    check(Arithmetic::RotateRight, true, |a, b| a.rotate_right(b as u32));
}

const IMMEDIATES: [i32; 12] = [0, 1, -1, 5, 0xff, 0xfff, -0x1000, 0x1001, 0xff_f000, 0x1234_5678, i32::MAX, i32::MIN];

#[test]
fn any_immediate_can_be_an_operand_in_a_register_or_in_memory() {
    let check = |op, expected: fn(i64, i64) -> i64| {
        for (immediate, width) in IMMEDIATES.into_iter().flat_map(|it| [(it, Half), (it, Word)]) {
            let page = TestPage::with(|masm| {
                masm.compute_immediate(op, width, B.at(0), immediate);
                masm.mov(T0, A);
                masm.compute_immediate(op, width, T0, immediate);
            });
            for a in WORDS {
                let (mut word, mask) = (a, if width == Half { 0xffff_ffff } else { -1 });
                let result = expected(a, immediate.into()) & mask;
                assert_eq!(page.run(a, &raw mut word as i64), result, "{op:?} {width:?} {a} {immediate}");
                assert_eq!(word, a & !mask | result, "{op:?} {width:?} {a} {immediate}");
            }
        }
    };
    check(Arithmetic::Add, i64::wrapping_add);
    check(Arithmetic::Sub, i64::wrapping_sub);
    check(Arithmetic::And, |a, b| a & b);
    check(Arithmetic::Or, |a, b| a | b);
    check(Arithmetic::Xor, |a, b| a ^ b);
}

/// A page that gives 1 if the jump is taken, and else 0.
fn concluding(condition: Condition, test: impl FnOnce(&mut Masm)) -> TestPage {
    TestPage::with(|masm| {
        let taken = masm.far_label();
        test(masm);
        masm.conclude_if(condition, taken);
        returning(0)(masm);
        masm.bind(taken);
        masm.mov_immediate(T0, 1);
    })
}

#[test]
fn a_jump_that_concludes_a_test_is_taken_when_its_condition_holds() {
    use Condition::*;
    for (immediate, condition) in IMMEDIATES.into_iter().flat_map(|it| [Equal, Less, Greater, Below].map(|c| (it, c))) {
        for (asked, truth) in [(condition, true), (!condition, false)] {
            let (page, b) =
                (concluding(asked, |masm| masm.compare_immediate(Word, A, immediate)), i64::from(immediate));
            for a in WORDS.into_iter().chain([b - 1, b, b + 1]) {
                let holds = [(Equal, a == b), (Less, a < b), (Greater, a > b), (Below, (a as u64) < b as u64)];
                assert_eq!(page.run(a, 0) == 1, holds.contains(&(condition, truth)), "{asked:?} {a} {b}");
            }
        }
    }
    for mask in [1, 5, 0x8000_0000, 0xffff_ffff, !4] {
        let page = concluding(NotEqual, |masm| masm.test(A, mask));
        (0..64).for_each(|bit| assert_eq!(page.run(1 << bit, 0), mask >> bit & 1, "{mask:#x} {bit}"));
    }
    let page = concluding(Overflow, |masm| masm.compute_checked(Arithmetic::Mul, A, B));
    pairs().for_each(|(a, b)| assert_eq!(page.run(a, b) == 1, a.checked_mul(b).is_none(), "{a} {b}"));
}

#[test]
fn a_shifted_word_can_be_masked() {
    for (count, mask) in (0..64).flat_map(|count| [1, 0x7f, 0xf0, 0xffff, i32::MAX].map(|mask| (count, mask))) {
        for (shift, width) in [(Arithmetic::ShiftRight, Word), (Arithmetic::ShiftRightUnsigned, Half)] {
            let page = TestPage::with(|masm| {
                masm.mov(T0, A);
                masm.compute_immediate(shift, Word, T0, count);
                masm.compute_immediate(Arithmetic::And, width, T0, mask);
            });
            for a in WORDS {
                let shifted = if width == Word { a >> count } else { (a as u64 >> count) as i64 };
                assert_eq!(page.run(a, 0), shifted & i64::from(mask), "{a} {shift:?} {count} & {mask}");
            }
        }
    }
}

#[test]
fn only_an_aligned_pointer_keeps_its_outcome() {
    let page = TestPage::with(|masm| {
        let other = masm.near_label();
        masm.jump_unless_aligned_pointer(A, 7, other);
        masm.compare(A, A);
        masm.bind(other);
        materialize(masm, Condition::Equal);
    });
    (-9..=17).chain(WORDS).for_each(|a| assert_eq!(page.run(a, 0) == 1, a != 0 && a % 8 == 0, "{a}"));
}

#[test]
fn an_address_may_have_any_offset_and_scale() {
    for (offset, scale) in IMMEDIATES.into_iter().flat_map(|it| [None, Some(1), Some(2), Some(8)].map(|s| (it, s))) {
        let pointer = scale.map_or(A.at(offset), |scale| A.at(offset).indexed(B, scale));
        let page = TestPage::with(|masm| {
            masm.load(Word, T1, pointer);
            masm.store_wide_immediate(pointer, WORDS[6], T0);
            masm.address_of(T0, pointer);
            masm.compute(Arithmetic::Add, T0, T1);
        });
        let mut word = 7_i64;
        let (address, index) = (&raw mut word as i64, -3);
        let base = address - i64::from(offset) - index * i64::from(scale.unwrap_or(0));
        assert_eq!((page.run(base, index), word), (address + 7, WORDS[6]), "{pointer:?}");
    }
}

#[test]
fn a_constant_may_be_an_address_near_the_code_or_far_from_it() {
    let page = TestPage::new();
    for constant in WORDS.into_iter().chain(WORDS.map(|it| page.address(BODY).wrapping_add(it))) {
        page.emit(BODY, returning(constant));
        assert_eq!(page.run(0, 0), constant);
    }
}

#[test]
fn a_jump_reaches_its_label_across_megabytes() {
    const STEPS: i64 = 400_000;
    let page = TestPage::with(|masm| {
        let (again, done) = (masm.far_label(), masm.far_label());
        masm.mov_immediate(T0, 0);
        masm.bind(again);
        masm.test(A, 4);
        masm.conclude_if(Condition::NotEqual, done);
        (0..STEPS).for_each(|_| masm.compute(Arithmetic::Add, T0, B));
        masm.compute_checked_immediate(Arithmetic::Sub, A, 1);
        masm.jump_if(Condition::Greater, again);
        masm.bind(done);
    });
    assert_eq!([page.run(4, 1), page.run(2, 3)], [0, 6 * STEPS]);
}

#[test]
fn a_native_call_comes_back_from_afar_with_its_stack() {
    let (page, far) = (TestPage::new(), CodeOffset(SIZE as u32 - 4096));
    page.emit(far, |masm| {
        masm.mov(Stack, B);
        masm.mov(T0, StackPointer);
        masm.leave_native_frame();
    });
    page.emit(BODY, |masm| {
        masm.mov(Stack, A);
        masm.open_native_call();
        masm.call(Fixed(far));
        masm.close_native_call();
        masm.compute(Arithmetic::Sub, T0, StackPointer);
        masm.compute(Arithmetic::Add, T0, Stack);
        masm.leave_native_frame();
    });
    assert_eq!(page.run(1000, 0), 1000 - i64::from(Masm::native_call_size()));
}

#[test]
fn the_body_of_a_frameless_region_has_its_return_address_past_its_frame() {
    for size in [8, 40] {
        let (page, body, mut returning) = (TestPage::new(), CodeOffset(1024), BODY);
        page.emit(body, |masm| {
            masm.open_body_frame(size);
            masm.store_immediate(Word, StackPointer.at(size - 8), 0);
            masm.load(Word, T0, StackPointer.at(size));
            masm.leave_body_frame(size);
        });
        page.emit(BODY, |masm| {
            masm.call(Fixed(body));
            returning = masm.position();
            masm.leave_native_frame();
        });
        assert_eq!(page.run(0, 0), page.address(returning));
    }
}

#[test]
fn the_address_of_a_label_leads_to_it_from_either_side() {
    let page = TestPage::with(|masm| {
        let (start, earlier, later) = (masm.far_label(), masm.far_label(), masm.far_label());
        masm.jump(start);
        masm.bind(earlier);
        returning(1)(masm);
        masm.bind(start);
        masm.address_of_label(T0, earlier);
        masm.address_of_label(Value(3), later);
        masm.compare(A, B);
        masm.mov_if(Condition::NotEqual, T0, Value(3));
        masm.jump_through(T0);
        masm.bind(later);
        returning(2)(masm);
    });
    assert_eq!([page.run(0, 0), page.run(0, 1)], [1, 2]);
}

#[test]
fn checked_arithmetic_tells_of_overflow() {
    let check = |op, expected: fn(i64, i64) -> Option<i64>| {
        let page = TestPage::with(|masm| {
            masm.compute_checked(op, A, B);
            materialize(masm, Condition::Overflow);
        });
        pairs().for_each(|(a, b)| assert_eq!(page.run(a, b) == 1, expected(a, b).is_none(), "{op:?} {a} {b}"));
    };
    check(Arithmetic::Add, i64::checked_add);
    check(Arithmetic::Sub, i64::checked_sub);
    check(Arithmetic::Mul, i64::checked_mul);
}

#[test]
fn division_rounds_down_into_any_register() {
    for to in (0..4).map(Value) {
        let [quotient, remainder] = [Masm::divide, Masm::modulo].map(|op| {
            TestPage::with(|masm| {
                masm.mov(T0, A);
                masm.mov(T1, B);
                op(masm, to);
                masm.mov(T0, to);
            })
        });
        for (a, b) in pairs().filter(|&(_, b)| b > 0) {
            assert_eq!((quotient.run(a, b), remainder.run(a, b)), (a.div_euclid(b), a.rem_euclid(b)), "{a} {b}");
        }
    }
}

#[test]
fn a_condition_and_its_opposite_answer_a_comparison() {
    let check = |condition: Condition, expected: fn(i64, i64) -> bool| {
        for (condition, truth) in [(condition, true), (!condition, false)] {
            let page = TestPage::with(|masm| {
                masm.compare(A, B);
                materialize(masm, condition);
            });
            pairs()
                .for_each(|(a, b)| assert_eq!(page.run(a, b) == 1, expected(a, b) == truth, "{condition:?} {a} {b}"));
        }
    };
    check(Condition::Equal, |a, b| a == b);
    check(Condition::Less, |a, b| a < b);
    check(Condition::Greater, |a, b| a > b);
    check(Condition::Below, |a, b| (a as u64) < b as u64);
    check(Condition::Above, |a, b| a as u64 > b as u64);
}

#[test]
fn no_comparison_of_doubles_holds_for_nan() {
    use Comparison::*;
    const DOUBLES: [f64; 5] = [0.0, -0.0, 1.5, f64::NEG_INFINITY, f64::NAN];
    for comparison in [Equal, Less, LessOrEqual, Greater, GreaterOrEqual] {
        let page = TestPage::with(|masm| {
            masm.bits_to_double(F0, A);
            masm.bits_to_double(F1, B);
            let condition = masm.compare_doubles(comparison, F0, F1);
            materialize(masm, condition);
        });
        for (a, b) in DOUBLES.into_iter().flat_map(|a| DOUBLES.map(|b| (a, b))) {
            let holds = page.run(a.to_bits() as i64, b.to_bits() as i64) == 1;
            assert_eq!(holds, comparison.holds(a, b), "{comparison:?} {a} {b}");
        }
    }
}

#[test]
fn a_double_that_fits_no_word_gives_the_least() {
    let page = TestPage::with(|masm| {
        masm.bits_to_double(F0, A);
        masm.double_to_word(T0, F0);
    });
    let words = [-2.9, 1e19, -1e19, f64::NAN].map(|double| page.run(double.to_bits() as i64, 0));
    assert_eq!(words, [-2, i64::MIN, i64::MIN, i64::MIN]);
}

#[test]
fn a_test_sees_just_its_mask_in_a_register_or_in_memory() {
    for mask in [1_u32, 0x80, 0x2000, 0x180, 0x8000_0000] {
        let [of_register, of_memory] = [false, true].map(|in_memory| {
            TestPage::with(|masm| {
                if in_memory {
                    masm.test(B.at(0), mask.into())
                } else {
                    masm.test(A, mask.into())
                };
                materialize(masm, Condition::NotEqual);
            })
        });
        for word in (0..64).map(|bit| 1_i64 << bit) {
            let (expected, address) = (i64::from(word & i64::from(mask) != 0), &raw const word as i64);
            assert_eq!([of_register.run(word, 0), of_memory.run(0, address)], [expected; 2], "{mask:#x} {word:#x}");
        }
    }
}

#[test]
fn a_narrow_access_touches_only_its_bytes() {
    for (width, mask) in [(Byte, 0xff), (Half, 0xffff_ffff), (Word, -1)] {
        let page = TestPage::with(|masm| {
            masm.load(width, T0, A.at(0));
            masm.store(width, A.at(0), B);
        });
        let mut word = -1_i64;
        assert_eq!(page.run(&raw mut word as i64, 0), mask);
        assert_eq!(word, !mask);
    }
}

#[test]
fn a_preserving_routine_keeps_words_and_doubles() {
    extern "C" fn difference(a: i64, b: i64) -> i64 {
        std::hint::black_box(a as f64 - b as f64) as i64
    }
    let (page, routine, double) = (TestPage::new(), CodeOffset(1024), FloatRegister::Value(0));
    page.emit(routine, |masm| _ = masm.preserving_routine(difference as *const () as usize, true));
    page.emit(BODY, |masm| {
        masm.word_to_double(double, B);
        masm.mov(T0, A);
        masm.mov(T1, B);
        masm.call(Fixed(routine));
        masm.double_to_word(T1, double);
        [A, B, T1].into_iter().for_each(|register| masm.compute(Arithmetic::Add, T0, register));
        masm.leave_native_frame();
    });
    assert_eq!(page.run(500, 3), 497 + 500 + 3 + 3);
}

#[test]
fn a_stub_shows_which_it_is_and_where_the_values_are() {
    /// Goes on at the address in the spill slot, if `A` is the stub's address.
    extern "C" fn hit(_: usize, _: usize, registers: &SavedRegisters, spill_area: &SpillArea) -> u64 {
        assert_eq!(registers.read(Place::Register(0), spill_area), registers.call_site() as u64);
        registers.read(Place::Spill(3), spill_area)
    }
    let (page, routine, stubs, onward) = (TestPage::new(), CodeOffset(1024), CodeOffset(768), CodeOffset(512));
    let (stub, address) = (patch::nth(stubs, 2), |at| page.address(at));
    page.emit(routine, |masm| _ = masm.stub_routine(hit as *const () as usize));
    page.write(stubs, &patch::stub_sheet(stubs, Fixed(routine))[..(patch::end(stub).0 - stubs.0) as usize]);
    page.emit(onward, |masm| {
        masm.mov(T0, A);
        masm.leave_native_frame();
    });
    page.emit(BODY, |masm| {
        masm.store(Word, Masm::shared_spill_slot(3), B);
        masm.jump(Patchable(stub));
    });
    assert_eq!(page.run(address(stub), address(onward)), address(stub));
    assert_eq!(patch::number(stubs, stub), 2);
}

#[test]
fn a_patch_over_the_shortest_block_spares_the_next() {
    let (page, elsewhere) = (TestPage::new(), CodeOffset(1024));
    let mut masm = Masm::new(0, BODY);
    masm.leave_native_frame();
    let mut block = masm.finish();
    block.extend(patch::padding(BODY..BODY + block.len()));
    let next = BODY + block.len();
    page.write(BODY, &block);
    page.emit(next, returning(2));
    page.write(elsewhere, &patch::fixed_jump(elsewhere, Fixed(next)));
    page.write(BODY, &Patch::jump(BODY, elsewhere).0);
    assert_eq!(page.run(0, 0), 2);
}

#[test]
fn an_island_passes_on_its_arguments() {
    extern "C" fn product(a: i64, b: i64) -> i64 {
        a * b
    }
    let page = TestPage::new();
    page.write(CodeOffset(0), &patch::island(CodeOffset(0), product as *const () as usize));
    assert_eq!(page.run(6, 7), 42);
}

/// Plain operations need neither edges nor layouts.
struct PlainOnly;

impl Linker for PlainOnly {
    fn exit(&mut self, _: Reason, _: &Edge, _: FrameState<Place>) -> SideExit {
        unreachable!()
    }

    fn link(&mut self, _: &Edge, _: FrameState<Place>) -> Patchable {
        unreachable!()
    }

    fn omits(&self, _: Reason, _: &str) -> bool {
        false
    }
}

impl Expander for PlainOnly {
    fn op(&self, _: &mut Emitter, _: Val, op: &Op) {
        unreachable!("{op:?} is plain")
    }

    fn predicate(&self, _: &mut Emitter, predicate: Predicate) -> Condition {
        unreachable!("{predicate:?} is plain")
    }

    fn return_value(&self, masm: &mut Masm) {
        masm.leave_native_frame();
    }

    fn throw_value(&self, _: &mut Masm) {
        unreachable!()
    }

    fn enter_frameless(&self, _: &mut Masm, _: ir::Frameless, _: Fixed, _: usize) {
        unreachable!()
    }

    fn deoptimization_routine(&self) -> Fixed {
        unreachable!()
    }
}

#[test]
fn a_block_with_more_values_than_registers_spills_some() {
    const TERMS: usize = 30;
    let mut function = Function::for_block();
    let [a, b] = [0, 1].map(|index| function.push(Op::Param(Place::Register(index)), Type::WORD));
    let mut push = |op, x, y| function.push(Op::Int(op, x, y), Type::WORD);
    let terms: Vec<Val> = std::iter::successors(Some(a), |&term| Some(push(IntOp::Add, term, b))).take(TERMS).collect();
    let result = terms.into_iter().rev().reduce(|total, term| push(IntOp::Xor, total, term)).unwrap();
    function.terminator = Some(Terminator::Return(result));

    let page = TestPage::new();
    let code = rutile_backend::assemble(&function, Masm::new(page.0.addr(), BODY), &PlainOnly, &mut PlainOnly);
    page.write(BODY, &code.bytes);
    for (a, b) in pairs() {
        let expected = (0..TERMS as i64).fold(0, |total, count| total ^ a.wrapping_add(b.wrapping_mul(count)));
        assert_eq!(page.run(a, b), expected, "{a} {b}");
    }
}
