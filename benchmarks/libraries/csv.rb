# frozen_string_literal: true

# Reads an export of orders, totals it and writes two reports, with csv 3.3.

require_relative "../harness/harness"
require_relative "../harness/made_up"
require "csv"

made_up = Harness::MadeUp
export = CSV.generate do |csv|
  csv << ["Order ID", "Customer", "City", "Product", "Quantity", "Unit Price", "Note"]
  1.upto(1000) do |id|
    note = [nil, nil, made_up.sentence, %(Said "#{made_up.title}"), made_up.paragraph].sample
    csv << [id, made_up.person, made_up.city, made_up.noun, rand(1..12), rand(100..20_000) / 100.0, note]
  end
end

run_benchmark do
  orders = CSV.parse(export, headers: true, header_converters: :symbol, converters: :numeric)
  orders.each { |order| order[:total] = (order[:quantity] * order[:unit_price]).round(2) }
  summary = CSV.generate(headers: %w[city orders revenue], write_headers: true) do |csv|
    orders.group_by { |order| order[:city] }.each do |city, rows|
      csv << [city, rows.size, rows.sum { |row| row[:total] }.round(2)]
    end
  end
  Harness.check_text(summary + orders.to_csv, 1_619_588_903)
end
