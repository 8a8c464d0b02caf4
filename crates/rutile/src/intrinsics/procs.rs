//! Proc has no rows. `call`, `()`, `===` and `yield` are a kind of method of their own, which pushes the frame of the block.
//! Their fast paths are `call_proc` and `call_proxy`, in `lower::call::block`.
