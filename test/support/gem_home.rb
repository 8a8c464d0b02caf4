# frozen_string_literal: true

require "fileutils"
require "test_helper"

# Gives each test an empty folder of gems outside the checkout, to install the gem in.
module GemHome
  def setup = @home = Dir.mktmpdir("gem home")

  def teardown = FileUtils.remove_entry(@home)

  private

  def source_gem
    file = File.join(@home, "rutile.gem")
    successful try_gem_command("-C", RutileTest::ROOT, "build", "--norc", "rutile.gemspec", "--output", file)
    file
  end

  # Returns the folder of the installed gem.
  def install_gem(env = {}, file = source_gem)
    successful try_gem_command("install", "--norc", "--local", "--no-document", file, env:)
    File.join(@home, "gems", Dir.children(File.join(@home, "gems")).first)
  end

  def try_gem_command(*arguments, env: {})
    try_outside("-rrubygems/gem_runner", "-e", "Gem::GemRunner.new.run(ARGV)", "--", *arguments, env:)
  end

  # Runs a Ruby that sees the installed gem and not the checkout.
  def try_outside(*arguments, env: {})
    env = RutileTest::CLEAN_ENV.merge({ "GEM_HOME" => @home, "GEM_PATH" => @home }, env)
    RutileTest::Run.new(*Open3.capture3(env, executable, *arguments, chdir: @home))
  end

  def outside(...) = successful(try_outside(...))

  def successful(run) = run.tap { assert run.status.success?, "#{run.status}: #{run.out}#{run.err}" }

  def installed_command = File.join(@home, "bin/rutile")
end
