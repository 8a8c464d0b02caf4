//! Callees that can be inlined, and whatever looks at their frames.

use crate::fuzz::generate::grammar::Theme;

pub const CALLEES: Theme = Theme {
    definitions: &["def outer(z, by) = middle(z + 1, by) - 1
def middle(z, by) = 2 * inner(z, by)
def inner(z, by) = (`tick nil nil`; z * by)
def optional(z, by = z + 1, *rest, scale: 2) = (z + by + rest.size) * scale
def fib(z) = z < 2 ? z : fib(z - 1) + fib(z - 2)
def descend(depth, z) = depth <= 0 ? (`tick nil`; z * 2) : 1 + descend(depth - 1, z)
def ping(depth, &block) = depth <= 0 ? yield(depth) : pong(depth - 1, &block)
def pong(depth) = ping(depth) { |z| yield(z + 1) }
def forward(...) = outer(...)
def maybe(z) = block_given? ? yield(z) : z
def until_over(limit)
  z = 0
  z += 1 while yield(z) < limit && z < 5
  z
end"],
    statements: &[
        "`u` = outer(`int`, `term`) & 0xffff",
        "`w` = `outer forward`(`flo`, `flo_term`) * 0.125",
        "`u` += things[`k`].`area x`",
        "`u` += things[k0].area + things[k0 - 1].area",
        "`u` += optional(`term``,1 ,k0,2 ,scale:k0 ,*o.parts`)",
        "`u` += fib(`k` % `3 6`)",
        "y = descend(`2 spots[k0] k0/8`, `int_or_flo`)",
        "`u` += ping(`1 2 spots[k0]`) { |e| `w` += e; e + `term` }",
        "`u` += maybe(`term`) + maybe(`k`) { |e| e + `term` }",
        "y = twice(`term`) { |e| twice(e) { |z| `u` += z; `w` * z } }",
        "`u` += until_over(`term`) { |e| e * 2 }",
        "p0 = `lambda proc` { |e| `u` += e }; p0.call(`term`); maybe(1, &p0)",
        "`u` += things[k0].`send public_send`(:area)",
        "y = things[k0]&.then { |e| e.is_a?(Vec) ? e.parts : e.respond_to?(:area) }",
        "`u` += things[k0].instance_eval { x + `term` }",
    ],
    changes: &[
        "def `inner middle`(z, by) = `z by 1.5 nil`",
        "def id(z) = `1 2.5 z.to_s.size`",
        "def fib(z) = 1",
        "redefine(`Vec Tagged Pair`, :area) { `number` }",
        "wrap(`Vec Tagged`, :`area x initialize`)",
        "Vec.send(:`private undef_method`, :area)",
        "Tagged.remove_method(:area)",
        "Warning[:experimental] = false; Ractor.new { Ractor.main << 1 }; Ractor.receive",
    ],
    inputs: &[
        "things[late] = `Tagged Pair Point Class.new(Vec)`.new(`number`, 2)",
        "things[late] = Vec.new(1, 2).tap { |e| def e.area = `number` }",
        "things[late] = `nil 1 Vec.allocate`",
        "ints[late] = `number`",
        "spots[late] = `0 -1 20`",
    ],
    ..Theme::EMPTY
};

pub const OBSERVERS: Theme = Theme {
    definitions: &["def reach(now, z, &block)
  d0 = [z, z * 0.5]
  reach_further(now, z + 1, &block) + 1
end
def reach_further(now, z, &block)
  d1 = Vec.new(z, 2)
  look(binding, block) if now && once
  z
end
def look(scope, block)
  dump(scope)
  dump($scope = block.binding)
  `show(caller(0,9)) $scope.local_variable_set(:u0,1.5) $scope.local_variable_set(:w0,7) $scope.eval('u1+=1') block.call`
end
def capture(now, &block) = ($kept = block if now; 1)
def where(now) = now && once ? show(caller_locations(0, 9).map { [it.label, it.lineno] }) : nil
def evaluate(now, z)
  d0 = z * 2
  eval(\"z = [d0, z].size\") if now && once
  z
end
def matched(text) = (text =~ /(b)/; $1)"],
    statements: &[
        "d0 = `int`; d1 = `flo`; `u` += reach(k0 == late, `term`) { `u` = `tame` }; d0 = d1 = nil",
        "y = `list`.`each map sum count all?` { |e| p0 = [e, `w`]; reach(k0 == late, e) { p0 } }",
        "`span`.each { |e| twice(e) { |z| d0 = Vec.new(z, e); reach(k0 == late, z) { `w` = 0.25 } } }",
        "y = `list`.`each map select inject each_with_index each_with_object(1) find reverse_each` { |e| where(k0 == late); e }",
        "`2.times 1.upto(2) 2.downto(1) 1.step(2) Array.new(2) (1..2).map` { twice(1) { where(k0 == late) } }",
        "`u` += capture(k0 == late) { `u` += 1; `w` = `flo_term` }; $kept&.call",
        "`list`.each { |e| p0 = e * 2; capture(k0 == late) { [e, p0 += 1] } }; $log << $kept&.call",
        "`u` += evaluate(k0 == late, `term`)",
        "$scope = binding if k0 == late; `u` += 1; $scope&.local_variable_set(:`u`, `term`); `u` += `u` & 7",
        "$scope = binding; u0 += 1; `tick trip[k0]`; `w` += u0",
        "y = `span`.map { |e| -> { e + `k` } }.map(&:call)",
        "`list`.each { |e| trace(`:line :b_return :c_return :c_call :b_call`) if k0 == late && once; `u` += id(e) }",
        "\"ab\" =~ /(a)/; y = [matched(\"abc\"), `list`.each { |e| \"c\" =~ /(c)/ if k0 == late }.size, $1]",
    ],
    changes: &[
        "$scope&.local_variable_set(:`u0 w0`, `number`)",
        "dump($scope) if $scope",
        "show($kept&.call)",
        "show(Thread.current.backtrace(0, 12))",
        "trace(`:line :b_return :return`)",
    ],
    inputs: &["ints[late] = `number`", "reals[late] = `float`"],
    ..Theme::EMPTY
};
