//! A String literal needs no copy if it is the one argument of a core method that only reads it.

use crate::lower::builder::Builder;
use crate::lower::intrinsic::is_core;
use crate::lower::{Try, hash, need, require};
use crate::observe::stats::Path;
use vm::{BasicOp, CallFlags, Core, Id, Instruction, Visibility};

/// Methods of one class that neither keep their argument, nor show it to any other code.
struct Readers {
    receiver: Core,
    owner: Core,
    names: &'static [&'static str],
    /// The receiver's own method that these pass it on to.
    through: Option<&'static str>,
}

const OF_STRING: &[&str] =
    &["==", "<<", "+", "<=>", "start_with?", "end_with?", "include?", "split", "delete_prefix", "delete_suffix"];
const READERS: [Readers; 5] = [
    Readers { receiver: Core::String, owner: Core::String, names: OF_STRING, through: None },
    Readers { receiver: Core::String, owner: Core::BasicObject, names: &["!="], through: Some("==") },
    Readers { receiver: Core::String, owner: Core::Comparable, names: &["<", "<=", ">", ">="], through: Some("<=>") },
    Readers { receiver: Core::Array, owner: Core::Array, names: &["join"], through: None },
    Readers { receiver: Core::Hash, owner: Core::Hash, names: &["[]", "key?", "include?"], through: None },
];

/// The method that the next instruction calls with the top of the stack as its one argument.
fn next_call(b: &Builder) -> Option<Id> {
    use Instruction::*;
    let next = Some(b.iseq.decode(b.next)).filter(|next| !next.traced && !b.oracle.is_join(b.iseq, b.next))?;
    match next.instruction {
        Equal(site) | NotEqual(_, site) | Append(site) | Plus(site) | Index(site) | SendWithoutBlock(site) => {
            Some(site)
        }
        Less(site) | LessOrEqual(site) | Greater(site) | GreaterOrEqual(site) => Some(site),
        _ => None,
    }
    .map(|site| site.info())
    .filter(|info| info.argc() == 1 && info.has(CallFlags::SIMPLE))?
    .name()
}

/// Declines unless the next instruction is sure to call such a method.
pub fn expect_reader(b: &mut Builder) -> Try {
    let name = need(next_call(b))?;
    let text = name.to_string();
    let mut namesakes = READERS.iter().filter(|readers| readers.names.contains(&&*text)).peekable();
    require(namesakes.peek().is_some() && b.is_intact(BasicOp::Equal, Core::String))?;
    let receiver = b.peek(0);
    let class = b.class_of(receiver)?;
    let readers = need(namesakes.find(|readers| readers.receiver.class() == class))?;
    for (name, owner) in [(&*text, readers.owner)].into_iter().chain(readers.through.zip(Some(readers.receiver))) {
        let method = b.find_method(class, Id::named(name))?;
        require(is_core(method, owner, name) && method.visibility() == Visibility::Public)?;
    }
    if readers.receiver == Core::Hash {
        require(b.is_intact(BasicOp::Default, Core::Hash))?;
        b.find_c_method(Core::String, "eql?")?;
        hash::bet_on_usual(b, receiver)?;
    }
    b.count(Path::UncopiedLiteral);
    Ok(())
}
