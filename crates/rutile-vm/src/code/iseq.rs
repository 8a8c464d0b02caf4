//! Instruction sequences: the bytecode of a method, block or script, and its parameters.

use std::fmt;
use std::sync::LazyLock;

use super::decode;
use super::{Decoded, Mark};
use crate::abi::*;
use crate::handles::{Id, Iseq, IseqBody, KeywordTable, Pc, Record, Value};
use crate::sys;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IseqKind {
    Method,
    Block,
    /// A `rescue` or `ensure` clause.
    Handler,
    /// A file, a class body or an `eval`.
    Script,
}

/// What an ISEQ takes. Its locals start with these: leading, optional, rest, post, keywords, a bit set of the omitted
/// keywords, the keyword rest, and the block.
#[derive(Clone, Debug, Default)]
pub struct Params {
    /// How many locals they fill.
    pub size: usize,
    pub lead: usize,
    /// Where to start, by how many optional arguments are given. Empty without optional parameters.
    pub optional_entries: Vec<Pc>,
    pub rest: bool,
    /// `*`, with no name.
    pub anonymous_rest: bool,
    pub post: usize,
    pub keywords: Option<Keywords>,
    pub keyword_rest: bool,
    /// `**`, with no name.
    pub anonymous_keyword_rest: bool,
    pub block: bool,
    /// `|x|`, which takes an array whole, unlike `|x,|`.
    pub lone: bool,
    /// `**nil`.
    pub refuses_keywords: bool,
    pub ruby2_keywords: bool,
    /// `...`.
    pub forwards: bool,
}

impl Params {
    pub fn takes_keywords(&self) -> bool {
        self.keywords.is_some() || self.keyword_rest
    }

    /// Whether it takes them or has `**nil`.
    pub fn minds_keywords(&self) -> bool {
        self.takes_keywords() || self.refuses_keywords
    }
}

#[derive(Clone, Debug, Default)]
pub struct Keywords {
    /// The required ones come first.
    pub names: Vec<Id>,
    /// The defaults of the optional ones. `UNDEF` stands for one that the callee computes.
    pub defaults: Vec<Value>,
}

/// A `rescue` or an `ensure`.
#[derive(Clone, Copy)]
pub struct Clause {
    pub(crate) iseq: Iseq,
    /// The address of the instruction that follows it, and how many stack slots it keeps.
    pub(crate) resume: usize,
    pub(crate) depth: usize,
}

/// # Safety
/// There must be `count` items at `start`.
unsafe fn copied<T: Copy>(start: *const T, count: u32) -> Vec<T> {
    // SAFETY: the caller's promise.
    (0..count as usize).map(|index| unsafe { start.add(index).read() }).collect()
}

fn may_throw(instruction: Instruction, state: u32) -> bool {
    use Instruction::*;
    static EVALUATORS: LazyLock<[Id; 5]> =
        LazyLock::new(|| ["eval", "binding", "instance_eval", "class_eval", "module_eval"].map(Id::named));
    match instruction {
        Throw(thrown) => thrown == state,
        DefineMethod(..) | DefineSingletonMethod(..) => false,
        _ if let Some(inner) = instruction.inner_code() => inner.may_throw(state),
        Send(site, None) | SendWithoutBlock(site) => site.info().name().is_some_and(|name| EVALUATORS.contains(&name)),
        _ => false,
    }
}

impl Iseq {
    #[inline]
    pub(crate) fn body(self) -> IseqBody {
        self.get(ISEQ_BODY)
    }

    pub fn value(self) -> Value {
        // SAFETY: an ISEQ is a heap object.
        unsafe { Value::from_bits(self.address() as u64) }
    }

    /// # Safety
    /// It must be given nil or a `RubyVM::InstructionSequence`.
    pub unsafe fn wrapped_by(wrapper: Value) -> Option<Self> {
        // SAFETY: the caller's promise.
        (wrapper != Value::NIL).then(|| unsafe { sys::rb_iseqw_to_iseq(wrapper) })
    }

    pub fn kind(self) -> IseqKind {
        match self.body().get(BODY_TYPE) {
            ISEQ_METHOD => IseqKind::Method,
            ISEQ_BLOCK => IseqKind::Block,
            ISEQ_RESCUE | ISEQ_ENSURE => IseqKind::Handler,
            _ => IseqKind::Script,
        }
    }

    /// The end of the bytecode, or `None` if a `Pc` cannot count that far.
    pub fn end(self) -> Option<Pc> {
        self.body().get(BODY_SIZE).try_into().ok().map(Pc)
    }

    #[inline]
    pub fn address_of(self, pc: Pc) -> usize {
        self.body().get(BODY_CODE) + usize::from(pc.0) * WORD as usize
    }

    pub(crate) fn pc_at(self, address: usize) -> Option<Pc> {
        self.end()
            .and(address.checked_sub(self.address_of(Pc::START)))
            .map(|offset| Pc((offset / WORD as usize) as u16))
    }

    /// The instruction that starts at `pc`.
    pub fn decode(self, pc: Pc) -> Decoded {
        assert!(self.end().is_some_and(|end| pc < end));
        // SAFETY: `pc` is in the bytecode. It panics if no instruction starts there.
        unsafe { decode::decode(self, pc) }
    }

    /// Every instruction, with its pc. None if the ISEQ is too long.
    pub fn instructions(self) -> impl Iterator<Item = (Pc, Decoded)> {
        let end = self.end().unwrap_or(Pc::START);
        let at = move |pc: Pc| (pc < end).then(|| (pc, self.decode(pc)));
        std::iter::successors(at(Pc::START), move |(_, decoded)| at(decoded.next))
    }

    /// Whether this is a method such as `Ractor::Port#send`, which can turn any object into a `Ractor::MovedObject`.
    pub fn sends_to_ractor(self) -> bool {
        let is = |string: Value, text: &str| {
            string.byte_count() == Some(text.len()) && string.text().as_deref() == Some(text)
        };
        is(sys::rb_iseq_path(self), "<internal:ractor>") && MOVERS.iter().any(|name| is(sys::rb_iseq_label(self), name))
    }

    /// For the code of a string `eval`, the ISEQ whose locals it can reach.
    pub fn evaluated_in(self) -> Option<Iseq> {
        self.parent().filter(|_| self.body().get(BODY_TYPE) == ISEQ_EVAL)
    }

    /// It and all the code that is written in it, unless any is too long to decode.
    pub fn family(self) -> Option<Vec<Iseq>> {
        let (mut family, mut index) = (vec![self], 0);
        while let Some(&iseq) = family.get(index) {
            iseq.end()?;
            family.extend(iseq.instructions().filter_map(|(_, decoded)| decoded.instruction.inner_code()));
            family.extend(iseq.clauses());
            index += 1;
        }
        Some(family)
    }

    /// Whether any instruction has its `trace_` form.
    pub fn is_traced(self) -> bool {
        self.instructions().any(|(_, decoded)| decoded.traced)
    }

    /// The kinds of event that the instruction at `pc` can fire. A block that serves as a method fires a method's too.
    pub fn events_at(self, pc: Pc) -> u32 {
        assert!(u32::from(pc.0) < self.body().get(BODY_SIZE));
        // SAFETY: the position is in the bytecode.
        let events = unsafe { sys::rb_iseq_event_flags(self, pc.0.into()) };
        events | if events & EVENT_BLOCK_CALL_OR_RETURN != 0 { EVENT_CALL_OR_RETURN } else { 0 }
    }

    pub fn local_count(self) -> usize {
        self.body().get(BODY_LOCAL_COUNT) as usize
    }

    pub fn stack_max(self) -> usize {
        self.body().get(BODY_STACK_MAX) as usize
    }

    /// The ISEQ that this one is written in.
    pub fn parent(self) -> Option<Iseq> {
        self.body().get(BODY_PARENT)
    }

    /// The ISEQ whose environment holds the block handler, and how many levels out that is.
    pub fn home(self) -> (Iseq, u32) {
        match self.body().get(BODY_PARENT) {
            Some(parent) if self.body().get(BODY_LOCAL_ISEQ) != self => {
                let (home, level) = parent.home();
                (home, level + 1)
            }
            _ => (self, 0),
        }
    }

    #[inline]
    fn handlers(self) -> impl Iterator<Item = CatchEntry> {
        let table = self.body().get(BODY_CATCH_TABLE);
        // SAFETY: a table is a count, and then that many entries without padding before them.
        let count = if table.is_null() { 0 } else { unsafe { table.read() } };
        let entries = table.wrapping_byte_add(CATCH_TABLE_ENTRIES).cast::<CatchEntry>();
        // SAFETY: likewise.
        (0..count as usize).map(move |index| unsafe { entries.add(index).read_unaligned() })
    }

    /// The entries that cover the instruction that ends at this address, from the innermost.
    #[inline]
    fn handlers_at(self, address: usize) -> impl Iterator<Item = CatchEntry> {
        let covers = move |entry: &CatchEntry| {
            let pc = address.wrapping_sub(self.address_of(Pc::START)) / WORD as usize;
            (entry.start as usize) < pc && pc <= entry.end as usize
        };
        self.handlers().filter(covers)
    }

    /// The innermost `ensure` around the instruction that ends at this address, or with `rescues` the innermost clause.
    #[inline]
    pub(crate) fn clause_at(self, address: usize, rescues: bool) -> Option<Clause> {
        let is_wanted = |entry: &CatchEntry| entry.kind == CATCH_ENSURE || (rescues && entry.kind == CATCH_RESCUE);
        let entry = self.handlers_at(address).find(is_wanted)?;
        let resume = self.address_of(Pc::START) + entry.resume as usize * WORD as usize;
        // SAFETY: such an entry has the ISEQ of its clause.
        Some(Clause { iseq: unsafe { Self::at(entry.iseq) }?, resume, depth: entry.depth as usize })
    }

    /// Whether the instruction that ends at this address is the call that a `break` from `block` ends.
    #[inline]
    pub(crate) fn awaits_break(self, block: Iseq, address: usize) -> bool {
        let entry = self.handlers_at(address).find(|entry| entry.kind == CATCH_BREAK && entry.iseq == block.address());
        entry.is_some_and(|entry| self.address_of(Pc::START) + entry.resume as usize * WORD as usize == address)
    }

    /// The flag that tells a throw to pass its frames by, if it may.
    pub fn frame_flags(self) -> u64 {
        let has_clause = self.handlers().any(|entry| matches!(entry.kind, CATCH_RESCUE | CATCH_ENSURE));
        if has_clause { 0 } else { FRAME_LACKS_CLAUSES }
    }

    pub fn has_rescue(self) -> bool {
        self.handlers().any(|entry| entry.kind == CATCH_RESCUE)
    }

    pub fn has_ensure(self) -> bool {
        self.handlers().any(|entry| entry.kind == CATCH_ENSURE)
    }

    /// How many stack slots the `rescue` and `ensure` clauses keep that cover the instruction that ends at `pc`.
    /// The answer is `None` if none covers it.
    pub fn stack_kept_by_handlers(self, pc: Pc) -> Option<usize> {
        let covers = |entry: &CatchEntry| {
            matches!(entry.kind, CATCH_RESCUE | CATCH_ENSURE) && (entry.start + 1..=entry.end).contains(&pc.0.into())
        };
        self.handlers().filter(covers).map(|entry| entry.depth as usize).max()
    }

    /// Whether it, as a method or a lambda, can be the target of a `throw`.
    #[inline]
    pub fn may_be_left_by_throw(self) -> bool {
        if !self.has_mark(Mark::Searched) {
            let throws =
                self.may_throw(THROW_RETURN) || (self.kind() == IseqKind::Block && self.may_throw(THROW_BREAK));
            self.add_marks(if throws { &[Mark::Searched, Mark::Throws] } else { &[Mark::Searched] });
            return throws;
        }
        self.has_mark(Mark::Throws)
    }

    /// Whether it may, or any code that is written in it or evaluated there.
    fn may_throw(self, state: u32) -> bool {
        self.end().is_none()
            || self.instructions().any(|(_, decoded)| may_throw(decoded.instruction, state))
            || self.clauses().any(|clause| clause.may_throw(state))
    }

    fn clauses(self) -> impl Iterator<Item = Iseq> {
        let entries = self.handlers().filter(|entry| matches!(entry.kind, CATCH_RESCUE | CATCH_ENSURE));
        // SAFETY: such an entry has the ISEQ of its clause.
        entries.filter_map(|entry| unsafe { Self::at(entry.iseq) })
    }

    /// Whether a `break` from `block` goes on at `pc`, and nowhere else.
    pub fn resumes_break_at(self, block: Iseq, pc: Pc) -> bool {
        let mut entries =
            self.handlers().filter(|entry| entry.kind == CATCH_BREAK && entry.iseq == block.address()).peekable();
        entries.peek().is_some() && entries.all(|entry| entry.resume == pc.0.into())
    }

    pub fn has_builtin_attribute(self, attribute: u32) -> bool {
        self.body().get(BODY_BUILTIN_ATTRIBUTES) & attribute != 0
    }

    /// Whether the VM takes a block passed to this method without a warning.
    pub fn uses_block(self) -> bool {
        self.body().get(BODY_PARAM_FLAGS) & PARAM_USES_BLOCK != 0
    }

    /// Whether it may keep what a caller splats, and so see later changes to it: it takes `*`, `**` or `...`.
    pub fn may_keep_splat(self) -> bool {
        self.body().get(BODY_PARAM_FLAGS) & (PARAM_ANONYMOUS_REST | PARAM_ANONYMOUS_KEYWORD_REST | PARAM_FORWARDS) != 0
    }

    /// How many arguments a block takes as they are, if it has only leading parameters, and whether it would spread a
    /// lone array over them.
    pub fn plain_arity(self) -> Option<(usize, bool)> {
        let flags = self.body().get(BODY_PARAM_FLAGS) & !PARAM_USES_BLOCK;
        let plain = flags & !(PARAM_LEAD | PARAM_AMBIGUOUS_FIRST) == 0;
        plain.then(|| (self.body().get(BODY_LEAD) as usize, flags == PARAM_LEAD))
    }

    /// Whether a call can start at `pc`.
    pub fn is_entry(self, pc: Pc) -> bool {
        pc == Pc::START
            || (self.body().get(BODY_PARAM_FLAGS) & PARAM_OPTIONAL != 0 && self.params().optional_entries.contains(&pc))
    }

    pub fn params(self) -> Params {
        let body = self.body();
        let has = |flag| body.get(BODY_PARAM_FLAGS) & flag != 0;
        let entries = if has(PARAM_OPTIONAL) { body.get(BODY_OPTIONAL) + 1 } else { 0 };
        // SAFETY: the table has an entry for each count of optional arguments.
        let entries = unsafe { copied(body.get(BODY_OPTIONAL_TABLE), entries) };
        Params {
            size: body.get(BODY_PARAM_SIZE) as usize,
            lead: body.get(BODY_LEAD) as usize,
            optional_entries: entries.into_iter().map(|pc| Pc(pc as u16)).collect(),
            rest: has(PARAM_REST),
            anonymous_rest: has(PARAM_ANONYMOUS_REST),
            anonymous_keyword_rest: has(PARAM_ANONYMOUS_KEYWORD_REST),
            post: if has(PARAM_POST) { body.get(BODY_POST) as usize } else { 0 },
            keywords: has(PARAM_KEYWORDS).then(|| body.get(BODY_KEYWORDS).read()),
            keyword_rest: has(PARAM_KEYWORD_REST),
            block: has(PARAM_BLOCK),
            lone: has(PARAM_AMBIGUOUS_FIRST),
            refuses_keywords: has(PARAM_REFUSES_KEYWORDS),
            ruby2_keywords: has(PARAM_RUBY2_KEYWORDS),
            forwards: has(PARAM_FORWARDS),
        }
    }

    /// An ISEQ that is still being compiled has none.
    pub fn has_body(self) -> bool {
        // SAFETY: every ISEQ has that word.
        unsafe { ((self.address() + ISEQ_BODY.offset as usize) as *const usize).read() != 0 }
    }

    /// Drops everything that a JIT attached to this ISEQ.
    pub fn forget_jit(self) {
        if self.has_body() {
            // SAFETY: it is an ISEQ with a body.
            unsafe { sys::rb_iseq_reset_jit_func(self.address()) };
            self.jit_words().set(BODY_PAYLOAD, 0);
            self.jit_words().set(BODY_ASKED, 0);
            self.forget_start();
        }
    }

    /// `file:line in label`, as one line whatever those are.
    pub fn locate(self, pc: Pc) -> String {
        let [label, path] = [sys::rb_iseq_label(self), sys::rb_iseq_path(self)].map(|s| s.text().unwrap_or_default());
        format!("{path}:{} in {label}", self.line_number(pc.0.into())).replace(char::is_control, "?")
    }

    /// `label@file:line`, for the instruction at `pc`.
    pub fn describe(self, pc: Pc) -> impl fmt::Display {
        let [label, path] = [sys::rb_iseq_label(self), sys::rb_iseq_path(self)].map(|s| s.text().unwrap_or_default());
        format!("{label}@{path}:{}", self.line_number(pc.0.into()))
    }
}

impl KeywordTable {
    fn read(self) -> Keywords {
        let (count, required) = (self.get(KEYWORD_COUNT), self.get(KEYWORD_REQUIRED));
        // SAFETY: there is a name for each keyword, and a default for each optional one.
        unsafe {
            Keywords {
                names: copied(self.get(KEYWORD_NAMES), count),
                defaults: copied(self.get(KEYWORD_DEFAULTS), count - required),
            }
        }
    }
}
