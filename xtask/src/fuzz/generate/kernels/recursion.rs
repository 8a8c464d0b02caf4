//! Methods that call only each other, and so run without frames until a surprise lies at the bottom.

use crate::fuzz::generate::grammar::Theme;

pub const RECURSION: Theme = Theme {
    definitions: &["def sink(depth, z) = depth <= 0 ? z * 2 : `1 depth 0.5` + sink(depth - 1, z)
def fork_off(depth, z, list)
  return `z+1 list[z&7] z*z` if depth <= 0
  d0 = `Vec.new(depth,0.5) Pair.new(depth,z) Point.new(depth,1)`
  left = fork_off(depth - 1, z, list)
  list[depth & 7] = `depth left&255`
  left + fork_off(depth - 2, `z left&63`, list) + d0.x
end
def stack_up(depth, z, list) = depth <= 0 ? z + 1 : (list << [z, depth]; stack_up(depth - 1, z, list) + list.pop[1])
def sprout(depth, z) = depth <= 0 ? Vec.new(z, z * 0.5) : [sprout(depth - 1, z), sprout(depth - 2, z + 1)]
def harvest(tree) = Array === tree ? tree.`sum count all?` { |e| harvest(e) } && 1 : tree.area
def zig(depth, thing) = depth <= 0 ? thing.area : zag(depth - 1, thing, depth) + 1
def zag(depth, thing, z)
  2.times { |e| return zig(depth - e, thing) - z if e == depth & 1 }
end
def tally_up(depth, step) = depth <= 0 ? step.call(1) : tally_up(depth - 1, step) + step.call(depth)"],
    statements: &[
        "y = sink(`5 9 spots[k0] k0`, `int_or_flo`)",
        "y = sink(8, `ints[k0] reals[k0]`)",
        "y = fork_off(`5 6`, ints[k0], `v vv`)",
        "y = stack_up(`7 20`, ints[k0], `v [] vv`)",
        "y = harvest(sprout(5, `ints[k0] k0`))",
        "y = zig(`9 14`, things[k0])",
        "p0 = lambda { |e| `u` += e & 1; ints[k0] + e }; y = tally_up(7, p0)",
    ],
    changes: &["def `sink zig`(depth, z) = `depth 1.5`", "redefine(`Vec Pair`, :area) { show(caller(0, 9)); 1 }"],
    inputs: &[
        "ints[late] = `number`",
        "reals[late] = `float`",
        "spots[late] = `0 -1 300 3000`",
        "things[late] = `nil 1 Vec.allocate Point.new(1,2)`",
        "things[late] = Vec.new(1, 2).tap { |e| def e.area = (show(caller(0, 20)); `GC.start raise 1`; 1) }",
    ],
    ..Theme::EMPTY
};
