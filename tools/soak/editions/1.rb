# frozen_string_literal: true

Product::TAX_PERCENT = 7

Product.class_eval do
  def discount(quantity) = cents * quantity / (quantity >= 10 ? 5 : 20)
end

ApplicationHelper.module_eval do
  def money(cents) = format("%<euros>d,%<cents>02d €", euros: cents / 100, cents: cents % 100)
end
