//! `each_slice`, for an Array whose `each` and `size` are the VM's own.

use std::sync::LazyLock;

use crate::lower::intrinsic::Unary;
use crate::runtime::recipes::Delegate;
use vm::interpreter::Yielder;
use vm::{Core, Ec, Id, Method, MethodBody, RArray, Value, sys};

const SPREAD_LIMIT: usize = 16;

/// Array's `each`, unless the C method would run any other code to get the items or their number.
fn plain_each(receiver: Value) -> Option<Method> {
    static NAMES: LazyLock<[Id; 3]> = LazyLock::new(|| ["each", "size", "respond_to?"].map(Id::named));
    let class = receiver.class().filter(|&class| class == Core::Array.class() && !vm::is_multi_ractor())?;
    let [each, size, responds] = NAMES.map(|name| Method::recall(class, name));
    let is_in_c = |method: Method| method.is_basic() && matches!(method.body(), MethodBody::C(_));
    let is_own =
        |method: Method| is_in_c(method) && method.owner() == Some(class) && method.original_name() == method.name();
    (is_own(each) && is_own(size) && is_in_c(responds)).then_some(each)
}

/// # Safety
/// The method's frame must be current. The block may raise.
pub unsafe extern "C" fn each_slice(receiver: Value, size: Value, original: Unary) -> Value {
    let ec = Ec::of_sole_ractor().filter(|ec| !ec.has_hooks() && !vm::continuations_are_loaded());
    // A block with optional parameters can see that the C method fills one Array again and again.
    let ec = ec.filter(|&ec| Yielder::given(ec).plain_arity().is_some());
    let count = size.as_fixnum().and_then(|size| usize::try_from(size).ok());
    let fits = |array: &RArray| count.is_some_and(|count| (1..=array.length()).contains(&count));
    let (Some(ec), Some(count), Some(array), Some(each)) =
        (ec, count, receiver.as_array().filter(fits), plain_each(receiver))
    else {
        return original(receiver, size);
    };
    let (block, mut first) = (Yielder::given(ec), 0);
    // Such a block would only take the slice apart.
    let is_spread = (2..=SPREAD_LIMIT).contains(&count) && block.plain_arity() >= Some(2);
    // SAFETY: the caller's promise. Every native frame has room for two C frames, and each stretch is within the Array.
    unsafe {
        let env = [each.value().bits(), ec.frame().env().own_block_handler().bits(), Delegate::Each.inner_flags()];
        ec.push_bare_frame(None, receiver, env, ec.frame().sp());
        while first + count <= array.length() {
            if is_spread {
                block.call_with(&array.as_slice()[first..first + count])
            } else {
                block.call(array.stretch(first, count))
            };
            first += count;
        }
        let rest = (first < array.length()).then(|| array.stretch(first, array.length() - first));
        ec.return_from_c(Some(receiver));
        rest.into_iter().for_each(|rest| _ = sys::rb_yield_values2(1, &raw const rest));
    }
    receiver
}
