# frozen_string_literal: true

require "support/altered_ruby"

class DoctorTest < RutileTest
  include AlteredRuby

  BUILDS = "Rutile needs CRuby 3.4 or 4.0"

  def test_a_ruby_that_works
    [[], %w[--yjit]].each do |flags|
      run = doctor(*flags)
      assert_equal [0, ""], [run.status.exitstatus, run.err]
      assert_includes run.out, "Rutile can attach to this Ruby"
      assert_includes run.out, RbConfig.ruby
    end
  end

  def test_a_setting_is_named_and_no_other_build_is_advised
    needs_replacements
    { "--disable" => "turned off by --disable", "--turbo" => "'--turbo'" }.each do |option, cause|
      run = doctor(env: { "RUTILE_OPTS" => option })
      assert_refused cause, run
      assert_match(/^RUTILE_OPTS: +#{option}$/, run.out)
      refute_includes run.out, BUILDS
    end
  end

  def test_zjit
    skip "this Ruby was built without ZJIT" unless Build::VM_CONSTANTS.include?(:ZJIT)

    assert_refused "run without --zjit", doctor("--zjit")
  end

  def test_another_version
    run = doctor("-rrbconfig", first: "Object.send(:remove_const, :RUBY_VERSION); RUBY_VERSION = '3.3.6'")
    assert_refused "use CRuby 3.4 or 4.0", run
    assert_includes run.out, BUILDS
  end

  def test_a_stripped_ruby
    hidden_symbols
    alter("--strip-all")
    run = doctor
    assert_refused "is stripped", run
    assert_includes run.out, BUILDS
  end

  def test_the_remedy_for_a_stripped_ruby_can_be_given_to_doctor
    hidden_symbols
    objcopy("--only-keep-debug", Build::IMAGE, "#{folder}/ruby.debug")
    alter("--strip-all")
    run = succeed(File.join(ROOT, "exe/rutile"), "doctor", "--debug-file", "#{folder}/ruby.debug")
    assert_includes run.out, "Rutile can attach to this Ruby"
  end

  private

  def doctor(*flags, first: "", env: {})
    ruby(*flags, "-e", "#{first}; require 'rutile/doctor'; exit Rutile::Doctor.run", env:)
  end

  def assert_refused(cause, run)
    assert_equal [1, ""], [run.status.exitstatus, run.err]
    assert_match(/^Rutile cannot start: .*#{Regexp.escape(cause)}/, run.out)
  end
end
