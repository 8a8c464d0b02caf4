# frozen_string_literal: true

# What a customer says of a product.
class Review < ApplicationRecord
  belongs_to :product

  normalizes :author, with: ->(author) { author.squish.titleize }
  validates :author, presence: true
  validates :body, length: { in: 5..200 }
  validates :stars, numericality: { only_integer: true, in: 1..5 }
end
