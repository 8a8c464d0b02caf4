# frozen_string_literal: true

# Summarises a year of made-up orders: chains of Enumerable methods over immutable records.

require_relative "harness/harness"

Product = Data.define(:name, :category, :cents)

Item = Data.define(:product, :quantity) do
  def total = product.cents * quantity
end

Order = Data.define(:customer, :region, :month, :items, :refunded) do
  def total = items.sum(&:total)
end

# The figures for the orders that were not refunded, as lines of text.
class SalesReport
  def initialize(orders)
    @orders = orders.reject(&:refunded)
  end

  def lines = [*regions, *best_sellers, *growth, *top_customers, *bought_together]

  private

  def regions
    @orders.group_by(&:region).sort.map do |region, orders|
      totals = orders.map(&:total).sort
      "#{region}: #{money(totals.sum)}, median #{money(totals[totals.size / 2])}"
    end
  end

  def best_sellers
    @orders.flat_map(&:items)
           .each_with_object(Hash.new(0)) { |item, units| units[item.product.name] += item.quantity }
           .min_by(5) { |name, units| [-units, name] }
           .map.with_index(1) { |(name, units), rank| "#{rank}. #{name}, #{units} sold" }
  end

  def growth
    @orders.group_by(&:month)
           .transform_values { |orders| orders.sum(&:total) }
           .sort
           .each_cons(2)
           .map { |(_, before), (month, after)| "month #{month}: #{((after - before) * 100.0 / before).round(1)}%" }
  end

  def top_customers
    @orders.group_by(&:customer)
           .select { |_, orders| orders.map(&:month).uniq.size >= 6 }
           .map { |customer, orders| [orders.sum(&:total), customer] }
           .max(10)
           .map { |cents, customer| "#{customer}: #{money(cents)}" }
  end

  def bought_together
    @orders.map { |order| order.items.map { |item| item.product.category }.uniq.sort }
           .flat_map { |categories| categories.combination(2).to_a }
           .tally
           .min_by(3) { |pair, count| [-count, pair] }
           .map { |pair, count| "#{pair.join(" and ")}: #{count} orders" }
  end

  def money(cents) = format("$%.2f", cents / 100.0)
end

CATEGORIES = %i[books garden kitchen music sports toys].freeze
REGIONS = %i[north east south west].freeze

random = Random.new(5)
products = Array.new(200) { |i| Product.new("product #{i}", CATEGORIES.sample(random:), random.rand(199..9999)) }
orders = Array.new(30_000) do
  items = Array.new(random.rand(1..5)) { Item.new(products.sample(random:), random.rand(1..4)) }
  Order.new("customer #{random.rand(3000)}", REGIONS.sample(random:), random.rand(1..12), items, random.rand < 0.05)
end

run_benchmark do
  Harness.check(SalesReport.new(orders).lines.join("\n").sum(32), 52_369)
end
