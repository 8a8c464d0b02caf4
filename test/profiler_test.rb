# frozen_string_literal: true

require "test_helper"
require_relative "support/extension"

# A sampling profiler can stop the program at any instruction. It must find only stacks that the interpreter has too.
class ProfilerTest < RutileTest
  WORK = File.join(ROOT, "test/programs/profiled.rb")
  # Not inlined, so the work is the same however it is called.
  ALL = "def all(n) = %i[calls iterators throws rare].each { |name| method(name).call(n) }"
  OPTIMIZED = "--opt-threshold=10 --sync --stats=quiet"
  # What the interpreter shows, as found once.
  KNOWN = [] # rubocop:disable Style/MutableConstant

  def test_every_instruction_of_tier_one
    assert_sampled "step { all(5) }", "--max-tier=1", warm: 3, deopt_count: 0, compiled_block_count: 0..9
  end

  def test_every_instruction_of_a_stub_and_the_compiler
    assert_sampled "rare(nil); step { method(:rare).call(true) }", "--max-tier=1", warm: 0, compiled_block_count: 1..
  end

  def test_optimized_code_shows_every_frame_of_ruby_code_that_the_interpreter_does
    outlines = assert_sampled "step { all(5) }", OPTIMIZED, warm: 2000, optimized_entry_count: 3.., deopt_count: 0
    calls = ->(all) { all.map { |stack| stack.map { |label, _| label } }.uniq }
    assert_empty calls[known].select { |top, *| top&.match?(/#(leaf|seen|relay|find)\z/) } - calls[outlines]
  end

  def test_the_first_sample_has_regions_made_again
    sampling = "tick { 500.times { all(5) } }; 2000.times { all(5) }; step { all(5) }"
    counts = { dropped_region_count: 3.., optimized_region_count: 3.. }
    assert_sampled sampling, OPTIMIZED, warm: 2000, sampled: false, **counts
  end

  def test_every_instruction_of_deoptimizing
    assert_sampled "step { all(5) }", "#{OPTIMIZED} --fail-guards=15", warm: 2000, deopt_count: 5..
  end

  def test_a_timer_while_code_is_compiled_invalidated_and_left
    program = "$VERBOSE = nil; tick { 20.times { |n| 100.times { all(n + 4) }; load #{WORK.dump} } }"
    assert_sampled program, "#{OPTIMIZED} --fail-guards=200", warm: 0, invalidation_count: 20.., deopt_count: 20..
  end

  private

  def assert_sampled(sampling, options, warm:, sampled: true, **expected)
    env = { "RUTILE_OPTS" => "--call-threshold=1 #{options}" }
    *stacks, counts = sample(<<~RUBY, "-rrutile/enable", env:)
      work = -> { #{sampling} }
      step { nil } if #{sampled}
      #{warm}.times { all(5) }
      before, stacks, after = Rutile.stats, work.call, Rutile.stats
      (stacks << after.map { |name, count| [name.name, count - before.fetch(name, 0)] }).each { p _1 }
    RUBY
    expected.each { |name, amount| assert_operator amount, :===, counts.to_h[name.name], name }
    outlines = stacks.map { |stack| outline(stack) }.reject(&:empty?)
    refute_empty outlines
    assert_empty outlines - known
    outlines
  end

  def known
    KNOWN.any? ? KNOWN : KNOWN.concat(sample("step { all(5) }.each { p _1 }").map { |stack| outline(stack) })
  end

  def sample(program, *flags, env: {})
    Extension.built("sampler") do |library|
      run = succeed(*flags, "-r#{library}", "-r#{WORK}", "-e", "GC.disable; #{ALL}; #{program}", env:)
      run.out.lines.map { |line| JSON.parse(line) }
    end
  end

  # The part that is within the work, without the innermost line. The interpreter shows an iterator that is built on
  # `each` a second time, for its block in C.
  def outline(stack)
    within = stack.take(stack.rindex { |label, _| label.match?(/#(calls|iterators|throws|rare)\z/) }&.succ || 0)
    within = within.reverse.chunk { |_, line| line.zero? }.flat_map { |is_c, run| is_c ? run.uniq : run }.reverse
    within.each_with_index.map { |(label, line), depth| depth.zero? ? label : [label, line] }
  end
end
