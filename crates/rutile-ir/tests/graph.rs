//! The verifier of regions, and their dominators and loops, on graphs built by hand.

use rutile_ir::{
    Base, BlockId, Cfg, Constant, End, Graph, IntOp, Op, Predicate, Terminator, Test, Type, Val, Width, verify_graph,
};
use vm::Value;

const DIAMOND: [&[usize]; 4] = [&[1, 2], &[3], &[3], &[]];
/// The loop of b1 to b5 is around that of b3 and b4.
const NESTED_LOOPS: [&[usize]; 7] = [&[1], &[2, 6], &[3], &[4, 5], &[3], &[1], &[]];

/// Empty blocks, each of which returns, jumps or branches to the successors that are listed for it.
fn shaped<const N: usize>(successors: [&[usize]; N]) -> (Graph, [BlockId; N]) {
    let mut graph = Graph::default();
    let blocks = [(); N].map(|()| graph.add_block());
    let one = graph.constant(Constant::Value(Value::fixnum(1).into()), Type::FIXNUM);
    for (block, targets) in blocks.into_iter().zip(successors) {
        graph[block].end = match *targets {
            [] => End::Leave(Terminator::Return(one)),
            [to] => End::Goto(blocks[to], Vec::new()),
            [then, otherwise] => End::If(Test::that(Predicate::AnyBit(one, 1)), [blocks[then], blocks[otherwise]]),
            _ => panic!("a branch has two targets"),
        };
    }
    (graph, blocks)
}

fn define(graph: &mut Graph, block: BlockId, ty: Type) -> Val {
    graph.append(block, Op::Load(Base::Stack.at(0), Width::Word), ty)
}

/// A diamond whose join has one parameter, a word. The left side passes a word, and the right side these types.
fn joining(passed: &[Type]) -> Graph {
    let (mut graph, [_, left, right, join]) = shaped(DIAMOND);
    for (side, types) in [(left, &[Type::WORD][..]), (right, passed)] {
        let values = types.iter().map(|&ty| define(&mut graph, side, ty)).collect();
        graph[side].end = End::Goto(join, values);
    }
    graph.append(join, Op::Phi, Type::WORD);
    graph
}

#[track_caller]
fn assert_rejected(graph: &Graph, problem: &str) {
    assert_eq!(verify_graph(graph), Err(problem.into()));
}

#[test]
fn a_join_is_accepted() {
    assert_eq!(verify_graph(&joining(&[Type::WORD])), Ok(()));
}

#[test]
fn a_loop_that_carries_a_value_is_accepted() {
    let (mut graph, [entry, header, body, exit]) = shaped([&[1], &[2, 3], &[1], &[]]);
    let step = define(&mut graph, entry, Type::WORD);
    let total = graph.append(header, Op::Phi, Type::WORD);
    let next = graph.append(body, Op::Int(IntOp::Add, total, step), Type::WORD);
    let result = graph.append(exit, Op::Tag(total), Type::FIXNUM);
    graph[entry].end = End::Goto(header, vec![step]);
    graph[body].end = End::Goto(header, vec![next]);
    graph[exit].end = End::Leave(Terminator::Return(result));
    assert_eq!(verify_graph(&graph), Ok(()));
}

#[test]
fn a_definition_dominates_the_instructions_that_use_it() {
    for (definer, user) in [(1, 3), (1, 2), (2, 1), (3, 0)] {
        let (mut graph, blocks) = shaped(DIAMOND);
        let word = define(&mut graph, blocks[definer], Type::WORD);
        graph.append(blocks[user], Op::Tag(word), Type::FIXNUM);
        assert_rejected(&graph, &format!("b{user}: v1 is not defined on every path"));
    }
}

#[test]
fn a_definition_dominates_the_ends_that_use_it() {
    let (mut graph, [_, left, _, join]) = shaped(DIAMOND);
    let value = define(&mut graph, left, Type::ANY);
    graph[join].end = End::Leave(Terminator::Return(value));
    assert_rejected(&graph, "b3: v1 is not defined on every path");
}

#[test]
fn a_definition_comes_first_in_its_own_block() {
    let (mut graph, [entry]) = shaped([&[]]);
    let word = define(&mut graph, entry, Type::WORD);
    graph.append(entry, Op::Tag(word), Type::FIXNUM);
    graph[entry].insts.reverse();
    assert_rejected(&graph, "b0: v1 is not defined on every path");
}

#[test]
fn a_value_has_one_place() {
    let (mut graph, [entry, next]) = shaped([&[1], &[]]);
    let value = define(&mut graph, entry, Type::ANY);
    graph[next].insts.push(value);
    assert_rejected(&graph, "v1 is out of place");
}

#[test]
fn arguments_match_parameters() {
    for passed in [&[][..], &[Type::WORD, Type::WORD], &[Type::DOUBLE]] {
        assert_rejected(&joining(passed), "b2 passes b3 the wrong values");
    }
}

#[test]
fn an_operand_has_the_representation_that_its_op_needs() {
    for (ty, op) in [(Type::WORD, Op::SquareRoot as fn(Val) -> Op), (Type::DOUBLE, Op::WordToDouble)] {
        let (mut graph, [entry]) = shaped([&[]]);
        let operand = define(&mut graph, entry, ty);
        graph.append(entry, op(operand), Type::DOUBLE);
        assert_rejected(&graph, "v2 has an operand of the wrong representation");
    }
}

#[test]
fn no_edge_is_critical() {
    assert_rejected(&shaped([&[1, 2], &[2], &[]]).0, "b2 is both a branch's target and a join");
}

#[test]
fn a_loop_has_one_way_in() {
    let (graph, _) = shaped([&[1, 2], &[3], &[4], &[4], &[3]]);
    assert!(Cfg::of(&graph).is_none());
    assert_rejected(&graph, "a loop has two ways in");
}

#[test]
fn neither_side_of_a_branch_dominates_the_join() {
    let (graph, blocks @ [entry, left, right, join]) = shaped(DIAMOND);
    let cfg = Cfg::of(&graph).unwrap();
    assert_eq!(blocks.map(|block| cfg.dominator(block)), [None, Some(entry), Some(entry), Some(entry)]);
    assert_eq!(blocks.map(|block| cfg.dominates(block, join)), [true, false, false, true]);
    assert_eq!(cfg.predecessors(join), [left, right]);
    assert_eq!(cfg.children(entry), [left, right, join]);
    assert!(cfg.loops.is_empty());
}

#[test]
fn an_unreachable_block_is_no_predecessor() {
    let (graph, [entry, _, exit]) = shaped([&[2], &[2], &[]]);
    let cfg = Cfg::of(&graph).unwrap();
    assert_eq!(cfg.order, [entry, exit]);
    assert_eq!(cfg.predecessors(exit), [entry]);
}

#[test]
fn back_edges_do_not_change_dominators() {
    let (graph, blocks) = shaped(NESTED_LOOPS);
    let cfg = Cfg::of(&graph).unwrap();
    let dominators = blocks.map(|block| cfg.dominator(block).map(BlockId::index));
    assert_eq!(dominators, [None, Some(0), Some(1), Some(2), Some(3), Some(3), Some(1)]);
    assert_eq!(blocks.map(|block| cfg.dominates(blocks[2], block)), [false, false, true, true, true, true, false]);
}

#[test]
fn an_inner_loop_comes_before_the_one_around_it() {
    let (graph, blocks) = shaped(NESTED_LOOPS);
    assert_eq!(verify_graph(&graph), Ok(()));
    let cfg = Cfg::of(&graph).unwrap();
    let loops: Vec<_> = cfg.loops.iter().map(|found| (found.entry, &found.blocks[..])).collect();
    assert_eq!(loops, [(blocks[2], &blocks[3..=4]), (blocks[0], &blocks[1..=5])]);
    assert_eq!(blocks.map(|block| cfg.loop_depth(block)), [0, 1, 1, 2, 2, 1, 0]);
    assert_eq!(blocks.map(|block| cfg.is_header(block)), [false, true, false, true, false, false, false]);
    assert!(cfg.is_back_edge(blocks[4], blocks[3]) && !cfg.is_back_edge(blocks[2], blocks[3]));
}
