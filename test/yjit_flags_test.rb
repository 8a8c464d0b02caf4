# frozen_string_literal: true

require "test_helper"

# YJIT's settings go on meaning what they did.
class YjitFlagsTest < RutileTest
  FIRST_COMPILED_CALL = <<~RUBY
    def one = 1
    print((1..99).find { method(:one).call && RubyVM::YJIT.insns_compiled(method(:one)).any? })
  RUBY
  FILL_MEMORY = <<~RUBY
    kept = Array.new(1500) { |n| eval("->(a) { \#{"a = [a, \#{n}].max + 1; " * 8} }").tap { |code| code.call(1) } }
    print RubyVM::YJIT.runtime_stats.values_at(:code_region_size, :yjit_alloc_size).sum < 1.5 * 2**20
  RUBY
  SWITCHES = "print %i[stats_enabled? log_enabled? trace_exit_locations_enabled?].map { RubyVM::YJIT.send(_1) }"

  def test_call_threshold_from_every_source
    assert_prints_only "30", succeed("--yjit", "-rrutile", "-e", FIRST_COMPILED_CALL)
    assert_prints_only "7", succeed("--yjit-call-threshold=7", "-rrutile", "-e", FIRST_COMPILED_CALL)
    env = { "RUBYOPT" => "--yjit-call-threshold=8" }
    assert_prints_only "8", succeed("-rrutile", "-e", FIRST_COMPILED_CALL, env:)
    assert_prints_only "9", succeed("-rrutile", "-e", "RubyVM::YJIT.enable(call_threshold: 9); #{FIRST_COMPILED_CALL}")
    renamed = "$0 = 'server'; require 'rutile'; RubyVM::YJIT.enable; #{FIRST_COMPILED_CALL}"
    assert_prints_only "5", succeed("--yjit-disable", "--yjit-call-threshold=5", "-e", renamed)
  end

  def test_rutiles_own_options_come_first
    env = { "RUTILE_OPTS" => "--call-threshold=3" }
    assert_prints_only "3", succeed("--yjit-call-threshold=7", "-rrutile", "-e", FIRST_COMPILED_CALL, env:)
  end

  def test_memory_limits
    { "--yjit" => false, "--yjit-mem-size=1" => true, "--yjit-exec-mem-size=1" => true }.each do |flag, is_bounded|
      assert_prints_only is_bounded.to_s, succeed(flag, "--yjit-call-threshold=1", "-rrutile", "-e", FILL_MEMORY)
    end
    run = succeed("-rrutile", "-e", "RubyVM::YJIT.enable(mem_size: 1, call_threshold: 1); #{FILL_MEMORY}")
    assert_prints_only "true", run
  end

  # A collection waits until compiling has taken a small enough share of the time.
  def test_code_gc
    run = succeed(*%w[--yjit-code-gc --yjit-mem-size=1 --yjit-call-threshold=1 -rrutile -e], <<~RUBY)
      #{FILL_MEMORY}
      print((1..1000).any? { kept.sample.call(sleep(0.05)) && RubyVM::YJIT.runtime_stats(:code_gc_count).positive? })
    RUBY
    assert_prints_only "truetrue", run
  end

  def test_values_beyond_our_range_are_taken
    flags = %w[--yjit-mem-size=1100 --yjit-max-versions=1000 --yjit-call-threshold=0 --yjit-cold-threshold=5]
    assert_prints_only "true", succeed(*flags, "-rrutile", "-e", "print Rutile.enabled?")
  end

  def test_max_versions
    program = <<~RUBY
      def pick(a, b) = [a && b, b].size
      pick(1, 1); pick(nil, 1); pick(1, nil); pick(1.5, :a); pick(:a, 1.5); pick("a", 1); pick(true, true)
      print Rutile.stats[:compiled_block_count]
    RUBY
    settings = [["--yjit-max-versions=1", ""], ["--yjit", "--max-versions=1"], ["--yjit", ""]]
    flag, own, usual = settings.map do |word, more|
      succeed(word, "--yjit-call-threshold=1", "-rrutile", "-e", program, env: { "RUTILE_OPTS" => more }).out.to_i
    end
    assert_equal own, flag
    assert_operator flag, :<, usual
  end

  def test_quiet_stats_and_log
    { "--yjit" => [false, false], "--yjit-stats=quiet" => [true, false], "--yjit-log=quiet" => [false, true] }
      .each { |flag, on| assert_prints_only [*on, false].inspect, succeed(flag, "-rrutile", "-e", SWITCHES) }
    run = succeed("-rrutile", "-e", "RubyVM::YJIT.enable(stats: :quiet, log: :quiet); #{SWITCHES}")
    assert_prints_only "[true, true, false]", run
  end

  def test_stats_are_printed_once
    [succeed("--yjit-stats", "-rrutile", "-e", "1"), succeed("-rrutile", "-e", "RubyVM::YJIT.enable(stats: true)")]
      .each { |run| assert_match(/\A#{PRINTED_STATS}\z/o, run.err) }
  end

  def test_the_log_goes_where_yjits_would
    line = /^\d+\.\d+: compiled block one@-e:1 /
    assert_match line, succeed("--yjit-log", "-rrutile", "-e", FIRST_COMPILED_CALL).err
    assert_match line, succeed("-rrutile", "-e", "RubyVM::YJIT.enable(log: true); #{FIRST_COMPILED_CALL}").err
    Dir.mktmpdir do |directory|
      refute_match line, succeed("--yjit-log=#{directory}", "-rrutile", "-e", FIRST_COMPILED_CALL).err
      assert_match line, File.read(Dir["#{directory}/yjit_*.log"].first)
    end
  end

  def test_trace_exits_leaves_a_dump
    Dir.mktmpdir do |directory|
      run = succeed("--yjit-trace-exits", "--yjit-call-threshold=1", "-rrutile", "-e", <<~'RUBY', chdir: directory)
        def once = /#{1}/o
        once
      RUBY
      assert_includes run.err, "yjit_exit_locations.dump"
      dump = Marshal.load(File.binread("#{directory}/yjit_exit_locations.dump")) # rubocop:disable Security/MarshalLoad
      assert_equal 1, dump[:frames].values.find { |frame| frame[:name] == "Object#once" }[:total_samples]
    end
  end
end
