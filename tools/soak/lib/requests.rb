# frozen_string_literal: true

module Soak
  # What the driver asks for, each with the status that it must get. One with a body is a POST of JSON.
  module Requests
    class << self
      def all = pages + baskets + reviews + mistakes

      private

      def get(path, status = 200) = { path:, status: }
      def post(path, status, **body) = { path:, status:, body: body.to_json }

      def pages
        lists = (1..12).flat_map { |page| ["/products?page=#{page}", "/products.json?page=#{page}"] }
        searches = %w[oak caf%C3%A9 %3Csmall%3E 100%25].map { |text| "/products?q=#{text}" }
        products = 1.step(120, 6).flat_map { |id| ["/products/#{id}", "/products/#{id + 1}.json"] }
        categories = %w[kitchen garden study workshop].map { |slug| "/categories/#{slug}" }
        (lists + searches + products + categories).map { |path| get(path) }
      end

      def baskets
        (1..12).map do |first|
          post("/quote", 200, items: first.step(120, 17 + first).map { |id| { id:, quantity: (id % 13) + 1 } })
        end
      end

      def reviews
        (0..6).map do |stars|
          review = { author: " reader  #{stars}", body: "Just <b>#{stars}</b>", stars: }
          post("/products/#{stars + 1}/reviews", stars.between?(1, 5) ? 201 : 422, review:)
        end
      end

      def mistakes = [get("/", 301), get("/products/999.json", 404), get("/nowhere", 404), post("/quote", 400)]
    end
  end
end
