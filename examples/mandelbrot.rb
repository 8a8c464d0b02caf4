# frozen_string_literal: true

# Draws the Mandelbrot set with Rutile, then in a plain interpreter, and compares the times and the pictures.
#
#   cargo xtask run examples/mandelbrot.rb

require "rbconfig"

# A picture in text, each character the average of a grid of samples.
class Mandelbrot
  COLUMNS = 78
  ROWS = 26
  SAMPLES = 4 # along each side of a character
  LIMIT = 250
  SHADES = " .:-=+*%#@"

  def picture = Array.new(ROWS) { |row| Array.new(COLUMNS) { |column| shade(column, row) }.join.rstrip }.join("\n")

  private

  def shade(column, row)
    steps = 0
    SAMPLES.times do |across|
      real = -2.15 + 2.85 * (column * SAMPLES + across + 0.5) / (COLUMNS * SAMPLES)
      SAMPLES.times do |down|
        steps += steps_to_escape(real, -1.15 + 2.3 * (row * SAMPLES + down + 0.5) / (ROWS * SAMPLES))
      end
    end
    SHADES[(Math.sqrt(steps.fdiv(SAMPLES * SAMPLES * LIMIT)) * (SHADES.size - 1)).floor]
  end

  def steps_to_escape(real, imaginary)
    x = real
    y = imaginary
    steps = 0
    while steps < LIMIT && x * x + y * y <= 4.0
      x, y = x * x - y * y + real, 2.0 * x * y + imaginary
      steps += 1
    end
    steps
  end
end

ROUNDS = 6

# The seconds that ROUNDS pictures take, compilation included, and the last of them.
def timed_picture
  start = Process.clock_gettime(Process::CLOCK_MONOTONIC)
  pictures = Array.new(ROUNDS) { Mandelbrot.new.picture }
  [Process.clock_gettime(Process::CLOCK_MONOTONIC) - start, pictures.last]
end

# The same, from a child process with no JIT.
def interpreted_picture
  no_jit = { "RUBYOPT" => nil, "RUBY_YJIT_ENABLE" => nil, "RUBY_ZJIT_ENABLE" => nil }
  output = IO.popen([no_jit, RbConfig.ruby, __FILE__, "--child"], &:read)
  abort "The interpreter failed: #{Process.last_status}" unless Process.last_status.success?
  seconds, picture = output.split("\n", 2)
  [Float(seconds), picture]
end

if ARGV == ["--child"]
  print timed_picture.join("\n")
  exit
end
abort "Rutile is not enabled. Try: cargo xtask run #{$PROGRAM_NAME}" unless defined?(Rutile) && Rutile.enabled?

seconds, picture = timed_picture
stats = Rutile.stats
puts picture, ""
puts format("Rutile       %<seconds>5.2f s  (%<blocks>d blocks compiled in %<ms>.1f ms)",
            seconds:, blocks: stats[:compiled_block_count], ms: stats[:compile_time_ns] / 1e6)

baseline, expected = interpreted_picture
puts format("Interpreter  %<baseline>5.2f s", baseline:)
abort "The two pictures differ." unless picture == expected
puts format("The pictures are the same, and Rutile was %<ratio>.1f times as fast.", ratio: baseline / seconds)
