//! The changes that a walk would make.

use crate::data::{BlockId, End, Graph, Snapshot, SnapshotId, Test, Val};
use crate::passes::Remark;

pub enum BodyPart {
    Instruction(Val),
    /// Where the test passes, the instructions make an object. The parameter is then the first value, and otherwise the second.
    Conditional {
        test: Test,
        insts: Vec<Val>,
        values: [Val; 2],
        param: Val,
    },
}

#[derive(Default)]
pub struct RegionDraft {
    pub bodies: Vec<(BlockId, Vec<BodyPart>)>,
    pub params: Vec<(BlockId, Vec<Val>)>,
    pub ends: Vec<(BlockId, End)>,
    pub snapshots: Vec<(SnapshotId, Snapshot<Val>)>,
    /// An instruction, a value that it uses, and the one to use instead.
    pub renamed: Vec<(Val, Val, Val)>,
    pub remarks: Vec<Remark>,
}

impl RegionDraft {
    pub fn apply(self, graph: &mut Graph, remarks: &mut Vec<Remark>) {
        for (value, old, new) in self.renamed {
            graph.code.rename(value, &mut |operand| *operand = if *operand == old { new } else { *operand });
        }
        self.snapshots.into_iter().for_each(|(id, snapshot)| graph.code[id] = snapshot);
        self.params.into_iter().for_each(|(block, params)| graph[block].params = params);
        self.ends.into_iter().for_each(|(block, end)| graph[block].end = end);
        self.bodies.into_iter().for_each(|(block, pieces)| fill(graph, block, pieces));
        remarks.extend(self.remarks);
    }
}

fn fill(graph: &mut Graph, mut block: BlockId, pieces: Vec<BodyPart>) {
    graph[block].insts.clear();
    for piece in pieces {
        match piece {
            BodyPart::Instruction(value) => graph[block].insts.push(value),
            BodyPart::Conditional { test, insts, values, param } => {
                let [then, otherwise, rest] = [(); 3].map(|()| graph.add_block());
                graph[then].insts = insts;
                for (arm, value) in [then, otherwise].into_iter().zip(values) {
                    graph[arm].end = End::Goto(rest, vec![value]);
                }
                graph[rest].params = vec![param];
                graph[rest].end = std::mem::replace(&mut graph[block].end, End::If(test, [then, otherwise]));
                block = rest;
            }
        }
    }
}
