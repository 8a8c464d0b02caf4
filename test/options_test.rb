# frozen_string_literal: true

require "test_helper"

class OptionsTest < RutileTest
  OPTIONS = %w[--call-threshold --max-versions --max-tier --opt-threshold --sync --max-regions --fail-guards
               --mem-size --code-gc --no-gc-tuning --exclude --only-listed --list-compiled --record --stats --log
               --perf --trace-exits --dump-ir --dump-disasm --explain-signal --explain-seconds --explain-dir
               --no-replace --debug-file --disable].freeze
  WRONG = %w[--turbo --call-threshold=0 --call-threshold=many --call-threshold --max-versions=-1 --max-tier=3
             --mem-size=0 --mem-size=99999 --stats=yes --opt-threshold=0 --max-regions=0 --fail-guards=0
             --trace-exits=0 --exclude= --exclude=@app.rb --only-listed=/no/such/file
             --explain-signal=SEGV --explain-seconds=0 --explain-seconds=soon].freeze
  COMMAND = File.join(ROOT, "exe/rutile")
  PROGRAM = "def add(a) = a + 1; add(1); print Rutile.enabled?"

  def test_a_wrong_option_in_the_environment_leaves_the_program_to_the_interpreter
    (WRONG + ["stray", "--\xff"]).each do |option|
      run = succeed("-rrutile/enable", "-e", PROGRAM, env: { "RUTILE_OPTS" => option })
      assert_equal ["false", 1], [run.out, run.err.lines.size]
      assert_explains option.scrub("")[/[^=]+/], run.err
    end
  end

  def test_a_wrong_keyword_raises_and_starts_nothing
    cases = { "turbo: true" => "--turbo", "turbo: false" => "--turbo", "call_threshold: 0" => "--call-threshold",
              "max_tier: 'top'" => "--max-tier", "mem_size: 1.5" => "--mem-size", "stats: 3" => "--stats" }
    cases.each do |wrong, name|
      run = succeed("-rrutile", "-e", <<~RUBY)
        begin; Rutile.enable(#{wrong}); rescue ArgumentError => e; warn e.message; end
        print Rutile.enabled?, " ", Rutile.enable
      RUBY
      assert_equal "false true", run.out
      assert_explains name, run.err
    end
  end

  def test_every_keyword_is_accepted
    keywords = "call_threshold: 1, max_versions: 2, max_tier: 1, mem_size: 8, stats: false, dump_ir: false, " \
               "dump_disasm: false"
    assert_prints_only "true", succeed("-rrutile", "-e", "Rutile.enable(#{keywords}); #{PROGRAM}")
  end

  def test_keywords_override_the_environment
    env = { "RUTILE_OPTS" => "--call-threshold=9 --stats" }
    assert_prints_only "true", succeed("-rrutile", "-e", <<~RUBY, env:)
      Rutile.enable(call_threshold: 1, stats: false)
      def one = 1
      one
      print Rutile.stats[:compiled_iseq_count].positive?
    RUBY
  end

  def test_the_command_refuses_a_wrong_option
    WRONG.each do |option|
      run = ruby(COMMAND, option, "-e", "print :ran")
      assert_equal ["", 2], [run.out, run.status.exitstatus]
      assert_explains option[/[^=]+/], run.err
    end
  end

  def test_the_command_needs_a_program
    run = ruby(COMMAND, "--stats")
    assert_equal 2, run.status.exitstatus
    assert_includes run.err, "Usage: rutile"
  end

  def test_the_command_runs_the_main_script_with_its_arguments
    Tempfile.create(["app", ".rb"]) do |file|
      File.write(file, "print [$0 == __FILE__, Rutile.enabled?, ARGV]; exit 7")
      run = ruby(COMMAND, "--max-tier=1", file.path, "--help", "two words")
      assert_prints_only '[true, true, ["--help", "two words"]]', run
      assert_equal 7, run.status.exitstatus
    end
  end

  def test_help_lists_every_option
    assert_equal OPTIONS + %w[--help --version], succeed(COMMAND, "--help").out.scan(/^ +(--[\w-]+)/).flatten
  end

  def test_version_is_the_gems_and_the_crates
    version = Gem::Specification.load(File.join(ROOT, "rutile.gemspec")).version
    assert_prints_only "rutile #{version}\n", succeed(COMMAND, "--version")
    assert_includes File.read(File.join(ROOT, "Cargo.toml")), %(version = "#{version}")
  end

  def test_stats_prints_the_counters_at_exit
    run = succeed(COMMAND, "--stats", "--call-threshold=1", "-e", PROGRAM)
    assert_equal "true", run.out
    assert_match(/^compiled_block_count +[1-9]\d*$/, run.err)
  end

  def test_each_process_names_itself_in_its_report
    run = succeed(COMMAND, "--stats", "-e", "p Process.wait(fork {}), $$")
    assert_equal run.out.split, run.err.scan(/^Rutile's counters:\nprocess_id +(\d+)$/).flatten
  end

  def test_dump_disasm_prints_machine_code
    run = succeed(COMMAND, "--dump-disasm", "--call-threshold=1", "-e", PROGRAM)
    assert_equal "true", run.out
    assert_match(/^block add@-e:1 .*\n(  .*\n)*  0x\h+ +ret$/, run.err)
  end

  private

  def assert_explains(culprit, message)
    assert_includes message, culprit
    assert_operator (message.scan(/--[\w-]+/) - [culprit, "--help"]).size, :<=, 1, message
  end
end
