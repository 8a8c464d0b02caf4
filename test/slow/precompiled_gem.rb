# frozen_string_literal: true

require "support/gem_home"

# The gem of `cargo xtask package`, on this Ruby and on those whose executables RUBIES lists, as PATH would.
class PrecompiledGemTest < RutileTest
  include GemHome

  TARGET = ENV.fetch("CARGO_TARGET_DIR", File.join(ROOT, "target"))
  GEMS = File.join(TARGET, "package/*-#{Build::CONFIG["host_cpu"]}-linux.gem")
  PROGRAM = <<~RUBY
    def triple(n) = n * 3
    print (1..1000).sum { |n| triple(n) }, " ", Rutile.stats.values_at(:compiled_block_count, :optimized_region_count).all?(1..)
  RUBY

  [RbConfig.ruby, *ENV.fetch("RUBIES", "").split(":")].uniq.each do |ruby|
    define_method(:"test_installs_without_any_tool_and_compiles_a_program_on_#{ruby}") do
      @executable = ruby
      install_gem({ "PATH" => @home }, Dir[GEMS].max || flunk("run `cargo xtask package` first"))

      options = %w[--call-threshold=1 --opt-threshold=10 --sync]
      assert_prints_only "1501500 true", outside(installed_command, *options, "-e", PROGRAM)
      assert_includes outside(installed_command, "doctor").out, "its code runs"
    end
  end

  private

  attr_reader :executable
end
