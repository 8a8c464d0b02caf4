//! What an intrinsic is: a row that gives a core method a fast path. The rows themselves are in `crate::intrinsics`,
//! and reach lowering through the `Oracle`.
//!
//! A row applies only to the method that the VM defined at boot, or that an extension's own file did, and only to the calls
//! that it describes. Of the rows of one kind that apply, the first is taken. If that declines, the method is called like
//! any other.

use rustc_hash::FxHashMap;

use super::builder::Builder;
use super::call::Block;
use super::{Try, need, require};
use crate::observe::stats::{self, Definer, Intrinsic};
use crate::runtime::helper::Helper;
use crate::runtime::shortcut::{Shortcut, Shortcuts};
use ir::{Type, Val};
use vm::{BasicOp, Class, Core, Id, Method, MethodBody};

pub use super::call::iterator::{Bounds, Source};
pub use crate::runtime::framed::{Framed, Nullary, Unary};
pub use crate::runtime::recipes::Walk;
pub use crate::runtime::shortcut::OperandKind;
pub use crate::runtime::sinks::Sink;

#[derive(Clone, Copy)]
pub struct Row {
    pub name: &'static str,
    aliases: &'static [&'static str],
    /// How many positional arguments the call passes. No row takes keywords.
    arguments: usize,
    takes_more: bool,
    blocks: Blocks,
    pub strategy: Strategy,
    /// Whether this version of Ruby defines the method there.
    pub exists: bool,
}

#[derive(Clone, Copy)]
pub enum Strategy {
    /// IR takes the place of the call, and no frame is pushed.
    Inline(Inline),
    /// A helper takes the place of the C function, under the method's frame.
    Framed(Framed),
    /// Our own loop calls the block, under the method's frame. Tier 1 runs it in a helper, and tier 2 inlines it.
    Loop(Source, Sink),
}

/// The sites that an inline row serves, and what it does there.
#[derive(Clone, Copy)]
pub enum Inline {
    /// Any site that is known to call the method.
    Method(Lowering),
    /// An operator's instruction, where the interpreter pushes no frame either.
    Operator(Lowering),
    /// An operator's instruction whose other inline rows have declined, or whose receiver is known only at run time.
    Shortcut(Shortcut),
    /// A site that calls the name on too many classes to know the method. The row's code must check that itself.
    Megamorphic(Lowering),
    /// The interpolation of an instance of exactly the owner, which the interpreter converts without a call. The row's
    /// code must check that `to_s` is intact.
    Interpolation(Lowering),
}

/// Emits the IR that leads from a receiver and arguments to the result. What a row claims (its result's type, its
/// effect) is that of this IR.
pub type Lowering = fn(&mut Builder, Val, &[Val]) -> Try<Val>;

/// The blocks that a call may pass, for a row to apply.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Blocks {
    None,
    /// A block that is written at the site, or at that of a caller that tier 2 has inlined.
    Literal,
    /// A literal, or `&:name`.
    LiteralOrSymbol,
    /// Any block, or none.
    Any,
}

/// A row without a frame. It must decline wherever the method could raise or call Ruby. If it makes an object, it
/// first bets that no hook is watching, since one would miss the method's frame.
pub const fn inline(name: &'static str, arguments: usize, lowering: Lowering) -> Row {
    Row::new(name, arguments, Strategy::Inline(Inline::Method(lowering)))
}

/// An inline row that only the operator's instruction takes.
pub const fn operator(name: &'static str, arguments: usize, lowering: Lowering) -> Row {
    Row::new(name, arguments, Strategy::Inline(Inline::Operator(lowering)))
}

/// An inline row that calls what the interpreter calls for an operator, without a frame. Unlike other inline rows,
/// it may raise and run Ruby.
pub const fn shortcut<const N: usize>(name: &'static str, op: BasicOp, operand: OperandKind, helper: Helper<N>) -> Row {
    Row::new(name, N - 1, Strategy::Inline(Inline::Shortcut(Shortcut::new(op, operand, helper))))
}

/// An inline row for sites that do not know their receiver's class.
pub const fn megamorphic(name: &'static str, arguments: usize, lowering: Lowering) -> Row {
    Row::new(name, arguments, Strategy::Inline(Inline::Megamorphic(lowering)))
}

/// An inline row for `"#{receiver}"`.
pub const fn interpolation(lowering: Lowering) -> Row {
    Row::new("to_s", 0, Strategy::Inline(Inline::Interpolation(lowering)))
}

/// A row for a method that is written in C, whose common case a helper does faster.
pub const fn framed(name: &'static str, arguments: usize, helper: Framed) -> Row {
    Row::new(name, arguments, Strategy::Framed(helper))
}

/// A row for an iterator that is written in C.
pub const fn looping(name: &'static str, arguments: usize, source: Source, sink: Sink) -> Row {
    Row::new(name, arguments, Strategy::Loop(source, sink)).given(Blocks::LiteralOrSymbol)
}

impl Row {
    const fn new(name: &'static str, arguments: usize, strategy: Strategy) -> Self {
        Self { name, aliases: &[], arguments, takes_more: false, blocks: Blocks::None, strategy, exists: true }
    }

    /// Has the row serve these methods too, and count them under its own name.
    pub const fn or_named(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    /// Has the row take any number of further arguments.
    pub const fn or_more(self) -> Self {
        Self { takes_more: true, ..self }
    }

    pub const fn given(self, blocks: Blocks) -> Self {
        Self { blocks, ..self }
    }

    pub const fn only_if(self, exists: bool) -> Self {
        Self { exists, ..self }
    }

    pub fn takes(&self, b: &Builder, arguments: usize, block: Block) -> bool {
        let is_literal = matches!(block, Block::Literal(..));
        (arguments == self.arguments || (self.takes_more && arguments > self.arguments))
            && match self.blocks {
                Blocks::None => block == Block::None,
                Blocks::Literal => is_literal,
                Blocks::LiteralOrSymbol => is_literal || block.as_symbol(b).is_some(),
                Blocks::Any => true,
            }
    }
}

/// Who defines a row's method. Rows are found by name, and only then is the owner asked whether the method is its
/// own, so an owner need not exist when the table is built.
#[derive(Clone, Copy)]
pub enum MethodOwner {
    /// A class or a module of the core.
    Module(Core),
    /// The singleton class of one.
    SingletonOf(Core),
    Extension(&'static Extension),
}

/// A C extension, which may be loaded at any time. A method is its own if the C function lies in its file. Nothing else
/// can name those functions, and a definition keeps its first name wherever it is copied, so that name says which it is.
pub struct Extension {
    /// What its rows are counted under.
    pub title: &'static str,
    /// The last components of its file's path.
    pub file: &'static str,
    /// Whether the rows suit this version of the extension, given one of its methods. It must run no Ruby code.
    pub suits: fn(Method) -> bool,
}

impl Extension {
    fn defines(&self, method: Method) -> bool {
        matches!(method.body(), MethodBody::C(function) if function.lies_in(self.file)) && (self.suits)(method)
    }
}

impl MethodOwner {
    fn defines(self, method: Method) -> bool {
        let owner = || method.owner().filter(|_| method.is_basic() && !matches!(method.body(), MethodBody::Refined));
        match self {
            Self::Module(core) => owner() == Some(core.class()),
            Self::SingletonOf(core) => owner().and_then(Class::attached) == Some(core.class().value()),
            Self::Extension(extension) => extension.defines(method),
        }
    }

    fn module(self) -> Option<Core> {
        if let Self::Module(core) = self { Some(core) } else { None }
    }

    fn definer(self) -> Definer {
        match self {
            Self::Module(core) | Self::SingletonOf(core) => Definer::Core(core),
            Self::Extension(extension) => Definer::Extension(extension.title),
        }
    }
}

/// Whether `method` is the one that the VM defined as `owner#name`.
pub fn is_core(method: Method, owner: Core, name: &str) -> bool {
    MethodOwner::Module(owner).defines(method) && method.original_name() == Id::named(name)
}

#[derive(Clone, Copy)]
pub struct OwnedRow {
    pub owner: MethodOwner,
    pub row: &'static Row,
}

impl OwnedRow {
    /// What a use of the row counts as. A loop has a second count, for where it is inlined. A row that is found
    /// without its method has none.
    fn counter(self, is_inlined: bool) -> Option<Intrinsic> {
        let (owner, &Row { name, arguments, takes_more, .. }) = (self.owner.definer(), self.row);
        match self.row.strategy {
            Strategy::Inline(Inline::Shortcut(_) | Inline::Megamorphic(_) | Inline::Interpolation(_)) => None,
            Strategy::Inline(_) => Some(Intrinsic::Inline { owner, name, arguments, takes_more }),
            Strategy::Framed(_) => Some(Intrinsic::Framed { owner, name }),
            Strategy::Loop(source, _) => {
                Some(Intrinsic::Loop { owner, name, arguments, source: source.name, is_inlined })
            }
        }
    }

    /// Everything that a use of the row can count as, perhaps twice.
    pub fn counters(self) -> impl Iterator<Item = Intrinsic> {
        [false, true].into_iter().filter_map(move |is_inlined| self.counter(is_inlined))
    }

    pub fn count(self) {
        self.counter(false).into_iter().for_each(stats::count_intrinsic);
    }

    pub fn count_inlined(self) {
        self.counter(true).into_iter().for_each(stats::count_intrinsic);
    }
}

/// All rows, by the name of their method.
pub struct IntrinsicTable {
    by_name: FxHashMap<Id, Namesakes>,
    /// The rows of extensions, whose names would show among the program's symbols if they were interned.
    by_text: FxHashMap<&'static str, Vec<OwnedRow>>,
}

#[derive(Default)]
struct Namesakes {
    rows: Vec<OwnedRow>,
    shortcuts: Shortcuts,
}

impl IntrinsicTable {
    pub fn new(rows: impl Iterator<Item = OwnedRow>) -> Self {
        let mut by_name = FxHashMap::<Id, Namesakes>::default();
        let mut by_text = FxHashMap::<_, Vec<_>>::default();
        for OwnedRow { owner, row } in rows {
            for &name in [row.name].iter().chain(row.aliases) {
                match (owner, row.strategy) {
                    (MethodOwner::Extension(_), _) => by_text.entry(name).or_default().push(OwnedRow { owner, row }),
                    (MethodOwner::Module(core), Strategy::Inline(Inline::Shortcut(shortcut))) => {
                        by_name.entry(Id::named(name)).or_default().shortcuts.add(core, shortcut);
                    }
                    _ => by_name.entry(Id::named(name)).or_default().rows.push(OwnedRow { owner, row }),
                }
            }
        }
        Self { by_name, by_text }
    }

    /// The core's rows of that name, whoever owns them.
    pub fn named(&self, name: Id) -> impl Iterator<Item = OwnedRow> {
        self.by_name.get(&name).into_iter().flat_map(|namesakes| namesakes.rows.iter().copied())
    }

    /// The rows for a call of `method` with that many arguments, and that block.
    pub fn find(&self, b: &Builder, method: Method, arguments: usize, block: Block) -> impl Iterator<Item = OwnedRow> {
        let rows = if method.is_basic() {
            self.by_name.get(&method.original_name()).map(|namesakes| &namesakes.rows)
        } else if matches!(method.unless_alias(), Some(MethodBody::C(_))) {
            self.by_text.get(method.original_name().to_string().as_str())
        } else {
            None
        };
        let rows = rows.into_iter().flatten().copied();
        rows.filter(move |found| found.row.takes(b, arguments, block) && found.owner.defines(method))
    }

    /// The shortcuts of the operator of that name.
    pub fn shortcuts(&self, name: Option<Id>) -> &Shortcuts {
        static NONE: Shortcuts = Shortcuts::NONE;
        name.and_then(|name| self.by_name.get(&name)).map_or(&NONE, |namesakes| &namesakes.shortcuts)
    }
}

impl Builder<'_> {
    /// The C method that the VM defined as `owner#name`. This declines if the class now has another.
    pub fn find_c_method(&mut self, owner: Core, name: &str) -> Try<Method> {
        let method = self.find_method(owner.class(), Id::named(name))?;
        require(matches!(method.body(), MethodBody::C(_)) && is_core(method, owner, name)).map(|()| method)
    }

    /// Lowers a call of `method`, without a block, by its inline row.
    pub fn inline_intrinsic(&mut self, method: Method, receiver: Val, arguments: &[Val]) -> Try<Val> {
        lower_method(self, method, receiver, arguments, Block::None)
    }
}

pub(super) fn lower_method(
    b: &mut Builder,
    method: Method,
    receiver: Val,
    arguments: &[Val],
    block: Block,
) -> Try<Val> {
    let found =
        b.oracle.intrinsics().find(b, method, arguments.len(), block).find_map(|found| match found.row.strategy {
            Strategy::Inline(Inline::Method(lowering)) => Some((found, lowering)),
            _ => None,
        });
    let found = need(found)?;
    // A method that is written in Ruby fires `call` and `return` events, once hooks for those have been seen.
    if let MethodBody::Ruby(iseq) = method.body() {
        require(b.stays_untraced(iseq))?;
    }
    apply(b, found, receiver, arguments)
}

/// Lowers an operator that is known to be intact in `class`. The first operand is the receiver.
pub(super) fn lower_operator(b: &mut Builder, class: Core, name: Id, operands: &[Val]) -> Try<Val> {
    let (receiver, arguments) = (operands[0], &operands[1..]);
    let applies =
        |found: &OwnedRow| found.owner.module() == Some(class) && found.row.takes(b, arguments.len(), Block::None);
    let found = b.oracle.intrinsics().named(name).filter(applies).find_map(|found| match found.row.strategy {
        Strategy::Inline(Inline::Operator(lowering) | Inline::Method(lowering)) => Some((found, lowering)),
        _ => None,
    });
    apply(b, need(found)?, receiver, arguments)
}

/// Converts `value`, which is of `class`, to the String that it is interpolated as.
pub(super) fn lower_interpolation(b: &mut Builder, class: Class, value: Val) -> Try<Val> {
    let lowering = b.oracle.intrinsics().named(Id::named("to_s")).find_map(|found| match found.row.strategy {
        Strategy::Inline(Inline::Interpolation(lowering)) if found.owner.module().map(Core::class) == Some(class) => {
            Some(lowering)
        }
        _ => None,
    });
    need(lowering)?(b, value, &[])
}

/// The lowering for a call of `name`, without a block, on a receiver of any class.
pub(super) fn find_megamorphic(b: &Builder, name: Id, arguments: usize) -> Option<Lowering> {
    b.oracle.intrinsics().named(name).find_map(|found| match found.row.strategy {
        Strategy::Inline(Inline::Megamorphic(lowering)) if found.row.takes(b, arguments, Block::None) => Some(lowering),
        _ => None,
    })
}

fn apply(b: &mut Builder, (row, lowering): (OwnedRow, Lowering), receiver: Val, arguments: &[Val]) -> Try<Val> {
    // Under `super`, nothing has asked for the receiver's class yet.
    b.class_of(receiver)?;
    let result = lowering(b, receiver, arguments)?;
    // A new double is boxed later, which may make an object.
    if b.type_of(result) == Type::DOUBLE && result != receiver && !arguments.contains(&result) {
        b.bet_unwatched()?;
    }
    b.check_type(result);
    row.count();
    Ok(result)
}
