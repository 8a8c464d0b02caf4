# frozen_string_literal: true

ActiveRecord::Migration.verbose = false
ActiveRecord::Schema.define do
  create_table :categories do |t|
    t.string :name, :slug, null: false
  end
  create_table :products do |t|
    t.references :category, null: false
    t.string :name, null: false
    t.text :description, null: false
    t.integer :cents, :stock, null: false
    t.date :released_on, null: false
  end
  create_table :reviews do |t|
    t.references :product, null: false
    t.string :author, :body, null: false
    t.integer :stars, null: false
  end
end

random = Random.new(1)
words = %w[oak brass linen <small> sturdy folding café lamp stool kettle & basket clock shelf]
text = ->(count) { Array.new(count) { words.sample(random:) }.join(" ").capitalize }

ApplicationRecord.transaction do
  categories = %w[Kitchen Garden Study Workshop].map { |name| Category.create!(name:, slug: name.parameterize) }
  Product.insert_all!(Array.new(120) do
    { category_id: categories.sample(random:).id, name: text[3], description: "#{text[20]}.\n\n#{text[12]}.",
      cents: random.rand(200..250_000), stock: random.rand(12), released_on: Date.new(2024) + random.rand(365) }
  end)
  Review.insert_all!(Array.new(500) do
    { product_id: random.rand(1..120), author: text[1], body: text[10], stars: random.rand(1..5) }
  end)
end
ApplicationRecord.connection_pool.disconnect! # SQLite's connections must not cross a fork
