# frozen_string_literal: true

require "support/gem_home"

# Where the library cannot be built, the gem still installs and programs still run.
class InstallTest < RutileTest
  include GemHome

  PROGRAM = "print 6 * 7, ' ', Rutile.enabled?"

  def test_declines_without_cargo
    install_gem("PATH" => @home)

    assert_declined(/cargo was not on PATH.*install Rust/, outside("-rrutile/enable", "-e", PROGRAM))
    assert_declined(/cargo was not on PATH/, outside(installed_command, "--stats", "-e", PROGRAM))
    assert_match(/\AUsage: rutile/, outside(installed_command, "--help").out)
  end

  def test_declines_after_a_failed_build
    folder = install_gem(cargo("echo 'Compiling rutile'; echo 'error: linker `cc` not found' >&2; exit 101"))

    assert_declined(/build failed.*\(linker `cc` not found\)/, outside("-rrutile/enable", "-e", PROGRAM))
    assert_equal %w[build.rb extconf.rb], Dir.children("#{folder}/ext/rutile").sort
  end

  def test_declines_on_another_platform
    assert_skips_build(/built for arm64-darwin24; use one for x86_64-linux/, RUBY_PLATFORM: "arm64-darwin24")
  end

  def test_declines_on_another_ruby
    assert_skips_build(/ruby 3\.4\.1; use CRuby 4\.0/, RUBY_VERSION: "3.4.1", RUBY_ENGINE_VERSION: "3.4.1")
  end

  def test_the_source_gem_has_no_dependencies_binaries_or_tooling
    spec = Gem::Specification.load(File.join(ROOT, "rutile.gemspec"))

    assert_empty spec.dependencies
    assert_empty spec.files.grep(%r{\.so\z|(\A|/)(xtask|tools|tests?|target)/})
  end

  private

  # An environment whose only program is a `cargo` that runs `script`.
  def cargo(script)
    File.write("#{@home}/cargo", "#!/bin/sh\n#{script}\n", perm: 0o755)
    { "PATH" => @home }
  end

  def assert_skips_build(cause, constants)
    lines = constants.map { |name, value| "Object.send(:remove_const, :#{name}); #{name} = #{value.inspect}\n" }
    File.write("#{@home}/disguise.rb", lines.join)
    env = { "RUBYLIB" => @home, "RUBYOPT" => "-rdisguise" }
    install_gem(env.merge(cargo(": > '#{@home}/cargo_ran'")))

    refute_path_exists "#{@home}/cargo_ran"
    assert_declined(cause, outside("-rdisguise", "-rrutile/enable", "-e", PROGRAM, env:))
  end

  def assert_declined(cause, run)
    assert_equal "42 false", run.out
    assert_match(/\Arutile: not enabled: .*#{cause}.*\n\z/, run.err)
  end
end
