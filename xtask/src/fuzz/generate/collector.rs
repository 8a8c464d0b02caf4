//! Collections, stress, classes that die, and memory that runs out.

use fastrand::Rng;

use super::grammar::{Generator, Theme};

/// One of each run of this many seeds is stressed.
const STRESS_SHARE: u64 = 5;

/// A window opens when `GC.pace` is given the turn in `$start`, and closes at the first `GC.pace` after its collections
/// are spent. Nothing that a program prints depends on them, so the interpreter is spared. The aliases keep the pacing
/// clear of redefined operators and out of traces, and `PACE` keeps it from being inlined everywhere.
const PACER: &str = "class Integer
  alias plus +
  alias below? <
end
$limit = 0
def GC.pace(turn = :none)
  $limit = count.plus(BUDGET) if $start.equal?(turn)
  self.stress = count.below?($limit) && defined?(Rutile) && LEVEL
  [turn]
end
def GC.upset(name, **options) = (self.stress = false; send(name, **options) if defined?(Rutile); pace; nil)
PACE = GC.method(:pace)
def show(value) = (GC.stress = false; puts(value.inspect); PACE.call; nil)
def report(error) = (GC.stress = false; puts(error.class, error.message, error.backtrace); PACE.call; nil)";

pub const END_OF_STRESS: &str = "$limit = 0; PACE.call";

const PRINTERS: &str = "def show(value) = puts(value.inspect)
def report(error) = puts(error.class, error.message, error.backtrace)";

/// Minor collections, swept at once or lazily. Each costs a thirtieth of a major one.
const MINOR_STRESS: &str = "LEVEL = `1 1 1 3`; BUDGET = `30 60 90`";
const MAJOR_STRESS: &str = "LEVEL = true; BUDGET = 4; GC.auto_compact = `true true false`";

/// Changes that any program may have. The slower are the rarer.
const COLLECTIONS: &[&str] = &[
    "GC.start(full_mark: false)",
    "GC.start(full_mark: false)",
    "GC.start(full_mark: false, immediate_sweep: false)",
    "4.times { GC.start(full_mark: false) }",
    "GC.start(immediate_mark: false, immediate_sweep: false)",
    "GC.`start compact`",
];

/// For stressed programs. The first moves every object that can move.
const UPSETS: &[&str] = &[
    "GC.upset(:verify_compaction_references, expand_heap: true, toward: :empty)",
    "GC.upset(:compact)",
    "GC.upset(:verify_internal_consistency)",
];

/// Code is collected under whatever frames are waiting. The interpreter takes no notice of the call.
pub const CODE_COLLECTIONS: &[&str] = &[
    "RubyVM::YJIT.code_gc",
    "RubyVM::YJIT.code_gc; GC.start",
    "Fiber.new { RubyVM::YJIT.code_gc }.resume",
    "RubyVM::YJIT.code_gc; RubyVM::YJIT.code_gc",
];

/// The place within the run is drawn, so that it keeps step with no cycle of options.
pub fn is_stressed(seed: u64) -> bool {
    Rng::with_seed(seed / STRESS_SHARE).u64(..STRESS_SHARE) == seed % STRESS_SHARE
}

/// Defines `show` and `report`, which are never stressed: that would test only the VM. A major collection at each
/// allocation is for programs that allocate little between two calls of those.
pub fn prelude(g: &mut Generator, allocates_little: bool) -> String {
    if !g.is_stressed {
        return PRINTERS.to_owned();
    }
    let is_major = allocates_little && g.one_in(16);
    // A change can allocate thousands of times.
    g.stresses_changes = !is_major && g.one_in(3);
    format!("{}\n{PACER}", g.expand(if is_major { MAJOR_STRESS } else { MINOR_STRESS }))
}

pub fn collection(g: &mut Generator) -> String {
    let choices = if g.is_stressed && g.one_in(3) { UPSETS } else { COLLECTIONS };
    g.expand_any(choices)
}

/// After a refined method is redefined, what the interpreter itself calls depends on when it finishes marking. So a program
/// with a refinement collects only when it asks to, and then marks all at once.
pub fn on_request_only_if_refined(program: String) -> String {
    if program.contains("refine(") {
        format!("GC.disable\n{}", program.replace("immediate_mark: false, ", ""))
    } else {
        program
    }
}

/// The body of `change`, with the stress lifted unless the program is one that keeps it.
pub fn eased(g: &Generator, mut lines: Vec<String>) -> String {
    if g.is_stressed && !g.stresses_changes {
        lines.insert(0, "GC.stress = false".to_owned());
        lines.push("PACE.call".to_owned());
    }
    lines.join("\n")
}

/// Classes, modules and singletons that hot code meets, and that then die. Their heirs take their addresses, and
/// answer otherwise.
pub const MORTALS: Theme = Theme {
    definitions: &[r#"$born = `0 1 2 3 4 5 6 7`
def mortal
  z = $born += 1
  case z % 8
  when 0 then Class.new(Base) { def initialize = (@q = 30; @p = 40); def worth = @p }.new
  when 1 then Class.new(Sub) { define_method(:worth) { z } }.new
  when 2 then Base.new.tap { |e| def e.worth = (tick; @q + 7) }
  when 3 then Leaf.new.extend(Module.new { attr_reader :q; alias worth q })
  when 4 then Class.new(Base) { class_eval("OWN = #{z}; def worth = `OWN #{z} yield_own`; def yield_own = 1.then { OWN }") }.new
  when 5 then Struct.new(:spare, :worth).new(0, z)
  when 6 then Class.new { def method_missing(name, *) = name == :worth ? 8 : super; def respond_to_missing?(name, _) = name == :worth }.new
  else Class.new(Class.new(Leaf) { def worth = 9 }) { def worth = super + 1 }.new
  end
end
def brood = Array.new(`1 1 2 3 12`) { mortal }
def renew(**how) = ($mortals = $kind = nil; GC.start(**how); $mortals = brood; $kind = $mortals.last.class; nil)
def appraise(z) = z.worth
def one(at) = $mortals[at % $mortals.size]
$mortals = brood; $kind = $mortals.last.class"#],
    statements: &[
        "`total` += $mortals[0].worth; tick; `total` += $mortals[0].worth",
        "`total` += appraise(one(`turn`)) + (tick; appraise($mortals[-1]))",
        "`total` += $mortals.`sum count` { |z| z.worth }",
        "`total` += $mortals.sum(&:worth)",
        "`total` += one(`turn`).`send public_send`(:worth)",
        "`total` += 1 if one(`turn`).respond_to?(`:worth :q :spare :yield_own`)",
        "`total` += 1 if one(`turn`).`is_a? instance_of?`(`$kind $kind Sub Struct`)",
        "`total` += ($kind === $mortals[0] ? 3 : 5) + $kind.new.instance_variables.size",
        "`total` += one(`turn`).instance_eval { @p || 11 }",
        "`total` += one(`turn`).method(:worth).call",
        "`total` += appraise(mortal) if `turn` % 8 == 3",
        "renew if `now` && ($renewals = ($renewals || 0) + 1) < 3",
    ],
    changes: &[
        "renew",
        "renew",
        "renew(`full_mark:false immediate_sweep:false`)",
        "renew; $mortals.each { appraise(it) }; renew",
        "$mortals = nil; GC.compact; renew(full_mark: false)",
        "4.times { GC.start(full_mark: false) }",
        "$mortals[0].singleton_class.define_method(:worth) { `tame` }",
    ],
    // A redefined core method can make these fail, and nothing rescues an input.
    inputs: &["renew(full_mark: false) rescue nil", "($mortals = brood) rescue nil", "$mortals&.rotate!"],
    ..Theme::EMPTY
};

/// The process has no room for a second `HUGE`, whose pages are never touched. Its first byte ends every search
/// for its code range. No bignum is asked for: CRuby corrupts its heap when it fails to allocate one. Each failure costs
/// a major collection, so `relieve` ends them after a few.
pub const SCARCITY: Theme = Theme {
    definitions: &[r#"HUGE = "\0".b * 2**30
HUGE.setbyte(0, 200)
Process.setrlimit(:DATA, File.read("/proc/self/status")[/VmData:\s+(\d+)/, 1].to_i * 1024 + 3 * 2**28); $~ = nil
TEXTS = { true => HUGE, false => "abc".b }
SIZES = { true => 2**31, false => 3 }
$failures = 0; $held = 0
def relieve = ((TEXTS[true] = "ab".b; SIZES[true] = 2) if ($failures += 1) > 2; $failures)
def grow(now) = `outgrowth`
def rescuing(now)
  z = 1
  z += `grow(now) 2`
  z += `outgrowth`
rescue NoMemoryError
  z + relieve
end
def ensuring(now)
  $held += 1
  `outgrowth` + yield(now)
ensure
  $held -= 1
end"#],
    statements: &[
        "`total` += rescuing(`now`)",
        "begin\n  `total` += 1\n  `total` += grow(`now`)\n  `total` += 2\nrescue NoMemoryError\n  `total` += relieve\nend",
        "begin\n  now = `now`\n  `total` += 1\n  y = [`turn`, `outgrowth`]\nrescue NoMemoryError => failure\n  show([failure, `total`, y, relieve])\nend",
        "begin\n  ensuring(`now`) { |now| `total` += 1; rescuing(now) }\nrescue NoMemoryError\n  show([$held, `total`, relieve])\nend",
        "begin\n  y = [false, `now`].`map sum count each_with_index` { |now| `total` += 1; `outgrowth` }\nrescue NoMemoryError\n  relieve\n  retry\nend",
    ],
    changes: &["show(rescuing(true))", "def grow(now) = `outgrowth`", "TEXTS[false] = \"abcdefgh\".b * `1 90`"],
    inputs: &["SIZES[false] = `0 1 90`"],
    ..Theme::EMPTY
};

/// Each gives an Integer, or fails to allocate if `now` is true.
pub const OUTGROWTHS: &[&str] = &[
    "(TEXTS[now] + TEXTS[`now false`]).bytesize",
    "(`\"a\".b (\"a\"*900) +\"\"` << TEXTS[now]).bytesize",
    "\"<#{TEXTS[now]}>\".bytesize",
    "TEXTS[now].`dup b`.setbyte(0, 200)",
    "(`\"ab\" [1]` * SIZES[now]).size",
    "Array.new(SIZES[now]) { |z| z }.size",
    "([1, 2][SIZES[now]] = 7)",
];
