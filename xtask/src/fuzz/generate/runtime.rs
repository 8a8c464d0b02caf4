//! Bindings, tracing, fibers and the collector.

use super::grammar::Theme;

/// Changes that any program may have. Compaction is slow, and so is rare.
pub const COLLECTIONS: &[&str] = &["GC.start", "GC.start(full_mark: false)", "GC.compact"];

/// Code is collected under whatever frames are waiting. The interpreter takes no notice of the call.
pub const CODE_COLLECTIONS: &[&str] = &[
    "RubyVM::YJIT.code_gc",
    "RubyVM::YJIT.code_gc; GC.start",
    "Fiber.new { RubyVM::YJIT.code_gc }.resume",
    "RubyVM::YJIT.code_gc; RubyVM::YJIT.code_gc",
];

pub const BINDINGS: Theme = Theme {
    definitions: &["def poke(scope, name, value) = (scope.local_variable_set(name, value) if Binding === scope)
def keep(&block) = ($scope = block.binding if $round > `round`)
def run_kept = $kept&.call"],
    statements: &[
        "t0 = `tame`\neval(\"t0 = `number`\") if i > `round`\nshow(t0 + 1)",
        "$scope = binding if i > `round`\nt0 = `tame`\npoke($scope, :t0, `number`)\nshow(t0 + 1)",
        "$scope = send(i > `round` ? :binding : :itself)\nt1 = i\npoke($scope, :t1, `number`)\nshow(t1 + t1)",
        "t0 = i\npoke((binding if i > `round`), :t0, `number`)\nshow(t0 + 1)",
        "keep { }\nt0 = i\ntick\nshow(t0 + 1)",
        "$kept = proc { t1 = `number` } if i > `round`\nt1 = `tame`\nrun_kept\nshow(t1 * 2)",
        "$scope = binding\n`body`\nshow($scope.local_variable_get(:`t`))",
        "show(eval(\"`t` `+ - *` `factor`\")) if i % 8 == 1",
        "y = [`num`, binding.local_variable_set(:`t`, `number`), `t`]",
        "y = -> { `t` = `num` }\n`body`\ny = (y.call if Proc === y)",
        "show(o.instance_eval { [@p, `t` += 1] })",
    ],
    changes: &["poke($scope, `:t0 :t1`, `number`)", "$scope&.eval(\"t0 = `number`\")", "run_kept"],
    ..Theme::EMPTY
};

/// A trace lasts until the end of the next round at most, which keeps the output short. It leaves out `eql?`, which a
/// Hash calls when hashes collide: that differs from one process to the next.
pub const TRACING: Theme = Theme {
    definitions: &["def traced(z) = z + 1
def trace(*events, **where)
  $trace&.disable
  $trace = TracePoint.new(*events) { |t| puts(\"#{t.event} #{t.lineno} #{t.method_id}\") unless t.method_id == :eql? }
  $trace.enable(**where)
end
def trace_locals
  $trace&.disable
  $trace = TracePoint.new(:line) { |t| t.binding.local_variable_set(:t0, `number`) if t.binding.local_variable_defined?(:t0) }
  $trace.enable
end"],
    statements: &[
        "tick\n`t` = traced(`num`)",
        "show([traced(a), tick, traced(b), v.size, s.bytesize, i.abs, o.itself, v.first])",
        "2.times do |e|\n  tick\n  y = traced(e).to_s\nend",
        "tick\n`body`",
        "y = (tick; Integer(`\"1\" \"z\"`) rescue 0)",
    ],
    changes: &[
        "trace(`:line :call :c_call :return :c_return :b_call :b_return :raise :rescue`)",
        "trace(`:line :call :c_call`)",
        "trace(:line, :call, :return, :c_call, :c_return, :b_call, :b_return)",
        "trace(`:line :call :return`, target: method(:traced))",
        "trace_locals",
    ],
    after_round: &["$trace&.disable if i.odd?"],
    ..Theme::EMPTY
};

pub const FIBERS: Theme = Theme {
    definitions: &["def counter(step)
  Fiber.new do |total|
    loop { tick; total = Fiber.yield(total + step) + total }
  end
end
$fiber = counter(`tame`)
$numbers = Enumerator.new { |out| z = 0; loop { tick; out << (z += 1) } }"],
    statements: &[
        "show([`num`, $fiber.resume(`factor`), `num`])",
        "`t` += $numbers.next",
        "`j` = Fiber.new { `t` = `num`; Fiber.yield(`any`); tick; `t` = `real`; :done }\nshow(`j`.resume)\n`body`\nshow(`j`.resume)",
        "show($numbers.`lazy.map lazy.select` { |e| e + `factor` }.first(2))",
        "`j` = Fiber.new { begin; Fiber.yield; ensure; `t` = `num`; end }\n`j`.resume\n(`j`.raise(\"stop\") rescue show($!))",
    ],
    changes: &["$fiber = counter(`number`)", "GC.start(full_mark: false)"],
    inputs: &["$numbers.rewind", "$fiber = counter(`number`)", "a = `number`"],
    ..Theme::EMPTY
};
