//! YARV's instructions, decoded. Opcodes differ between builds, so they are matched by name when attaching.

use std::sync::{LazyLock, OnceLock};

use rustc_hash::FxHashMap;

use super::abi::*;
use super::{CallData, Ec, Id, Iseq, Pc, Record, Value, c_text, handles, sys};

handles! {
    /// The inline cache of a constant path.
    ConstantCache;
    ConstantEntry;
    /// A C function behind a core method written in Ruby.
    Builtin;
}

/// Something that one word of bytecode stands for.
trait Operand {
    /// # Safety
    /// The word must be an operand of this type, in an instruction that ends at `next`.
    unsafe fn read(word: u64, next: Pc) -> Self;
}

macro_rules! operands {
    ($($ty:ty = |$word:ident, $next:pat_param| $read:expr;)*) => {$(
        impl Operand for $ty {
            #[allow(unused_unsafe)]
            unsafe fn read($word: u64, $next: Pc) -> Self {
                // SAFETY: the caller's promise.
                unsafe { $read }
            }
        }
    )*};
}

operands! {
    u32 = |word, _| word as u32;
    usize = |word, _| word as usize;
    Pc = |word, next| next.offset(word as i64);
    Value = |word, _| Value::from_bits(word);
    Id = |word, _| Id::from_bits(word).expect("bytecode names nothing with zero");
    Option<Iseq> = |word, _| Iseq::at(word as usize);
    Iseq = |word, _| Iseq::at(word as usize).unwrap_unchecked();
    CallData = |word, _| CallData::at(word as usize).unwrap_unchecked();
    ConstantCache = |word, _| ConstantCache::at(word as usize).unwrap_unchecked();
    Builtin = |word, _| Builtin::at(word as usize).unwrap_unchecked();
}

struct Form {
    name: &'static str,
    words: usize,
    read: unsafe fn(*const u64, Pc) -> Instruction,
}

macro_rules! instructions {
    ($($name:literal $variant:ident $(($($operand:ty),*))?;)*) => {
        /// An instruction with its operands. A `usize` is the address of an inline cache; a `Pc` is a jump's target.
        #[derive(Clone, Copy, Debug)]
        pub enum Instruction {
            $($variant $(($($operand),*))?,)*
        }

        const FORMS: &[Form] = &[$(Form {
            name: $name,
            words: 1 $($(+ { let _ = size_of::<$operand>(); 1 })*)?,
            read: |mut _word, _next| Instruction::$variant $(($(
                // SAFETY: `decode` picked this form by the opcode, so these operands follow it.
                unsafe {
                    _word = _word.add(1);
                    <$operand>::read(_word.read(), _next)
                }
            ),*))?,
        },)*];
    };
}

instructions! {
    "nop" Nop;
    "getlocal" GetLocal(u32, u32);
    "getlocal_WC_0" GetOwnLocal(u32);
    "getlocal_WC_1" GetParentLocal(u32);
    "setlocal" SetLocal(u32, u32);
    "setlocal_WC_0" SetOwnLocal(u32);
    "setlocal_WC_1" SetParentLocal(u32);
    "getblockparam" GetBlockParam(u32, u32);
    "setblockparam" SetBlockParam(u32, u32);
    "getblockparamproxy" GetBlockParamProxy(u32, u32);
    "getspecial" GetSpecial(u32, u32);
    "setspecial" SetSpecial(u32);
    "getinstancevariable" GetIvar(Id, usize);
    "setinstancevariable" SetIvar(Id, usize);
    "getclassvariable" GetClassVariable(Id, usize);
    "setclassvariable" SetClassVariable(Id, usize);
    "opt_getconstant_path" GetConstantPath(ConstantCache);
    "getconstant" GetConstant(Id);
    "setconstant" SetConstant(Id);
    "getglobal" GetGlobal(Id);
    "setglobal" SetGlobal(Id);
    "putnil" PutNil;
    "putself" PutSelf;
    "putobject" PutObject(Value);
    "putobject_INT2FIX_0_" PutZero;
    "putobject_INT2FIX_1_" PutOne;
    "putspecialobject" PutSpecialObject(u32);
    "putstring" PutString(Value);
    "putchilledstring" PutChilledString(Value);
    "concatstrings" ConcatStrings(u32);
    "anytostring" AnyToString;
    "toregexp" ToRegexp(u32, u32);
    "intern" Intern;
    "newarray" NewArray(u32);
    "pushtoarraykwsplat" PushKeywordsToArray;
    "duparray" DupArray(Value);
    "duphash" DupHash(Value);
    "expandarray" ExpandArray(u32, u32);
    "concatarray" ConcatArray;
    "concattoarray" ConcatToArray;
    "pushtoarray" PushToArray(u32);
    "splatarray" SplatArray(Value);
    "splatkw" SplatKeywords;
    "newhash" NewHash(u32);
    "newrange" NewRange(u32);
    "pop" Pop;
    "dup" Dup;
    "dupn" DupN(u32);
    "swap" Swap;
    "opt_reverse" Reverse(u32);
    "topn" TopN(u32);
    "setn" SetN(u32);
    "adjuststack" AdjustStack(u32);
    "defined" Defined(u32, Value, Value);
    "definedivar" DefinedIvar(Id, usize, Value);
    "checkmatch" CheckMatch(u32);
    "checkkeyword" CheckKeyword(u32, u32);
    "checktype" CheckType(u32);
    "defineclass" DefineClass(Id, Iseq, u32);
    "definemethod" DefineMethod(Id, Iseq);
    "definesmethod" DefineSingletonMethod(Id, Iseq);
    "send" Send(CallData, Option<Iseq>);
    "sendforward" SendForward(CallData, Option<Iseq>);
    "opt_send_without_block" SendWithoutBlock(CallData);
    "opt_new" New(CallData, Pc);
    "objtostring" ObjectToString(CallData);
    "opt_ary_freeze" FreezeArray(Value, CallData);
    "opt_hash_freeze" FreezeHash(Value, CallData);
    "opt_str_freeze" FreezeString(Value, CallData);
    "opt_str_uminus" InternString(Value, CallData);
    "opt_nil_p" IsNil(CallData);
    "opt_duparray_send" DupArraySend(Value, Id, u32);
    "opt_newarray_send" NewArraySend(u32, u32);
    "invokesuper" Super(CallData, Option<Iseq>);
    "invokesuperforward" SuperForward(CallData, Option<Iseq>);
    "invokeblock" Yield(CallData);
    "leave" Leave;
    "throw" Throw(u32);
    "jump" Jump(Pc);
    "branchif" BranchIf(Pc);
    "branchunless" BranchUnless(Pc);
    "branchnil" BranchNil(Pc);
    "once" Once(Iseq, usize);
    "opt_case_dispatch" CaseDispatch(Value, Pc);
    "opt_plus" Plus(CallData);
    "opt_minus" Minus(CallData);
    "opt_mult" Times(CallData);
    "opt_div" Divide(CallData);
    "opt_mod" Modulo(CallData);
    "opt_eq" Equal(CallData);
    "opt_neq" NotEqual(CallData, CallData);
    "opt_lt" Less(CallData);
    "opt_le" LessOrEqual(CallData);
    "opt_gt" Greater(CallData);
    "opt_ge" GreaterOrEqual(CallData);
    "opt_ltlt" Append(CallData);
    "opt_and" And(CallData);
    "opt_or" Or(CallData);
    "opt_aref" Index(CallData);
    "opt_aset" SetIndex(CallData);
    "opt_length" Length(CallData);
    "opt_size" Size(CallData);
    "opt_empty_p" IsEmpty(CallData);
    "opt_succ" Successor(CallData);
    "opt_not" Not(CallData);
    "opt_regexpmatch2" Match(CallData);
    "invokebuiltin" InvokeBuiltin(Builtin);
    "opt_invokebuiltin_delegate" DelegateToBuiltin(Builtin, u32);
    "opt_invokebuiltin_delegate_leave" DelegateToBuiltinAndLeave(Builtin, u32);
}

/// An instruction as it stands in an ISEQ.
#[derive(Clone, Copy, Debug)]
pub struct Decoded {
    pub instruction: Instruction,
    pub name: &'static str,
    /// Whether it is the `trace_` form, which first fires the events that hooks listen for.
    pub traced: bool,
    pub next: Pc,
}

/// By opcode: the form, and whether it is the traced one.
static OPCODES: OnceLock<Vec<(&'static Form, bool)>> = OnceLock::new();

/// Bytecode holds the address of the interpreter's code in place of an opcode. This is faster than the VM's table.
static BY_ADDRESS: LazyLock<FxHashMap<u64, (&'static Form, bool)>> = LazyLock::new(|| {
    // A C compiler may give two instructions one address. As in the VM's table, the first wins.
    let opcodes = OPCODES.get().expect("attached").iter().enumerate().rev();
    opcodes.map(|(opcode, &form)| (address_of(opcode) as u64, form)).collect()
});

fn address_of(opcode: usize) -> usize {
    assert!(opcode < sys::rb_vm_instruction_size() as usize);
    // SAFETY: the table has an address for each opcode.
    unsafe { sys::rb_vm_get_insns_address_table().add(opcode).read() }
}

/// Matches each of the VM's instructions with its form, or names one that has none.
pub fn learn_opcodes() -> Result<(), String> {
    let learn = |opcode: u64| {
        // SAFETY: the opcode is in range, and its name is a C string.
        let (name, words) = unsafe { (c_text(sys::rb_insn_name(opcode)), sys::rb_insn_len(opcode) as usize) };
        let bare = name.trim_start_matches("trace_").trim_start_matches("zjit_");
        let form = FORMS.iter().find(|form| form.name == bare && form.words == words);
        form.map(|form| (form, name.starts_with("trace_"))).ok_or_else(|| format!("instruction {name}"))
    };
    let opcodes = (0..sys::rb_vm_instruction_size().into()).map(learn).collect::<Result<_, _>>()?;
    OPCODES.get_or_init(|| opcodes);
    Ok(())
}

/// The address of the interpreter's code for an instruction.
pub(super) fn handler(name: &str, is_traced: bool) -> usize {
    let is_it = |&(form, traced): &(&Form, bool)| form.name == name && traced == is_traced;
    address_of(OPCODES.get().expect("attached").iter().position(is_it).expect("every instruction has been matched"))
}

/// The address of bytecode that belongs to no ISEQ: one instruction, which calls `function`, pops the frame and gives
/// the caller the result. It is never freed.
pub fn private_call(function: unsafe extern "C" fn(Ec) -> Value) -> usize {
    let handler = handler("opt_invokebuiltin_delegate_leave", false);
    // A builtin is its function, and then a count of arguments.
    let builtin = Box::leak(Box::new([function as usize, 0, 0]));
    Box::leak(Box::new([handler, builtin.as_ptr() as usize, 0])).as_ptr() as usize
}

/// # Safety
/// `pc` must be within the bytecode of `iseq`.
pub(super) unsafe fn decode(iseq: Iseq, pc: Pc) -> Decoded {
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
