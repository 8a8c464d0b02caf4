# frozen_string_literal: true

require "test_helper"
require_relative "support/extension"

class PerfTest < RutileTest
  TIERS = { 1 => "--max-tier=1", 2 => "--opt-threshold=10 --sync" }.freeze
  MAP = <<~'RUBY'
    def map = File.readlines("/tmp/perf-#{$$}.map", chomp: true).map { |line| line.split(" ", 3) }
    def name_at(address) = map.find { |start, size, _| (1..size.hex).cover?(address - start.hex) }&.last
    at_exit { File.delete("/tmp/perf-#{$$}.map") }
  RUBY

  # The calls that have returned, raised or thrown on the way must have left nothing in the chain.
  def test_frame_pointers_lead_through_each_native_call_and_out_to_the_vm
    Extension.built("walker") do |library|
      TIERS.each do |tier, options|
        names = with_perf(<<~RUBY, options, "-r#{library}").out.lines(chomp: true)
          def down(n, count) = n.zero? ? walk(count) : down(n - 1, count).itself
          def fail_at(n) = n.zero? ? raise : fail_at(n - 1).itself
          def busy = [down(3, 0), catch { |tag| [1].each { throw tag } }, Kernel.catch { fail_at(3) rescue 1 }]
          def top(count) = busy && down(20, count)
          100.times { top(0) }
          method(:top).call(#{tier == 1 ? 23 : 3}).each { |address| puts name_at(address) }
        RUBY
        expected = ["[tier #{tier}] down@-e:1"] * (tier == 1 ? 21 : 3)
        expected += ["[tier 1] top@-e:4", "[rutile] shared routines"] if tier == 1
        assert_equal expected, names
      end
    end
  end

  def test_a_child_has_a_map_at_once_and_adds_to_it_alone
    assert_prints_only "true true false", with_perf(<<~RUBY)
      def named?(name) = map.any? { |entry| entry.last.include?(name) }
      def early = 1
      def late = 2
      method(:early).call
      Process.wait(fork { print named?("early@"), " "; method(:late).call; print named?("late@"), " " })
      print named?("late@")
    RUBY
  end

  def test_yjits_flag_turns_it_on
    run = succeed("--yjit-perf", "--yjit-call-threshold=1", "-rrutile", "-e", "#{MAP}puts map.map(&:last)")
    assert_includes run.out, "[tier 1] map@-e:1"
  end

  def test_without_the_option_there_is_no_map
    assert_prints_only "false", succeed("-rrutile/enable", "-e", <<~'RUBY')
      path = "/tmp/perf-#{$$}.map"
      print File.exist?(path) && File.stat(path).mtime >= File.stat("/proc/self").mtime
    RUBY
  end

  def test_programs_behave_the_same
    optimized(<<~'RUBY', "--perf").counted(:deopt_count, :exit_stack_limit, :exit_once)
      at_exit { File.delete("/tmp/perf-#{$$}.map") if defined?(Rutile) }
      def depth(n) = n.zero? ? 0 : depth(n - 1) + 1
      def find(list, wanted) = list.each { |item| return item + 1 if item == wanted }
      def late(n) = n == 80 ? /#{n}/o : n * (n < 90 ? 2 : 0.5)
      show { Array.new(100) { |n| [find([1, n], n), late(n), depth(n)] } }
      show { Fiber.new { depth(1300) }.resume }
      show { Thread.new { depth(9000) }.value }
      show { begin; depth(10**7); rescue SystemStackError => e; e.class; end }
    RUBY
  end

  private

  def with_perf(program, options = "", *flags)
    env = { "RUTILE_OPTS" => "--perf --call-threshold=1 #{options}" }
    succeed("-rrutile/enable", *flags, "-e", "eval(#{MAP.dump}); #{program}", env:)
  end
end
