//! The entries for code: what it is, what it assumes, and what it has inlined.

use std::fmt::Display;

use super::journal::{entry, field, optional};
use crate::observe::{Compiled, Piece, Seen, Survey};
use ir::{Activation, Cfg, EdgeKind, Effect, End, Exit, Function, Graph, Op, Site, SnapshotId, Terminator, Type, Val};
use vm::{CallFlags, Instruction, Iseq, Owner, Pc, Sighting};

/// `is_listed` is whether it comes with its IR and machine code.
pub fn describe(Compiled { iseq, pc, piece, address, bytes, seen, .. }: Compiled<'_>, is_listed: bool) -> String {
    let (kind, ir): (_, &dyn Display) = match piece {
        Piece::Glue(function) => ("glue", function),
        Piece::Block(function) => ("block", function),
        Piece::Region(graph) => ("region", graph),
    };
    let mut text = String::new();
    let owner = vm::sightings().next().filter(|frame| frame.iseq() == Some(iseq)).map(Sighting::owner);
    entry!(&mut text, "code", kind, address, bytes.len(), iseq.name(), optional(owner), pc.0, iseq.line_at(pc));
    if is_listed {
        entry!(&mut text, "listing", field(ir), field(backend::disassemble(bytes, address)));
    }
    match piece {
        Piece::Glue(_) => {}
        Piece::Block(function) => block(&mut text, iseq, pc, function, seen),
        Piece::Region(graph) => region(&mut text, graph),
    }
    text
}

/// Its blocks come without listings, since a server has tens of thousands.
pub fn describe_survey(Survey { iseq, blocks, regions, seen }: &Survey<'_>) -> String {
    let (mut text, name) = (String::new(), iseq.name().to_string());
    for region in regions {
        let (address, pc) = (region.address, region.pc);
        entry!(&mut text, "code", "region", address, region.bytes.len(), name, "", pc.0, iseq.line_at(pc));
        entry!(&mut text, "listing", "", field(backend::disassemble(&region.bytes, address)));
        inlined(&mut text, region.activations);
        region.exits.iter().for_each(|to| entry!(&mut text, "exit", to.iseq.name(), to.iseq.line_at(to.pc)));
    }
    entry!(&mut text, "survey", name);
    for block in blocks {
        entry!(&mut text, "span", block.addresses.start, block.addresses.len(), block.pc.0, iseq.line_at(block.pc));
    }
    for (pc, decoded) in iseq.instructions() {
        seen(pc)
            .into_iter()
            .for_each(|seen| site(&mut text, Site { iseq: *iseq, copy: 0, pc }, decoded.name, seen, false));
    }
    text
}

fn spaced(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(" ")
}

fn block(text: &mut String, iseq: Iseq, start: Pc, function: &Function, seen: &dyn Fn(Pc) -> Seen) {
    let edges = function.terminator().edges().into_iter().map(|edge| &function[edge]);
    let onward = edges.filter(|edge| !matches!(edge.kind, EdgeKind::Exit(_)));
    entry!(text, "node", start.0, spaced(onward.map(|edge| edge.pc.0)), iseq.line_at(start), false);

    for (pc, name, values) in function.origins() {
        let is_again = |edge: ir::EdgeId| function[edge].pc == pc;
        let is_deferred = matches!(*function.terminator(), Terminator::Jump(edge) if is_again(edge));
        let runs_ruby = values.map(Val::numbered).any(|value| function[value].op.effect() == Effect::RunsRuby);
        site(text, Site { iseq, copy: 0, pc }, name, seen(pc), !is_deferred && !runs_ruby);
    }
}

/// What the profile has on an instruction so far. `is_inline` is whether this version of it calls nothing.
/// A call is *open* if no code has been made for any class of its receiver.
fn site(text: &mut String, site: Site, instruction: &str, seen: Seen, is_inline: bool) {
    use Instruction::{Send, SendForward, SendWithoutBlock};
    let call = match site.iseq.decode(site.pc).instruction {
        Send(data, _) | SendForward(data, _) | SendWithoutBlock(data) => Some(data.info()),
        _ => None,
    };
    let is_unknown = |types: &Vec<Type>| types.iter().all(|ty| ty.class().is_none());
    let is_open = call.is_some_and(|call| {
        !call.has(CallFlags::FUNCTION) && seen.operands.get(call.operands() - 1).is_some_and(is_unknown)
    });
    // No operator has more than three.
    let operands = seen.operands.into_iter().take(call.map_or(3, |call| call.operands()));
    let names = |types: Vec<Type>| types.into_iter().map(class_name).collect::<Vec<_>>().join(",");
    let types = operands.rev().filter(|types| !types.is_empty()).map(names).collect::<Vec<_>>().join(";");
    let (shapes, is_many) = (seen.shapes, seen.is_megamorphic);
    let is_inlined = is_inline && call.is_some();
    if !types.is_empty() || shapes > 1 || is_many || is_inlined || is_open {
        let called = optional(call.and_then(|call| call.name()).map(field));
        let line = site.iseq.line_at(site.pc);
        entry!(text, "site", site.pc.0, line, instruction, called, field(types), shapes, is_many, is_inlined, is_open);
    }
}

fn class_name(ty: Type) -> String {
    ty.class().map_or_else(|| format!("{ty:?}"), |class| class.to_string())
}

fn inlined(text: &mut String, activations: &[Activation]) {
    for activation in activations.iter().skip(1) {
        let Site { iseq: caller, pc, .. } = ir::site_of(activations, activation.caller, activation.call);
        let method = activation.method.open().as_method();
        let iterator = || optional(method.map(|method| field(method.name()))).to_string();
        let callee = activation.code().map_or_else(iterator, |iseq| iseq.name().to_string());
        entry!(text, "inlined", caller.name(), caller.line_at(pc), callee, optional(method.map(Owner::from)));
    }
}

fn region(text: &mut String, graph: &Graph) {
    let place = |activation, pc| {
        let Site { iseq, pc, .. } = ir::site_of(&graph.activations, activation, pc);
        (iseq.name(), iseq.line_at(pc))
    };
    inlined(text, &graph.activations);

    // In the order of the machine code, whose jumps to its exits then tell where in the source it is.
    let Some(cfg) = Cfg::of(graph) else { return };
    let mut last = None;
    for id in graph.ordered_by(|block| 2 * cfg.loop_depth(block) + usize::from(!graph[block].is_cold)) {
        let block = &graph[id];
        let guards = block.insts.iter().filter_map(|&value| match &graph.code[value].op {
            Op::LoopEntry(..) => None,
            op => op.exit().and_then(|exit| if let Exit::Deopt(snapshot) = exit { Some(snapshot) } else { None }),
        });
        let exits: Vec<SnapshotId> =
            guards.chain(if let End::Deopt(snapshot) = block.end { Some(snapshot) } else { None }).collect();
        let places = exits
            .iter()
            .map(|&exit| (&graph.code[exit], place(graph.code[exit].point.activation, graph.code[exit].point.pc)));
        let line = optional(places.clone().next().map(|(_, (_, line))| line));
        entry!(
            text,
            "node",
            id.index(),
            spaced(block.end.successors().iter().map(|to| to.index())),
            line,
            block.is_cold
        );
        for (snapshot, (method, line)) in places {
            if last.replace(snapshot) != Some(snapshot) {
                entry!(text, "exit", method, line);
            }
        }
    }
}
