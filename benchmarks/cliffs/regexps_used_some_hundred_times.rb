# Compiling must not cost more than it saves, however many regexps qualify.
# frozen_string_literal: true

words = Array.new(50) { |number| "item-#{number * 37}_x" }
hits = (1..1200).sum do |number|
  pattern = Regexp.new("\\b(?:item|part)-[0-9a-f]{1,6}#{number % 10}_[x-z]\\b|#{number}q")
  (number % 25).times.sum { words.count { |word| pattern.match?(word) } }
end
p hits
