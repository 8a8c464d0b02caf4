# frozen_string_literal: true

# A category's cheapest products.
class CategoriesController < ApplicationController
  def show
    @category = Category.find_by!(slug: params[:slug])
    @products = @category.products.in_stock.order(:cents, :id).limit(5).includes(:reviews)
    @stars = Review.joins(:product).where(product: { category_id: @category }).group(:stars).order(:stars).count
  end
end
