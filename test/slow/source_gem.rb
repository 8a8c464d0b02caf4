# frozen_string_literal: true

require "support/gem_home"

# Takes a release build from scratch, so `cargo xtask test` runs it only when it is named.
class SourceGemTest < RutileTest
  include GemHome

  PROGRAM = <<~RUBY
    def triple(n) = n * 3
    print (1..100).sum { |n| triple(n) }, " ", Rutile.stats[:compiled_block_count]&.positive?
  RUBY

  def test_installs_and_compiles_a_program
    folder = install_gem({ "MAKE" => SERIES == "3.4" ? "true" : "false" })

    assert_prints_only "15150 true", outside("-rrutile/enable", "-e", PROGRAM)
    assert_prints_only "15150 true", outside(installed_command, "-e", PROGRAM)
    assert_empty Dir.glob("**/{target,workspace*,xtask}", base: folder)
  end
end
