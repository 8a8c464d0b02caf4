# frozen_string_literal: true

require "test_helper"

# Under a limit on address space, running out stops the compiler and never the program.
class AddressSpaceTest < RutileTest
  def test_compiling_stops_when_the_address_space_is_full
    assert_prints_only "[4950, 4950]\n", succeed("-rrutile/enable", "-e", <<~RUBY)
      def hoard(all, size) = loop { all << String.new(capacity: size) }
      def total(sum, i) = (sum += [i, 99].min while (i += 1) < 100; sum)
      all = Array.new(100_000).clear
      #{Build::LIMITING} Process.setrlimit(:AS, #{ADDRESS_SPACE} + 20_000_000)
      [500_000, 20_000, 2000].each do |size|
        hoard(all, size)
      rescue NoMemoryError
        next
      end
      least = most = total(0, 0)
      2000.times { n = total(0, 0); least = n if n < least; most = n if n > most }
      all.each(&:clear)
      p [least, most]
    RUBY
  end

  # Buffers that had been reserved would outlast the room for objects, which the VM cannot do without.
  def test_a_limit_that_another_process_sets_raises_when_it_is_reached
    { as: "VmSize", data: "VmData" }.each do |resource, field|
      assert_prints_only "3\n", succeed("-rrutile/enable", "-e", <<~RUBY)
        def hoard(all, size) = (all << String.new(capacity: size) while true)
        all, failures = Array.new(100_000).clear, 0
        15.times { GC.start; 100.times { String.new(capacity: 3000) } }
        used = File.read("/proc/self/status").partition("#{field}:").last.to_i << 10
        system("prlimit", "--pid=\#{$$}", "--#{resource}=\#{used + 20_000_000}", exception: true)
        [500_000, 20_000, 4000].each do |size|
          hoard(all, size)
        rescue NoMemoryError
          failures += 1
        end
        all.each(&:clear)
        p failures
      RUBY
    end
  end

  # The collector aborts if that list must grow when there is no memory.
  def test_code_adds_nothing_to_the_collectors_list_of_weak_references
    program = <<~'RUBY'
      1000.times { Object.const_set("C#{it}", Object.new) }
      eval "def all = [#{Array.new(1000) { "C#{it}.frozen?" }.join(", ")}]"
      3.times { all }
      GC.start
      p [GC.latest_gc_info(:weak_references_count), Rutile.stats[:compiled_block_count]]
    RUBY
    interpreted, = JSON.parse(succeed("-rrutile", "-e", program).out)
    native, blocks = JSON.parse(succeed("-rrutile", "-e", "Rutile.enable(call_threshold: 1)", "-e", program).out)
    assert_operator blocks, :>, 0
    assert_operator native, :<, interpreted + 500
  end

  def test_a_limited_address_space_is_left_to_the_program
    program = "p [Rutile.enabled?, #{ADDRESS_SPACE}]"
    _, alone = JSON.parse(succeed("-rrutile", "-e", program, rlimit_as: 2**30).out)
    is_enabled, size = JSON.parse(succeed("-rrutile/enable", "-e", program, rlimit_as: 2**30).out)
    assert is_enabled
    assert_operator size - alone, :<, 2**26
  end
end
