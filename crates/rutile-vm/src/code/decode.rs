//! YARV's instructions, decoded. Opcodes differ between builds, so they are matched by name when attaching.

use std::sync::{LazyLock, OnceLock};

use rustc_hash::FxHashMap;

use crate::abi::*;
use crate::handles::{Builtin, CallData, ConstantCache, Ec, Id, Iseq, Method, Pc, Record, Value};
use crate::sys;
use crate::sys::c_text;

/// An instruction as it stands in an ISEQ.
#[derive(Clone, Copy, Debug)]
pub struct Decoded {
    pub instruction: Instruction,
    pub name: &'static str,
    /// Whether it is the `trace_` form, which first fires the events that hooks listen for.
    pub traced: bool,
    pub next: Pc,
}

/// The form of each opcode, and whether it is the traced one.
static OPCODES: OnceLock<Vec<(&'static InstructionForm, bool)>> = OnceLock::new();

/// Bytecode holds the address of the interpreter's code in place of an opcode. This is faster than the VM's table.
static BY_ADDRESS: LazyLock<FxHashMap<u64, (&'static InstructionForm, bool)>> = LazyLock::new(|| {
    // A C compiler may give two instructions one address. As in the VM's table, the first wins.
    let opcodes = OPCODES.get().expect("attached").iter().enumerate().rev();
    opcodes.map(|(opcode, &form)| (address_of(opcode) as u64, form)).collect()
});

fn address_of(opcode: usize) -> usize {
    assert!(OPCODES.get().is_some_and(|all| opcode < all.len()));
    // SAFETY: the table has an address for each opcode.
    unsafe { sys::rb_vm_get_insns_address_table().add(opcode).read() }
}

/// Matches each of the VM's instructions with its form, or names one that has none.
///
/// # Safety
/// The VM must have that many.
pub(crate) unsafe fn learn_opcodes(count: u64) -> Result<(), String> {
    let learn = |opcode: u64| {
        // SAFETY: the opcode is in range, and its name is a C string.
        let (name, words) = unsafe { (c_text(sys::rb_insn_name(opcode)), sys::rb_insn_len(opcode) as usize) };
        let bare = name.trim_start_matches("trace_").trim_start_matches("zjit_");
        let form = FORMS.iter().find(|form| form.name == bare && form.words == words);
        form.map(|form| (form, name.starts_with("trace_"))).ok_or_else(|| format!("instruction {name}"))
    };
    let opcodes = (0..count).map(learn).collect::<Result<_, _>>()?;
    OPCODES.get_or_init(|| opcodes);
    Ok(())
}

/// The address of the interpreter's code for an instruction.
pub(crate) fn handler(name: &str, is_traced: bool) -> usize {
    let is_it = |&(form, traced): &(&InstructionForm, bool)| form.name == name && traced == is_traced;
    address_of(OPCODES.get().expect("attached").iter().position(is_it).expect("every instruction has been matched"))
}

/// The address of bytecode that belongs to no ISEQ: one instruction, which calls `function`, pops the frame and gives
/// the caller the result. It is never freed.
pub fn private_call(function: unsafe extern "C" fn(Ec) -> Value) -> usize {
    let handler = handler("opt_invokebuiltin_delegate_leave", false);
    // The builtin has its function, and no arguments.
    const { assert!(BUILTIN_FUNCTION.offset == 0 && BUILTIN_ARITY.offset == WORD) };
    let builtin = Box::leak(Box::new([function as usize, 0, 0]));
    Box::leak(Box::new([handler, builtin.as_ptr() as usize, 0])).as_ptr() as usize
}

/// # Safety
/// `pc` must be within the bytecode of `iseq`.
pub(crate) unsafe fn decode(iseq: Iseq, pc: Pc) -> Decoded {
    let word = iseq.address_of(pc) as *const u64;
    // SAFETY: the caller's promise.
    let (form, traced) = BY_ADDRESS[unsafe { &*word }];
    let next = pc.offset(form.words as i64);
    // SAFETY: the form is this opcode's.
    let instruction = unsafe { (form.read)(word, next) };
    // A branch without events has the form only so that its loop's turns are counted.
    let traced = traced && (instruction.target().is_none() || iseq.events_at(pc) != 0);
    // So that their events fire, the VM runs the traced forms of operators as plain calls.
    let instruction = instruction.operator_site().filter(|_| traced).map_or(instruction, Instruction::SendWithoutBlock);
    Decoded { instruction, name: form.name, traced, next }
}

impl Instruction {
    /// Where it may jump, `opt_case_dispatch` aside: the code after that one branches to the same places.
    pub fn target(self) -> Option<Pc> {
        match self {
            Self::Jump(to) | Self::BranchIf(to) | Self::BranchUnless(to) | Self::BranchNil(to) | Self::New(_, to) => {
                Some(to)
            }
            _ => None,
        }
    }

    /// The block, the body or the method that it holds.
    pub(super) fn inner_code(self) -> Option<Iseq> {
        use Instruction::*;
        match self {
            Send(_, block) | Super(_, block) | SendForward(_, block) | SuperForward(_, block) => block,
            DefineClass(_, body, _) | DefineMethod(_, body) | DefineSingletonMethod(_, body) | Once(body, _) => {
                Some(body)
            }
            _ => None,
        }
    }

    /// The site through which it calls a method.
    pub fn site(self) -> Option<CallData> {
        use Instruction::*;
        match self {
            Send(site, _) | SendForward(site, _) | SendWithoutBlock(site) | ObjectToString(site) => Some(site),
            IndexWith(_, site) | SetIndexWith(_, site) | Super(site, _) | SuperForward(site, _) => Some(site),
            _ => self.operator_site(),
        }
    }

    fn operator_site(self) -> Option<CallData> {
        use Instruction::*;
        match self {
            Plus(site) | Minus(site) | Times(site) | Divide(site) | Modulo(site) | And(site) | Or(site) => Some(site),
            Equal(site) | NotEqual(_, site) | Match(site) | Not(site) | IsNil(site) | IsEmpty(site) => Some(site),
            Less(site) | LessOrEqual(site) | Greater(site) | GreaterOrEqual(site) | Successor(site) => Some(site),
            Append(site) | Index(site) | SetIndex(site) | Length(site) | Size(site) => Some(site),
            _ => None,
        }
    }

    pub fn falls_through(self) -> bool {
        !matches!(self, Self::Jump(_) | Self::Leave | Self::Throw(_))
    }
}

impl ConstantCache {
    /// The cached value, if there is one.
    pub fn value(self) -> Option<Value> {
        self.get(CONSTANT_CACHE_ENTRY).map(|entry| entry.get(CONSTANT_ENTRY_VALUE))
    }

    /// Whether the value holds in every lexical scope that runs this code, and in every Ractor if there are several.
    pub fn is_universal(self, multi_ractor: bool) -> bool {
        self.get(CONSTANT_CACHE_ENTRY).is_some_and(|entry| {
            entry.get(CONSTANT_ENTRY_SCOPE) == 0
                && (!multi_ractor || entry.get(CONSTANT_ENTRY_FLAGS) & CONSTANT_SHAREABLE != 0)
        })
    }

    /// Whether the value holds in the lexical scope of this method.
    pub fn holds_in(self, method: Method) -> bool {
        let scopes = self.get(CONSTANT_CACHE_ENTRY).zip(method.scope());
        scopes.is_some_and(|(entry, scope)| entry.get(CONSTANT_ENTRY_SCOPE) == scope.address())
    }

    /// The names in `A::B::C`.
    pub fn path(self) -> impl Iterator<Item = Id> {
        let start = self.get(CONSTANT_CACHE_PATH).cast::<Option<Id>>();
        // SAFETY: the list ends with a zero, where the iterator stops.
        (0..).map_while(move |index| unsafe { start.add(index).read() })
    }
}

impl Builtin {
    pub fn function(self) -> usize {
        self.get(BUILTIN_FUNCTION)
    }

    pub fn arity(self) -> usize {
        self.get(BUILTIN_ARITY) as usize
    }
}
