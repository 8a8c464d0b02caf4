# frozen_string_literal: true

require "json"
require_relative "build"

# What Rutile counted while a program ran: `Rutile.stats`, and how many sites it lowered each way.
class Counters
  # With NO_REPLACE=1, every test runs with every replacement off. The paths then differ, so only outputs are compared.
  NO_REPLACE = ENV.key?("NO_REPLACE")

  # Each counter as it stood at the end.
  attr_reader :totals

  # `reports` are the prelude's. The last two were made before and after the program.
  def initialize(test, reports)
    before, after = reports.last(2).map { |line| JSON.parse(line).each_slice(2).to_h.transform_keys(&:to_sym) }
    @test = test
    @totals = after
    @counts = after.to_h { |name, count| [name, count - before.fetch(name, 0)] }
  end

  def [](name) = @counts.fetch(name.to_sym, 0)

  def nonzero = @counts.reject { |_, count| count.zero? }

  # Asserts that each of `names` went up, and that each of `amounts` is that number or within that range.
  def counted(*names, **amounts)
    return self if NO_REPLACE

    names.to_h { |name| [name, 1..] }.merge(amounts).each do |name, amount|
      amount = Range.new(nil, amount.end || Float::INFINITY) if amount.is_a?(Range) && Build.may_bypass?(name)
      @test.assert_operator amount, :===, self[name], "#{name} is wrong in #{nonzero}"
    end
    self
  end
end
