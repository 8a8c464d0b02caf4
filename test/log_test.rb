# frozen_string_literal: true

require "test_helper"

class LogTest < RutileTest
  PROGRAM = <<~RUBY
    def one = 1
    def two = one + one
    50.times { two }
    def one = 3
  RUBY
  LINES = [/compiled block two@-e:2 \(index: 0, bytes: [1-9]\d*\)/, /compiled region \S.*@\S+ \(index: \d+, /,
           /invalidated [1-9]\d* by <main>@-e:4: it changed a method/].freeze

  def test_it_lists_blocks_regions_and_invalidations
    assert_logged logged("--log").err
  end

  def test_it_appends_to_a_file
    Tempfile.create("log") do |file|
      File.write(file, "1.0: earlier\n")
      assert_prints_only "", logged("--log=#{file.path}")
      assert_logged File.read(file)
      assert_equal "1.0: earlier\n", File.readlines(file).first
    end
  end

  def test_the_program_goes_on_if_the_file_cannot_be_written
    run = logged("--log=#{__FILE__}/log", "print Rutile.enabled?")
    assert_equal "true", run.out
    assert_match(/\Arutile: cannot write the log to .*log_test.rb.*Not a directory.*\n\z/, run.err)
  end

  def test_yjit_has_the_latest_entries
    run = logged("--log=quiet", 'RubyVM::YJIT.log.each { |time, text| puts [time.to_f, text].join(": ") }')
    assert_empty run.err
    assert_logged run.out
    assert_in_delta Time.now.to_f, run.out.to_f, 600
    assert_prints_only "1024", logged("--log=quiet", "1100.times { eval('proc {}').call }; print RubyVM::YJIT.log.size")
    assert_prints_only "nil\n", logged("", "p RubyVM::YJIT.log")
  end

  def test_an_entry_is_one_line_whatever_the_names
    assert_logged logged("--log", 'eval("proc {}", nil, "two\nlines\xff").call').err
  end

  private

  def logged(option, more = "")
    env = { "RUTILE_OPTS" => "--call-threshold=1 --opt-threshold=10 --sync #{option}" }
    succeed("-rrutile/enable", "-e", PROGRAM + more, env:)
  end

  def assert_logged(text)
    LINES.each { |line| assert_match line, text }
    assert_empty text.b.lines.grep_v(/\A\d+\.\d+: /)
  end
end
