# frozen_string_literal: true

# The Ruby end of `cargo xtask fuzz`. For each line on stdin, it runs ./program.rb in a forked child that writes to
# ./output. The line has a time limit in seconds. If a fault and options follow, the child starts Rutile with those.
#
# The answer is "hang", "signal NAME" or "exit STATUS". If the program ran to its end, its counts before and after
# follow, and the names of what it reached. Tabs separate the fields, both ways.
#
# The loop calls only C methods, so that children begin from states that differ only by its own code.

COUNTS = %i[compiled_block_count optimized_region_count optimized_entry_count collections].freeze
NOTHING = COUNTS.to_h { [_1, 0] }.freeze

# Under the least memory limit, a program is left so little room that it meets the limit. The server uses up most of
# the rest, but for what its loop's code may come to take.
LEAST_LIMIT = 1 << 20
PROGRAM_ROOM = 48 << 10
SERVER_ROOM = 128 << 10
BALLAST = [] # rubocop:disable Style/MutableConstant

# By default Rutile compiles only what hot code has paid for, which no short program would. So each child runs these
# loops first. One pays until it is optimized, and pays more for each turn if its code is long.
PAYER = "->(turns) { z = 0#{" + turns - turns" * 10}; z += 1 while z < turns }".freeze
PAYERS = 8
TURNS = 30_000

# Under a limit on memory Rutile has no buffers and no thread. So the server watches each child's size instead.
MOST_PAGES = 1 << 20
LOOKS_PER_SECOND = 10

def native = Rutile.const_get(:Native)

def fill_memory(room)
  source = "->(z) { #{"z = z.to_s.size; " * 20} }"
  1.upto(1000) do
    break if Rutile.stats.values_at(:code_region_size, :alloc_size).sum > LEAST_LIMIT - room

    BALLAST << RubyVM::InstructionSequence.compile(source).eval.tap { _1.call(1) }
  end
end

# The server pays for their code with processor time.
def compiled_payers
  GC.start while Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) < 0.25
  Array.new(PAYERS) { RubyVM::InstructionSequence.compile(PAYER).eval.tap { [40, 40, 40].each(&_1) } }
end

trap("ABRT", "SYSTEM_DEFAULT") # A panic has said where it is, and Ruby's own report is slow to write.
{ CORE: 0, FSIZE: 16 << 20 }.each { |resource, limit| Process.setrlimit(resource, limit) }
require_relative "../arm64/limits" if ENV.key?("RUTILE_SLOWDOWN")
if defined?(Rutile)
  exit 1 unless Rutile.enable
  words = ENV.fetch("RUTILE_OPTS", "").split
  cramped = words.include?("--mem-size=1")
  fill_memory(SERVER_ROOM) if cramped
  payers = compiled_payers if words.all?("--sync")
  rutile = native
end
# What has grown old is neither marked nor written to in a child's minor collections.
GC.measure_total_time = false
1.upto(4) { GC.start }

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
    payers&.each { _1.call(TURNS) }
    fill_memory(PROGRAM_ROOM) if cramped
    # `GC.count` is written in Ruby, so it may be compiled, and is called outside Rutile's counts.
    before = NOTHING.merge({ collections: GC.count }, rutile&.stats || {})
    program.eval
    # The program may have left hooks and operators that print, and may have redefined `to_s`.
    $stdout.reopen(File::NULL)
    reached = rutile&.reached
    after = NOTHING.merge(rutile&.stats || {}, collections: GC.count)
    counts = before.values_at(*COUNTS).concat(after.values_at(*COUNTS))
    writer.syswrite("#{format("%d " * counts.size, *counts)}\n#{reached}")
    exit!(0)
  end
  writer.close
  looks = limit.to_f * LOOKS_PER_SECOND
  until (finished = reader.wait_readable(1.0 / LOOKS_PER_SECOND))
    break if (looks -= 1) <= 0 || File.read("/proc/#{child}/statm").split[1].to_i > MOST_PAGES
  end
  Process.kill(:KILL, child) unless finished
  _, status = Process.wait2(child)
  ending = status.signaled? ? "signal #{Signal.signame(status.termsig)}" : "exit #{status.exitstatus}"
  $stdout.syswrite("#{finished ? ending : "hang"}\t#{reader.read.tr("\n", "\t")}\n")
  reader.close
end
