# frozen_string_literal: true

# Loaded before each program of `same_as_interpreter`. All of it is compiled before counting starts, and it meets the
# program only through C, so what is counted is the program's own. A site that calls `show` counts as a `dynamic_call`.

require_relative "ractors"

$stdout.sync = true

FIXNUM_MAX = (2**62) - 1
FIXNUM_MIN = -(2**62)

# What every program may use.
module Prelude
  FULL_MESSAGE = Exception.instance_method(:full_message)

  # Prints the block's value, or its exception with the backtrace. `catch` is just a way to call the block from C.
  def self.show(&)
    Kernel.p(Kernel.catch(&))
  rescue Exception => e # rubocop:disable Lint/RescueException
    Kernel.puts(FULL_MESSAGE.bind_call(e, highlight: false))
  end

  # Writes the names and values of the counters to descriptor 3, as a line of JSON.
  def self.report = REPORTS.puts(NATIVE.stats.merge(NATIVE.paths).transform_keys(&:name).flatten.inspect)

  # For a forked child, whose counters would be mixed up with its parent's.
  def self.silence = (REPORTS.reopen(File::NULL, "w") if defined?(Rutile))

  # Forgets what has been counted so far.
  def self.recount = (report if defined?(Rutile))

  Object.define_method(:show, &method(:show))

  $stdout = File.open(File::NULL, "w")
  8.times do
    Object.new.show { nil }
    Object.new.show { raise "warming up" }
  end
  $stdout = STDOUT

  if defined?(Rutile)
    abort "Rutile did not start" unless Rutile.enabled?
    NATIVE = Rutile.const_get(:Native)
    REPORTS = IO.new(3, "w").tap { |file| file.sync = true }
    at_exit(&method(:report))
    %i[report recount].each { |name| 8.times { method(name).call } }
  end
end
