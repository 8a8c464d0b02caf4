# Interpolated regexps that recur a few times, or in a long cycle, cannot repay being kept.
# frozen_string_literal: true

def rule(number) = %r{\A/(?:users|posts)/#{number}/[a-z_]+\z}

hits = (1..8000).sum { |number| 3.times.count { rule(number).match?("/users/7/edit") } }
hits += (1..24_000).count { |number| rule(number % 400).match?("/posts/7/show") }
p hits
