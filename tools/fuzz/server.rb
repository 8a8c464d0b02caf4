# frozen_string_literal: true

# The Ruby end of `cargo xtask fuzz`. For each line on stdin, which is a time limit in seconds, it runs ./program.rb in
# a forked child that writes to ./output. It answers "hang", "signal NAME" or "exit STATUS COMPILED_BLOCKS".
#
# The loop is in the main script, which is already running when Rutile starts, and it calls only C methods. So nothing
# is compiled here, and every child begins from the same state.

LIMITS = { CORE: 0, FSIZE: 16 << 20, AS: 4 << 30 }.freeze

def compiled_blocks = defined?(Rutile) ? Rutile.stats.fetch(:compiled_block_count) : 0

def run_program(report)
  LIMITS.each { |resource, limit| Process.setrlimit(resource, limit) }
  $stdin.reopen(File::NULL)
  $stdout.reopen("output", "w")
  $stderr.reopen($stdout)
  $stdout.sync = false
  program = RubyVM::InstructionSequence.compile_file("program.rb")
  before = compiled_blocks
  program.eval
  $stdout.flush
  # The program may have left hooks and operators that print, and may have redefined `to_s`.
  $stdout.reopen(File::NULL)
  report.syswrite(format("%d", compiled_blocks - before))
  exit!(0)
end

trap("ABRT", "SYSTEM_DEFAULT") # A panic has said where it is, and Ruby's own report is slow to write.
GC.start
exit 1 if defined?(Rutile) && !Rutile.enable

while (request = $stdin.gets)
  reader, writer = IO.pipe
  child = Process.fork
  run_program(writer) unless child
  writer.close
  finished = reader.wait_readable(request.to_f)
  Process.kill(:KILL, child) unless finished
  _, status = Process.wait2(child)
  blocks = reader.read.to_i
  ending = status.signaled? ? "signal #{Signal.signame(status.termsig)}" : "exit #{status.exitstatus} #{blocks}"
  reader.close
  $stdout.syswrite("#{finished ? ending : "hang"}\n")
end
