# frozen_string_literal: true

require "test_helper"
require "support/snapshots"

# The docs for contributors show the code as it is.
class ArchitectureTest < RutileTest
  include Snapshots

  PAGE = File.read(File.join(ROOT, "docs/architecture.md"))

  def test_the_listings_are_what_the_example_prints
    dump = dump_ir(PAGE[/^```ruby\n(.*?)^```/m, 1], PAGE[/`--dump-ir (--.*?)`/, 1])
    listings = PAGE.scan(/^```ir\n(.*?)^```/m).flatten

    refute_empty listings
    listings.each do |listing|
      assert_match(/#{listing.split("  ...\n").map { Regexp.escape(_1) }.join("(?:  .*\n)+")}/, dump)
    end
  end

  def test_every_rust_file_that_the_docs_name_exists
    files = Dir.glob("{crates,xtask}/**/*.rs", base: ROOT)
    named = Dir.glob("#{ROOT}/docs/*.md").flat_map { File.read(_1).scan(%r{`([\w/-]+\.rs)`}).flatten }

    refute_empty named
    assert_empty(named.reject { |name| files.any? { "/#{_1}".end_with?("/#{name}") } })
  end
end
