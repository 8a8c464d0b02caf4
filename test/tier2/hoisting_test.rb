# frozen_string_literal: true

require "test_helper"

class Tier2HoistingTest < RutileTest
  def test_invariant_work_is_hoisted
    optimized(<<~RUBY).counted(:hoisted)
      class Scaler
        attr_writer :rate
        def run(list, i = 0, sum = 0) = ((sum += list[0] * @rate; i += 1) while i < 60; sum)
      end
      scaler = Scaler.new
      show { ([2] * 20 + [3, 0.5, FIXNUM_MAX]).map { scaler.rate = it; scaler.run([7]) }.uniq }
    RUBY
  end

  def test_a_hoisted_guard_does_not_raise_for_code_that_would_not_run
    optimized(<<~RUBY).counted(:hoisted, optimized_region_count: ...40)
      def run(n, from, list, by, log = [], i = 0)
        (log << i; log << list[0] / by if i >= from; i += 1) while i < n
        log.size
      end
      show { Array.new(60) { run(20, 0, [6], 2) }.uniq }
      show { Array.new(300) { [run(0, 0, nil, 0), run(20, 20, nil, 0), run(20, 20, [], 2), run(20, 20, [6], 0)] }.uniq }
      log = []
      show { run(20, 17, [6], 0, log) }
      p log
    RUBY
  end

  def test_a_load_is_not_hoisted_over_a_rare_write
    optimized(<<~RUBY)
      class Walker
        def initialize = (@step = 1; @rows = [[1], [2]])
        def turn = (@step += 1; @rows[0] = [@step * 0.5])
        def run(i = 0, sum = 0, rate = 1, bump = -> { rate += 1 })
          (sum += @step * @rows[0][0] * rate; (turn; bump.call) if i % 60 == 59; i += 1) while i < 900
          sum
        end
      end
      show { Walker.new.run }
    RUBY
  end

  # The passes learn that `list` is nil only just before they hoist, so the loop still has its test of nil.
  def test_a_guard_is_not_hoisted_over_a_test_of_a_constant
    optimized(<<~RUBY, "--call-threshold=2").counted(deopt_hoisted: 0)
      class Walker
        def pick(list) = @off ? nil : list
        def walk(list, i = 0, sum = 0) = ((sum += list.size if list; i += 1) while i < 5; sum)
        def either(list, off) = (@off = off; walk(pick(list)))
        def off(list) = (@off = true; walk(pick(list)))
      end
      walker = Walker.new
      eval "walker.either([1], true); walker.either([1], false);" * 30
      Prelude.recount
      show { eval("[\#{"walker.off([1]), " * 200}]").uniq }
    RUBY
  end
end
