//! Branches, loops and non-local exits.

use super::grammar::Theme;

/// Statements with none inside them.
pub const SIMPLE: &[&str] = &["`t` = `num`", "`t` += `factor`", "y = `any`", "show(`any`)", "tick"];

/// What any program may have, whatever its themes.
pub const COMMON: &[&str] = &[
    "tick",
    "`t` = `num`",
    "show(`any`)",
    "if `test`\n  `body`\nelse\n  `body`\nend",
    "`j` = 0; while (`j` += 1) < 4\n  `body`\n  tick\nend",
    "`2 3`.times do\n  tick\n  `body`\nend",
];

pub const BRANCHES: Theme = Theme {
    statements: &[
        "if `test`\n  `body`\nelsif `test`\n  `body`\nend",
        "unless `test`\n  `body`\nend",
        "case `n a x i%4`\nwhen 0, 3\n  `body`\nwhen 1\n  y = 1\nwhen `2 -1 :a nil 1.0 4611686018427387904`\n  y = 2\nelse\n  `body`\nend",
        "case `any`\nwhen Integer, nil\n  `body`\nwhen `Float Base Sub String 1..5 *v`\n  y = :second\nelse\n  y = :neither\nend",
        "case `x v h a`\nin [p0, *]\n  y = p0\nin { k0: }\n  y = k0\nin Integer | Float => p0 if `test`\n  `body`\nelse\n  y = :none\nend",
        "`j` = 0; until (`j` += 1) > 4\n  next if `test`\n  `body`\n  break if `test`\nend",
        "for `j` in `0..2 1...3 [1,2.5]`\n  `t` += `j`\n  `body`\nend",
        "y = `1.upto(3) 3.downto(1) 1.step(5,2) (1..3).each` do |e|\n  next e if `test`\n  `body`\n  break `any` if `test`\nend",
        "`j` = 0; 2.times do\n  `body`\n  redo if (`j` += 1) == 1\nend",
        "y = ((i % 5 == 1)..(i % 3 == 0)) ? `any` : `any`",
        "show([defined?(`x @p @none Base None o.inspect o.none yield $none super`), `test`])",
        "`t` `||= &&=` `num`",
    ],
    inputs: &["x = `constant_value`", "n = `small`", "a = `number`"],
    ..Theme::EMPTY
};

/// Puts the other themes' statements in loops and in blocks that can be inlined.
pub const LOOPS: Theme = Theme {
    statements: &[
        "`j` = 0; while (`j` += 1) < 6\n  `body`\n  tick if `j` > 3\nend",
        "`j` = 0; begin\n  `body`\nend until (`j` += 1) > 4",
        "`t` = `factor` + (`j` = 0; while (`j` += 1) < 6\n  `body`\nend; `num`)",
        "`j` = 0; loop do\n  break if (`j` += 1) > 4\n  `body`\nend",
        "y = `Array.new(5) (1..5).map [1,2,3].reverse_each [1,2.5].sum [1,2,3].count [1,2,3].index` do |e|\n  `body`\n  e\nend",
        "y = [a, b, n].`inject(0) each_with_index each_with_object(1)` do |e, f|\n  `body`\n  f\nend",
    ],
    ..Theme::EMPTY
};

pub const EXCEPTIONS: Theme = Theme {
    definitions: &["class Trouble < StandardError
end
def risky(bad)
  tick
  raise `Trouble Trouble ArgumentError`, \"bad\" if bad
  block_given? ? yield : 1
ensure
  print(\".\")
end
def first_of(list)
  list.each { |e| return e if yield(e) }
  :none
end"],
    statements: &[
        "begin\n  `t` = `num` + risky(`test`)\n  `body`\nrescue Trouble => e\n  report(e)\n  `body`\nelse\n  y = :fine\nensure\n  `t` += 1\nend",
        "`j` = 0; begin\n  `body`\n  risky(`j` < i % 3)\nrescue Trouble, ArgumentError\n  retry if (`j` += 1) < 3\nend",
        "y = [`num`, (risky(`test`) rescue $!.class), `real`]",
        "y = catch(:out) do\n  `body`\n  risky(false) { throw :out, `any` if `test` }\nend",
        "y = risky(false) do\n  `body`\n  break `any` if `test`\n  next `any` if `test`\n  :last\nensure\n  `t` = `num`\nend",
        "show(first_of(v) { |e| `test` })",
        "risky(false) { return `any` if i `== >` `round` }",
        "`j` = 0; while (`j` += 1) < 4\n  begin\n    `next break` if `test`\n    `body`\n  ensure\n    show(`j`)\n  end\nend",
        "begin\n  risky(`test`) rescue raise(\"again\")\nrescue => e\n  show([e.cause, e.backtrace_locations.map(&:lineno)])\nend",
        "show(risky(false) { caller(0, 3) })",
        "throw :nowhere if i == `round`",
        "show(lambda { 2.times { return `any` if `test` }; :end }.call)",
    ],
    changes: &["def risky(bad) = raise(Trouble, \"always\")", "def Trouble.===(other) = false"],
    inputs: &["x = `nil true`", "a = `number`"],
    ..Theme::EMPTY
};
