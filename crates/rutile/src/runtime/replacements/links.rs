//! How a replacement names the VM's functions that it takes over, and those that it uses.

use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use vm::sys::Symbol;

/// Functions that are replaced together, or not at all.
pub struct Replacement {
    /// For `--no-replace` and `rutile doctor`.
    pub name: &'static str,
    links: &'static [&'static Link],
    /// Tests the facts that it rests on, once its links are bound and before the VM is changed. It runs no Ruby code.
    /// The error names what differs.
    pub check: unsafe fn() -> Result<(), String>,
    /// Called once it is in place.
    pub start: unsafe fn(),
    /// Whether a link may be to a C compiler's clone of a function, whose parameters `check` must then prove.
    pub takes_clones: bool,
    /// The replaced functions that nothing else of it calls. A C compiler may have inlined one into all its callers.
    pub dispensable: &'static [&'static str],
    /// Set as Rutile attaches. The error says why it is left out.
    pub outcome: OnceLock<Result<(), String>>,
}

impl Replacement {
    pub const fn new(
        name: &'static str,
        links: &'static [&'static Link],
        check: unsafe fn() -> Result<(), String>,
    ) -> Self {
        Self { name, links, check, start: || {}, takes_clones: false, dispensable: &[], outcome: OnceLock::new() }
    }

    /// Those that this version of Ruby has.
    pub fn links(&self) -> impl Iterator<Item = &'static Link> + use<> {
        self.links.iter().copied().filter(|link| link.symbol.exists)
    }

    pub const fn then(mut self, start: unsafe fn()) -> Self {
        self.start = start;
        self
    }

    pub const fn even_without(mut self, names: &'static [&'static str]) -> Self {
        self.dispensable = names;
        self
    }

    pub const fn even_if_cloned(mut self) -> Self {
        self.takes_clones = true;
        self
    }
}

pub struct Link {
    /// It leads to the VM's own function or variable, even once that has been replaced.
    pub symbol: Symbol,
    pub usage: LinkUse,
    calls: AtomicU64,
    handed_back: AtomicU64,
}

#[derive(Clone, Copy)]
pub enum LinkUse {
    Used,
    /// Every call comes to this function of ours. For a function of libc's, that is every call that the VM makes.
    ///
    /// Of the VM's own, the original must be called only under the VM's lock, since another thread could be within the instructions that
    /// the patch covers. It must call something outside its source file, or the C compiler may have let its callers keep
    /// values in registers that it does not touch.
    Replaced(fn() -> usize),
    /// Like `Replaced`, for a function that takes any number of arguments. Ours is offered each call that has no floats,
    /// with its first six arguments, and leaves it to the original by returning a negative word.
    Screened(fn() -> usize),
    /// The calls that these functions make come to ours. One that is missing, or makes no such call, is passed over.
    /// So a list also has the functions that gcc inlines the others into at `-O3`.
    Detoured(fn() -> usize, &'static [&'static str]),
}

impl Link {
    pub const fn new(name: &'static str, usage: LinkUse) -> Self {
        Self { symbol: Symbol::named(name), usage, calls: AtomicU64::new(0), handed_back: AtomicU64::new(0) }
    }

    pub fn count_call(&self) {
        self.calls.fetch_add(1, Relaxed);
    }

    /// For a function of ours that has done its part, though it goes on to the original.
    #[inline(always)]
    pub fn count_taken(&self) {
        if cfg!(debug_assertions) {
            self.count_call();
        }
    }

    /// The address of the original, for a call of it.
    #[inline(always)]
    pub fn original(&self) -> usize {
        if cfg!(debug_assertions) && self.calls.load(Relaxed) > 0 {
            self.handed_back.fetch_add(1, Relaxed);
        }
        self.symbol.bound_address()
    }

    /// How many calls ours has finished without the original. Only the checking build counts.
    pub fn taken(&self) -> u64 {
        self.calls.load(Relaxed).saturating_sub(self.handed_back.load(Relaxed))
    }
}

/// Declares a replacement's links, as `LINKS`. Each function can then be called as `original::NAME`, and each variable's
/// address is `original::NAME()`.
///
/// ```ignore
/// links! {
///     statics { rb_cMatch }
///     fn rb_warning(format: *const c_char);                 // only used
///     fn rb_yield(value: Value) -> Value = yield_one;       // replaced by `yield_one`
///     fn ruby_xfree(buffer: usize) = free, in [rb_str_free]; // detoured to `free` within these callers
/// }
/// ```
macro_rules! links {
    (
        $(statics { $($global:ident)* })?
        $(fn $name:ident($($arg:ident: $ty:ty),* $(,)?) $(-> $result:ty)? $(= $ours:path $(, in $callers:tt)?)?;)*
    ) => {
        #[allow(non_upper_case_globals, unused_imports)]
        mod link {
            use super::*;
            use $crate::runtime::replacements::{Link, LinkUse};
            $($(pub static $global: Link = Link::new(stringify!($global), LinkUse::Used);)*)?
            $(pub static $name: Link = Link::new(
                stringify!($name),
                links!(@usage $name ($($arg: $ty),*) ($($result)?) $($ours, $($callers)?)?),
            );)*
        }

        #[allow(non_snake_case, unused_imports, dead_code, clippy::too_many_arguments)]
        pub(crate) mod original {
            use super::*;
            $($(#[inline(always)] pub fn $global() -> usize { link::$global.original() })*)?
            $(
                /// # Safety
                /// The replacement's links must be bound, and the arguments must suit the C function.
                #[inline(always)]
                pub unsafe fn $name($($arg: $ty),*) $(-> $result)? {
                    type Function = unsafe extern "C" fn($($ty),*) $(-> $result)?;
                    // SAFETY: the symbol has this C signature; the rest is the caller's promise.
                    unsafe { std::mem::transmute::<usize, Function>(link::$name.original())($($arg),*) }
                }
            )*
        }

        const LINKS: &[&$crate::runtime::replacements::Link] = &[$($(&link::$global,)*)? $(&link::$name,)*];
    };
    (@usage $name:ident $args:tt $result:tt) => { LinkUse::Used };
    (@usage $name:ident $args:tt $result:tt $ours:path,) => { LinkUse::Replaced(links!(@ours $name $args $result $ours)) };
    (@usage $name:ident $args:tt $result:tt $ours:path, [$($caller:ident)*]) => {
        LinkUse::Detoured(links!(@ours $name $args $result $ours), &[$(stringify!($caller)),*])
    };
    (@ours $name:ident ($($arg:ident: $ty:ty),*) ($($result:ty)?) $ours:path) => {
        || {
            unsafe extern "C" fn counted($($arg: $ty),*) $(-> $result)? {
                $name.count_call();
                // SAFETY: the VM calls this in place of the original.
                unsafe { ($ours as unsafe extern "C" fn($($ty),*) $(-> $result)?)($($arg),*) }
            }
            (if cfg!(debug_assertions) { counted } else { $ours as unsafe extern "C" fn($($ty),*) $(-> $result)? }) as usize
        }
    };
}
pub(crate) use links;
