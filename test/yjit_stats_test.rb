# frozen_string_literal: true

require "test_helper"

# What a metrics exporter reads.
class YjitStatsTest < RutileTest
  def test_runtime_stats_has_our_figures
    assert_prints_only "[true, true, true, nil]", succeed("-rrutile/enable", "-e", <<~RUBY)
      def double(n) = n * 2
      50.times { double(1) }
      ours, theirs = Rutile.stats, RubyVM::YJIT.runtime_stats
      print [theirs[:code_region_size].positive? && theirs[:code_region_size] == ours[:code_region_size],
             (theirs[:yjit_alloc_size] - ours[:alloc_size]).abs < 4096,
             RubyVM::YJIT.runtime_stats(:code_region_size) == ours[:code_region_size],
             RubyVM::YJIT.runtime_stats(:no_such_counter)]
    RUBY
  end

  def test_runtime_stats_has_every_key_of_yjits
    program = "puts RubyVM::YJIT.runtime_stats.select { |_, value| value.is_a?(Integer) }.keys"
    theirs, ours = [[], ["-rrutile"]].map { |more| succeed("--yjit", *more, "-e", program).out.split }
    assert_operator theirs.size, :>, 30
    assert_empty theirs - ours
    documented = File.read(File.join(ROOT, "docs/yjit.md"))
    assert_empty(theirs.reject { |key| documented.include?("`#{key}`") })
  end

  def test_runtime_stats_follows_the_vm_and_the_compiler
    assert_prints_only "[]", with_rutile(<<~RUBY)
      before = RubyVM::YJIT.runtime_stats
      def work(n) = n.times { |i| i.odd? ? 1 : 2 }
      kept = Array.new(20) { |n| eval("proc { Object.new.instance_variable_set(:@new\#{n}, work(3)) }").tap(&:call) }
      after = RubyVM::YJIT.runtime_stats
      least = { live_iseq_count: 20, iseq_alloc_count: 20, object_shape_count: 5, compiled_iseq_entry: 20,
                compiled_blockid_count: 20, compiled_branch_count: 20, num_contexts_encoded: 40, inline_block_count: 1,
                max_inline_versions: 1, inline_code_size: 1000, yjit_active_ns: 1, context_data_bytes: 0 }
      wrong = least.reject { |key, count| after[key] - before[key] >= count && after[key].positive? }.keys
      wrong << :places if after[:compiled_blockid_count] > after[:compiled_block_count]
      wrong << :code unless (0...#{2 * Build::PAGE_SIZE}).cover?(after[:code_region_size] - after[:inline_code_size] - after[:outlined_code_size])
      print wrong
    RUBY
  end

  def test_runtime_stats_counts_each_cause_of_invalidation
    changes = { method_lookup: "def one = 2", constant_state_bump: "Object.send(:remove_const, :ONE)",
                no_singleton_class: "String.new.singleton_class", ep_escape: "work(1)",
                bop_redefined: "class Float; def %(_) = 0; end",
                ractor_spawn: "Ractor.new { Ractor.main << 1 }; Ractor.receive",
                everything: "TracePoint.new(:line) {}.enable" }
    changes.each do |cause, change|
      assert_includes with_rutile(<<~RUBY).out.split, "invalidate_#{cause}"
        ONE = 1
        def one = 1
        def work(escape) = (text = "a"; one; [ONE, text.size, escape && binding])
        2.times { work(nil) }
        RubyVM::YJIT.reset_stats!
        #{change}
        puts RubyVM::YJIT.runtime_stats.select { |_, count| count.positive? }.keys
      RUBY
    end
  end

  def test_reset_stats_discards_counts_but_not_sizes
    assert_prints_only "[true, true, true]", with_rutile(<<~RUBY)
      50.times { |n| eval("proc { \#{n} }").call }
      RubyVM::YJIT.reset_stats!
      stats = RubyVM::YJIT.runtime_stats
      print [stats[:compiled_iseq_count] < 5, stats[:code_region_size].positive?, Rutile.stats[:compiled_iseq_count] > 50]
    RUBY
  end
end
