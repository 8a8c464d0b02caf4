# frozen_string_literal: true

# Takes reviews.
class ReviewsController < ApplicationController
  def create
    product = Product.find(params[:product_id])
    review = product.reviews.build(params.require(:review).permit(:author, :body, :stars))
    return render json: review.errors.full_messages, status: 422 if review.invalid?

    Review.rehearse do
      review.save!
      render json: { review:, rating: product.reload.rating }, status: :created, location: product_path(product)
    end
  end
end
