# frozen_string_literal: true

require "rbconfig"

# The build of Ruby under test.
module Build
  LIBRARY = File.read("/proc/self/maps")[%r{/\S*/libruby[^/\s]*$}]
  # The file that holds the VM.
  IMAGE = LIBRARY || RbConfig.ruby

  # The names that only the full table of symbols has, which is in the debug file of a stripped Ruby.
  def self.hidden_symbols
    @hidden_symbols ||= begin
      files = [IMAGE, *Dir["{,.debug/}*.debug", base: File.dirname(IMAGE)].map { File.expand_path("../#{_1}", IMAGE) }]
      IO.popen(["nm", *files], err: File::NULL, &:read).scan(/^\h+ [tdb] (\S+)$/).flatten.uniq
    end
  end

  # gcc inlines the collector's function for a page at -O3, and the replacement for it is then left out.
  def self.sweeps_apart? = hidden_symbols.any?(/\Agc_sweep_page\b/)
end
