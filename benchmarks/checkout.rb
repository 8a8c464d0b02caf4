# frozen_string_literal: true

# Prices shopping baskets as application code would: polymorphic calls, keywords, `super`, Struct and exceptions.

require_relative "harness/harness"

Line = Struct.new(:category, :cents, :quantity) do
  def total = cents * quantity
end

class OverLimit < StandardError; end

# Takes nothing off.
class Offer
  def discount(_line, **) = 0
end

# Takes a share off one category.
class Sale < Offer
  def initialize(category:, percent: 10)
    super()
    @category = category
    @percent = percent
  end

  def discount(line, **) = line.category == @category ? line.total * @percent / 100 : super
end

# Gives every third item away.
class ThreeForTwo < Offer
  def discount(line, **) = line.quantity / 3 * line.cents
end

# Doubles an offer for members, and hides it from everyone else.
module MembersOnly
  def discount(line, member: false) = member ? super * 2 : 0
end

# A sale for members.
class ClubSale < Sale
  include MembersOnly
end

# Applies the best offer to each line.
class Till
  def initialize(*offers, limit:)
    @offers = offers
    @limit = limit
  end

  def charge(lines, member: false)
    due = lines.sum { |line| line.total - @offers.map { |offer| offer.discount(line, member:) }.max }
    raise OverLimit, "#{due} is over #{@limit}" if due > @limit

    due
  end
end

CATEGORIES = %i[books food garden toys].freeze
offers = [Offer.new, Sale.new(category: :food), ThreeForTwo.new, ClubSale.new(category: :toys, percent: 15)]
till = Till.new(*offers, limit: 60_000)

run_benchmark do
  takings = 6000.times.sum do |customer|
    lines = Array.new(customer % 9 + 1) do |i|
      Line.new(CATEGORIES[(customer + i) % 4], 199 + customer * (i + 3) % 4000, (customer ^ i) % 5 + 1)
    end
    till.charge(lines, member: customer.odd?)
  rescue OverLimit
    0
  end
  Harness.check(takings, 145_416_741)
end
