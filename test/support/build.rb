# frozen_string_literal: true

require "rbconfig"

# The build of Ruby under test.
module Build
  LIBRARY = File.read("/proc/self/maps")[%r{/\S*/libruby[^/\s]*$}]
  # The file that holds the VM.
  IMAGE = LIBRARY || RbConfig.ruby

  # The table of symbols of a stripped Ruby is in a debug file beside it.
  def self.hidden_symbols
    @hidden_symbols ||= IO.popen(["nm", IMAGE, *Dir["#{File.dirname(IMAGE)}/*.debug"]], err: File::NULL, &:read)
                          .scan(/^(\h+) [tdb] (\S+)$/).to_h(&:reverse)
  end

  # Optimizing at link time copies functions into their callers, which a replacement then does not reach.
  OPTIMIZED_WHOLE = RbConfig::CONFIG["CFLAGS"].include?("-flto")

  def self.may_bypass?(name) = OPTIMIZED_WHOLE && name.start_with?("rb_", "ruby_x", "obj_")

  # Where that is in the image, under whichever suffix the compiler has given it.
  def self.offset_of(name) = hidden_symbols.find { |symbol, _| symbol.match?(/\A#{name}\b/) }&.last&.hex

  # gcc inlines the collector's function for a page at -O3, and the replacement for it is then left out.
  def self.sweeps_apart? = !offset_of("gc_sweep_page").nil?
end
