//! The meaning of each instruction, in a file for each family. Calls are in `lower::call`.

mod constant;
pub mod control;
mod definition;
pub mod hash;
pub mod ivar;
pub mod literal;
pub mod locals;
pub mod masked;
mod stack;
mod uncopied;

use control::TakenIf;

use super::builder::{Builder, Phase};
use super::{Try, call, operator};
use crate::runtime::helper;
use crate::runtime::shortcut::Question;
use vm::{BasicOp, Core, Decoded, Instruction, Value};

/// Lowers the instruction at the builder's `pc`.
pub fn lower_decoded(b: &mut Builder, decoded: Decoded) -> Try {
    (b.next, b.phase) = (decoded.next, Phase::Asking);
    b.lowered += 1;
    if decoded.traced {
        control::exit_if_tracing(b);
    }
    lower(b, decoded.instruction)
}

/// This function is long because it has a line for each instruction.
fn lower(b: &mut Builder, instruction: Instruction) -> Try {
    use Instruction::*;
    match instruction {
        Nop => {}
        PutNil => b.push_constant(Value::NIL),
        PutZero => b.push_constant(Value::fixnum(0)),
        PutOne => b.push_constant(Value::fixnum(1)),
        PutObject(value) => b.push_constant(value),
        PutSelf => stack::put_self(b),
        Pop => b.discard(1),
        AdjustStack(count) => b.discard(count as usize),
        Dup => stack::copy(b, 0, 1),
        DupN(count) => stack::copy(b, count as usize - 1, count as usize),
        TopN(distance) => stack::copy(b, distance as usize, 1),
        SetN(distance) => stack::set(b, distance as usize),
        Swap => stack::reverse(b, 2),
        Reverse(count) => stack::reverse(b, count as usize),
        ExpandArray(count, flags) => stack::expand_array(b, count as usize, flags)?,

        GetLocal(index, level) => locals::get(b, index, level),
        GetOwnLocal(index) => locals::get(b, index, 0),
        GetParentLocal(index) => locals::get(b, index, 1),
        SetLocal(index, level) => locals::set(b, index, level),
        SetOwnLocal(index) => locals::set(b, index, 0),
        SetParentLocal(index) => locals::set(b, index, 1),
        GetBlockParam(index, level) => locals::get_block_param(b, index, level, false)?,
        GetBlockParamProxy(index, level) => locals::get_block_param(b, index, level, true)?,
        SetBlockParam(index, level) => locals::set_block_param(b, index, level),
        CheckKeyword(bits, keyword) => locals::check_keyword(b, bits, keyword),
        GetSpecial(key, kind) => locals::get_special(b, key, kind),
        SetSpecial(key) => locals::set_special(b, key),

        GetIvar(name, _) => ivar::get_own(b, name)?,
        SetIvar(name, cache) => ivar::set_own(b, name, cache)?,
        DefinedIvar(name, _, answer) => ivar::defined(b, name, answer)?,
        GetConstantPath(cache) => constant::get_path(b, cache)?,
        GetConstant(name) => constant::get(b, name),
        GetClassVariable(name, cache) => constant::get_class_variable(b, name, cache),
        SetClassVariable(name, cache) => constant::set_class_variable(b, name, cache),
        GetGlobal(name) => constant::get_global(b, name),
        SetGlobal(name) => constant::set_global(b, name),

        PutString(string) => literal::string_literal(b, string, false)?,
        PutChilledString(string) => literal::string_literal(b, string, true)?,
        ConcatStrings(count) => literal::concat_strings(b, count as usize),
        ObjectToString(site) => literal::to_string(b, site)?,
        AnyToString => literal::any_to_string(b),
        ToRegexp(options, count) => literal::regexp(b, options, count as usize),
        Intern => b.apply(helper::intern),
        NewArray(count) => literal::array(b, count as usize),
        DupArray(array) => literal::copy_array(b, array),
        ConcatArray => b.apply(helper::rb_vm_concat_array),
        ConcatToArray => b.apply(helper::rb_vm_concat_to_array),
        PushToArray(count) => literal::push_to_array(b, count as usize),
        PushKeywordsToArray => b.apply(helper::push_keywords),
        SplatArray(copy) => literal::splat(b, copy)?,
        NewHash(count) => hash::literal(b, count as usize)?,
        DupHash(literal) => hash::copy(b, literal),
        SplatKeywords => literal::splat_keywords(b),
        NewRange(exclusive) => literal::range(b, exclusive)?,
        FreezeString(string, site) => literal::frozen(b, string, site, BasicOp::Freeze, Core::String),
        InternString(string, site) => literal::frozen(b, string, site, BasicOp::Intern, Core::String),
        FreezeArray(array, site) => literal::frozen(b, array, site, BasicOp::Freeze, Core::Array),
        FreezeHash(hash, site) => literal::frozen(b, hash, site, BasicOp::Freeze, Core::Hash),
        NewArraySend(count, method) => literal::send_to_new_array(b, count as usize, method)?,
        DupArraySend(array, ..) => literal::includes(b, array),

        Jump(to) => control::jump(b, to),
        BranchIf(to) => control::branch(b, TakenIf::Truthy, to),
        BranchUnless(to) => control::branch(b, TakenIf::Falsy, to),
        BranchNil(to) => control::branch(b, TakenIf::Nil, to),
        CaseDispatch(table, otherwise) => control::case(b, table, otherwise)?,
        CheckMatch(flags) => control::check_match(b, flags),
        CheckType(builtin) => control::check_type(b, builtin),
        Leave => control::leave(b),
        Throw(state) => control::throw(b, state),

        Send(site, block) => call::send(b, site, block)?,
        SendWithoutBlock(site) => call::send(b, site, None)?,
        Super(site, block) => call::send_super(b, site, block)?,
        Yield(site) => call::yield_to_block(b, site)?,
        SendForward(site, block) => call::forward(b, site, block)?,
        SuperForward(site, block) => call::through_vm(b, helper::start_super_forward, site, block),
        New(site, otherwise) => call::allocate(b, site, otherwise)?,
        InvokeBuiltin(builtin) => call::builtin::invoke(b, builtin),
        DelegateToBuiltin(builtin, first) => call::builtin::delegate(b, builtin, first),
        DelegateToBuiltinAndLeave(builtin, first) => call::builtin::delegate_and_leave(b, builtin, first),

        Plus(site) => operator::send(b, site, BasicOp::Plus)?,
        Minus(site) => operator::send(b, site, BasicOp::Minus)?,
        Times(site) => operator::send(b, site, BasicOp::Times)?,
        Divide(site) => operator::send(b, site, BasicOp::Divide)?,
        Modulo(site) => operator::send(b, site, BasicOp::Modulo)?,
        Equal(site) => operator::send(b, site, BasicOp::Equal)?,
        Less(site) => operator::send(b, site, BasicOp::Less)?,
        LessOrEqual(site) => operator::send(b, site, BasicOp::LessOrEqual)?,
        Greater(site) => operator::send(b, site, BasicOp::Greater)?,
        GreaterOrEqual(site) => operator::send(b, site, BasicOp::GreaterOrEqual)?,
        Append(site) => operator::send(b, site, BasicOp::Append)?,
        And(site) => operator::send(b, site, BasicOp::And)?,
        Or(site) => operator::send(b, site, BasicOp::Or)?,
        Index(site) => operator::send(b, site, BasicOp::Index)?,
        SetIndex(site) => operator::send(b, site, BasicOp::SetIndex)?,
        IndexWith(key, site) => call::literal_key::send(b, site, BasicOp::Index, key)?,
        SetIndexWith(key, site) => call::literal_key::send(b, site, BasicOp::SetIndex, key)?,
        Length(site) => operator::send(b, site, BasicOp::Length)?,
        Size(site) => operator::send(b, site, BasicOp::Size)?,
        IsEmpty(site) => operator::send(b, site, BasicOp::Empty)?,
        Successor(site) => operator::send(b, site, BasicOp::Successor)?,
        Match(site) => operator::send(b, site, BasicOp::Match)?,
        Not(site) => operator::not(b, site)?,
        NotEqual(_, site) => operator::test(b, site, Question::NotEqual)?,
        IsNil(site) => operator::test(b, site, Question::IsNil)?,

        PutSpecialObject(kind) => definition::special_object(b, kind),
        Defined(kind, name, answer) => definition::defined(b, kind, name, answer),
        Once(_, storage) => definition::once(b, storage),
        SetConstant(name) => definition::constant(b, name),
        DefineClass(name, body, flags) => definition::class(b, name, body, flags),
        DefineMethod(name, body) => definition::method(b, name, body, false),
        DefineSingletonMethod(name, body) => definition::method(b, name, body, true),
    }
    Ok(())
}
