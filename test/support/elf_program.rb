# frozen_string_literal: true

# Turns a shared library into a program that the kernel will load. It has no entry point.
module ElfProgram
  HEADER = "LLQ6"
  HEADER_SIZE = 56
  LOAD = 1
  LOADER = 3
  HEADERS = 6
  # The index for unwinding, and the range to protect after relocation.
  NEEDLESS = [0x6474e550, 0x6474e552].freeze

  # The result has the same dynamic linker as the program at `model`.
  def self.from_library(bytes, model)
    start, count = bytes.unpack("@32Q@56S")
    headers = Array.new(count) { bytes.unpack(HEADER, offset: start + (HEADER_SIZE * _1)) }
    loader = File.binread(model, 4096)[%r{/lib[^\0]*ld-[^\0]*\0}]
    # That name goes in the padding of the first segment's last page.
    padding = headers.find { _1[0] == LOAD }[5]
    own = [part(HEADERS, start, HEADER_SIZE * count), part(LOADER, padding, loader.size)]
    table = (own + headers.reject { NEEDLESS.include?(_1[0]) }).map { _1.pack(HEADER) }.join
    { start => table, padding => loader }.each_with_object(bytes.dup) { |(at, new), all| all[at, new.size] = new }
  end

  def self.part(kind, offset, size) = [kind, 4, offset, offset, offset, size, size, 1]
end
