# frozen_string_literal: true

require "test_helper"

# When code is collected.
class BudgetTest < RutileTest
  # Each turn makes a class with a method, which is compiled at once.
  RELOAD = <<~'RUBY'
    def steady(n) = n * 2 + 1
    def reload(turn)
      lines = "total += steady(i) + #{turn}; total += [total].size if i == 2\n" * 8
      Class.new { class_eval("def run(total) = (i = 0; while (i += 1) < 3; #{lines}; end; total)") }.new.run(turn)
    end
    def reload_until
      (0..).each do |turn|
        raise "wrong in turn #{turn}" unless reload(turn) == 72 + 17 * turn
        GC.start if turn % 20 == 0
        break if yield(Rutile.stats, turn)
      end
    end
  RUBY

  def test_dead_code_is_collected_long_before_the_limit
    assert_prints_only "[true, 0]\n", run_reloading(<<~RUBY)
      Thread.new { [1].each { steady(sleep) } }
      most = 0
      reload_until { |stats| most = [most, stats[:code_region_size] + stats[:alloc_size]].max; stats[:code_gc_count] == 1 }
      p [most < 12 << 20, Rutile.stats.fetch(:exit_memory_limit, 0)]
    RUBY
  end

  def test_compiling_goes_on_after_dead_code_has_filled_the_limit
    assert_prints_only "[true, true]\n", run_reloading(<<~RUBY, "--mem-size=1")
      most = blocks = 0
      reload_until do |stats|
        most = [most, stats[:code_region_size] + stats[:alloc_size]].max
        blocks = stats[:compiled_block_count] if stats[:code_gc_count] == 0
        stats[:code_gc_count] == 1
      end
      reload(1)
      p [most < 1.2 * 2**20, Rutile.stats[:compiled_block_count] > blocks + 20]
    RUBY
  end

  def test_valid_code_is_collected_only_on_request
    program = <<~RUBY
      $kept = []
      def Object.inherited(kind) = $kept << kind
      reload_until { |stats| stats[:code_gc_count] > 0 || (ARGV.empty? && stats.fetch(:exit_memory_limit, 0) > 500) }
      p Rutile.stats[:code_gc_count]
    RUBY
    assert_prints_only "0\n", run_reloading(program, "--mem-size=1")
    assert_prints_only "1\n", run_reloading(program, "--mem-size=1 --code-gc", "wait")
  end

  def test_collected_code_lets_go_of_its_objects
    assert_prints_only "true\n", run_reloading(<<~RUBY)
      Base = Class.new { def name = 1 }
      40.times { 4.times { Class.new(Base).new.name }; RubyVM::YJIT.code_gc }
      GC.start
      p Base.subclasses.size < 20
    RUBY
  end

  private

  def run_reloading(program, options = "", *arguments)
    env = { "RUTILE_OPTS" => "--max-tier=1 --call-threshold=1 #{options}" }
    succeed("-rrutile/enable", "-e", RELOAD + program, *arguments, env:)
  end
end
