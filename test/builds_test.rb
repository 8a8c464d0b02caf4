# frozen_string_literal: true

require "support/altered_ruby"

# The kinds of build that people deploy, as altered copies of this Ruby.
class BuildsTest < RutileTest
  include AlteredRuby

  # It leans on the hooks, the detours and the replacements, and writes a hot method's locals from a string.
  PROGRAM = <<~'RUBY'
    def step(n) = n + 1
    def hot(code, total = 0) = (300.times { |i| total += step(i); eval(code) if code && i == 200 }; total)
    def flat(code, a = 1) = (a += 1; eval(code) if code; a + 1)
    def words(n) = Array.new(n) { "w#{it} x" }.group_by { it[/\d$/] }.transform_values { it.join.scan(/\w+/).size }
    40.times { hot(nil); flat(nil); words(30) }
    show { [hot("total = 0.5"), flat("a = 2**70"), words(50)] }
    def step(n) = n * 0.5
    GC.compact
    show { [hot(nil), TracePoint.new(:call) { p it.method_id }.enable { flat(nil) }] }
  RUBY

  def test_without_zjit
    alter("--strip-symbols", file_of(hidden_symbols.grep(/zjit/i) << "none"))
    assert_works
  end

  def test_as_a_static_program
    hidden_symbols
    make_program
    others = 'p File.read("/proc/self/maps").scan(%r{/\S*libruby\S*}) - [File.realpath("/proc/self/exe")]'
    assert_prints_only "[]\n", succeed("-e", others)
    assert_works
  end

  def test_with_names_that_were_changed_at_link_time
    suffixes = %w[llvm.14159265358979323846 lto_priv.0].cycle
    alter("--redefine-syms", file_of(hidden_symbols.map { "#{_1} #{_1}.#{suffixes.next}" }))
    assert_works
  end

  def test_stripped_with_a_debug_link
    alter("--strip-all", "--add-gnu-debuglink", debug_file("ruby.debug"))
    assert_works
    FileUtils.mkdir("#{folder}/.debug")
    FileUtils.mv("#{folder}/ruby.debug", "#{folder}/.debug")
    assert_prints_only "true", probe
  end

  def test_stripped_with_a_build_id
    note = "#{folder}/note".tap { File.binwrite(_1, [4, 4, 3, "GNU", "0badf00d"].pack("L3Z4H*")) }
    hidden_symbols
    alter("--rename-section", ".note.gnu.build-id=.note.earlier")
    alter("--add-section", ".note.gnu.build-id=#{note}")
    alter("--set-section-alignment", ".note.gnu.build-id=4")
    debug_file("debug files/.build-id/0b/adf00d.debug", copy)
    alter("--strip-all")
    assert_declined(%r{is stripped, and has no debug file in /usr/lib/debug; .*--debug-file}, probe)
    assert_prints_only "true", probe("debug_file: #{"#{folder}/debug files".dump}")
  end

  def test_stripped_with_a_debug_file_that_an_option_names
    file = debug_file("ruby.debug")
    alter("--discard-all")
    assert_declined(/is stripped/, probe)
    assert_works "--debug-file #{file}"
  end

  def test_a_wrong_debug_file_is_refused_with_the_cause
    objcopy("--strip-all", debug_file("ruby.debug"), "#{folder}/bare")
    alter("--strip-all")
    { "#{folder}/bare" => /is stripped too/, "#{folder}/absent" => /cannot be read \(No such file/,
      __FILE__ => /cannot be read/, "/bin/sh" => /is of another build/ }.each do |file, cause|
      assert_declined(/#{Regexp.escape(file)} #{cause}/, probe("debug_file: #{file.dump}"))
    end
  end

  def test_a_missing_function_is_named
    hidden_symbols
    alter("--strip-symbol", "rb_yjit_cme_invalidate")
    assert_declined(/it lacks rb_yjit_cme_invalidate/, probe)
  end

  private

  def debug_file(name, source = Build::IMAGE)
    hidden_symbols
    File.join(folder, name).tap do |path|
      FileUtils.mkdir_p(File.dirname(path))
      objcopy("--only-keep-debug", source, path)
    end
  end

  def probe(keywords = "") = succeed("-rrutile", "-e", "print Rutile.enable(#{keywords})")

  def assert_works(options = "")
    same_as_interpreter(PROGRAM, options).counted(:invalidation_count, :compiled_regexp)
    optimized(PROGRAM, options).counted(:dropped_region_count)
  end

  def assert_declined(cause, run)
    assert_equal "false", run.out
    assert_match(/\Arutile: not enabled: .*#{cause}.*\n\z/, run.err)
  end
end
