# Array#include? must tell Strings apart by their lengths, without reading them.
# frozen_string_literal: true

text = "größer " * 10_000
known = %w[alpha beta gamma]
p((1..1_500_000).count { |number| known.include?(text.byteslice(number % 100 * 9..)) })
