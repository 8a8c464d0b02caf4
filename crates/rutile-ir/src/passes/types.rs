//! Narrows the types of block parameters and selections to those of the values that reach them.

use super::Work;
use super::simplify::arguments;
use crate::data::{Op, Type, Val};

pub fn run(Work { graph, cfg, .. }: Work) {
    let mut merges: Vec<(Val, Vec<Val>)> = Vec::new();
    for &block in &cfg.order {
        let params = graph[block].params.iter().enumerate();
        merges.extend(params.map(|(index, &param)| (param, arguments(graph, cfg, block, index).collect())));
        merges.extend(graph[block].insts.iter().filter_map(|&value| match graph.code[value].op {
            Op::Select(_, a, b) => Some((value, vec![a, b])),
            _ => None,
        }));
    }
    merges.retain(|&(value, _)| graph.code[value].ty.is(Type::ANY));

    // Starting from nothing lets a loop keep the type that it is entered with.
    let mut types: Vec<Type> = graph.code.insts().map(|(_, inst)| inst.ty.with_class(None)).collect();
    merges.iter().for_each(|(value, _)| types[value.index()] = Type::NOTHING);
    let mut widen = |(value, sources): &(Val, Vec<Val>)| {
        let reaching = sources.iter().fold(Type::NOTHING, |ty, source| ty.or(types[source.index()]));
        let ty = reaching.and(graph.code[*value].ty.with_class(None));
        std::mem::replace(&mut types[value.index()], ty) != ty
    };
    while merges.iter().filter(|merge| widen(merge)).count() > 0 {}

    for (value, _) in merges.into_iter().filter(|(value, _)| types[value.index()] != Type::NOTHING) {
        graph.code[value].ty = types[value.index()];
    }
}
