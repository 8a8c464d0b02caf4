# frozen_string_literal: true

require "test_helper"

# Throws that leave `load` and `require`, when compiled code has called those.
class LoadingTest < RutileTest
  # `load` has a dummy frame on the stack meanwhile.
  def test_a_raise_while_a_file_is_being_read
    Dir.mktmpdir do |dir|
      { "syntax" => "def", "warns" => "1 if (a = 1)", "encoding" => "# coding: none" }.each do |name, source|
        File.write("#{dir}/#{name}.rb", source)
      end
      taken_in_both_tiers(<<~RUBY, :c_call)
        def Warning.warn(...) = throw(:warned, 1)
        def attempt(how, path) = catch(:warned) { [path].each { send(how, it) } }
        def guarded(how, path) = begin attempt(how, path); rescue ScriptError, StandardError => e; e.class; ensure $seen += 1 end
        $seen = 0
        p Array.new(15) { %i[load require].product(Dir["#{dir}/*.rb"]).map { guarded(*it) } }.uniq, $seen
      RUBY
    end
  end

  def test_a_return_or_a_break_out_of_a_file_that_is_being_loaded
    Dir.mktmpdir do |dir|
      File.write("#{dir}/acts.rb", "$act.call")
      taken_in_both_tiers(<<~RUBY, :c_call)
        def run(wraps) = wraps ? load("#{dir}/acts.rb", true) : require("#{dir}/acts.rb")
        def returns(wraps) = ($act = proc { return 1 }; run(wraps))
        def keep(wraps, &block) = ($act = block; run(wraps))
        def breaks(wraps) = keep(wraps) { break 2 }
        outcomes = Array.new(15) { %i[returns breaks].product([true, false]).map { send(*it) rescue $! } }
        GC.start
        p outcomes.map { |all| all.map { LocalJumpError === it ? [it.message, it.exit_value] : it } }.uniq
      RUBY
    end
  end
end
