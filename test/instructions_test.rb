# frozen_string_literal: true

require "test_helper"

# The VM gives an instruction its `trace_` form only where an event is attached, so source cannot produce each of those.
# They need no lowering of their own: each is one test for hooks, followed by the lowering of its bare name.
class InstructionsTest < RutileTest
  CORPUS = "load #{File.join(ROOT, "test/programs/instructions.rb").dump}".freeze
  NAMES = Build::INSTRUCTIONS.grep_v(/\Azjit_/)
  TRACE_FORMS, BARE_FORMS = NAMES.partition { |name| name.start_with?("trace_") }

  def test_every_instruction_is_lowered
    assert_empty BARE_FORMS - lowered(CORPUS).map(&:first)
    same_as_interpreter(CORPUS).counted(exit_once: 1, side_exit_count: 1)
  end

  def test_every_instruction_is_lowered_after_tracing
    program = "TracePoint.new {}.enable {}; %s; #{CORPUS}"
    instructions = lowered(format(program, "warn 'traced'"))
    assert_empty TRACE_FORMS.map { |name| installed_as(name.delete_prefix("trace_")) } - instructions.map(&:first)
    traced = instructions.select { |_, ir| ir.include?("exit(tracing)") }.map(&:first)
    assert_empty %w[nop putself getlocal_WC_0 opt_getconstant_path putspecialobject leave once] - traced
    same_as_interpreter(format(program, "Prelude.recount")).counted(exit_tracing: 0, exit_once: 1, side_exit_count: 1)
  end

  private

  # The VM traces a builtin's call and its `leave` apart. And its traced `=~` and `!` have the same code, which some C
  # compilers merge, so it is asked which of the two it sees.
  def installed_as(name)
    return name.delete_suffix("_leave") unless name == "opt_regexpmatch2"

    program = "TracePoint.new {}.enable {}; puts RubyVM::InstructionSequence.compile('a =~ b').disasm"
    succeed("-e", program).out[/(\w+) +<calldata!mid:=~/, 1]
  end

  # The bare name and the IR of each instruction that was compiled, after the line "traced" if there is one.
  def lowered(program)
    dump = succeed("-rrutile/enable", "-e", program, env: { "RUTILE_OPTS" => "--call-threshold=1 --dump-ir" }).err
    dump.scrub.split(/^traced\n/).last.scan(/^  ; \d+ (\w+)\n((?:  [^;].*\n)*)/)
  end
end
