# frozen_string_literal: true

# Loaded into mspec and test/unit, to record each test's fate. Writes unbuffered, so that the record survives a crash.
module ConformanceReporter
  OUT = File.open(ENV.delete("CONFORMANCE_EVENTS"), "wb")
  PID = Process.pid
  def self.emit(event, text = "") = Process.pid == PID && OUT.syswrite("#{event} #{text.b.dump}\n")

  if defined?(MSpecScript)
    require "mspec"
    def self.before(example) = emit("start", example.description)
    def self.passed(*) = emit("pass")
    def self.exception(error) = emit("fail", error.message)
    def self.after(*) = emit("stop")
    def self.finish = emit("done")
    %i[before passed exception after finish].each { MSpec.register(_1, self) }
  else
    def _start_method(test) = ConformanceReporter.emit("start", "#{test.class}##{test.__name__}")
    def _end_method(_) = ConformanceReporter.emit("stop")
    def _run_anything(_) = super.tap { ConformanceReporter.emit("done") }

    def record(*details)
      error = details[4] # after the suite, the name, the assertions and the time
      error ? ConformanceReporter.emit("fail", "#{error.class}: #{error.message.b}") : ConformanceReporter.emit("pass")
    end
    Test::Unit::Runner.prepend(self)

    # Older releases look for leaked Tempfiles through a class that Ruby no longer has.
    LeakChecker.prepend(Module.new { def find_tempfiles(*) = [0, []] })
  end
end
