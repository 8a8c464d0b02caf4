# frozen_string_literal: true

require "fileutils"
require "test_helper"

# When Rutile starts, and what happens when it cannot.
class StartTest < RutileTest
  PROBE = <<~RUBY
    def triple(n) = n * 3
    total = (1..100).sum { |n| triple(n) }
    print total, " ", Rutile.enabled?, " ", Rutile.stats[:compiled_block_count].positive?
  RUBY
  COMPILED = "15150 true true"
  INTERPRETED = "15150 false false"

  def test_starts_silently_with_and_without_gems
    [true, false].each { |gems| assert_prints_only COMPILED, succeed("-rrutile/enable", "-e", PROBE, gems:) }
  end

  def test_starts_silently_with_warnings_on
    assert_prints_only COMPILED, succeed("-w", "-rrutile/enable", "-e", PROBE)
  end

  def test_starts_through_rubyopt
    assert_prints_only COMPILED, succeed("-e", PROBE, env: { "RUBYOPT" => "-rrutile/enable" })
  end

  def test_require_alone_does_not_start_it
    assert_prints_only INTERPRETED, succeed("-rrutile", "-e", PROBE)
  end

  def test_enable_may_be_called_again
    run = succeed("-rrutile", "-e", "print Rutile.enable, Rutile.enable, ' '; #{PROBE}")
    assert_prints_only "truetrue #{COMPILED}", run
  end

  def test_takes_over_from_yjit
    assert_prints_only COMPILED, succeed("--yjit", "-rrutile", "-e", PROBE)
  end

  def test_takes_over_from_inside_a_loop_that_yjit_compiled
    assert_prints_only "45 1045 #{COMPILED}", succeed("--yjit", "--yjit-call-threshold=1", "-e", <<~RUBY)
      def step(n) = n
      def run(switch_at, total = 0, n = 0)
        while n < 10
          require "rutile" if n == switch_at
          Object.define_method(:step) { |k| k + 500 } if n == switch_at + 3
          total += step(n)
          n += 1
        end
        total
      end
      print run(-10), " ", run(5), " "
      #{PROBE}
    RUBY
  end

  def test_declines_beside_zjit
    skip "this Ruby was built without ZJIT" unless Build::VM_CONSTANTS.include?(:ZJIT)

    assert_declined(/ZJIT.*--zjit/, succeed("--zjit", "-rrutile/enable", "-e", "Rutile.enable; #{PROBE}"))
  end

  def test_declines_beside_rjit
    skip "this Ruby was built without RJIT" unless Build::VM_CONSTANTS.include?(:RJIT)

    assert_declined(/RJIT.*--rjit/, succeed("--rjit", "-rrutile/enable", "-e", PROBE, gems: true))
  end

  def test_declines_without_its_native_library
    Dir.mktmpdir do |directory|
      Dir.glob("**/*.rb", base: "#{ROOT}/lib").each do |file|
        FileUtils.mkdir_p(File.dirname("#{directory}/#{file}"))
        FileUtils.cp("#{ROOT}/lib/#{file}", "#{directory}/#{file}")
      end
      run = succeed("-r#{directory}/rutile/enable", "-e", "print Rutile.enabled?")
      assert_equal "false", run.out
      assert_match(/\Arutile: not enabled: .*native library.*\n\z/, run.err)
    end
  end

  private

  def assert_declined(cause, run)
    assert_equal INTERPRETED, run.out
    assert_match(/\Arutile: not enabled: .*#{cause}.*\n\z/, run.err)
  end
end
