# frozen_string_literal: true

require "minitest/autorun"
require "open3"
require "rbconfig"
require "tempfile"
require "tmpdir"

require_relative "support/build"
require_relative "support/counters"

# Every test runs Ruby in a child process, so the tests' own process is never compiled.
class RutileTest < Minitest::Test
  ROOT = File.expand_path("..", __dir__)
  PRELUDE = File.join(ROOT, "test/support/prelude.rb")
  CLEAN_ENV = %w[RUBYOPT RUBYLIB RUTILE_OPTS RUBY_YJIT_ENABLE RUBY_ZJIT_ENABLE].to_h { |name| [name, nil] }.freeze
  # A child that is stuck in a loop fails its test instead of hanging the suite.
  LIMITS = { rlimit_cpu: 30 * Build::SLOWDOWN, rlimit_core: 0 }.freeze
  SERIES = RUBY_VERSION[/\d+\.\d+/]
  # An expression for the bytes that a process has mapped.
  # It uses no regexp, since the first one that is compiled reserves more.
  ADDRESS_SPACE = '(File.read("/proc/self/status").partition("VmSize:").last.to_i << 10)'
  # What `--stats` prints as a process exits.
  PRINTED_STATS = /^Rutile's counters:\n(?:\w+ +\d+\n)*Rutile's report:\n(?:  .*\n)*/

  Run = Struct.new(:out, :err, :status)

  parallelize_me!

  private

  # Asserts that `program` prints the same with Rutile as without, and returns what Rutile counted while it ran.
  # Everything is compiled at its first call, unless `options` say otherwise.
  def same_as_interpreter(program, options = "")
    expected = succeed("-r", PRELUDE, "-e", program)
    refute_empty expected.out, "the program prints nothing"
    same_as(expected, program, options)
  end

  # The same, where what is `expected` cannot be had from the interpreter.
  def same_as(expected, program, options = "")
    Tempfile.create("counters", binmode: true) do |reports|
      env = eagerly(options)
      actual = succeed("-rrutile/enable", "-r", PRELUDE, "-e", program, env:, 3 => reports)
      assert_same_text expected.out, actual.out
      assert_same_text expected.err, actual.err.b.gsub(PRINTED_STATS, "")
      Counters.new(self, File.readlines(reports.path))
    end
  end

  # `same_as_interpreter` with tier 2 at work after ten calls or iterations. The prelude enters optimized code of its
  # own, so only a new region shows that the program was optimized.
  def optimized(program, options = "")
    counters = same_as_interpreter(program, "--opt-threshold=10 --sync --stats #{options}")
    counters.counted(:optimized_region_count, :optimized_entry_count)
  end

  # Asserts that `program` agrees with the interpreter, and takes `path`, in tier 1 and with regions.
  def taken_in_both_tiers(program, path)
    same_as_interpreter(program).counted(path)
    optimized(program).counted(path)
  end

  def ruby(*arguments, env: {}, gems: false, launcher: [], **redirections)
    command = [*launcher, executable, *("--disable-gems" unless gems), "-I", File.join(ROOT, "lib"), *arguments]
    env = env.merge("RUTILE_OPTS" => "#{env["RUTILE_OPTS"]} --no-replace") if Counters::NO_REPLACE
    Run.new(*Open3.capture3(CLEAN_ENV.merge(env), *command, **LIMITS, **redirections))
  end

  def executable = RbConfig.ruby

  def succeed(...)
    ruby(...).tap { |run| assert run.status.success?, "#{run.status}: #{run.err.scrub[0, 3000]}" }
  end

  # Runs `program` with everything compiled at its first call.
  def with_rutile(program, options = "")
    succeed("-rrutile/enable", "-e", program, env: eagerly(options))
  end

  # With SPREAD=1 each block has a MiB to itself. The prelude's alone then take more than a jump reaches on arm64.
  def eagerly(options)
    return { "RUTILE_OPTS" => "--call-threshold=1 #{options}" } unless ENV.key?("SPREAD")

    { "RUTILE_OPTS" => "--call-threshold=1 --mem-size=1024 #{options}", "RUTILE_FAULT" => "spread_#{bytes_in_a_zone}" }
  end

  def bytes_in_a_zone = 1

  def needs_replacements = (skip "it is about a replacement" if Counters::NO_REPLACE)

  def needs_a_real_kernel(why) = (skip "under qemu, #{why}" if Build::EMULATED)

  def needs_calls_of(*names)
    skip "this Ruby's C compiler may have inlined #{names.join(" and ")}" if names.any? { Build.may_bypass?(_1) }
  end

  def assert_prints_only(text, run) = assert_equal([text, ""], [run.out, run.err])

  # Reports the first lines that differ, since outputs can be long.
  def assert_same_text(expected, actual)
    expected, actual = [expected, actual].map { |text| text.b.lines }
    first = (0...[expected.size, actual.size].max).find { |index| expected[index] != actual[index] } || 0
    assert_equal expected[first, 6].join, actual[first, 6].join, "Rutile's output differs at line #{first + 1}"
  end
end
