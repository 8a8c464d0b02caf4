# A long key that a Hash lacks must be hashed once.
# frozen_string_literal: true

sizes = Hash.new { |_, key| key.size }.update("short" => 0)
pages = Array.new(20) { |number| "#{"lorem ipsum " * 300}#{number}" }
total = 0
3000.times { pages.each { |page| total += sizes[page] + sizes.fetch(page) { page.size } } }
p total
