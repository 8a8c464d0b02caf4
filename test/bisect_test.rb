# frozen_string_literal: true

require "test_helper"

# The checking build miscompiles the method that `RUTILE_FAULT=NAME_result` names, so that it returns nil.
class BisectTest < RutileTest
  COMMAND = File.join(ROOT, "exe/rutile")
  METHODS = (1..9).map { |n| "def step#{n}(n) = n + #{n}\n" }.join
  STEPS = "#{METHODS}49_999.times { |n| (1..9).each { |i| send(\"step\#{i}\", n) == n + i or FAIL } }".freeze
  # Whether a method has been compiled, as far as a fault could tell.
  NATIVE = <<~RUBY.freeze
    #{METHODS}
    def native?(name) = [Rutile.stats[:compiled_block_count], send(name, 1), Rutile.stats[:compiled_block_count]]
    def all?(*names) = names.all? { native?(it).then { |before, _, after| before < after } }
  RUBY
  WATCHING = "--call-threshold=1 --exclude=*? --exclude=*@lib/rutile.rb --exclude=block*"

  def test_finds_the_method_in_a_child_process_and_prints_an_option_that_cures_it
    files = { "it's my app.rb" => STEPS.sub("FAIL", "abort"),
              "app.rb" => "exit system(#{RbConfig.ruby.dump}, '--disable-gems', \"it's my app.rb\")" }
    bisect(files, fault: "step6") do |run, dir, env|
      assert_equal [0, <<~TEXT], [run.status.exitstatus, run.out]
        The command fails when step6@it%27s%20my%20app.rb:6 is compiled.
        The command passes with:
          RUTILE_OPTS='--exclude=step6@it%27s%20my%20app.rb:6'
      TEXT
      launcher = ["sh", "-c", "#{run.out.lines.last.strip} exec \"$@\"", "sh"]
      succeed("-rrutile/enable", files.keys.first, env:, chdir: dir, launcher:)
      refute_predicate ruby("-rrutile/enable", files.keys.first, env:, chdir: dir).status, :success?
    end
  end

  def test_a_hang_is_a_failure
    program = "def step(n) = n + 1\n99.times { step(it) or sleep }"
    assert_outcome 0, /'--exclude=step@app.rb:1'/, program, "--timeout=3", fault: "step"
  end

  def test_names_that_change_from_run_to_run
    assert_outcome 0, /'--exclude=view\*@view.rb:1'/, <<~'RUBY'
      name = "view__#{rand(10**12..10**13)}_#{$$}"
      eval("def #{name}(n) = n + 1", nil, "/tmp/#{$$}/view.rb")
      99.times { send(name, it) }
      def count = Rutile.stats[:compiled_block_count]
      before = count
      send(name, 1.5)
      exit(count == before)
    RUBY
  end

  def test_a_fault_that_needs_two_methods
    assert_outcome 0, /when step7@\S+ is compiled.\nIt takes step2@\S+ too.*'--exclude=step7@app.rb:7'/m,
                   "#{NATIVE}exit !all?(:step2, :step7)", options: WATCHING
  end

  def test_two_faults
    assert_outcome 0, /'--exclude=step2@app.rb:2 --exclude=step7@app.rb:7'/,
                   "#{NATIVE}exit !(all?(:step2) | all?(:step7))",
                   options: WATCHING
  end

  def test_a_replacement_is_found_before_any_method
    needs_replacements
    needs_calls_of :rb_usascii_str_new, :rb_wb_protected_newobj_of
    program = "def taken?(name) = Rutile.const_get(:Native).paths[name] > 0\n" \
              "999.times { [it.to_s, :a.inspect, nil.inspect] }\n"
    assert_outcome 0, /the VM's strings\..*'--no-replace=strings'/m, "#{program}exit !taken?(:rb_usascii_str_new)"
    assert_outcome 0, /'--no-replace=objects,strings'/,
                   "#{program}exit !(taken?(:rb_usascii_str_new) || taken?(:rb_wb_protected_newobj_of))"
  end

  def test_a_flaky_failure_needs_more_runs
    program = "File.write('runs', '.', mode: 'a')\n#{STEPS.sub("FAIL", "exit(File.size('runs').odd?)")}"
    assert_outcome 1, /only some of the time.*--runs=N/, program, fault: "step3"
    assert_outcome 0, /'--exclude=step3@app.rb:4'/, program, "--runs=2", fault: "step3"
  end

  def test_dead_ends
    assert_outcome 1, /passes with Rutile, which compiled \d+ of its methods/, STEPS
    assert_outcome 1, /fails without Rutile too.\n  no database/, "abort 'no database'"
    assert_outcome 1, /even when it compiles nothing/, "exit !Rutile.enabled?"
  end

  def test_wrong_command_lines
    { [] => "no command", %w[--runs=0 true] => "above 0", %w[--fast true] => "--fast",
      %w[-- /no/such/command] => "cannot run" }.each do |words, cause|
      run = ruby(COMMAND, "bisect", *words)
      assert_equal 2, run.status.exitstatus
      assert_includes run.err.lines.first, cause
    end
  end

  private

  def assert_outcome(status, text, program, *words, **settings)
    bisect({ "app.rb" => program }, *words, **settings) do |run|
      assert_match text, run.out, run.err
      assert_equal status, run.status.exitstatus
    end
  end

  def bisect(files, *words, fault: nil, options: nil)
    Dir.mktmpdir do |dir|
      files.each { |name, text| File.write(File.join(dir, name), text) }
      env = { "RUTILE_FAULT" => "#{fault}_result", "RUTILE_OPTS" => options }
      yield ruby(COMMAND, "bisect", *words, "--", RbConfig.ruby, "--disable-gems", "app.rb", env:, chdir: dir), dir, env
    end
  end
end
