# Looking for a part, or at the first character, must not scan the rest of a text that has just changed.
# frozen_string_literal: true

text = "naïve, déjà vu; " * 20_000
hits = 0
400_000.times do |offset|
  rest = text.byteslice(offset * 19 % 190_000..)
  hits += 1 if rest.include?(",") && !rest.end_with?("!") && rest.ord == 110
end
p hits
