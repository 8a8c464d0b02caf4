# frozen_string_literal: true

require_relative "test_helper"

# Raises and throws keep the native frames that survive them.
class ThrowTest < RutileTest
  # Each way of calling a block has other frames and tags between the block and its home.
  CALLERS = <<~RUBY
    def plainly = yield(1)
    def guarded(&) = begin; plainly(&); ensure; print "ensure "; end
    def rescuing(&) = begin; plainly(&); rescue IOError; :wrong; end
    def in_c(&) = [1, 2].each_slice(1) { yield 1 }
    def in_hash = { a: 1 }.each_value { yield it }
    def in_loop = [1, 2].each_with_index { |item, _| yield item }
    def in_clause = begin; raise IOError; rescue IOError; yield 1; end
    def in_eval(&block) = eval("block.call(1)")
    def locked(&) = Mutex.new.synchronize { plainly(&) }
    def by_name(&) = method(:plainly).call(&)
    WAYS = %i[plainly guarded rescuing in_c in_hash in_loop in_clause in_eval locked by_name].freeze
  RUBY
  THROWERS = <<~RUBY
    def returns(way) = (send(way) { return it + 1 }; :not_reached)
    def breaks(way) = [10, send(way) { break it + 2 }, 20]
    def raises(way) = [10, begin; send(way) { raise ArgumentError, "x" }; rescue ArgumentError => e; e.backtrace; end, $!]
    def throws(way) = [10, catch(:out) { send(way) { throw :out, it } }]
    def lambdas(way) = -> { send(way) { return 3 }; 4 }.call + -> { break 5 }.call
    def ensures(way) = begin; send(way) { return 6 }; ensure; print "own "; end
    def retries(way, left = 2) = begin; send(way) { raise "again" if (left -= 1) > 0; left }; :done; rescue; retry; end
    def run(way) = [returns(way), breaks(way), raises(way), throws(way), lambdas(way), ensures(way), retries(way)]
  RUBY
  PROGRAM = "#{CALLERS}#{THROWERS}".freeze

  def test_each_kind_through_each_way_of_calling
    taken_in_both_tiers("#{PROGRAM}15.times { WAYS.each { p run(it) } }", :kept_frames)
  end

  def test_a_break_ends_a_loop_that_calls_its_block_natively
    same_as_interpreter(<<~RUBY).counted(:native_turns, :kept_frames)
      def plain(list) = [1, list.each { |a, b| break a if b == 2 }, 2]
      def wrapped(list) = [1, list.each_with_object([]) { |(a, b), all| all << a; break all if b == 2 }, 2]
      def rescuing(list) = [1, list.map { |a, b| begin; Integer(a); rescue TypeError; break b if b == 2; end }, 2]
      def nested(list) = list.map { |pair| pair.each { break :inner if it == 2 } == :inner and break pair }
      3.times { [[], [[1, 1]], [[nil, 1], [3, 2]], [[nil, 2], [5, 2]]].each { p plain(it), wrapped(it), rescuing(it), nested(it) } }
    RUBY
  end

  def test_the_same_where_the_tags_are_not_known
    expected = succeed("-e", program = "#{PROGRAM}3.times { WAYS.each { p run(it) } }")
    env = { "RUTILE_OPTS" => "--call-threshold=1", "RUTILE_FAULT" => "TAG_PREVIOUS_up" }
    assert_same_text expected.out, succeed("-rrutile/enable", "-e", program, env:).out
  end

  def test_the_same_beside_a_ractor_and_under_stress
    same_as_interpreter("#{PROGRAM}$VERBOSE = nil; 3.times { Ractor.new {}.join if it == 1; p run(:in_c) }")
    same_as_interpreter("#{PROGRAM}2.times { GC.stress = it == 1; p run(:guarded) }").counted(:kept_frames)
  end

  def test_a_hook_that_is_added_on_the_way_sees_the_rest
    taken_in_both_tiers(<<~RUBY, :kept_frames)
      #{PROGRAM}
      TRACE = TracePoint.new(:return, :b_return, :c_return) { p [it.event, it.method_id, (it.return_value if it.event != :c_return).class] }
      def late(&) = begin; in_c(&); ensure; TRACE.enable if $trace; end
      def early = in_c { TRACE.enable if $trace; yield 1 }
      30.times do |turn|
        $trace = turn > 27
        %i[late early].product(%i[returns breaks raises throws ensures]) { |way, kind| r = send(kind, way); TRACE.disable; p r }
      end
    RUBY
  end

  def test_a_raise_from_deeper_than_the_frames_that_are_kept
    taken_in_both_tiers(<<~RUBY, :kept_frames)
      def down(left, at) = left == 0 ? Integer("x") : left == at ? (down(left - 1, at) rescue 0) : down(left - 1, at) + 1
      def twice(left, at)
        return (Integer("x") rescue down(900, -1)) if left == 0
        left == at ? (twice(left - 1, at) rescue 0) : twice(left - 1, at) + 2
      end
      3.times { p [1, 100, 2000, 5000, 6999].map { down(7000, it) }, [100, 200, 400].map { twice(4500, it) } }
    RUBY
  end

  # Each would otherwise search thousands of frames for one that is native.
  def test_throws_far_beyond_the_frames_that_are_kept_go_to_the_vm
    same_as_interpreter(<<~RUBY).counted(kept_frames: ..100)
      def down(left)
        left == 0 ? Integer("x") : down(left - 1)
      ensure
        $sum += left
      end
      $sum = 0
      Prelude.recount
      3.times { p((down(8000) rescue $!.class), $sum) }
    RUBY
  end

  def test_a_loop_and_a_throw_outlast_the_code_that_began_them
    taken_in_both_tiers(<<~RUBY, :kept_frames)
      #{CALLERS}
      def collect = (RubyVM::YJIT.code_gc if RubyVM::YJIT.enabled?)
      def turns(at) = [1, 2, 3, 4].map { collect if it == at; it * 2 }
      def leaves(way, at) = [10, send(way) { collect if at == 1; break it }, (send(way) { collect if at == 2; Integer("x") } rescue 3)]
      12.times { |turn| p turns(turn % 5), WAYS.map { leaves(it, turn % 6) } }
    RUBY
  end

  def test_a_throw_with_no_place_to_go
    same_as_interpreter(<<~RUBY)
      def orphans = [proc { return 1 }, proc { break 2 }]
      def elsewhere = Thread.new { Thread.current.report_on_exception = false; yield }.value
      def across = elsewhere { return 1 }
      3.times { orphans.each { |block| show { block.call } }; show { across } }
    RUBY
  end

  def test_an_ended_thread_runs_its_clauses
    same_as_interpreter(<<~RUBY).counted(:kept_frames)
      #{CALLERS}
      3.times { Thread.new { guarded { in_c { guarded { Thread.exit } } } }.join; puts }
    RUBY
  end
end
