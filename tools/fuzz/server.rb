# frozen_string_literal: true

# The Ruby end of `cargo xtask fuzz`. For each line on stdin, it runs ./program.rb in a forked child that writes to
# ./output. The line has a time limit in seconds. If a fault and options follow, the child starts Rutile with those.
#
# The answer is "hang", "signal NAME" or "exit STATUS". If the program ran to its end, its counts before and after
# follow, and the names of what it reached. Tabs separate the fields, both ways.
#
# The loop is in the main script, which is already running when Rutile starts, and it calls only C methods. So nothing
# is compiled here, and every child begins from the same state.

COUNTS = %i[compiled_block_count optimized_region_count optimized_entry_count collections].freeze
NOTHING = COUNTS.to_h { [_1, 0] }.freeze

# Under the least memory limit, the server uses up all but this much, so that programs meet the limit.
LEAST_LIMIT = 1 << 20
ROOM = 48 << 10
BALLAST = [] # rubocop:disable Style/MutableConstant

def native = Rutile.const_get(:Native)

def fill_memory
  source = "->(z) { #{"z = z.to_s.size; " * 20} }"
  1000.times do
    break if Rutile.stats.values_at(:code_region_size, :alloc_size).sum > LEAST_LIMIT - ROOM

    BALLAST << RubyVM::InstructionSequence.compile(source).eval.tap { _1.call(1) }
  end
end

trap("ABRT", "SYSTEM_DEFAULT") # A panic has said where it is, and Ruby's own report is slow to write.
# Under a limit on the address space instead, Rutile would not compile in the background.
{ CORE: 0, FSIZE: 16 << 20, DATA: 4 << 30 }.each { |resource, limit| Process.setrlimit(resource, limit) }
if defined?(Rutile)
  exit 1 unless Rutile.enable
  fill_memory if ENV.fetch("RUTILE_OPTS", "").split.include?("--mem-size=1")
  rutile = native
end
# What has grown old is neither marked nor written to in a child's minor collections.
GC.measure_total_time = false
4.times { GC.start }

while (request = $stdin.gets(chomp: true))
  limit, fault, options = request.split("\t", 3)
  reader, writer = IO.pipe
  unless (child = Process.fork)
    $stdin.reopen(File::NULL)
    $stdout.reopen("output", "w")
    $stderr.reopen($stdout)
    $stdout.sync = false
    if fault
      ENV.update("RUTILE_FAULT" => fault, "RUTILE_OPTS" => options)
      require "rutile/enable"
      rutile = native
    end
    program = RubyVM::InstructionSequence.compile_file("program.rb")
    before = NOTHING.merge(rutile&.stats || {}, collections: GC.count)
    program.eval
    # The program may have left hooks and operators that print, and may have redefined `to_s`.
    $stdout.reopen(File::NULL)
    GC.stress = false
    reached = rutile&.reached
    after = NOTHING.merge(rutile&.stats || {}, collections: GC.count)
    counts = before.values_at(*COUNTS).concat(after.values_at(*COUNTS))
    writer.syswrite("#{format("%d " * counts.size, *counts)}\n#{reached}")
    exit!(0)
  end
  writer.close
  finished = reader.wait_readable(limit.to_f)
  Process.kill(:KILL, child) unless finished
  _, status = Process.wait2(child)
  ending = status.signaled? ? "signal #{Signal.signame(status.termsig)}" : "exit #{status.exitstatus}"
  $stdout.syswrite("#{finished ? ending : "hang"}\t#{reader.read.tr("\n", "\t")}\n")
  reader.close
end
