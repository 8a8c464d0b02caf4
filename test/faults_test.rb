# frozen_string_literal: true

require "etc"
require "test_helper"

# The checking build reads RUTILE_FAULT, and says when the fault strikes.
class FaultsTest < RutileTest
  # It compiles blocks and a region, invalidates both while they wait in a call, and collects.
  PROGRAM = <<~RUBY
    def rate = 1
    def change = (Object.remove_method(:rate); Object.define_method(:rate) { 2.5 }; RubyVM::YJIT.code_gc)
    def total(sum, i) = (while (i += 1) < 40; sum += rate; change if i == 30; end; sum)
    p total(0, 0)
  RUBY
  OUTPUT = "52.5\n"
  OPTIONS = "--call-threshold=1 --opt-threshold=5"

  def test_each_mmap_fails = fail_each("mmap")
  def test_each_mremap_fails = fail_each("mremap")
  def test_each_mprotect_fails = fail_each("mprotect")
  def test_malloc_fails = fail_each("malloc", [1, 2, 30, 300, 1000, 2000, 3000, 5000, 7000])

  %w[analyze choose lower assemble link].each do |stage|
    define_method(:"test_tier1_panics_as_it_comes_to_#{stage}") { fail_each("tier1_#{stage}", [1, 2, 5, 11, 23]) }
  end

  %w[lower optimize allocate assemble install].each do |stage|
    define_method(:"test_tier2_panics_as_it_comes_to_#{stage}") { fail_each("tier2_#{stage}") }
  end

  def test_the_compiler_thread_panics
    skip "there is no such thread with one core" if Etc.nprocessors == 1
    %w[tier2_optimize tier2_allocate].each { |step| assert_includes until_optimized("#{step}_1").err, struck(step) }
  end

  def test_the_compiler_thread_cannot_start
    skip "there is no such thread with one core" if Etc.nprocessors == 1
    assert_equal struck("thread"), until_optimized("thread_1+").err
  end

  def test_the_process_may_have_no_more_mappings
    needs_a_real_kernel "the emulator would have none either"
    skip "the limit is too high to reach" if File.read("/proc/sys/vm/max_map_count").to_i > 2**20
    # The checking build copies each page that it writes, so with larger pages `malloc` needs more in hand.
    assert_goes_on_compiling <<~RUBY, "MALLOC_TOP_PAD_" => (32 * Build::PAGE_SIZE).to_s
      GC.disable
      Array.new(4000) { "room" * 500 }.each(&:clear)
      MAP = [#{Build::SYSCALLS[:mmap]}, 0, 4096, 0, 0x22, -1, 0]
      begin
        (0..).each { MAP[3] = it % 2; syscall(*MAP) }
      rescue Errno::ENOMEM
      end
    RUBY
  end

  def test_the_process_forbids_itself_to_make_pages_executable
    # PR_SET_MDWE, with PR_MDWE_REFUSE_EXEC_GAIN
    forbid = "$VERBOSE = nil; syscall(#{Build::SYSCALLS[:prctl]}, 65, 1, 0, 0, 0)\n"
    skip "this kernel cannot" unless ruby("-e", forbid).status.success?
    assert_goes_on_compiling forbid
  end

  def test_collections_at_any_moment
    (2..12).each do |blocks|
      run = run_with("collect_#{blocks}", "#{PROGRAM}p Rutile.stats[:code_gc_count] > 1")
      assert_prints_only "#{OUTPUT}true\n", run
    end
  end

  private

  def struck(step) = "rutile: injected a fault in #{step}\n"

  def run_with(fault, program, options = "--sync", env: {})
    env = { "RUTILE_FAULT" => fault, "RUTILE_OPTS" => "#{OPTIONS} #{options}", **env }
    succeed("-rrutile/enable", "-e", program, env:)
  end

  # Fails the first such step, then the second, and so on until the program has no more: once, and from then on.
  def fail_each(step, turns = 1..)
    count = turns.take_while do |turn|
      runs = ["", "+"].map { |lasting| Thread.new { run_with("#{step}_#{turn}#{lasting}", PROGRAM) } }.map(&:value)
      runs.each do |run|
        assert_equal OUTPUT, run.out, "#{step} #{turn}"
        assert_match(/\A(#{struck(step)}(rutile: not enabled: the system refused .*\n)?)?\z/, run.err)
      end
      runs.all? { |run| run.err.start_with?(struck(step)) }
    end.size
    assert_operator count, :>, 0, "no fault was injected; this needs the checking build"
  end

  def until_optimized(fault)
    run_with(fault, <<~RUBY, "").tap { |run| assert_equal "[4950]\n", run.out }
      def total(sum, i) = (sum += i while (i += 1) < 100; sum)
      totals = []
      totals |= [total(0, 0)] until Rutile.stats[:optimized_region_count] > 0
      p totals
    RUBY
  end

  def assert_goes_on_compiling(setup, env = {})
    counted = "p Rutile.stats.then { [it[:optimized_region_count] > 1, it[:code_gc_count], it[:side_exit_count]] }"
    assert_prints_only "#{OUTPUT}[true, 1, 0]\n", run_with(nil, "$VERBOSE = nil\n#{setup}#{PROGRAM}#{counted}", env:)
  end
end
