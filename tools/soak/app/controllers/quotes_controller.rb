# frozen_string_literal: true

# Prices baskets.
class QuotesController < ApplicationController
  def create
    render json: Quote.new(params.require(:items).to_h { |item| item.require(%i[id quantity]) })
  end
end
