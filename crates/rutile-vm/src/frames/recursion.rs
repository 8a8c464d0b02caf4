//! The VM's record of the objects that are being compared or hashed, by which it notices recursion.

use std::sync::LazyLock;

use crate::handles::Id;
use crate::objects::Eql;
use crate::sys;

/// Whether this fiber is sure not to be within a guarded call of the method with this name.
#[inline]
pub fn is_outside_guarded_call(name: Id) -> bool {
    static RECORD: LazyLock<Id> = LazyLock::new(|| Id::named("__recursive_key__"));
    // SAFETY: it is a thread, and the lookup calls nothing.
    let lists = unsafe { sys::rb_thread_local_aref(sys::rb_thread_current(), *RECORD) }.as_hash();
    let list = lists.and_then(|lists| lists.look_up(name.symbol(), Eql::Unknown).found()?.as_hash());
    list.is_some_and(|list| list.size() == 0)
}
