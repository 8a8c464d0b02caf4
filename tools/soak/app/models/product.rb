# frozen_string_literal: true

# Something for sale. TAX_PERCENT and `discount` are in editions/.
class Product < ApplicationRecord
  belongs_to :category
  has_many :reviews, -> { order(:id) }

  scope :in_stock, -> { where(stock: 1..) }
  scope :named, ->(text) { where("name LIKE ?", "%#{sanitize_sql_like(text)}%") if text.present? }
  scope :page, ->(number) { order(:name, :id).limit(10).offset((number - 1) * 10) }

  def price(quantity = 1) = ((cents * quantity) - discount(quantity)) * (100 + TAX_PERCENT) / 100
  def rating = (reviews.sum(&:stars).fdiv(reviews.size).round(1) if reviews.any?)
end
