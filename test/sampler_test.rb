# frozen_string_literal: true

require "test_helper"

class SamplerTest < RutileTest
  # A task clock of this thread's time in user mode.
  EVENT = [1, 64, 1, 0, 0, 0, 1 << 5, 0, 0].pack("L2Q7")

  # The rivals on its core take over whenever it reads its processor time, which is between the kernel's ticks.
  def test_a_thread_that_misses_the_ticks_is_still_sampled_evenly
    skip "performance events are forbidden here" unless ruby("-e", <<~RUBY).status.success?
      syscall(#{Build::SYSCALLS[:perf_event_open]}, [event = #{EVENT.dump}].pack("P").unpack1("Q"), 0, -1, -1, 0)
    RUBY
    long, short = sample_lengths(<<~RUBY).partition { |seconds| seconds > 0.03 }
      parent = $$
      6.times { fork { nil while Process.ppid == parent; exit! } }
      text = "ab" * 50_000
      text.include?("abb") until Process.times.utime > 0.3
    RUBY
    assert_operator short.sum, :>, [long.sum * 3, 0.15].max
  end

  def test_the_program_has_no_more_descriptors
    program = 'Thread.new { p Dir.children("/proc/self/fd").size }.join'
    assert_equal succeed("-e", program).out, recorded(program).first.out
  end

  private

  def recorded(program)
    Dir.mktmpdir do |dir|
      launcher = ["taskset", "-c", File.read("/proc/self/status")[/^Cpus_allowed_list:\s*(\d+)/, 1]]
      env = { "RUTILE_OPTS" => "--record=recording" }
      [succeed("-rrutile/enable", "-e", program, env:, launcher:, chdir: dir), File.binread("#{dir}/recording")]
    end
  end

  def sample_lengths(program) = recorded(program).last.scan(/^sample\t(\d+)/).map { |(time)| time.to_i / 1e9 }
end
