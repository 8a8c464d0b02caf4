# frozen_string_literal: true

require "test_helper"

# The members and instance variables of a frozen constant are constants too.
class Tier2FrozenTest < RutileTest
  CONSTANTS = <<~RUBY
    class Limits; attr_reader :most, :unset; def initialize = @most = 9; end
    LIST, TABLE, LIMITS, POINT, SPAN = [1, [2], 3.5], { a: 1, 2 => "b" }, Limits.new, Struct.new(:x).new(4), 1..5
    def read(n) = [LIST[0], LIST[1], LIST[-1], LIST[3], LIST.size, TABLE[:a], TABLE.fetch(2), TABLE[:c], LIMITS.most,
                   LIMITS.unset, POINT.x, SPAN.cover?(n)]
  RUBY

  def test_parts_are_folded_and_survive_compaction
    optimized(<<~RUBY).counted(frozen_folded: 5..)
      #{CONSTANTS}[LIST, TABLE, LIMITS, POINT].each(&:freeze)
      show { Array.new(40) { read(it) }.uniq }
      LIST[1] << 7; TABLE[2] << "c"
      GC.verify_compaction_references(expand_heap: true, toward: :empty)
      show { read(1) }
    RUBY
  end

  def test_an_array_that_is_frozen_while_it_is_filled_still_changes
    optimized(<<~RUBY)
      #{CONSTANTS}LIST.fill { LIST.freeze; 40.times { read(it) }; 7 }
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
