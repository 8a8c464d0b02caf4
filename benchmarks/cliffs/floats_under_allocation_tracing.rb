# While allocations are traced, arithmetic on Floats must stay as fast as the interpreter's.
# frozen_string_literal: true

require "objspace"

def orbit(position) = (3.7 * position * (1.0 - position)) + (position / 1000.0)

ObjectSpace.trace_object_allocations do
  position = 0.3
  2_000_000.times { position = orbit(position) }
  p position
end
