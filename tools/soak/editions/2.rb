# frozen_string_literal: true

# Other types, and other kinds of method.
Product::TAX_PERCENT = 8.5

Product.define_method(:discount) { |quantity| stock * quantity * 1.5 }

ApplicationHelper.define_method(:money) { |cents| tag.data("#{number_with_delimiter(cents.round)}¢", value: cents) }
