# frozen_string_literal: true

# The catalogue, as HTML and as JSON.
class ProductsController < ApplicationController
  def index
    @page = params.fetch(:page, 1).to_i
    @products = Product.named(params[:q]).page(@page).includes(:category, :reviews)
    respond_to do |format|
      format.html
      format.json { render json: @products, only: %i[id name released_on], methods: %i[price rating] }
    end
  end

  def show
    @product = Product.find(params[:id])
    respond_to do |format|
      format.html
      format.json { render json: @product, methods: :price, include: %i[category reviews] }
    end
  end
end
