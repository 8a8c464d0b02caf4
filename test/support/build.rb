# frozen_string_literal: true

require "rbconfig"

# The build of Ruby under test. Under an emulator that is not the Ruby that runs the tests, so it is asked.
module Build
  # How many times longer its programs may take.
  SLOWDOWN = Integer(ENV.fetch("RUTILE_SLOWDOWN", 1))
  EMULATED = SLOWDOWN > 1

  QUESTIONS = <<~'RUBY'
    print Marshal.dump([File.read("/proc/self/maps")[%r{/\S*/libruby[^/\s]*$}], RbConfig::CONFIG, RUBY_VERSION,
                        RubyVM.constants, RubyVM::INSTRUCTION_NAMES, Etc.sysconf(Etc::SC_PAGESIZE)])
  RUBY
  answers = IO.popen([RbConfig.ruby, "--disable=all", "-rrbconfig", "-retc", "-e", QUESTIONS], "rb", &:read)
  LIBRARY, CONFIG, VERSION, VM_CONSTANTS, INSTRUCTIONS, PAGE_SIZE = Marshal.load(answers) # rubocop:disable Security/MarshalLoad

  # What a program starts with, if it limits its own memory.
  LIMITING = EMULATED ? "require #{File.expand_path("../../tools/arm64/limits", __dir__).dump};" : ""
  # Linux's numbers for system calls.
  SYSCALLS = { "x86_64" => { mmap: 9, prctl: 157, perf_event_open: 298 },
               "aarch64" => { mmap: 222, prctl: 167, perf_event_open: 241 } }.fetch(CONFIG["host_cpu"])

  EXECUTABLE = File.join(CONFIG["bindir"], CONFIG["ruby_install_name"])
  # The file that holds the VM.
  IMAGE = LIBRARY || EXECUTABLE

  # The variable with which that Ruby, and not its emulator, loads a library first.
  def self.preloading(library) = EMULATED ? { "QEMU_SET_ENV" => "LD_PRELOAD=#{library}" } : { "LD_PRELOAD" => library }

  # The table of symbols of a stripped Ruby is in a debug file beside it.
  def self.hidden_symbols
    @hidden_symbols ||= IO.popen(["nm", IMAGE, *Dir["#{File.dirname(IMAGE)}/*.debug"]], err: File::NULL, &:read)
                          .scan(/^(\h+) [tdb] (\S+)$/).to_h(&:reverse)
  end

  # Optimizing at link time copies functions into their callers, which a replacement then does not reach.
  OPTIMIZED_WHOLE = CONFIG["CFLAGS"].include?("-flto")

  def self.may_bypass?(name) = OPTIMIZED_WHOLE && name.start_with?("rb_", "ruby_x", "obj_")

  # Where that is in the image, under whichever suffix the compiler has given it.
  def self.offset_of(name) = hidden_symbols.find { |symbol, _| symbol.match?(/\A#{name}\b/) }&.last&.hex

  # gcc inlines the collector's function for a page at -O3, and the replacement for it is then left out.
  def self.sweeps_apart? = !offset_of("gc_sweep_page").nil?
end
