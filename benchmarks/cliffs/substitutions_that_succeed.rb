# A `when`, `match` or `gsub` that finds something must search once.
# frozen_string_literal: true

line = "#{"the quick brown fox " * 11}id:42"
total = 0
100_000.times do
  case line
  when /id:\d/ then total += /id:(\d+)/.match(line)[1].size + line.gsub(/id:/, "#").size
  end
end
p total
