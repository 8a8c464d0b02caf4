# frozen_string_literal: true

module Harness
  # Gives each of an engine's processes a heap of its own, so that one accident of the collector cannot decide a result.
  #
  # Whether Ruby's collector settles into forcing major collections turns on which pool of slots runs short first. So
  # every pool starts with some live objects and some garbage, as if the program had loaded one more small library.
  module Perturbation
    MOST_BYTES_PER_POOL = 65_536 # one page of the heap
    STRING_OVERHEAD = 25 # the header and the terminator, which share a slot with the characters

    class << self
      # Returns the objects that are to stay alive. The same seed makes the same ones under every engine.
      def ballast(seed)
        random = Random.new(seed)
        GC.stat_heap.values.flat_map do |pool|
          slot_size = pool.fetch(:slot_size)
          count = random.rand(1..(MOST_BYTES_PER_POOL / slot_size))
          # No Ruby code runs for each object, which leaves a JIT nothing to compile.
          objects = Array.new(count, "x" * (slot_size - STRING_OVERHEAD)).map!(&:b)
          objects.take(random.rand(1..count))
        end
      end
    end

    BALLAST = ENV.delete("RUTILE_BENCH_PERTURBATION")&.then { |seed| ballast(Integer(seed)) }
  end
end
