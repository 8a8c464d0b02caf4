//! What debuggers and profilers switch on and off: TracePoints, allocation tracing and Coverage.

use super::grammar::{Generator, Theme};

/// `trace` prints so many events, each with its value and the depth of the stack. It leaves out what differs between
/// processes: the pacing of stress, hashes, and `eql?`, which a Hash calls when those collide. A targeted trace only
/// falls silent: CRuby 4.0.5 reads freed memory after one that disables itself.
pub const TRACER: &str = "UNTRACED = { eql?: 1, hash: 1, object_id: 1, plus: 1, below?: 1 }
def brief(z)
  return z.byteslice(0, 12) if String === z
  Numeric === z || Symbol === z || true.equal?(z) ? z : Array === z ? z.size : z.class
end
def outcome(t) = (brief(t.return_value) if t.event.end_with?(\"return\"))
def trace(*events, left: $events, **where)
  $trace&.disable
  $trace = TracePoint.new(*events) do |t|
    next if GC.equal?(t.self) || UNTRACED.member?(t.callee_id) || 0.equal?(left)
    show([t.event, t.lineno, t.method_id, outcome(t), caller_locations.size])
    $witness&.call(t, left)
    $trace.disable if 0.equal?(left -= 1) && !where.member?(:target)
  end
  $trace.enable(**where)
end";

/// A trace lasts until the end of the next round at most.
pub const TRACING: Theme = Theme {
    definitions: &[
        TRACER,
        "$events = 120
def traced(z) = z + 1
def hot_code = defined?(HOT) ? HOT : Base.instance_method(:hot)
def trace_locals
  $trace&.disable
  $trace = TracePoint.new(:line) { |t| t.binding.local_variable_set(:t0, `number`) if t.binding.local_variable_defined?(:t0) }
  $trace.enable
end",
    ],
    statements: &[
        "tick\n`t` = traced(`num`)",
        "show([traced(a), tick, traced(b), v.size, s.bytesize, i.abs, o.itself, v.first])",
        "2.times do |e|\n  tick\n  y = traced(e).to_s\nend",
        "y = v.first(2).`each map sum find inject(0) each_with_index min_by` { |e| tick; traced(e) }",
        "tick\n`body`",
        "y = (tick; Integer(`\"1\" \"z\"`) rescue 0)",
    ],
    changes: &[
        "trace(`:line :call :c_call :return :c_return :b_call :b_return :raise :rescue`)",
        "trace(`:line :call :c_call :a_return`, left: `3 20 120`)",
        "trace(:line, :a_call, :a_return)",
        "trace(`:line :call :return`, target: method(:traced))",
        "trace(`:line :line :b_call :a_return`, target: hot_code, left: `3 120`)",
        "TracePoint.new(`:c_call :c_return :line :return`) { }.enable { traced(1) }",
        "trace_locals",
    ],
    after_round: &["$trace&.disable if i.odd?"],
    ..Theme::EMPTY
};

/// The table is cleared when tracing stops, or else an address that is used again would find an old entry.
pub const ALLOCATIONS: Theme = Theme {
    definitions: &["require \"objspace.so\"
$origins = 0
def watch(count) = (ObjectSpace.trace_object_allocations_start if $origins == 0; $origins = count)
def origin(z)
  return if $origins == 0
  show([ObjectSpace.allocation_sourceline(z), ObjectSpace.allocation_class_path(z), ObjectSpace.allocation_method_id(z)])
  (ObjectSpace.trace_object_allocations_stop; ObjectSpace.trace_object_allocations_clear) if ($origins -= 1) == 0
end
def fresh(count) = `novelty`"],
    statements: &[
        "origin(fresh(`turn`))",
        "tick; origin(fresh(`turn`))",
        "count = `turn`; tick; origin(`novelty`); origin(`novelty`)",
        "count = `turn`; origin([1, 2].`map select flat_map group_by` { |z| tick; origin(`novelty`); z })",
        "count = `turn`; [`novelty`, tick, `novelty`].each { |z| origin(z) }",
    ],
    changes: &["watch(`2 10 40`)"],
    inputs: &["watch(`1 5`)"],
    ..Theme::EMPTY
};

/// Each makes a new object, perhaps from the Integer `count`.
pub const NOVELTIES: &[&str] = &[
    "`[count] {k0:count} (count..70) \"a\" \"a#{count}\" [*[count],1] proc{} ->{}`",
    "`Base Sub Object Array String Hash`.new",
    "`count :a`.to_s",
    "\"abc\".freeze.`b +@ dup [](1) +(\"d\") gsub(/b/,\"x\")`",
    "`(count+1)*1e300 count+4611686018427387904 (count+2)*4611686018427387903`",
    "`Array.new(2) (0..1).map [1,2].filter_map [1,2].reject` { |z| z }",
];

pub const COVERAGE: &str = "require \"coverage.so\"
Coverage.setup(`lines lines oneshot_lines`: true, branches: `true false`, methods: `true false`, eval: true)
Coverage.resume if `true false`
def switch_coverage = Coverage.running? ? Coverage.suspend : Coverage.resume";

/// A method that was never called is listed only until it is collected. The VM asks a Hash about every method in the
/// process, Rutile's too, so what a redefined `Hash#default` prints meanwhile is dropped.
pub const COVERAGE_REPORT: &str = "$trace&.disable
output, $stdout = $stdout, File.open(File::NULL, \"w\")
result = Coverage.peek_result
$stdout = output
result.each do |file, counts|
  next unless file.start_with?(\"covered\")
  called = counts.delete(:methods).to_h.filter_map { |key, count| [key.drop(1), count].inspect unless 0.equal?(count) }
  show([counts, called.sort])
end";

/// Coverage counts only code that is loaded after it is set up.
pub fn covered(g: &Generator, index: usize, source: String) -> String {
    if g.is_covered { format!("eval(<<'COVERED', binding, \"covered{index}\")\n{source}\nCOVERED") } else { source }
}
