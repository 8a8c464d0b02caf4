# frozen_string_literal: true

require "test_helper"

class StatsTest < RutileTest
  KEYS = %w[compiled_block_count side_exit_count invalidation_count compile_time_ns code_region_size alloc_size
            optimized_region_count].freeze

  def test_the_keys_are_there_before_and_after_it_starts
    %w[-rrutile -rrutile/enable].each do |flag|
      run = succeed(flag, "-e", "puts Rutile.stats.select { |key, count| Symbol === key && Integer === count }.keys")
      assert_empty KEYS - run.out.split
    end
  end

  def test_compiling_takes_time_and_memory
    same_as_interpreter(<<~'RUBY').counted(:compile_time_ns, :code_region_size, :alloc_size, compiled_iseq_count: 300..)
      show { Array.new(300) { |n| eval("->(a) { a * #{n} }") }.sum { |scale| scale.call(2) } }
    RUBY
  end

  def test_every_side_exit_has_a_reason
    counters = same_as_interpreter(<<~RUBY).counted(:exit_stack_limit, :exit_tracing)
      def dive = dive + 1
      show { begin; dive; rescue SystemStackError; :overflowed; end }
      show { trace = TracePoint.new(:c_call) {}; trace.enable; 1.to_s; trace.disable }
    RUBY
    by_reason = counters.nonzero.select { |name, _| name.start_with?("exit_") }
    assert_equal counters[:side_exit_count], by_reason.values.sum
  end

  # The reader is another process, so it can see the maps in the middle of a write.
  def test_no_memory_is_writable_and_executable
    needs_a_real_kernel "the maps are the emulator's"
    program = <<~'RUBY'
      Rutile.enable(call_threshold: 1)
      500.times { |n| eval("def step = #{n}; def run(a) = a + step"); run(1); run(0.5) }
      print Rutile.stats[:invalidation_count].positive?
    RUBY
    Open3.popen2(CLEAN_ENV, RbConfig.ruby, "--disable-gems", "-r#{ROOT}/lib/rutile", "-e", program) do |_, out, child|
      modes = watch_modes(child)
      assert_equal "true", out.read
      assert_includes modes, "r-x"
      assert_empty modes.grep(/wx/)
    end
  end

  def test_instructions_are_counted_only_on_request
    program = "def count(n = 0) = (n += 1 while n < 1000); p count"
    same_as_interpreter(program).counted(:compiled_block_count, native_insn_count: 0)
    run = succeed("-rrutile/enable", "-e", program, env: { "RUTILE_OPTS" => "--stats" })
    assert_operator run.err[/native_insn_count\D+([\d,_]+)/, 1].delete(",_").to_i, :>=, 8000
  end

  private

  def watch_modes(child, modes = [])
    modes |= File.read("/proc/#{child.pid}/maps").scan(/^\S+ (...)/).flatten while child.alive?
    modes
  rescue Errno::ENOENT, Errno::ESRCH, Errno::EACCES
    modes
  end
end
