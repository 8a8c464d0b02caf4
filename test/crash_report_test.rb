# frozen_string_literal: true

require "test_helper"

class CrashReportTest < RutileTest
  CRASH = "Process.kill(:SEGV, $$)"
  PROGRAM = <<~RUBY.freeze
    class Order
      def total(n) = [n].each { |item| item == 99 ? #{CRASH} : item }
    end
    100.times { Order.new.total(it) }
  RUBY

  def test_it_is_marked_and_names_the_compiled_method_in_either_tier
    ["--max-tier=1", "--opt-threshold=10 --sync"].each do |options|
      report = crash(PROGRAM, "--call-threshold=1 #{options}")
      assert_match(/\[BUG\] Segmentation fault.*\nruby #{Build::VERSION} \(.*\) \+RUTILE /, report)
      assert_match(/^  block in Order#total at -e:2\n.*\n  RUTILE_OPTS='--exclude=block%20in%20total@-e:2'$/, report)
    end
  end

  def test_an_interpreted_method_is_passed_over
    assert_match(/^  Order#total at -e:2$/, crash(PROGRAM, "--call-threshold=1 --exclude=block*total"))
    assert_includes crash(CRASH, "--call-threshold=1000"), "No method on this thread's stack has compiled code."
  end

  def test_the_mark_takes_the_place_of_yjits_and_the_program_does_not_see_it
    run = ruby("--yjit", "-rrutile", "-e", "print RUBY_DESCRIPTION; $stdout.flush; #{CRASH}")
    assert_equal succeed("--yjit", "-e", "print RUBY_DESCRIPTION").out, run.out
    assert_equal run.out.sub("+YJIT", "+RUTILE"), run.err.b.lines[1].chomp
    refute_match(/RUTILE|Rutile information/, crash(CRASH, "--disable"))
  end

  def test_it_reaches_the_file_of_ruby_crash_report_and_names_stay_text
    Dir.mktmpdir do |dir|
      crash(%(eval("def odd = #{CRASH}", nil, "it's\\n\\xFF.rb"); odd), "--call-threshold=1",
            "RUBY_CRASH_REPORT" => "#{dir}/report")
      assert_match(/^  Object#odd at it's\?\uFFFD.rb:1\n.*\n  RUTILE_OPTS='--exclude=odd@it%27s%0A%FF.rb:1'$/,
                   File.read("#{dir}/report", encoding: "UTF-8").scrub)
    end
  end

  private

  def crash(program, options, env = {})
    run = ruby("-rrutile/enable", "-e", program, env: { "RUTILE_OPTS" => options, **env })
    assert_predicate run.status, :signaled?
    run.err.scrub
  end
end
