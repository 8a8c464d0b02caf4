# frozen_string_literal: true

require "test_helper"

class Tier2BackgroundTest < RutileTest
  # Too high for the prelude, so every region is the program's.
  OPTIONS = "--opt-threshold=100 --stats"

  # `settle` repeats its block until a new region has been entered, and returns the distinct results.
  SETUP = <<~'RUBY'
    def count(name) = Rutile.stats[name]
    def used = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID)
    def settle
      return [yield] unless defined?(Rutile)
      deadline, results = used + 10, []
      %i[optimized_region_count optimized_entry_count].each do |name|
        before = count(name)
        (results |= [yield]; abort "#{name} stayed at #{before}" if used > deadline) while count(name) == before
      end
      results
    end
    def fresh(n) = eval("->(i = 0, x = 0.5) { (x += i * #{n}; i += 1) while i < 500; x }")
    def flood = Array.new(60) { fresh(it) }.sum(&:call)
  RUBY

  def test_a_region_arrives_while_its_loop_runs
    in_background(<<~RUBY).counted(:loop_region)
      code = fresh(3)
      show { settle { code.call } }
    RUBY
  end

  def test_an_assumption_ends_while_its_region_is_compiled
    in_background(<<~'RUBY')
      $VERBOSE = nil
      wrong = (1..60).reject do |n|
        eval("def rate = 1; def run(i = 0, total = 0) = ((total += rate; i += 1) while i < #{100 + n * 5}; total)")
        run
        eval("def rate = 2")
        sleep 0.001
        run == 200 + n * 10
      end
      code = fresh(3)
      p wrong, settle { code.call }
    RUBY
  end

  def test_code_is_collected_and_moved_while_it_is_compiled
    in_background(<<~RUBY)
      3.times { p flood; GC.start; p flood; GC.compact }
      code = fresh(3)
      p settle { code.call }
    RUBY
  end

  def test_both_sides_of_a_fork_go_on_optimizing
    in_background(<<~RUBY)
      3.times do |n|
        flood
        code = fresh(n)
        Process.wait(fork { p settle { code.call }; n == 0 ? exit!(0) : Prelude.silence })
        p $?.success?
      end
      code = fresh(9)
      p settle { code.call }
    RUBY
  end

  def test_the_thread_is_invisible_and_takes_no_signals
    in_background(<<~RUBY)
      code, signals = fresh(3), Queue.new
      trap(:USR1) { signals << Thread.current }
      p settle { code.call }, Thread.list.size
      p Array.new(20) { fresh(it).call; Process.kill(:USR1, Process.pid); signals.pop == Thread.main }.uniq
      begin; Queue.new.pop; rescue Exception => e; p e.class; end
    RUBY
  end

  def test_the_process_ends_with_work_in_the_queue
    endings = { "" => 0, "exit 3" => 3, "exit! 4" => 4, "raise" => 1, "exec 'true'" => 0, "at_exit { flood }" => 0 }
    endings.each do |ending, status|
      run = enabled("flood; #{ending}")
      assert_equal status, run.status.exitstatus, "#{ending}: #{run.err}"
    end
  end

  def test_one_core_is_enough
    core = File.read("/proc/self/status")[/^Cpus_allowed_list:\s*(\d+)/, 1]
    run = enabled("code = fresh(3); p settle { code.call }", launcher: ["taskset", "-c", core])
    assert_equal "[374250.5]\n", run.out, run.err
  end

  private

  def in_background(program)
    same_as_interpreter(SETUP + program, OPTIONS).counted(:optimized_region_count, :optimized_entry_count)
  end

  def enabled(program, **how)
    ruby("-rrutile/enable", "-e", SETUP + program, env: { "RUTILE_OPTS" => OPTIONS }, **how)
  end
end
