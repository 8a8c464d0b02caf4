# frozen_string_literal: true

# The price of a basket.
class Quote
  Line = Data.define(:product, :quantity) do
    def total = product.price(quantity)
    def as_json(*) = { name: product.name, quantity:, total: }
  end

  def initialize(quantities)
    @lines = Product.find(quantities.keys).map { |product| Line.new(product, quantities.fetch(product.id)) }
  end

  def total = @lines.sum(&:total)
  def as_json(*) = { lines: @lines.as_json, total:, instalments: [3, 12, 48].index_with { |count| instalments(count) } }

  private

  # Each month's payment, at half a percent of interest. The loop is hot enough for tier 2.
  def instalments(count)
    owed = total
    count.downto(1).map do |left|
      owed += (owed * 0.005).round
      (owed / left).tap { |payment| owed -= payment }
    end
  end
end
