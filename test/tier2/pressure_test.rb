# frozen_string_literal: true

require "test_helper"

class Tier2PressureTest < RutileTest
  def test_a_collection_while_storing_to_a_foreign_variable_keeps_the_value
    optimized(<<~RUBY)
      def make
        v = nil
        [proc { |x| v = x; nil }, proc { v }]
      end
      SET, GET = make
      def run(n, big)
        f = 0.0
        proc { |i| f = big * 2.0; SET.call([i, i]); nil }
      end
      B = run(1, 1e300)
      300.times { |i| B.call(i) }
      4.times { GC.start }
      bad = 0
      20.times do |i|
        4.times { GC.start(full_mark: false) }
        GC.stress = 1
        B.call(i)
        GC.stress = false
        GC.start(full_mark: false)
        junk = Array.new(3000) { |j| [:junk, j] }
        bad += 1 unless GET.call == [i, i]
      end
      p bad
    RUBY
  end

  def test_running_out_of_memory_in_array_new_leaves_the_frame_whole
    optimized(<<~RUBY)
      def f(n)
        s = :before
        s = :after
        Array.new(n) { |i| i }
        s
      rescue NoMemoryError => e
        [s, e.backtrace&.first(3)]
      end
      100.times { f(3) }
      #{Build::LIMITING} Process.setrlimit(:AS, 8 << 30)
      p f((1 << 32) - 1)
    RUBY
  end
end
