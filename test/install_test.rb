# frozen_string_literal: true

require "support/gem_home"

# Where Rutile could run, a gem without a library is not installed. Elsewhere it is, and stays out of the way.
class InstallTest < RutileTest
  include GemHome

  PROGRAM = "print 6 * 7, ' ', Rutile.enabled?"

  def test_fails_without_cargo
    assert_includes failed_install(only_programs), "could not be built: cargo is not on PATH; install Rust"
  end

  def test_fails_with_the_message_of_a_failed_build
    cargo = "echo 'Compiling rutile'; echo 'error: linker `cc` not found' >&2; exit 101"
    output = failed_install(only_programs(cargo:))

    assert_includes output, "Compiling rutile"
    assert_includes output, "could not be built: cargo failed: linker `cc` not found"
    assert_empty Dir.glob("**/workspace*", base: @home)
  end

  def test_builds_for_the_ruby_that_installs_it
    library = File.join(ROOT, "lib/rutile/#{SERIES}/rutile_native.so")
    install_gem(only_programs(cargo: <<~SH))
      echo "$@" > '#{@home}/asked'
      /bin/mkdir -p target/release
      /bin/cp '#{library}' target/release/librutile.so
    SH

    assert_equal SERIES == "3.4", File.read("#{@home}/asked").include?("--features ruby_3_4")
    assert_prints_only "42 true", outside("-rrutile/enable", "-e", PROGRAM)
  end

  def test_stays_out_of_the_way_on_another_platform
    assert_skips_build(/built for arm64-darwin24; use one for .*x86_64-linux/, RUBY_PLATFORM: "arm64-darwin24")
  end

  def test_stays_out_of_the_way_on_another_ruby
    assert_skips_build(/ruby 3\.3\.6; use CRuby 3\.4 or 4\.0/, RUBY_VERSION: "3.3.6", RUBY_ENGINE_VERSION: "3.3.6")
  end

  def test_the_source_gem_has_no_dependencies_binaries_or_tooling
    spec = Gem::Specification.load(File.join(ROOT, "rutile.gemspec"))

    assert_empty spec.dependencies
    assert_empty spec.files.grep(%r{\.so\z|(\A|/)(xtask|tools|tests?|target)/})
  end

  private

  # An environment whose only programs are these scripts, and the `make` that older RubyGems insists on.
  def only_programs(**scripts)
    { make: "", **scripts }.each { |name, text| File.write("#{@home}/#{name}", "#!/bin/sh\n#{text}\n", perm: 0o755) }
    { "PATH" => @home }
  end

  def failed_install(env)
    run = try_gem_command("install", "--norc", "--local", "--no-document", source_gem, env:)
    refute_predicate run.status, :success?
    assert_empty Dir.glob("specifications/*", base: @home)
    run.out + run.err
  end

  def assert_skips_build(cause, constants)
    lines = constants.map { |name, value| "Object.send(:remove_const, :#{name}); #{name} = #{value.inspect}\n" }
    File.write("#{@home}/disguise.rb", lines.join)
    env = { "RUBYLIB" => @home, "RUBYOPT" => "-rdisguise" }
    install_gem(env.merge(only_programs(cargo: ": > '#{@home}/cargo_ran'")))

    refute_path_exists "#{@home}/cargo_ran"
    assert_declined(cause, outside("-rdisguise", "-rrutile/enable", "-e", PROGRAM, env:))
    assert_declined(//, outside(installed_command, "--stats", "-e", PROGRAM, env:))
    assert_match(/\AUsage: rutile/, outside(installed_command, "--help", env:).out)
    doctor = outside("-rdisguise", "-rrutile/doctor", "-e", "Rutile::Doctor.run", env:)
    assert_match(/^Rutile cannot start: .*#{cause}/, doctor.out)
    assert_leaves_yjit_alone(env)
  end

  def assert_leaves_yjit_alone(env)
    program = "def f = 1; 999.times { f }; p [Rutile.enabled?, RubyVM::YJIT.runtime_stats[:compiled_iseq_count] > 0]"
    [%w[--yjit], %w[-e RubyVM::YJIT.enable]].each do |start|
      assert_prints_only "[false, true]\n", outside("-rdisguise", "-rrutile", *start, "-e", program, env:)
    end
  end

  def assert_declined(cause, run)
    assert_equal "42 false", run.out
    assert_match(/\Arutile: not enabled: .*#{cause}.*\n\z/, run.err)
  end
end
