# frozen_string_literal: true

require "test_helper"

# Who ends up running the program: Rutile or YJIT.
class YjitEnableTest < RutileTest
  # Prints what has compiled code, and whether YJIT's Array#each is installed.
  PROBE = <<~RUBY
    def triple(n) = n * 3
    100.times { triple(1) }
    yjit = RubyVM::YJIT.runtime_stats(:compiled_block_count).to_i.positive?
    print Rutile.stats[:compiled_block_count].positive? ? :rutile : yjit ? :yjit : :nothing
    print " each" if Array.instance_method(:each).source_location
  RUBY
  TWICE = "print RubyVM::YJIT.enabled?, RubyVM::YJIT.enable, RubyVM::YJIT.enable, RubyVM::YJIT.enabled?, ' '"
  STARTED = "falsetruefalsetrue"

  def test_enable_starts_rutile_and_answers_as_yjit_does
    assert_prints_only "#{STARTED} ", succeed("-e", TWICE)
    [[], %w[--yjit-disable], %w[-w]].each do |flags|
      assert_prints_only "#{STARTED} rutile", succeed(*flags, "-rrutile", "-e", "#{TWICE}; #{PROBE}")
    end
  end

  def test_enable_is_false_once_rutile_runs
    assert_prints_only "false rutile", succeed("-rrutile/enable", "-e", "print RubyVM::YJIT.enable, ' '; #{PROBE}")
  end

  def test_wrong_arguments_raise_yjits_errors_and_start_nothing
    program = <<~RUBY
      [{ mem_size: 0 }, { mem_size: 2049 }, { mem_size: "8" }, { mem_size: 1.5 }, { call_threshold: 0 },
       { call_threshold: :soon }, { turbo: true }, { "stats" => true }, { max_tier: 1 }, 7].each do |wrong|
        wrong == 7 ? RubyVM::YJIT.enable(7) : RubyVM::YJIT.enable(**wrong)
      rescue ArgumentError => e
        p e, RubyVM::YJIT.enabled?
      end
    RUBY
    expected = succeed("-e", program).out
    assert_equal 10, expected.lines.count("false\n")
    assert_prints_only expected, succeed("-rrutile", "-e", program)
  end

  def test_enable_takes_all_that_yjit_does
    ["mem_size: 2048, stats: nil", "mem_size: false, call_threshold: nil, log: false"].each do |keywords|
      assert_prints_only "rutile", succeed("-rrutile", "-e", "RubyVM::YJIT.enable(#{keywords}); #{PROBE}")
    end
    assert_prints_only "true", succeed("-rrutile", "-e", "print RubyVM::YJIT.enable(call_threshold: 2**40)")
  end

  def test_it_takes_over_however_yjit_was_started
    assert_prints_only "rutile each", succeed("--yjit", "-rrutile", "-e", PROBE)
    assert_prints_only "rutile each", succeed("-rrutile", "-e", PROBE, env: { "RUBY_YJIT_ENABLE" => "1" })
    assert_prints_only "rutile each", succeed("-e", "RubyVM::YJIT.enable; require 'rutile'; #{PROBE}")
    assert_prints_only "nothing", succeed("--yjit", "--yjit-disable", "-rrutile", "-e", PROBE)
  end

  def test_disable_leaves_yjit_as_it_was
    env = { "RUTILE_OPTS" => "--turbo --disable" }
    assert_prints_only "yjit each", succeed("--yjit", "-rrutile/enable", "-e", PROBE, env:)
    assert_prints_only "#{STARTED} yjit each", succeed("-rrutile", "-e", "#{TWICE}; #{PROBE}", env:)
    assert_prints_only "falsenothing", succeed("-rrutile", "-e", "print Rutile.enable(disable: false); #{PROBE}", env:)
    run = succeed("-rrutile", "-e", "Rutile.enable(disable: true); RubyVM::YJIT.enable; #{PROBE}")
    assert_prints_only "yjit each", run
  end

  def test_yjit_runs_where_rutile_declines
    env = { "RUTILE_OPTS" => "--turbo" }
    runs = { "#{STARTED} yjit each" => succeed("-rrutile", "-e", "#{TWICE}; #{PROBE}", env:),
             "yjit each" => succeed("--yjit", "-rrutile", "-e", PROBE, env:) }
    runs.each do |expected, run|
      assert_equal expected, run.out
      assert_match(/\Arutile: not enabled: .*--turbo.*\n\z/, run.err)
    end
  end
end
