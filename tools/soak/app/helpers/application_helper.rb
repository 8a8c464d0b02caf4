# frozen_string_literal: true

# Helpers for every view. `money` is in editions/.
module ApplicationHelper
  def stars(rating) = rating ? tag.span("★" * rating.round, class: "stars", title: rating) : "No reviews"

  def availability(product)
    case product.stock
    when 0 then tag.em("Sold out")
    when 1..3 then tag.strong("Only #{pluralize(product.stock, "piece")} left")
    else "In stock"
    end
  end
end
