# frozen_string_literal: true

require "test_helper"

# What a frozen constant holds is a constant too.
class Tier2FrozenTest < RutileTest
  CONSTANTS = <<~RUBY
    class Limits; attr_reader :most, :unset; def initialize = @most = 9; end
    LIST, TABLE, LIMITS, POINT, SPAN = [1, [2], 3.5], { a: 1, 2 => "b" }, Limits.new, Struct.new(:x).new(4), 1..5
    def read(n) = [LIST[0], LIST[1], LIST[-1], LIST[3], LIST.size, TABLE[:a], TABLE.fetch(2), TABLE[:c], LIMITS.most,
                   LIMITS.unset, POINT.x, SPAN.cover?(n)]
  RUBY

  def test_parts_are_folded_and_survive_compaction
    optimized(<<~RUBY).counted(frozen_folded: 9..)
      #{CONSTANTS}[LIST, TABLE, LIMITS, POINT].each(&:freeze)
      show { Array.new(40) { read(it) }.uniq }
      LIST[1] << 7; TABLE[2] << "c"
      GC.verify_compaction_references(expand_heap: true, toward: :empty)
      show { read(1) }
    RUBY
  end

  def test_what_is_not_frozen_is_read_each_time
    optimized(<<~RUBY)
      #{CONSTANTS}40.times { read(it) }
      LIST.unshift(0); TABLE[:a] = 2; LIMITS.instance_variable_set(:@most, 1); POINT.x = 5
      show { read(1) }
    RUBY
  end
end
