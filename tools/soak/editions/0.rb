# frozen_string_literal: true

Product::TAX_PERCENT = 19

Product.class_eval do
  def discount(_quantity) = 0
end

ApplicationHelper.module_eval do
  def money(cents) = number_to_currency(cents / 100.0)
end
