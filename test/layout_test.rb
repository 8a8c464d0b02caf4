# frozen_string_literal: true

require_relative "test_helper"

# The checks of the VM's layout cover every number in its table, and each of them bites.
class LayoutTest < RutileTest
  # Rutile does without YJIT's record of its flags if that differs, and `yjit_flags_test.rb` gives each flag.
  FILES = Dir["#{ROOT}/crates/rutile-vm/src/abi/{common/*,ruby_#{SERIES.tr(".", "_")}}.rs"].grep_v(/yjit\.rs\z/)
  TABLE = FILES.map { File.read(_1) }.join
  LABORATORY = File.join(__dir__, "programs/laboratory.rb")

  # Without these, code only calls the collector instead.
  COLLECTOR =
    /\A(COLLECTOR_|FREE_|HEAP_PAGE_|OBJECT_SPACE_|VM_OBJECT_SPACE|\w*ALLOCATION_CACHE|OLD_GENERATION|EVENT_NEW_OBJECT)/
  # Without these, native code only has no tags of its own.
  TAGS = /\A(EC_TAG\z|TAG_)/
  # Only a disturbed VM shows these, so attaching does not check them.
  REST = /\A(BasicOp::|SWEEP_|REDEFINED_IN_|EVENT_|INSPECTOR_|HOOKS_|(ISEQ_HOOKS|OPERATOR_MATCH|
          RACTOR_(EVENTS|TARGETS|TARGETED_HOOKS)|TRACE_FRAME|
          REFINEMENT_MODULE|METHOD_REFINED|SCOPE_SHARES_REFINEMENTS|KEYWORD_BITS|CallFlags::(TAIL_CALL|SENT)|POOL_FLOOR|
          WARNING_PERFORMANCE|NO_POSTPONED_JOB|RUBY_VERSION)\z|THREAD_EVENT_|INTERN_|Intern)/x
  # Without these, only the replacements for matching are left out.
  MATCHING = /\A(ONIG_|REGEX_|CHARSET_|MATCH_(?!WHOLE|BEFORE|AFTER|LAST_GROUP|GROUP_SHIFT))/

  # Ruby 3.4 has neither a core Set nor concurrent sets to intern in.
  ABSENT = SERIES == "3.4" ? /\A(SET_|Set|INTERN_|Intern)/ : /(?!)/

  # Only the collector's function for a page shows these, and only the replacement for that uses them.
  SWEPT = %w[SWEEP_FREED_COUNT SWEEP_FREE_LIST SWEEP_UNPROTECTED SWEEP_AGES].freeze

  # Releases of a series move these, so attaching looks for them nearby.
  SOUGHT = %w[RACTOR_RUNNING_CONTEXT RACTOR_ALLOCATION_CACHE VM_OBJECT_SPACE].freeze

  # For each fault, a process says which stage refused what.
  TRIALS = <<~RUBY
    ARGV.each do |fault|
      Process.wait(fork do
        ENV["RUTILE_FAULT"] = fault
        refusal = Rutile.send(:start, { call_threshold: 1_000_000, no_gc_tuning: true })
        stage, problem = refusal ? ["attach", refusal] : ["rest", Rutile.const_get(:Native).check_rest(Laboratory)]
        puts [fault, stage, problem].join(" ")
      end)
      puts [fault, "crash", $?].join(" ") unless $?.success?
    end
  RUBY

  def test_every_number_agrees_with_this_ruby
    needs_replacements
    assert_equal({ "none" => %w[rest true] }, trials(["none"]))
  end

  def test_a_check_refuses_each_number_when_it_is_moved
    needs_replacements
    assert_operator numbers.size, :>, 300
    fixed = numbers - SOUGHT - (Build.sweeps_apart? ? [] : SWEPT)
    outcomes = fixed.each_slice(100).map { |slice| trials(slice.product(%w[up down]).map { _1.join("_") }) }
    missed = outcomes.inject(:merge).reject do |fault, (stage, problem)|
      name = fault.sub(/_(up|down)\z/, "")
      is_optional = [COLLECTOR, TAGS, MATCHING, REST].any? { name.match?(_1) }
      stage == (is_optional ? "rest" : "attach") && problem.match?(/\b#{name}\b/)
    end
    assert_empty missed, "each number in abi/ needs a `claim!` in check/ that fails if it is wrong"
  end

  def test_a_field_that_a_release_has_moved_is_found
    needs_replacements
    assert_equal [%w[rest true]], trials(SOUGHT.product(%w[up down]).map { _1.join("_") }).values.uniq
  end

  def test_the_checks_pass_whatever_state_the_vm_is_in
    ["GC.stress = true", "GC.disable", "GC.verify_compaction_references(expand_heap: true, toward: :empty)",
     "GC.start(immediate_mark: false, immediate_sweep: false)", "TracePoint.new { nil }.enable",
     "require 'objspace'; ObjectSpace.trace_object_allocations_start", "Ractor.new { sleep }"].each do |state|
      ["Rutile.enable", "Fiber.new { Rutile.enable }.resume", "Thread.new { Rutile.enable }.value"].each do |start|
        assert_prints_only "true\n", succeed("-W0", "-rrutile", "-e", "#{state}; p #{start}")
      end
    end
  end

  def test_the_checks_pass_however_the_witnesses_were_compiled
    ["require 'coverage'; Coverage.start(:all)", "RubyVM::InstructionSequence.compile_option = false",
     "RubyVM::InstructionSequence.compile_option = true", "RubyVM::YJIT.enable"].each do |setting|
      %w[prism parse.y].each do |parser|
        program = "#{setting}; require 'rutile'; p Rutile.enable"
        flags = ["-w", "--parser=#{parser}", "--yjit-call-threshold=1", "--yjit-disable"]
        assert_prints_only "true\n", succeed(*flags, "-e", program)
      end
    end
  end

  # A call would let hooks, other threads and signal handlers in, while the VM is locked and its state is forged.
  def test_the_checks_call_no_method
    assert_prints_only "[[:c_call, :attach], [:c_return, :attach]]\n", succeed("-rrutile", "-e", <<~RUBY)
      events = []
      TracePoint.new { |at| events << [at.event, at.method_id] }.enable { Rutile.enable }
      p events[events.index([:c_call, :attach]), 2]
    RUBY
  end

  def test_the_checks_leave_the_collector_as_it_was
    assert_prints_only "false\n", succeed("-rrutile", "-e", "Rutile.enable; p GC.disable")
    assert_prints_only "true\n", succeed("-rrutile", "-e", "GC.disable; Rutile.enable; p GC.disable")
  end

  private

  # Constants, variants and members, as a `claim!` spells them. A number that is described as ours is not the VM's,
  # and what is only true or false is shown by the tests of the behaviour that it chooses.
  def numbers
    table = TABLE.gsub(%r{^/// Ours\b.*\n.*\n}, "")
    nested = table.scan(/^(?:pub )?(impl|enum|struct) (\w+) \{\n(.*?)^\}/m).flat_map do |kind, owner, body|
      prefix = kind == "struct" ? "#{owner}." : "#{owner}::"
      body.scan(/^ +(?:pub )?(?:const )?([a-zA-Z]\w*)(?::| =) /).flatten.map { prefix + _1 }
    end
    (table.scan(/^(?:pub\S* )?const (\w+):(?! bool)/).flatten + nested).grep_v(ABSENT)
  end

  def trials(faults)
    lines = succeed("-rrutile", "-r", LABORATORY, "-e", TRIALS, *faults).out.lines(chomp: true)
    outcomes = lines.to_h { |line| line.split(" ", 3).then { |fault, *outcome| [fault, outcome] } }
    outcomes.tap { assert_equal faults, _1.keys }
  end
end
