# frozen_string_literal: true

require "fileutils"
require "test_helper"

# Gives each test an empty folder of gems outside the checkout, to install the source gem in.
module GemHome
  def setup = @home = Dir.mktmpdir("gem home")

  def teardown = FileUtils.remove_entry(@home)

  private

  # Returns the folder of the installed gem.
  def install_gem(env = {})
    file = File.join(@home, "rutile.gem")
    gem_command("-C", RutileTest::ROOT, "build", "--norc", "rutile.gemspec", "--output", file)
    gem_command("install", "--norc", "--local", "--no-document", file, env:)
    File.join(@home, "gems", Dir.children(File.join(@home, "gems")).first)
  end

  def gem_command(*arguments, env: {})
    outside("-rrubygems/gem_runner", "-e", "Gem::GemRunner.new.run(ARGV)", "--", *arguments, env:)
  end

  # Runs a Ruby that sees the installed gem and not the checkout, and asserts that it succeeds.
  def outside(*arguments, env: {})
    env = RutileTest::CLEAN_ENV.merge({ "GEM_HOME" => @home, "GEM_PATH" => @home }, env)
    run = RutileTest::Run.new(*Open3.capture3(env, RbConfig.ruby, *arguments, chdir: @home))
    assert run.status.success?, "#{run.status}: #{run.out}#{run.err}"
    run
  end

  def installed_command = File.join(@home, "bin/rutile")
end
