# frozen_string_literal: true

# A shelf of products.
class Category < ApplicationRecord
  has_many :products

  def to_param = slug
end
